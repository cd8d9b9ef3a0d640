"""The formulas that GLRLM, GLSZM, GLDZM and NGLDM share, one value a matrix."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.families.common import entropy_bits
from deltarad.features.matrices.sizes import SizeMatrices


def emphasis(matrices: SizeMatrices) -> dict[str, Floats]:
    counts = np.ascontiguousarray(matrices.counts, dtype=np.float64)
    total = counts.sum(axis=(1, 2))
    levels, sizes = np.arange(1.0, counts.shape[1] + 1), matrices.sizes.astype(np.float64)
    level_weights, size_weights = _weights(levels), _weights(sizes)
    weighted = counts @ size_weights.T
    # [a, b] is the mean of level weight a times size weight b.
    means = (level_weights @ weighted).transpose(1, 2, 0) / total
    by_level, by_size = weighted[:, :, 0] / total[:, None], level_weights[0] @ counts / total[:, None]
    level_uniformity, size_uniformity = (by_level**2).sum(axis=1), (by_size**2).sum(axis=1)
    cells = counts.reshape(len(counts), -1) / total[:, None]
    return {
        "small": means[0, 1],
        "large": means[0, 2],
        "low": means[1, 0],
        "high": means[2, 0],
        "small_low": means[1, 1],
        "small_high": means[2, 1],
        "large_low": means[1, 2],
        "large_high": means[2, 2],
        "level_nonuniformity": level_uniformity * total,
        "level_nonuniformity_norm": level_uniformity,
        "size_nonuniformity": size_uniformity * total,
        "size_nonuniformity_norm": size_uniformity,
        "percentage": total / matrices.voxels,
        "level_variance": _variance(by_level, levels),
        "size_variance": _variance(by_size, sizes),
        "entropy": entropy_bits(cells),
        "energy": (cells * cells).sum(axis=1),
    }


def _weights(values: Floats) -> Floats:
    """Rows that weigh all alike, stress the low values, and stress the high ones."""
    return np.array([np.ones(len(values)), 1 / values**2, values**2])


def _variance(shares: Floats, values: Floats) -> Floats:
    return np.asarray((shares * (values - (shares @ values)[:, None]) ** 2).sum(axis=1))
