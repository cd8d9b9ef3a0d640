"""Voxel maps, drawn and explained."""
