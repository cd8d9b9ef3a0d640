"""The table of patients: what is known of those who are in the study, and which are for testing."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from deltarad.arrays import Bools, Column
from deltarad.cohort.cohort import Patients
from deltarad.cohort.lesion_table import is_categorical
from deltarad.cohort.outcome import survival_outcome
from deltarad.errors import WHOLE_STUDY, Problems, listing
from deltarad.settings.study import Settings
from deltarad.study.biomarker import read_biomarker
from deltarad.study.checks.missing_codes import check_missing_codes
from deltarad.study.factors import is_measurement, read_centres, read_factor
from deltarad.study.outcomes import derived_outcome, read_outcome
from deltarad.study.study import Study
from deltarad.study.survival import read_endpoints
from deltarad.study.temporal_split import split_by_date
from deltarad.tables.table import Table, level_key, name_key

_IS_TRAINING = dict.fromkeys(["train", "training", "development"], True) | dict.fromkeys(
    ["test", "testing", "validation", "holdout"], False
)


def read_patients(
    study: Study, table: Table, left_out: Container[str], visits: Table | None = None
) -> Patients:
    """Read the outcome, clinical data and split of the patients not `left_out`, in order of id."""
    rows = {patient: row for row, patient in enumerate(table.ids) if patient not in left_out}
    table = table.take(rows[patient] for patient in sorted(rows))
    settings, problems = study.settings, Problems()
    biomarker = training = None
    with problems.gathering():
        endpoints = read_endpoints(table, settings, study.problems)
    with problems.gathering():
        if settings.outcome.column is None and study.assessments:
            outcome = derived_outcome(table.ids, study.assessments, settings.outcome.event)
        elif not settings.survival.is_outcome:
            outcome = read_outcome(table, settings.outcome.column, settings.outcome.event)
    clinical = _read_clinical(table, settings, problems)
    with problems.gathering():
        if settings.biomarker.column:
            column = table.require(settings.biomarker.column, "[biomarker] column")
            biomarker = read_biomarker(table, column, settings.biomarker.threshold, settings.columns)
    with problems.gathering():
        # After another fault, the column of centres may not have been read.
        training = _read_training(table, visits, None if problems.found else clinical, settings)
        if settings.harmonisation.reference and not problems.found:
            check_reference(clinical, training, settings)
    problems.raise_if_any()
    if settings.survival.is_outcome:
        outcome = survival_outcome(
            endpoints[0], str(settings.survival.time), settings.survival.horizon, training
        )
    return Patients(tuple(table.ids), outcome, clinical, biomarker, training, endpoints)


def _read_training(
    table: Table, visits: Table | None, clinical: Mapping[str, Column] | None, settings: Settings
) -> Bools | None:
    """Who is in the training set, by a column, by centre or by date. None if `[split]` does not say."""
    split, training = settings.split, None
    if split.is_by_date:
        return split_by_date(table, visits, settings)
    if split.column:
        training = read_split(table, table.require(split.column, "[split] column"))
    if split.test_centres and clinical is not None:
        training = outside_centres(clinical, settings)
    return training


def clinical_names(settings: Settings) -> list[str]:
    clinical = settings.clinical
    return list(dict.fromkeys([*clinical.factors, *clinical.subgroups, *filter(None, [clinical.centre])]))


def _read_clinical(table: Table, settings: Settings, problems: Problems) -> dict[str, Column]:
    chosen, clinical = settings.clinical, {}
    levelled = set(map(name_key, chosen.categorical))
    for name in chosen.categorical:
        with problems.gathering():
            table.require(name, "[clinical] categorical")
    outcomes = settings.outcome.column, settings.survival.time, settings.survival.event
    for name in clinical_names(settings):
        with problems.gathering():
            column = table.require(name, "named under [clinical]")
            if column in (table.id_column, *(table.find(other or "") for other in outcomes)):
                raise WHOLE_STUDY.error(
                    "leak", f"'{name}' is the id or the outcome.", "Take it out of [clinical]."
                )
            cuts = chosen.cutpoints_of(name)
            if name_key(name) == name_key(chosen.centre or ""):
                is_factor = name in (*chosen.factors, *chosen.subgroups)
                clinical[name] = read_centres(table, column, is_factor=is_factor)
            else:
                is_coded = name in chosen.subgroups and not (cuts or is_measurement(table, column))
                clinical[name] = read_factor(
                    table, column, categorical=is_coded or name_key(name) in levelled
                )
            if cuts:
                _check_cutpoints(table, column, clinical[name], cuts)
            if not is_categorical(clinical[name]):
                check_missing_codes(table, column, clinical[name], settings.columns)
    return clinical


def _check_cutpoints(table: Table, column: str, values: Column, cuts: Sequence[float]) -> None:
    if is_categorical(values):
        message = f"'{column}' has cut-points, but is not a column of numbers."
        raise table.error("cutpoints", message, "Take it out of [clinical] cutpoints.")
    least, most = np.nanmin(values), np.nanmax(values)
    if outside := [f"{cut:g}" for cut in cuts if not least < cut <= most]:
        message = f"'{column}' runs from {least:g} to {most:g}, so a cut at {listing(outside)} parts nobody."
        raise table.error("cutpoints", message, "Correct [clinical] cutpoints.")


def check_reference(clinical: Mapping[str, Column], training: Bools | None, settings: Settings) -> None:
    """Refuse a ComBat reference centre that has too few training patients."""
    chosen = settings.harmonisation
    rows = _at_centres(clinical, settings, [str(chosen.reference)], "[harmonisation] reference")
    # With twice the least, any split or fold is all but sure to keep enough.
    if (rows if training is None else rows & training).sum() < 2 * chosen.least_patients:
        raise WHOLE_STUDY.error(
            "too-few",
            f"[harmonisation] reference {chosen.reference} has under {2 * chosen.least_patients} patients "
            "to train on.",
            "Name a larger centre, outside the test set.",
        )


def outside_centres(clinical: Mapping[str, Column], settings: Settings) -> Bools:
    if settings.split.column:
        raise WHOLE_STUDY.error("split", "[split] has both a column and test_centres.", "Keep one of them.")
    return ~_at_centres(clinical, settings, settings.split.test_centres, "[split] test_centres")


def _at_centres(
    clinical: Mapping[str, Column], settings: Settings, names: Sequence[str], setting: str
) -> Bools:
    if settings.clinical.centre is None:
        raise WHOLE_STUDY.error(
            "split", f"{setting} needs to know each patient's centre.", "Set [clinical] centre."
        )
    centres = clinical[settings.clinical.centre].tolist()
    keys = list(map(level_key, centres))
    if unknown := [name for name in names if level_key(name) not in keys]:
        known = listing(sorted(set(centres) - {""}))
        raise WHOLE_STUDY.error(
            "split", f"{setting}: no patient is from {listing(unknown)}.", f"The centres are {known}."
        )
    return np.isin(keys, list(map(level_key, names)))


def read_split(table: Table, column: str) -> Bools:
    """Read a column that assigns each patient to a set. True stands for training."""
    meaning = dict(_IS_TRAINING)
    # 0 and 1 say nothing by themselves: only the column's name tells which is which.
    named_train, named_test = "train" in column.casefold(), "test" in column.casefold()
    if named_train != named_test:
        meaning |= dict.fromkeys(["1", "true", "yes"], named_train)
        meaning |= dict.fromkeys(["0", "false", "no"], named_test)
    texts = table.text(column)
    table.refuse(
        (row for row, text in enumerate(texts) if level_key(text) not in meaning),
        "split",
        lambda row: f"{column} = '{texts[row]}' names no set.",
        "Write 'train' or 'test' for every patient.",
    )
    return np.array([meaning[level_key(text)] for text in texts])
