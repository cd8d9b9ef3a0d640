"""Pieces and holes of a mask, where voxels connect through their faces.

It works on runs of voxels. On a 200 mm lesion SciPy's labelling takes most of the time that a proposal may.
"""

import numpy as np

from deltarad.arrays import Ints
from deltarad.imaging.box import Mask
from deltarad.imaging.solid import Solid

_MIN_SHARE_AT_SEED = 0.1


def main_piece(mask: Mask, seed: Ints) -> Mask:
    """The piece that holds the voxel `seed`, unless that is none or a mere speck. Then it is the largest."""
    solid = Solid(mask)
    pieces = _number_pieces(solid.runs, solid.padded.shape)
    volumes = np.bincount(pieces, solid.runs[:, 1] - solid.runs[:, 0])
    chosen = volumes.argmax()
    if mask[tuple(seed)]:
        run = solid.runs[:, 0].searchsorted(
            np.ravel_multi_index(tuple(seed + 1), solid.padded.shape), "right"
        )
        if volumes[pieces[run - 1]] >= _MIN_SHARE_AT_SEED * volumes.max():
            chosen = pieces[run - 1]
    return _painted(solid.runs[pieces == chosen], solid.padded.shape)


def without_holes(mask: Mask) -> Mask:
    solid = Solid(mask)
    gaps = np.concatenate([[0], solid.runs.ravel(), [solid.padded.size]]).reshape(-1, 2)
    return ~_painted(gaps[_number_pieces(gaps, solid.padded.shape) == 0], solid.padded.shape)


def _number_pieces(runs: Ints, shape: tuple[int, ...]) -> Ints:
    """For each run, the first run of its piece."""
    starts, stops = runs.T
    links = []
    for step in (shape[2], shape[1] * shape[2]):
        firsts = stops.searchsorted(starts + step, "right")
        counts = starts.searchsorted(stops + step) - firsts
        touched = np.arange(counts.sum()) + np.repeat(firsts - counts.cumsum() + counts, counts)
        links.append([np.repeat(np.arange(len(runs)), counts), touched])
    ends, pieces = np.concatenate(links, axis=1), np.arange(len(runs))
    while (ends := ends[:, ends[0] != ends[1]]).size:
        np.minimum.at(pieces, ends.max(axis=0), ends.min(axis=0))
        while ((earlier := pieces[pieces]) != pieces).any():
            pieces = earlier
        ends = pieces[ends]
    return pieces


def _painted(runs: Ints, padded_shape: tuple[int, ...]) -> Mask:
    lengths = np.diff(runs.ravel(), prepend=0, append=np.prod(padded_shape))
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(padded_shape)[1:-1, 1:-1, 1:-1]
