"""The two feature sets: which formulas fill which columns."""
