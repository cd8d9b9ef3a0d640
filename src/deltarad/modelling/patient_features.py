"""The pipeline step that turns the lesion table into a patient x feature matrix."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.modelling.aggregation import (
    Approach,
    Timing,
    chosen_lesions,
    patient_values,
    vanished_share,
)
from deltarad.modelling.limits import column_quantiles
from deltarad.settings.study import ChangeKind

MOST_SHRUNK_SHARE = 0.1
LEAST_MOST_SHRUNK = 5


class PatientFeatures(BaseEstimator):  # type: ignore[misc]
    """Aggregates `names` over lesions and visits. `vanished_share` follows them after baseline.

    Two things are learnt. `relative_` says which features change relatively. `vanished_` holds the
    values for a patient with no lesion left: those of the training patients whose lesions shrank most,
    since the median would make the best responders look average.
    """

    def __init__(
        self, names: tuple[str, ...], timing: Timing, approach: Approach, change: ChangeKind
    ) -> None:
        self.names = names
        self.timing = timing
        self.approach = approach
        self.change = change

    def fit(self, table: LesionTable, outcome: object = None) -> Self:
        lesions = chosen_lesions(table, self.approach)
        self.names_ = self.names if self.timing == "baseline" else (*self.names, VANISHED_SHARE)
        self.relative_ = np.zeros(len(self.names_), dtype=bool)
        self.vanished_ = np.full(len(self.names_), np.nan)
        if self.timing == "delta":
            self.relative_[:-1] = self._changes_relatively(lesions)
        if self.timing != "baseline" and table.size_names:
            most_shrunk = self.measured(table[_most_shrunk(lesions)])
            self.vanished_ = column_quantiles(most_shrunk, np.array([0.5]))[0]
        return self

    def measured(self, table: LesionTable) -> Floats:
        """The values as they are, before any stands in for a vanished lesion's."""
        return patient_values(chosen_lesions(table, self.approach), self.names_, self.timing, self.relative_)

    def _changes_relatively(self, table: LesionTable) -> Bools:
        if self.change != "by sign":
            return np.full(len(self.names), self.change == "relative")
        positions = table.positions(self.names)
        positive = ~((table.values[0] <= 0) | (table.values[1] < 0)).any(axis=0)[positions]
        stated = [table.measures[position].always_positive for position in positions]
        return np.array(
            [seen if known is None else known for known, seen in zip(stated, positive, strict=True)]
        )


def fill_vanished(values: Floats, lesions: LesionTable, stand_ins: Floats) -> Floats:
    return np.where((vanished_share(lesions) == 1)[:, None] & np.isnan(values), stand_ins, values)


def _most_shrunk(lesions: LesionTable) -> Bools:
    size_change = patient_values(lesions, lesions.size_names[-1:], "delta", np.array([True]))[:, 0]
    size_change[vanished_share(lesions) == 1] = np.nan
    count = max(LEAST_MOST_SHRUNK, round(MOST_SHRUNK_SHARE * len(lesions)))
    ranked = np.sort(size_change[~np.isnan(size_change)])[:count]
    return np.asarray(size_change <= ranked.max(initial=-np.inf))
