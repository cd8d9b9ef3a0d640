"""A study's patients and lesions, joined and checked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.acquisition import AcquisitionItem
from deltarad.cohort.factors import is_known
from deltarad.cohort.lesion_rows import LesionRow, State
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.patients import Patients, check_one_row_each
from deltarad.cohort.table import Table
from deltarad.cohort.tracking import Track, new_lesions
from deltarad.criteria.course import ResponseResults
from deltarad.errors import InputError, Problems, listing
from deltarad.settings.study import Settings

Source = Literal["scans", "features", "table"]

LEAST_PATIENTS = 20
LEAST_IN_CLASS = 8
LEAST_IN_TRAINING_CLASS = 4
LEAST_IN_TEST_CLASS = 2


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


def check_ids(patients: Table, lesions: Table, excluded: Collection[str], problems: Problems) -> None:
    with problems.gathering():
        check_one_row_each(patients)
    with problems.gathering():
        _check_same_patients(patients, lesions, excluded)


def _check_same_patients(patients: Table, lesions: Table, excluded: Collection[str]) -> None:
    listed, accounted_for = set(patients.ids), {*lesions.ids, *excluded}
    unknown = {patient: row for row, patient in enumerate(lesions.ids) if patient not in listed}
    lacking = [row for row, patient in enumerate(patients.ids) if patient not in accounted_for]
    loosely = {_loose(patients.ids[row]): patients.ids[row] for row in lacking}
    problems = []
    for patient, row in unknown.items():
        hint = f" Is it '{loosely[_loose(patient)]}'?" if _loose(patient) in loosely else ""
        problems.append(
            f"{lesions.place(row)}: this id is not in {patients.name}.{hint} "
            "Spell it the same in both, or add the patient there."
        )
    problems += [
        f"{patients.place(row)}: this id is not in {lesions.name}. "
        "Add the patient there, or give a reason in an 'excluded' column."
        for row in lacking
    ]
    if problems:
        raise InputError(*problems)


def shortage(patients: Patients, among: Bools, settings: Settings) -> str | None:
    """Why these patients are too few to fit and validate a model on, if they are."""
    outcome = patients.outcome

    def counts(rows: Bools) -> tuple[int, str]:
        events, others = int((rows & outcome.happened).sum()), int((rows & ~outcome.happened).sum())
        if outcome.survival:
            return events, f"{events} events"
        return min(events, others), f"{events} with {outcome.column} = '{outcome.event}' and {others} without"

    least = max(LEAST_IN_CLASS, settings.validation.folds)
    smaller, words = counts(among)
    if smaller < least or among.sum() < LEAST_PATIENTS:
        return f"{words}; a model needs at least {LEAST_PATIENTS} patients, and {least} with each outcome"
    if patients.training is not None:
        for name, rows, needed in [
            ("training", patients.training, LEAST_IN_TRAINING_CLASS),
            ("test", ~patients.training, LEAST_IN_TEST_CLASS),
        ]:
            smaller, words = counts(among & rows)
            if smaller < needed:
                return f"the {name} set has {words}; it needs at least {needed} with each outcome"
    return None


def check_enough(patients: Patients, settings: Settings, table_name: str) -> None:
    if reason := shortage(patients, np.ones(len(patients.ids), dtype=bool), settings):
        raise InputError(f"{table_name}: too few patients: {reason}. Add patients.")


def lesion_notes(rows: Sequence[LesionRow], tracks: Sequence[Track]) -> list[str]:
    followed = {track.patient for track in tracks if track.state is not State.NOT_EVALUATED}
    fates = {
        State.VANISHED: "had vanished at follow-up, and count as size 0",
        State.MERGED: "had merged into another, which carries their size",
        State.NOT_EVALUATED: "were not evaluated at follow-up, and enter no delta",
    }
    groups: dict[str, Sequence[LesionRow | Track]] = {
        words: [track for track in tracks if track.state is state and track.patient in followed]
        for state, words in fates.items()
    }
    groups["were new at follow-up, and enter no model"] = new_lesions(rows)
    return [
        f"Lesions that {words} ({len(lesions)}): "
        f"{listing(sorted(f'{lesion.patient} lesion {lesion.lesion}' for lesion in lesions))}."
        for words, lesions in groups.items()
        if lesions
    ]


def largest_lesion_notes(table: LesionTable) -> list[str]:
    lost = table.has_followup & np.isin(
        table.states[table.first_lesions], [State.MERGED, State.NOT_EVALUATED]
    )
    words = "The largest lesion has no follow-up measurement, so the LL models impute it, in"
    return [f"{words}: {listing(table[lost].patients)}."] if lost.any() else []


def missing_value_notes(patients: Patients, settings: Settings) -> list[str]:
    missing = {name: int((~is_known(patients.clinical[name])).sum()) for name in settings.clinical.factors}
    counted = [f"{name} ({count})" for name, count in missing.items() if count]
    words = "Missing clinical values take the training set's median or commonest level"
    notes = [f"{words}: {listing(counted)}."] if counted else []
    if settings.clinical.centre and (unplaced := (patients.clinical[settings.clinical.centre] == "").sum()):
        notes.append(
            f"Patients with no centre are not harmonised, and are in no centre's figures: {unplaced}."
        )
    return [*notes, *patients.notes]


def _loose(patient: str) -> str:
    return patient.casefold().lstrip("0")
