"""The table of patients: who is in the study, and what is known of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.biomarker import read_biomarker
from deltarad.cohort.factors import read_factor
from deltarad.cohort.numbers import read_numbers
from deltarad.cohort.outcome import Outcome, read_outcome, survival_outcome
from deltarad.cohort.survival import Endpoint, read_endpoints
from deltarad.cohort.table import Table, level_key, name_key
from deltarad.errors import InputError, Problems, listing
from deltarad.settings.study import ColumnSettings, Settings

_NOT_EXCLUDED = {"", "0", "no", "n", "false", "none", "included"}
_EXCLUDED_WITHOUT_REASON = {"1", "yes", "y", "true", "x"}
_IS_TRAINING = dict.fromkeys(["train", "training", "development"], True) | dict.fromkeys(
    ["test", "testing", "validation", "holdout"], False
)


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
    notes: Sequence[str] = ()


def check_one_row_each(table: Table) -> None:
    lines: dict[str, list[int | str]] = {}
    for patient, line in zip(table.ids, table.lines, strict=True):
        lines.setdefault(patient, []).append(line)
    repeated = [
        f"{table.name}: patient {patient} is on rows {listing(rows)}. Keep one row for each patient; "
        "several lesions or visits belong in a study's scans.csv or features.csv."
        for patient, rows in lines.items()
        if len(rows) > 1
    ]
    if repeated:
        raise InputError(*repeated)


def stated_exclusions(table: Table, settings: Settings) -> dict[str, str]:
    """Reasons by patient: those that the user gave, then a missing outcome."""
    name = settings.columns.excluded
    chosen = name != ColumnSettings().excluded
    column = table.require(name, "[columns] excluded") if chosen else table.find(name, "exclude")
    outcome = table.find(settings.outcome.column or "")
    # A column that is yet to be filled in excludes nobody, so that the scans can already be checked.
    outcome = outcome if any(map(level_key, table.graded_text(outcome))) else None
    values = table.graded_text(outcome)
    if settings.survival.is_outcome and (time := table.find(str(settings.survival.time))):
        # A column that is empty or unreadable is refused later, by name.
        with suppress(InputError):
            if (timed := np.isfinite(read_numbers(table, time))).any():
                values = [value * known for value, known in zip(values, timed.tolist(), strict=True)]
    reasons = {}
    for patient, reason, value in zip(table.ids, table.text(column), values, strict=True):
        if level_key(reason) in _EXCLUDED_WITHOUT_REASON:
            reasons[patient] = "excluded by the study team"
        elif level_key(reason) not in _NOT_EXCLUDED:
            reasons[patient] = reason
        elif outcome and not level_key(value):
            reasons[patient] = "no outcome recorded"
    return reasons


def read_patients(table: Table, settings: Settings, excluded: Mapping[str, str]) -> Patients:
    """The patients who are not excluded, in order of id so that the order of rows changes nothing."""
    rows = {patient: row for row, patient in enumerate(table.ids) if patient not in excluded}
    table = table.take(rows[patient] for patient in sorted(rows))
    problems = Problems()
    biomarker = training = None
    with problems.gathering():
        endpoints, notes = read_endpoints(table, settings.survival)
        if settings.survival.is_outcome:
            outcome = survival_outcome(endpoints[0], str(settings.survival.time), settings.survival.horizon)
    with problems.gathering():
        if not settings.survival.is_outcome:
            outcome = read_outcome(table, _outcome_column(table, settings), settings.outcome.event)
    with problems.gathering():
        clinical = _read_clinical(table, settings)
    with problems.gathering():
        if settings.biomarker.column:
            column = table.require(settings.biomarker.column, "[biomarker] column")
            biomarker = read_biomarker(table, column, settings.biomarker.threshold)
    with problems.gathering():
        if settings.split.column:
            training = _read_split(table, table.require(settings.split.column, "[split] column"))
        if settings.split.test_centres and not problems.found:
            training = _outside_centres(clinical, settings)
        if settings.harmonisation.reference and not problems.found:
            _check_reference(clinical, training, settings)
    problems.raise_if_any()
    return Patients(tuple(table.ids), outcome, clinical, biomarker, training, endpoints, notes)


def clinical_names(settings: Settings) -> list[str]:
    clinical = settings.clinical
    return list(dict.fromkeys([*clinical.factors, *clinical.subgroups, *filter(None, [clinical.centre])]))


def _outcome_column(table: Table, settings: Settings) -> str:
    if settings.outcome.column is None:
        raise InputError(
            f"No outcome is set. Set [outcome] column (--outcome for fit) to one of the columns of "
            f"{table.name}: {listing(table.columns)}."
        )
    return table.require(settings.outcome.column, "the outcome")


def _read_clinical(table: Table, settings: Settings) -> dict[str, Column]:
    chosen = settings.clinical
    levelled = {name_key(name) for name in [*chosen.categorical, *chosen.subgroups, chosen.centre or ""]}
    problems = Problems()
    for name in chosen.categorical:
        with problems.gathering():
            table.require(name, "[clinical] categorical")
    clinical = {}
    for name in clinical_names(settings):
        with problems.gathering():
            column = table.require(name, "named under [clinical]")
            if column in (
                table.id_column,
                *(
                    table.find(name or "")
                    for name in (settings.outcome.column, settings.survival.time, settings.survival.event)
                ),
            ):
                raise InputError(f"'{name}' is the id or the outcome. Take it out of [clinical].")
            clinical[name] = read_factor(table, column, categorical=name_key(name) in levelled)
    problems.raise_if_any()
    return clinical


def _check_reference(clinical: Mapping[str, Column], training: Bools | None, settings: Settings) -> None:
    chosen = settings.harmonisation
    rows = _at_centres(clinical, settings, [str(chosen.reference)], "[harmonisation] reference")
    # With twice the least, any split or fold is all but sure to keep enough.
    if (rows if training is None else rows & training).sum() < 2 * chosen.least_patients:
        raise InputError(
            f"[harmonisation] reference {chosen.reference} has under {2 * chosen.least_patients} patients "
            "to train on. Name a larger centre, outside the test set."
        )


def _outside_centres(clinical: Mapping[str, Column], settings: Settings) -> Bools:
    if settings.split.column:
        raise InputError("[split] has both a column and test_centres. Keep one of them.")
    return ~_at_centres(clinical, settings, settings.split.test_centres, "[split] test_centres")


def _at_centres(
    clinical: Mapping[str, Column], settings: Settings, names: Sequence[str], setting: str
) -> Bools:
    if settings.clinical.centre is None:
        raise InputError(f"{setting} needs to know each patient's centre. Set [clinical] centre.")
    centres = clinical[settings.clinical.centre].tolist()
    keys = list(map(level_key, centres))
    if unknown := [name for name in names if level_key(name) not in keys]:
        known = listing(sorted(set(centres) - {""}))
        raise InputError(f"{setting}: no patient is from {listing(unknown)}. The centres are {known}.")
    return np.isin(keys, list(map(level_key, names)))


def _read_split(table: Table, column: str) -> Bools:
    meaning = dict(_IS_TRAINING)
    # 0 and 1 say nothing by themselves: only the column's name tells which is which.
    named_train, named_test = "train" in column.casefold(), "test" in column.casefold()
    if named_train != named_test:
        meaning |= dict.fromkeys(["1", "true", "yes"], named_train)
        meaning |= dict.fromkeys(["0", "false", "no"], named_test)
    texts = table.text(column)
    if unknown := [row for row, text in enumerate(texts) if level_key(text) not in meaning]:
        raise InputError(
            f"{table.place(unknown[0])}: {column} = '{texts[unknown[0]]}' names no set "
            f"({len(unknown)} such rows in all). Write 'train' or 'test' for every patient."
        )
    return np.array([meaning[level_key(text)] for text in texts])
