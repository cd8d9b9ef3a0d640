"""Checks that compare the parts of a study with each other."""
