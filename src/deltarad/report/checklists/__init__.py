"""Reporting checklists, filled in with a study's evidence."""
