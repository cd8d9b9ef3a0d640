"""Outlining by hand and eye: a patient's scans, the edits to their outlines, and what these measure."""
