"""Features from any extractor: a study's `features.csv`, or one wide table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, Measure, MeasureSet, State, Visit
from deltarad.cohort.measures import DIAMETER, SHORT_AXIS, VOLUME, extracted_modality, known_measures
from deltarad.errors import InputError, Place, Problem, Problems
from deltarad.settings.columns import ColumnSettings
from deltarad.settings.study import Settings
from deltarad.study.accounts import lab_names, stated_meanings
from deltarad.study.checks.copies import check_rows_are_patients
from deltarad.study.checks.leakage import IGNORE_REMEDY
from deltarad.study.checks.missing_codes import check_missing_codes
from deltarad.study.lesions.exports import recognise_export
from deltarad.study.lesions.following import follow_lesions, note_lesions
from deltarad.study.lesions.lesion import Observation, read_observations
from deltarad.study.lesions.readers import mark_repeats
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import timepoint_key
from deltarad.tables.numbers import as_numbers, count_missing, parse_column, read_numbers
from deltarad.tables.table import Table, sparing_faulty


def read_features(study: Study, table: Table, needs: Requirements, *, is_wide: bool) -> None:
    """Fill in the study's measures and lesions from a table of features."""
    if is_wide and needs.is_training:
        check_rows_are_patients(table, study.settings.columns)
    read = partial(_observe, study, needs=needs, is_wide=is_wide)
    study.measures, observations = sparing_faulty(read, table, study.problems)[1]
    # A wide table could only show a repeated id here, which is named elsewhere.
    study.lesions = follow_lesions(
        study, observations, Problems() if is_wide else study.problems, must_pair=True
    )
    reason = "no feature values at baseline"
    for patient in _blank_at_baseline(observations) if study.measures.measures else ():
        if needs.is_scoring:
            study.problems.add(Place(patient=patient).problem("no-features", f"{reason}.", "Fill them in."))
        else:
            study.excluded[patient] = reason
    if isinstance(needs.features, MeasureSet):
        study.problems.add(*unscorable(study, needs.features))
    note_lesions(study)


def _blank_at_baseline(observations: Sequence[Observation]) -> list[str]:
    """Return the patients whose baseline rows are all without values."""
    baseline = [one for one in observations if one.visit is Visit.BASELINE]
    valued = {one.patient for one in baseline if one.values is not None}
    return list(dict.fromkeys(one.patient for one in baseline if one.patient not in valued))


def unscorable(study: Study, wanted: MeasureSet) -> Iterator[Problem]:
    """Find the visits with none of the model's features, where a score would rest on imputed values alone."""
    positions = study.measures.positions(*(one.name for one in wanted.measures))
    if not positions:
        return
    faulty = study.problems.faulty_patients
    targets = (lesion for lesion in study.lesions if lesion.is_target and lesion.patient not in faulty)
    has_values: dict[tuple[str, Visit], list[bool]] = {}
    for one in chain.from_iterable(lesion.observations.values() for lesion in targets):
        if one.is_measured and one.visit is not None:
            has_any = one.values is not None and not np.isnan(one.values[positions]).all()
            has_values.setdefault((one.patient, one.visit), []).append(has_any)
    for (patient, visit), of_lesions in has_values.items():
        if not any(of_lesions):
            message = f"no feature values at {visit.word} among those that the model uses."
            yield Place(patient=patient).problem("no-features", message, "Fill them in.")


def _observe(
    study: Study, table: Table, *, needs: Requirements, is_wide: bool
) -> tuple[MeasureSet, list[Observation]]:
    """Return the table's measures, and an observation with its values for each row."""
    if isinstance(needs.features, MeasureSet):
        measures, values = models_features(table, needs.features)
        # A lesion that merely lacks the model's few features was still measured.
        others = _possible_features(table, study.settings, needs)
    else:
        (measures, values), others = all_features(table, study.settings, needs), []
    if is_wide:
        observations = [Observation(patient, table.place(row)) for row, patient in enumerate(table.ids)]
    else:
        observations = read_observations(table, study.settings.visits)
    sizes = measures.positions(measures.diameter, measures.volume)
    checked_sizes = {} if is_wide else {measures.measures[at].name: values[:, at] for at in sizes}
    if faults := list(dict.fromkeys(_row_faults(observations, checked_sizes))):
        raise InputError(*faults)
    lacks_values = np.asarray(np.isnan(values).all(axis=1) & bool(measures.measures))
    for row, one in enumerate(observations):
        if one.is_measured:
            is_blank = lacks_values[row] and count_missing(cells[row] for cells in others) == len(others)
            observations[row] = _with_values(one, None if is_blank else values[row], sizes)
    return measures, mark_repeats(observations, study.settings.visits.reader)


def _possible_features(table: Table, settings: Settings, needs: Requirements) -> list[Sequence[object]]:
    """Return the cells of every column that a stored model knows no other meaning for."""
    no_features = {
        table.id_column,
        *table.meanings.values(),
        *(table.find(one.name) for one in needs.factors),
        *map(table.find, lab_names(settings, needs)),
    }
    return [cells for name, cells in table.columns.items() if name not in no_features]


def _row_faults(observations: Sequence[Observation], sizes: Mapping[str, Floats]) -> Iterator[Problem]:
    """Find the measured rows with a negative size, or with no lesion name though others have one."""
    named = {one.patient for one in observations if one.lesion}
    for row, one in enumerate(observations):
        if not one.is_measured:
            continue
        if not one.lesion and one.patient in named:
            remedy = "Name it on all of the patient's rows, or on none."
            yield one.place.problem("no-name", "no lesion name.", remedy)
        if negative := [name for name, column in sizes.items() if column[row] < 0]:
            remedy = "Give the size, or leave the cell empty."
            yield one.place.problem("negative", f"{negative[0]} is negative.", remedy)


