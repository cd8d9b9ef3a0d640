"""A study's patients and lesions, joined and checked, and whether they are enough for a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.acquisition import AcquisitionItem
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Endpoint, Outcome, rarer_count
from deltarad.cohort.outlines import OutlineCounts
from deltarad.criteria.course import ResponseResults
from deltarad.record import Record
from deltarad.settings.study import Settings
from deltarad.tables.accounts import TableAccount

LabMatching = Literal["date", "timepoint", "both"]
"""By what laboratory values were matched to the visits."""
Source = Literal["scans", "features", "table"]
LEAST_PATIENTS = 20
LEAST_IN_CLASS = 8
LEAST_IN_TRAINING_CLASS = 4
LEAST_IN_TEST_CLASS = 2


@dataclass(frozen=True)
class Patients:
    ids: tuple[str, ...]
    outcome: Outcome
    clinical: dict[str, Column]
    """Factors, subgroups and the centre, under the names that the settings give them."""
    biomarker: Floats | None
    training: Bools | None
    """The user's own split, if there is one."""
    endpoints: list[Endpoint]

    @property
    def development(self) -> Bools:
        """Everyone outside the user's own test set: the only patients that anything is fitted on."""
        return np.ones(len(self.ids), dtype=bool) if self.training is None else self.training


class ScanInterval(Record):
    """When a patient was scanned. The first two count from the start of treatment, where that is known."""

    patient: str
    baseline_day: int | None = None
    followup_day: int | None = None
    interval_days: int | None = None


def median_interval(intervals: Iterable[ScanInterval], patients: Iterable[str]) -> float | None:
    chosen = set(patients)
    days = [one.interval_days for one in intervals if one.patient in chosen and one.interval_days is not None]
    return float(np.median(days)) if days else None


@dataclass(frozen=True)
class Cohort:
    source: Source
    patients: Patients
    lesions: LesionTable
    excluded: dict[str, str]
    notes: list[str]
    """What a reader should know of how the data was taken."""
    response: ResponseResults | None = None
    acquisition: Sequence[AcquisitionItem] = ()
    clock_starts: Sequence[Floats | None] = ()
    """For each of the patients' endpoints, the times of the follow-up scans if they are known."""
    usual_reader: str | None = None
    intervals: Sequence[ScanInterval] = ()
    tables: Sequence[TableAccount] = ()
    label_scans: int = 0
    """The follow-up scans that are left out because they gave the label."""
    lab_units: dict[str, str] = field(default_factory=dict)
    """By laboratory test. A unit is empty if the study states none."""
    lab_matching: LabMatching | None = None
    outlines: OutlineCounts | None = None
    earlier: Sequence["Cohort"] = ()
    """The same patients as they were known at each earlier follow-up that the settings list."""


def shortage(patients: Patients, among: Bools, settings: Settings) -> str | None:
    """Why these patients are too few to fit and validate a model on, if they are."""
    outcome = patients.outcome

    def counts(rows: Bools) -> tuple[int, str]:
        events, others = int((rows & outcome.happened).sum()), int((rows & ~outcome.happened).sum())
        words = (
            f"{events} events"
            if outcome.survival
            else f"{events} with {outcome.column} = '{outcome.event}' and {others} without"
        )
        return rarer_count(outcome.target(from_followup=False)[rows]), words

    least = max(LEAST_IN_CLASS, settings.validation.folds)
    smaller, words = counts(among)
    if smaller < least or among.sum() < LEAST_PATIENTS:
        return f"{words}; a model needs at least {LEAST_PATIENTS} patients, and {least} with each outcome"
    if patients.training is not None:
        for name, rows, needed in [
            ("training", patients.training, max(LEAST_IN_TRAINING_CLASS, settings.validation.folds)),
            ("test", ~patients.training, LEAST_IN_TEST_CLASS),
        ]:
            smaller, words = counts(among & rows)
            if smaller < needed:
                return f"the {name} set has {words}; it needs at least {needed} with each outcome"
    return None
