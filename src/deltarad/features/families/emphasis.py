"""The formulas that GLRLM, GLSZM, GLDZM and NGLDM share, in their order and with a row for each matrix."""

import numpy as np

from deltarad.arrays import Floats
from deltarad.compiled import kernel
from deltarad.features.families.common import log_count
from deltarad.features.matrices.grey import Counts
from deltarad.features.names.emphasis import FORMULAS
from deltarad.imaging.solid import Indices


def emphasis(counts: Counts, sizes: Indices | None = None, *, voxels: int = 0) -> Floats:
    """The features of each matrix, whose rows are grey levels and whose columns are `sizes`.

    By default a column's size is its index, and `voxels` is the sum of the sizes, as it is for runs.
    """
    found = np.empty((len(counts), len(FORMULAS)))
    by_size = np.zeros((len(counts), counts.shape[2]))
    fill_emphasis(counts, 0, np.arange(counts.shape[2]) if sizes is None else sizes, voxels, by_size, found)
    return found


@kernel
def fill_emphasis(
    counts: Counts, below: int, sizes: Indices, voxels: int, by_size: Floats, found: Floats
) -> None:
    """Fill `found`. The matrices leave out the lowest `below` grey levels. `by_size` must be zeros."""
    for row in range(len(counts)):
        total = cells = 0
        small = large = low = high = small_low = small_high = large_low = large_high = 0.0
        level_squares = level_mean = level_variance = n_log_n = energy = 0.0
        for level in range(1, counts.shape[1]):
            count = 0
            for column in range(counts.shape[2]):
                count += counts[row, level, column]
            shorter = longer = 0.0
            left, at = count, 0
            while left:
                cell = counts[row, level, at] + 0
                if cell:
                    shorter += cell / float(sizes[at]) ** 2
                    longer += cell * float(sizes[at]) ** 2
                    by_size[row, at] += cell
                    n_log_n += cell * log_count(cell)
                    energy += float(cell) ** 2
                    left, cells = left - cell, cells + 1
                at += 1
            if count:
                weight = float(level + below) ** 2
                small, large = small + shorter, large + longer
                low, high = low + count / weight, high + count * weight
                small_low, small_high = small_low + shorter / weight, small_high + shorter * weight
                large_low, large_high = large_low + longer / weight, large_high + longer * weight
                level_squares += float(count) ** 2
                # Welford's update, which gives one level a variance of exactly 0.
                level_variance += (level - level_mean) ** 2 * count * total / (total + count)
                level_mean += (level - level_mean) * (count / (total + count))
                total += count
        size_sum = size_squares = size_variance = 0.0
        for column in range(counts.shape[2]):
            size_sum += by_size[row, column] * sizes[column]
            size_squares += by_size[row, column] ** 2
        for column in range(counts.shape[2]):
            size_variance += by_size[row, column] * (sizes[column] - size_sum / total) ** 2
        entropy = total * log_count(total) - n_log_n if cells > 1 else 0.0
        sums = (
            small, large, low, high, small_low, small_high, large_low, large_high,
            level_squares, level_squares / total, size_squares, size_squares / total,
            float(total) ** 2 / (voxels if voxels else size_sum), level_variance, size_variance,
            entropy, energy / total,
        )  # fmt: skip
        for column in range(len(sums)):
            found[row, column] = sums[column] / total
