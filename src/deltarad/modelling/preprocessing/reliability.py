"""ICCs (Shrout and Fleiss 1979) of baseline features, over readers or perturbed copies."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.study.lesions.readers import PERTURBED

LEAST_LESIONS = 10


@dataclass(frozen=True)
class MeanSquares:
    """For each feature, over the lesions that have it in every reading."""

    lesions: Floats
    readings: int
    between: Floats
    readers: Floats
    residual: Floats

    @classmethod
    def of(cls, values: Floats) -> "MeanSquares":
        """`values` is reading x lesion x feature."""
        known, k = np.isfinite(values).all(axis=0), len(values)
        n = known.sum(axis=0).astype(np.float64)
        with np.errstate(all="ignore"):
            values = np.where(known, values, 0)
            values = (values - values.sum(axis=(0, 1)) / (n * k)) * known
            by_lesion, by_reader = values.mean(axis=0), values.sum(axis=1) / n
            left = (values - by_lesion - by_reader[:, None]) * known
            return cls(
                n,
                k,
                k * (by_lesion**2).sum(axis=0) / (n - 1),
                n * (by_reader**2).sum(axis=0) / (k - 1),
                (left**2).sum(axis=(0, 1)) / ((n - 1) * (k - 1)),
            )

    def agreement(self) -> Floats:
        """ICC(2,1). NaN for a feature that is constant, or that too few lesions have."""
        n, k = self.lesions, self.readings
        with np.errstate(all="ignore"):
            total = self.between + (k - 1) * self.residual + k * (self.readers - self.residual) / n
            return np.where(n >= LEAST_LESIONS, (self.between - self.residual) / total, np.nan)

    def agreement_interval(self) -> tuple[Floats, Floats]:
        """McGraw and Wong's (1996), at 95%."""
        n, k, icc = self.lesions, self.readings, self.agreement()
        with np.errstate(all="ignore"):
            a, b = k * icc / (n * (1 - icc)), 1 + k * icc * (n - 1) / (n * (1 - icc))
            spread = (a * self.readers) ** 2 / (k - 1) + (b * self.residual) ** 2 / ((n - 1) * (k - 1))
            degrees = (a * self.readers + b * self.residual) ** 2 / spread
            rest = k * self.readers + (k * n - k - n) * self.residual
            low, high = (
                n * (self.between - f * self.residual) / (f * rest + n * self.between)
                for f in (fdtri(n - 1, degrees, 0.975), fdtri(n - 1, degrees, 0.025))
            )
        return np.where(icc >= 1, 1, low), np.where(icc >= 1, 1, high)


def mean_squares(table: LesionTable) -> Iterator[tuple[str, MeanSquares]]:
    """The ANOVA mean squares over `readers` and over `perturbed copies`, where there are enough."""
    is_copy = np.array([name.startswith(PERTURBED) for name in table.repeat_names], dtype=bool)
    for source, rows in (("readers", ~is_copy), ("perturbed copies", is_copy)):
        repeats = table.repeats[rows]
        has_read = ~np.isnan(repeats).all(axis=2)
        # Readers join, the busiest first, while half of the busiest one's lesions are left.
        order = np.argsort(-has_read.sum(axis=1), kind="stable")
        left = np.logical_and.accumulate(has_read[order], axis=0).sum(axis=1)
        chosen = order[left >= max(LEAST_LESIONS, left.max(initial=0) / 2)]
        if len(chosen):
            yield source, MeanSquares.of(np.concatenate([table.values[:1], repeats[chosen]]))


def unreliable_features(table: LesionTable, least_icc: float) -> frozenset[str]:
    """The features whose ICC is under the limit, between readers or copies. An unknown ICC passes."""
    if not least_icc:
        return frozenset()
    low = np.any([squares.agreement() < least_icc for _, squares in mean_squares(table)], axis=0)
    return frozenset(table.measures[at].name for at in np.flatnonzero(low))
