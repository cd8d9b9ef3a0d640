"""Changing a study's files: what the workbench and `track` call."""
