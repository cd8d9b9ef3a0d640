"""From the lesion table to a patient x feature matrix."""

from typing import Literal

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable, State
from deltarad.modelling.preprocessing.aggregation import (
    Summary,
    Timing,
    patient_values,
    summarised_lesions,
)
from deltarad.modelling.preprocessing.imputation import column_quantiles
from deltarad.modelling.preprocessing.views import View, timing_in
from deltarad.settings.visits import ChangeKind

Change = Literal["relative", "absolute", "log ratio"]
MOST_SHRUNK_SHARE = 0.1
LEAST_MOST_SHRUNK = 5


class PatientFeatures:
    """One summary of `names` over lesions and visits. After baseline, `vanished_share` follows the means.

    Two things are learnt from `lesions`. `relative` says which features change relatively. `vanished` holds
    the values for a patient with no lesion left: those of the training patients whose lesions shrank most,
    since the median would make the best responders look average. `training` is `measured(lesions)`.
    """

    def __init__(
        self,
        lesions: LesionTable,
        names: tuple[str, ...],
        timing: Timing,
        summary: Summary,
        change: ChangeKind,
        view: View = "usual",
        *,
        with_share: bool = True,
    ) -> None:
        timing = timing_in(view, timing)
        self.timing, self.summary, self.view = timing, summary, view
        self.as_log_ratio = change == "log ratio"
        has_share = with_share and timing != "baseline" and summary == "mean"
        self.names = (*names, VANISHED_SHARE) if has_share else names
        self.relative = np.zeros(len(self.names), dtype=bool)
        self.vanished = np.full(len(self.names), np.nan)
        if timing == "delta":
            self.relative[: len(names)] = _changes_relatively(lesions, names, change)
        self.training = self.measured(lesions)
        if timing != "baseline" and lesions.size_names:
            most_shrunk = self.training[_most_shrunk(summarised_lesions(lesions, summary))]
            self.vanished = column_quantiles(most_shrunk, np.array([0.5]))[0]

    def measured(self, lesions: LesionTable) -> Floats:
        """The values as they are, before any stands in for a vanished lesion's."""
        return patient_values(
            lesions,
            self.names,
            self.timing,
            self.relative,
            self.summary,
            self.view,
            as_log_ratio=self.as_log_ratio,
        )

    @property
    def changes(self) -> list[Change | None]:
        """For each of `names`."""
        ratio: Change = "log ratio" if self.as_log_ratio else "relative"
        return [
            None if self.timing != "delta" or name == VANISHED_SHARE else ratio if is_relative else "absolute"
            for name, is_relative in zip(self.names, self.relative.tolist(), strict=True)
        ]


def _changes_relatively(table: LesionTable, names: tuple[str, ...], change: ChangeKind) -> Bools:
    if change in ("relative", "absolute"):
        return np.full(len(names), change == "relative")
    positions = table.positions(names)
    stated = [table.measures[position].always_positive for position in positions]
    if None not in stated:
        return np.array(stated, dtype=bool)
    seen = _always_positive(table)[positions]
    return np.array(
        [own if known is None else known for known, own in zip(stated, seen.tolist(), strict=True)]
    )


def _always_positive(table: LesionTable) -> Bools:
    """For each measure, whether it is above 0 at baseline and never below 0 afterwards."""
    lowest = table.values[1] if table.previous is None else np.fmin(table.values[1], table.previous)
    positive = ~((table.values[0] <= 0) | (lowest < 0)).any(axis=0)
    for name, earlier in table.course.items():
        positive[table.positions([name])] &= not (earlier < 0).any()
    return np.asarray(positive)


def fill_vanished(values: Floats, lesions: LesionTable, is_largest: Bools, stand_ins: Floats) -> Floats:
    """A copy, with a column's stand-in where the lesions that it summarises have all vanished.

    `is_largest` marks the columns that are of the largest lesion alone.
    """
    filled = values.copy(order="F")
    all_gone, largest_gone = (
        lesions.vanished_share == 1,
        lesions.states[lesions.first_lesions] == State.VANISHED,
    )
    if len(rows := np.flatnonzero(all_gone | largest_gone)):
        gone = np.where(is_largest, largest_gone[rows, None], all_gone[rows, None])
        filled[rows] = np.where(gone & np.isnan(values[rows]), stand_ins, values[rows])
    return filled


def _most_shrunk(lesions: LesionTable) -> Bools:
    size_change = patient_values(lesions, lesions.size_names[-1:], "delta", np.array([True]))[:, 0]
    size_change[lesions.vanished_share == 1] = np.nan
    count = max(LEAST_MOST_SHRUNK, round(MOST_SHRUNK_SHARE * len(lesions)))
    ranked = np.sort(size_change[~np.isnan(size_change)])[:count]
    return np.asarray(size_change <= ranked.max(initial=-np.inf))
