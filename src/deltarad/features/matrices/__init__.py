"""Counting: the texture matrices of a lesion's grey levels."""
