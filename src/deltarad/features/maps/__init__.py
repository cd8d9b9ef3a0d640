"""Voxel maps: the formulas of a lesion, applied to a small window round each of its voxels."""
