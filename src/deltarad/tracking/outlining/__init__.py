"""Proposing a lesion's outline from a line or a click, with a small network that ships in the package."""
