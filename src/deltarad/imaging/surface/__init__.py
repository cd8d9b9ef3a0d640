"""A lesion's surface: its mesh and its convex hull."""
