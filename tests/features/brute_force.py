"""Texture by the definitions, voxel by voxel and cell by cell. Level 0 is outside the lesion."""

from collections import Counter
from itertools import product
from math import log2, nan, sqrt

import numpy as np
from scipy import ndimage

NEIGHBOURS = [step for step in product((-1, 0, 1), repeat=3) if any(step)]
DIRECTIONS = NEIGHBOURS[:13]


def by_voxel(levels):
    return {tuple(index): int(levels[tuple(index)]) for index in np.argwhere(levels).tolist()}


def moved(voxel, step, times=1):
    return tuple(index + times * move for index, move in zip(voxel, step, strict=True))


def pairs(levels, step):
    voxels = by_voxel(levels)
    found = [
        (level, voxels.get(moved(voxel, step, sign))) for voxel, level in voxels.items() for sign in (1, -1)
    ]
    return Counter(pair for pair in found if pair[1])


def runs(levels, step):
    voxels, found = by_voxel(levels), Counter()
    for voxel, level in voxels.items():
        if voxels.get(moved(voxel, step, -1)) != level:
            found[level, next(n for n in range(99) if voxels.get(moved(voxel, step, n)) != level)] += 1
    return found


def zones(levels, measure):
    found = Counter()
    for level in set(by_voxel(levels).values()):
        labels, count = ndimage.label(levels == level, np.ones((3, 3, 3)))
        found.update((level, int(measure(labels == zone + 1))) for zone in range(count))
    return found


def neighbourhoods(levels):
    voxels = by_voxel(levels)
    for voxel, level in voxels.items():
        yield level, [voxels[moved(voxel, step)] for step in NEIGHBOURS if moved(voxel, step) in voxels]


def shares_by(counts, key):
    found, total = Counter(), counts.total()
    for cell, count in counts.items():
        found[key(*cell)] += count / total
    return found


def entropy(shares):
    return -sum(share * log2(share) for share in shares.values())


def expectation(counts):
    return lambda of: sum(count * of(*cell) for cell, count in counts.items()) / counts.total()


def cooccurrence(counts, top):
    if not counts:
        return {}
    mean, joint = expectation(counts), shares_by(counts, lambda i, j: (i, j))
    margin, mu, gap = shares_by(counts, lambda i, _: i), mean(lambda i, _: i), mean(lambda i, j: abs(i - j))
    variance, hxy = mean(lambda i, _: (i - mu) ** 2), entropy(joint)
    hxy1 = mean(lambda i, j: -log2(margin[i] * margin[j]))
    hxy2 = -sum(a * b * log2(a * b) for a, b in product(margin.values(), repeat=2))
    return {
        "joint_max": max(joint.values()),
        "joint_avg": mu,
        "joint_var": variance,
        "joint_entr": hxy,
        "diff_avg": gap,
        "diff_var": mean(lambda i, j: (abs(i - j) - gap) ** 2),
        "diff_entr": entropy(shares_by(counts, lambda i, j: abs(i - j))),
        "sum_avg": mean(lambda i, j: i + j),
        "sum_var": mean(lambda i, j: (i + j - 2 * mu) ** 2),
        "sum_entr": entropy(shares_by(counts, lambda i, j: i + j)),
        "energy": sum(share**2 for share in joint.values()),
        "contrast": mean(lambda i, j: (i - j) ** 2),
        "dissimilarity": gap,
        "inv_diff": mean(lambda i, j: 1 / (1 + abs(i - j))),
        "inv_diff_norm": mean(lambda i, j: 1 / (1 + abs(i - j) / top)),
        "inv_diff_mom": mean(lambda i, j: 1 / (1 + (i - j) ** 2)),
        "inv_diff_mom_norm": mean(lambda i, j: 1 / (1 + (i - j) ** 2 / top**2)),
        "inv_var": mean(lambda i, j: 1 / (i - j) ** 2 if i != j else 0),
        "corr": mean(lambda i, j: (i - mu) * (j - mu)) / variance if len(margin) > 1 else nan,
        "auto_corr": mean(lambda i, j: i * j),
        "clust_tend": mean(lambda i, j: (i + j - 2 * mu) ** 2),
        "clust_shade": mean(lambda i, j: (i + j - 2 * mu) ** 3),
        "clust_prom": mean(lambda i, j: (i + j - 2 * mu) ** 4),
        "info_corr1": (hxy - hxy1) / entropy(margin) if len(margin) > 1 else nan,
        "info_corr2": sqrt(max(0, 1 - np.exp(-2 * (hxy2 - hxy)))),
    }


def emphasis(counts, voxels):
    """In the order of IBSI's tables."""
    mean, total = expectation(counts), counts.total()
    powers = [(0, -2), (0, 2), (-2, 0), (2, 0), (-2, -2), (2, -2), (-2, 2), (2, 2)]
    level, size = mean(lambda i, _: i), mean(lambda _, j: j)
    keys = (lambda i, _: i, lambda _, j: j, lambda i, j: (i, j))
    by_level, by_size, by_cell = (sum(share**2 for share in shares_by(counts, key).values()) for key in keys)
    return [
        *(mean(lambda i, j, a=a, b=b: i**a * j**b) for a, b in powers),
        *(by_level * total, by_level, by_size * total, by_size, total / voxels),
        mean(lambda i, _: (i - level) ** 2),
        mean(lambda _, j: (j - size) ** 2),
        entropy(shares_by(counts, keys[2])),
        by_cell,
    ]


def tone_difference(levels):
    """For a lesion with several levels."""
    n, s = Counter(), Counter()
    for level, around in neighbourhoods(levels):
        if around:
            n[level] += 1
            s[level] += abs(level - np.mean(around))
    p, both = {i: n[i] / n.total() for i in n}, list(product(n, repeat=2))
    weighted = sum(p[i] * s[i] for i in n)
    return [
        1 / weighted,
        sum(p[i] * p[j] * (i - j) ** 2 for i, j in both) / (len(n) * (len(n) - 1)) * s.total() / n.total(),
        weighted / sum(abs(i * p[i] - j * p[j]) for i, j in both),
        sum(abs(i - j) * (p[i] * s[i] + p[j] * s[j]) / (p[i] + p[j]) for i, j in both) / n.total(),
        sum((p[i] + p[j]) * (i - j) ** 2 for i, j in both) / s.total(),
    ]
