"""Decoding only part of a JPEG 2000 slice, since its decoder takes far longer than all else."""
