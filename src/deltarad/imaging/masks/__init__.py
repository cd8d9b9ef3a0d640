"""Masks of every format, as named segments whose voxels are runs along rows."""
