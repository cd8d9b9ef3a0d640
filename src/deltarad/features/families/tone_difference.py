"""NGTDM features. They are missing when no voxel has a neighbour; other degenerate cases are IBSI's."""

import numpy as np

from deltarad.features.families.common import ratio
from deltarad.features.matrices.neighbours import ToneDifferences

_UNIFORM_COARSENESS = 1e6


def tone_difference(matrix: ToneDifferences) -> dict[str, float]:
    levels = np.flatnonzero(matrix.counts)
    if not len(levels):
        return {}
    counts, differences = matrix.counts[levels], matrix.differences[levels]
    voxels, total_difference = counts.sum(), differences.sum()
    shares = counts / voxels
    weighted = shares * differences
    gaps, both_shares = np.abs(levels[:, None] - levels), shares[:, None] + shares
    spread = (shares[:, None] * shares * gaps**2).sum()
    imbalance = np.abs((levels * counts)[:, None] - levels * counts).sum() / voxels
    several = len(levels) > 1
    return {
        "coarseness": 1 / weighted.sum() if total_difference else _UNIFORM_COARSENESS,
        "contrast": spread / (len(levels) * (len(levels) - 1)) * total_difference / voxels
        if several
        else 0.0,
        "busyness": ratio(weighted.sum(), imbalance) if several else 0.0,
        "complexity": (gaps * (weighted[:, None] + weighted) / both_shares).sum() / voxels,
        "strength": (both_shares * gaps**2).sum() / total_difference if total_difference else 0.0,
    }
