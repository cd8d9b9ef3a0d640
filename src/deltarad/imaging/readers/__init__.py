"""Each reader gives a `Volume`: a grid at once, and voxels a few slices at a time."""
