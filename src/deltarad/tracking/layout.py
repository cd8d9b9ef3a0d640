"""Pair the lesions of two visits by their relative positions and sizes, with no image.

The patient lies elsewhere on the table at each visit, so only the lesions' offsets from each other count.
A misfit is how far such an offset has changed, as a multiple of what breathing and growth would explain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from deltarad.arrays import Floats

SLACK_MM, SLACK_OF_DISTANCE, SLACK_OF_GROWTH = 5.0, 0.2, 0.25
FITS = 1.0
_MOST_ANCHORS = 5
_SIZE_WEIGHT = 0.2


@dataclass(frozen=True)
class Sighting:
    name: str
    centre_mm: tuple[float, ...]
    diameter_mm: float


Pairing = dict[int, int]
"""From a baseline lesion's position in its list to that of the follow-up lesion."""


class Layout:
    def __init__(self, baseline: Sequence[Sighting], later: Sequence[Sighting]) -> None:
        self.before, self.after = (np.array([one.centre_mm for one in visit]) for visit in (baseline, later))
        first, second = (np.array([one.diameter_mm for one in visit]) for visit in (baseline, later))
        self.growth_mm = np.abs(second - first[:, None])
        self.size_change: Floats = np.abs(np.log(second / first[:, None]))
        self.largest = np.argsort(-first, kind="stable")[:_MOST_ANCHORS].tolist()

    def misfits(self, anchor: tuple[int, int]) -> Floats:
        """Baseline x follow-up, supposing that the anchor's two are one lesion."""
        before, after = self.before - self.before[anchor[0]], self.after - self.after[anchor[1]]
        slack = SLACK_MM + SLACK_OF_DISTANCE * np.linalg.norm(before, axis=1, keepdims=True)
        slack = slack + SLACK_OF_GROWTH * (self.growth_mm + self.growth_mm[anchor])
        return np.asarray(np.linalg.norm(after - before[:, None], axis=2) / slack)

    def best_pairing(self, named: Pairing) -> Pairing:
        """The most lesions that fit together; then the closest, the most alike in size, and as named."""
        from scipy.optimize import linear_sum_assignment

        renamed = np.full(self.growth_mm.shape, 0.1)
        renamed[list(named), list(named.values())] = 0
        options = []
        for anchor in product(self.largest, range(len(self.after))):
            misfits = self.misfits(anchor)
            costs = np.where(misfits < FITS, misfits + _SIZE_WEIGHT * self.size_change + renamed, 1e3)
            rows, columns = linear_sum_assignment(costs)
            pairs = {int(i): int(j) for i, j in zip(rows, columns, strict=True) if misfits[i, j] < FITS}
            options.append((float(costs[rows, columns].sum()), pairs))
        return min(options, key=lambda option: option[0])[1]
