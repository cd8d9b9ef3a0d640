"""Proposed outlines and pairings, a person's decisions on them, and how the accepted ones join a study."""