def _with_values(one: Observation, values: Floats | None, sizes: list[int]) -> Observation:
    """At follow-up, a row with no values is unexplained, and one whose sizes are 0 has vanished."""
    state = one.state
    if one.visit is Visit.FOLLOWUP:
        if values is None:
            state = State.UNEXPLAINED
        elif sizes and (values[sizes] == 0).all():
            # A zero in a vanished lesion's row is filler, not a feature.
            state, values = State.VANISHED, np.where(values == 0, np.nan, values)
    return replace(one, lesion=one.lesion or "1", state=state, values=values)


def models_features(
    table: Table, wanted: MeasureSet, *, with_sizes: bool = True
) -> tuple[MeasureSet, Floats]:
    """Read the features that the model takes, and any of its size columns that the table also has."""
    measures = {one.name: one for one in wanted.measures}
    for name in filter(None, (wanted.diameter, wanted.volume, SHORT_AXIS) if with_sizes else ()):
        if name not in measures and table.find(name):
            measures[name] = Measure(name, is_size=True)
    problems, values = Problems(), np.empty((len(table), len(measures)))
    for position, name in enumerate(measures):
        with problems.gathering():
            values[:, position] = read_numbers(table, table.require(name, "which the model uses"))
    problems.raise_if_any()
    diameter, volume = (name if name in measures else None for name in (wanted.diameter, wanted.volume))
    return MeasureSet(tuple(measures.values()), diameter, volume), values


def all_features(table: Table, settings: Settings, needs: Requirements) -> tuple[MeasureSet, Floats]:
    """Read every numeric column that has no other use and is not ignored, as rows x measures."""
    diameter, volume, sizes = _size_columns(table, settings.columns)
    comparators = list(filter(None, [diameter, volume]))
    left_out = stated_meanings(table, settings, needs)
    numbers = _numeric_columns(
        table, [name for name in table.columns if name not in left_out or name in comparators], settings
    )
    for name in comparators:
        _check_size_column(table, name, numbers.get(name))
    ours = known_measures(numbers, settings.extraction) if extracted_modality(table.columns) else {}
    measures = tuple(
        ours.get(name) or Measure(name, name in sizes, True if name in sizes else None, name not in left_out)
        for name in numbers
    )
    _check_some_vary(table, [numbers[one.name] for one in measures if one.is_candidate])
    return MeasureSet(measures, diameter, volume), np.column_stack(list(numbers.values()))


def _size_columns(table: Table, chosen: ColumnSettings) -> tuple[str | None, str | None, set[str]]:
    """Return the column of the diameter, that of the volume, and all the columns that are sizes."""
    export, problems, named = recognise_export(table), Problems(), dict[str, str]()
    for name in filter(None, [chosen.diameter, chosen.volume, *chosen.sizes]):
        with problems.gathering():
            named[name] = table.require(name, "named under [columns]")
    problems.raise_if_any()
    ignored = set(map(table.find, chosen.ignore))
    usual = [None if name in ignored else name for name in (export.diameter, export.volume)]
    diameter = named[chosen.diameter] if chosen.diameter else table.find(DIAMETER) or usual[0]
    volume = named[chosen.volume] if chosen.volume else table.find(VOLUME) or usual[1]
    return diameter, volume, {*filter(None, [diameter, volume]), *export.sizes, *named.values()}


def _check_size_column(table: Table, name: str, values: Floats | None) -> None:
    if values is None:
        raise table.error("not-a-number", f"the size column {name} holds text.", "Write plain numbers.")
    if not _varies(values):
        message = f"the size column '{name}' is empty, or the same for everyone."
        raise table.error(
            "empty-column", message, "Fill it in, or remove it from the table and from [columns]."
        )


def _check_some_vary(table: Table, features: Sequence[Floats]) -> None:
    if not features:
        raise table.error(
            "no-features", "there is no column of numbers to use as a feature.", "Add the features."
        )
    if not any(map(_varies, features)):
        message = "all the features are constant or empty, so none can tell patients apart."
        raise table.error("no-features", message, "Check the export that they came from.")


def _varies(values: Floats) -> bool:
    return len(np.unique(values[np.isfinite(values)])) > 1


def _text_excess(values: Sequence[float | None]) -> int:
    """Count how many more of the cells are text than numbers."""
    return values.count(None) - int(np.isfinite(np.array(values, dtype=np.float64)).sum())


def _numeric_columns(table: Table, names: list[str], settings: Settings) -> dict[str, Floats]:
    """Read those of the named columns that hold numbers.

    A column counts if its baseline rows are mostly numbers, so that words at a later visit cannot take a
    feature away from an earlier visit's model.
    """
    problems, chosen, baseline = Problems(), settings.columns, timepoint_key(settings.visits.baseline)
    at_baseline = [timepoint_key(text) == baseline for text in table.text_of("timepoint")]
    numbers = {}
    for name in names:
        with problems.gathering():
            values = parse_column(table, name)
            if _text_excess(values) > 0 and _text_excess(list(compress(values, at_baseline))) >= 0:
                continue
            if name == VANISHED_SHARE:
                raise table.error(
                    "reserved-name", f"deltarad computes '{name}' itself.", "Rename that column."
                )
            numbers[name] = as_numbers(table, name, values, remedy=f", or name it in {IGNORE_REMEDY}")
            check_missing_codes(table, name, numbers[name], chosen, is_feature=True)
    problems.raise_if_any()
    return numbers
