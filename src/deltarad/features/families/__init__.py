"""Formulas: one file a feature family."""
