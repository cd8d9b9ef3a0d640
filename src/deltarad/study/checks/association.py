"""How closely single columns follow the outcome or a survival time, beyond what chance explains."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from deltarad.arrays import Bools, Floats
from deltarad.cohort.cohort import Patients
from deltarad.cohort.rank_statistics import midranks

_SIZE_NAME = re.compile(r"vol|diam|size|axis|area|mm|burden", re.IGNORECASE)
# The best single features of sixteen public radiomics tables reach an AUC of 0.95, and those have many
# correlated companions. A column with few values, or a duration, is held to less.
LEAK_AUC, LONE_AUC, DURATION_AUC, CODED_AUC = 0.995, 0.97, 0.90, 0.92
DOUBTFUL_AUC = 0.88
LEAK_CORRELATION, DURATION_CORRELATION = 0.9, 0.75
COMPANION_CORRELATION, LEAST_COMPANIONS = 0.7, 4
MOST_CODES, LEAST_SHARE_EQUAL_TO_TIME = 5, 0.2
# Nothing is called a leak that chance would produce this often among the table's columns.
CHANCE = 1e-3


@dataclass(frozen=True)
class Associations:
    """The association of each column of `values` (patient x column) with the patients' outcomes."""

    names: list[str]
    values: Floats
    is_size: Bools
    patients: Patients

    @cached_property
    def ranks(self) -> Floats:
        return _centred_ranks(self.values)

    @cached_property
    def aucs(self) -> Floats:
        return self.beyond_chance_aucs(self.values)

    def beyond_chance_aucs(self, values: Floats) -> Floats:
        """Each column's AUC in its better direction, or 0.5 if chance could explain it."""
        known, happened = ~np.isnan(values), self.patients.outcome.happened
        counts, events = known.sum(axis=0), known[happened].sum(axis=0)
        ranks = _centred_ranks(values)
        pairs, lead = np.maximum(events * (counts - events), 1), np.abs(ranks[happened].sum(axis=0))
        spread = np.sqrt(pairs * (ranks**2).sum(axis=0) / np.maximum(counts * (counts - 1), 1))
        aucs, chance = 0.5 + lead / pairs, 2 * ndtr(-lead / np.maximum(spread, 1e-9))
        for column in np.flatnonzero(aucs == 1):
            chance[column] = 2 / math.comb(counts[column], events[column])
        return np.where(chance * len(self.names) < CHANCE, aucs, 0.5)

    @cached_property
    def missing_aucs(self) -> Floats:
        return self.beyond_chance_aucs(np.isnan(self.values).astype(np.float64))

    @cached_property
    def time_correlations(self) -> Floats:
        """The highest rank correlation with any survival time, or 0 if chance could explain it."""
        best = np.zeros(len(self.names))
        for time in (endpoint.survival.time for endpoint in self.patients.endpoints):
            known = ~np.isnan(self.values) & ~np.isnan(time)[:, None]
            own, times = (
                _centred_ranks(np.where(known, one, np.nan)) for one in (self.values, time[:, None])
            )
            found = np.abs((own * times).sum(axis=0)) / np.maximum(
                np.sqrt((own**2).sum(axis=0) * (times**2).sum(axis=0)), 1e-9
            )
            z = np.arctanh(np.minimum(found, 0.9999)) * np.sqrt(np.maximum(known.sum(axis=0) - 3, 0))
            best = np.maximum(
                best,
                np.where((2 * ndtr(-z) * len(self.names) < CHANCE) & (known.sum(axis=0) >= 15), found, 0),
            )
        return best

    def leak(self, column: int) -> str | None:
        """Say how the column gives the outcome away, or return None if it does not."""
        auc, correlation = self.aucs[column], self.time_correlations[column]
        if auc == 1:
            return "separates the two outcomes perfectly"
        if correlation >= LEAK_CORRELATION:
            return "follows the survival time almost exactly"
        if self.missing_aucs[column] >= CODED_AUC:
            return "is filled in for one outcome and not for the other"
        if self._equals_time(self.values[:, column]):
            return "equals the survival time in many patients"
        if self.is_size[column] or (auc < DURATION_AUC and correlation < DURATION_CORRELATION):
            return None
        if self._predicts_too_well(column):
            return f"alone tells the outcomes apart with an AUC of {auc:.2f}"
        if (
            correlation >= DURATION_CORRELATION
            and self._may_be_duration(column)
            and self.stands_alone(column)
        ):
            return f"alone follows the survival time with a rank correlation of {correlation:.2f}"
        return None

    def _predicts_too_well(self, column: int) -> bool:
        """Whether its AUC is too high for a column of its kind: a code, a duration or a lone feature."""
        auc = self.aucs[column]
        if auc >= LEAK_AUC or (auc >= CODED_AUC and len(np.unique(self._known(column))) <= MOST_CODES):
            return True
        least_auc = DURATION_AUC if self._may_be_duration(column) else LONE_AUC
        return bool(auc >= least_auc) and self.stands_alone(column)

    def _may_be_duration(self, column: int) -> bool:
        known = self._known(column)
        is_spread = known.min() >= 0 and known.std() > known.mean() / 3
        return bool(is_spread) and not _SIZE_NAME.search(self.names[column])

    def _known(self, column: int) -> Floats:
        values = self.values[:, column]
        return np.asarray(values[~np.isnan(values)])

    def stands_alone(self, column: int) -> bool:
        """Whether few columns correlate with it within an outcome, unlike an image feature."""
        residuals, happened = self.ranks.copy(), self.patients.outcome.happened
        for rows in (rows for rows in (happened, ~happened) if rows.any()):
            residuals[rows] -= residuals[rows].mean(axis=0)
        lengths = np.maximum(np.linalg.norm(residuals, axis=0), 1e-9)
        correlations = np.abs(residuals[:, column] @ residuals) / (lengths * lengths[column])
        return bool((correlations >= COMPANION_CORRELATION).sum() <= LEAST_COMPANIONS)

    def _equals_time(self, values: Floats) -> bool:
        """Whether many values equal a survival time, as PFS and OS do without progression."""
        for time in (endpoint.survival.time for endpoint in self.patients.endpoints):
            is_equal = values == time
            if (
                is_equal.mean() >= LEAST_SHARE_EQUAL_TO_TIME
                and len(np.unique(time[is_equal])) > 2 * MOST_CODES
            ):
                return True
        return False


def _centred_ranks(values: Floats) -> Floats:
    """Each column's mid-ranks less their mean, with 0 for a missing value."""
    ranks = midranks(values)
    return np.asarray(np.nan_to_num(ranks - ((~np.isnan(values)).sum(axis=0) + 1) / 2))
