"""GLCM features, one value a matrix. A matrix with no pair of voxels has none."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.features.families.common import entropy_bits
from deltarad.features.matrices.pairs import Cooccurrence


def cooccurrence(matrices: Cooccurrence) -> dict[str, Floats]:
    pairs = matrices.by_level.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        found = _of_differences(matrices.by_difference / pairs[:, None])
        found |= _of_sums(matrices.by_sum / pairs[:, None])
        return found | _joint(matrices, pairs, found)


def _moments(shares: Floats) -> tuple[Floats, Floats]:
    """The mean of the column number, and each column's deviation from it."""
    columns = np.arange(shares.shape[1], dtype=np.float64)
    mean = shares @ columns
    return mean, columns - mean[:, None]


def _of_differences(shares: Floats) -> dict[str, Floats]:
    mean, deviations = _moments(shares)
    difference = np.arange(shares.shape[1], dtype=np.float64)
    relative = difference / (shares.shape[1] - 1)  # of the number of grey levels
    return {
        "diff_avg": mean,
        "diff_var": (shares * deviations**2).sum(axis=1),
        "diff_entr": entropy_bits(shares),
        "contrast": shares @ difference**2,
        "dissimilarity": mean,
        "inv_diff": shares @ (1 / (1 + difference)),
        "inv_diff_norm": shares @ (1 / (1 + relative)),
        "inv_diff_mom": shares @ (1 / (1 + difference**2)),
        "inv_diff_mom_norm": shares @ (1 / (1 + relative**2)),
        "inv_var": shares[:, 1:] @ (1 / difference[1:] ** 2),
    }


def _of_sums(shares: Floats) -> dict[str, Floats]:
    mean, deviations = _moments(shares)
    second = shares * deviations**2
    variance = second.sum(axis=1)
    return {
        "sum_avg": mean,
        "sum_var": variance,
        "sum_entr": entropy_bits(shares),
        "clust_tend": variance,
        "clust_shade": (second * deviations).sum(axis=1),
        "clust_prom": (second * deviations**2).sum(axis=1),
    }


def _joint(matrices: Cooccurrence, pairs: Floats, found: dict[str, Floats]) -> dict[str, Floats]:
    """Correlation and information correlation 1 are missing where all pairs share one grey level."""
    # In a symmetric matrix, E[(i + j - 2 mean)²] and E[(i - j)²] are twice the variance ± the covariance.
    variance = (found["sum_var"] + found["contrast"]) / 4
    covariance = (found["sum_var"] - found["contrast"]) / 4
    mean = found["sum_avg"] / 2
    joint_entropy = np.where(variance == 0, 0, np.log2(pairs) - matrices.sum_of_n_log_n / pairs)
    level_entropy = entropy_bits(matrices.by_level / pairs[:, None])
    # IBSI's HXY1 and HXY2 both equal twice the entropy of the levels.
    information = np.maximum(2 * level_entropy - joint_entropy, 0)
    return {
        "joint_max": matrices.largest / pairs,
        "joint_avg": mean,
        "joint_var": variance,
        "joint_entr": joint_entropy,
        "energy": matrices.sum_of_squares / pairs**2,
        "corr": covariance / variance,
        "auto_corr": covariance + mean**2,
        "info_corr1": -information / level_entropy,
        "info_corr2": np.sqrt(1 - np.exp(-2 * information)),
    }
