"""Which level of each scan's path names the person."""
