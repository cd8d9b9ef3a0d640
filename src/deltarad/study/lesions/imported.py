"""Features from any extractor: a study's `features.csv`, or one wide table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, Measure, MeasureSet, State, Visit
from deltarad.cohort.measures import DIAMETER, SHORT_AXIS, VOLUME, extracted_modality, known_measures
from deltarad.errors import Place, Problem, Problems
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
    """Fill in the study's measures and lesions."""
    if is_wide and needs.is_training:
        check_rows_are_patients(table, study.settings.columns)
    read = partial(_observe, study, needs=needs, is_wide=is_wide)
    study.measures, observations = sparing_faulty(read, table, study.problems)[1]
    # A wide table could only show a repeated id here, which is named elsewhere.
    study.lesions = follow_lesions(
        study, observations, Problems() if is_wide else study.problems, must_pair=True
    )
    baseline = [one for one in observations if one.visit is Visit.BASELINE]
    valued = {one.patient for one in baseline if one.values is not None or not study.measures.measures}
    for patient in dict.fromkeys(one.patient for one in baseline if one.patient not in valued):
        if needs.is_scoring:
            study.problems.add(
                Place(patient=patient).problem(
                    "no-features", "no feature values at baseline.", "Fill them in."
                )
            )
        else:
            study.excluded[patient] = "no feature values at baseline"
    if isinstance(needs.features, MeasureSet):
        study.problems.add(*unscorable(study, needs.features))
    note_lesions(study)


def unscorable(study: Study, wanted: MeasureSet) -> Iterator[Problem]:
    """With none of the model's features at a visit, a score would rest on imputed values alone."""
    positions, faulty = (
        study.measures.positions(*(one.name for one in wanted.measures)),
        study.problems.faulty_patients,
    )
    has_values: dict[tuple[str, Visit], bool] = {}
    for lesion in (
        lesion for lesion in study.lesions if positions and lesion.is_target and lesion.patient not in faulty
    ):
        for one in lesion.observations.values():
            if one.is_measured and one.visit is not None:
                key, own = (
                    (one.patient, one.visit),
                    one.values is not None and not np.isnan(one.values[positions]).all(),
                )
                has_values[key] = has_values.get(key, False) or bool(own)
    for patient, visit in (key for key, has_any in has_values.items() if not has_any):
        message = f"no feature values at {visit.word} among those that the model uses."
        yield Place(patient=patient).problem("no-features", message, "Fill them in.")


def _observe(
    study: Study, table: Table, *, needs: Requirements, is_wide: bool
) -> tuple[MeasureSet, list[Observation]]:
    """The rows with their values. At follow-up, size 0 means vanished, and a blank row is unexplained."""
    if isinstance(needs.features, MeasureSet):
        measures, values = models_features(table, needs.features)
        # A lesion that merely lacks the model's few features was still measured.
        no_features = {
            table.id_column,
            *table.meanings.values(),
            *(table.find(one.name) for one in needs.factors),
            *map(table.find, lab_names(study.settings, needs)),
        }
        others = [cells for name, cells in table.columns.items() if name not in no_features]
    else:
        measures, values = all_features(table, study.settings, needs)
        others = []
    if is_wide:
        observations = [Observation(patient, table.place(row)) for row, patient in enumerate(table.ids)]
    else:
        observations = read_observations(table, study.settings.visits)
    sizes, named = (
        measures.positions(measures.diameter, measures.volume),
        {one.patient for one in observations if one.lesion},
    )
    is_blank = np.asarray(np.isnan(values).all(axis=1) & bool(measures.measures))
    problems = Problems()
    for row, (one, own) in enumerate(zip(observations, values, strict=True)):
        if not one.is_measured:
            continue
        if not one.lesion and one.patient in named:
            problems.add(
                one.place.problem(
                    "no-name", "no lesion name.", "Name it on all of the patient's rows, or on none."
                )
            )
        if not is_wide and (negative := [measures.measures[at].name for at in sizes if own[at] < 0]):
            problems.add(
                one.place.problem(
                    "negative", f"{negative[0]} is negative.", "Give the size, or leave the cell empty."
                )
            )
        state, blank = (
            one.state,
            is_blank[row] and count_missing(cells[row] for cells in others) == len(others),
        )
        if one.visit is Visit.FOLLOWUP and blank:
            state = State.UNEXPLAINED
        elif one.visit is Visit.FOLLOWUP and sizes and (own[sizes] == 0).all():
            # A zero in a vanished lesion's row is filler, not a feature.
            state, own = State.VANISHED, np.where(own == 0, np.nan, own)
        observations[row] = replace(one, lesion=one.lesion or "1", state=state, values=None if blank else own)
    problems.raise_if_any()
    return measures, mark_repeats(observations, study.settings.visits.reader)


def models_features(
    table: Table, wanted: MeasureSet, *, with_sizes: bool = True
) -> tuple[MeasureSet, Floats]:
    """Those that the model takes, and any of its sizes that it could do without but the table has."""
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
    """Every numeric column that has no other use and is not ignored."""
    chosen, export, problems = settings.columns, recognise_export(table), Problems()
    named: dict[str, str] = {}
    for name in filter(None, [chosen.diameter, chosen.volume, *chosen.sizes]):
        with problems.gathering():
            named[name] = table.require(name, "named under [columns]")
    problems.raise_if_any()
    ignored = set(map(table.find, chosen.ignore))
    usual = [None if name in ignored else name for name in (export.diameter, export.volume)]
    diameter = named[chosen.diameter] if chosen.diameter else table.find(DIAMETER) or usual[0]
    volume = named[chosen.volume] if chosen.volume else table.find(VOLUME) or usual[1]
    comparators = list(filter(None, [diameter, volume]))
    left_out = stated_meanings(table, settings, needs)
    numbers = _numeric_columns(
        table, [name for name in table.columns if name not in left_out or name in comparators], settings
    )
    for name in comparators:
        if name not in numbers:
            raise table.error("not-a-number", f"the size column {name} holds text.", "Write plain numbers.")
        if not _varies(numbers[name]):
            message = f"the size column '{name}' is empty, or the same for everyone."
            raise table.error(
                "empty-column", message, "Fill it in, or remove it from the table and from [columns]."
            )
    ours = known_measures(numbers, settings.extraction) if extracted_modality(table.columns) else {}
    sizes = {*comparators, *export.sizes, *(named[name] for name in chosen.sizes)}
    measures = tuple(
        ours.get(name) or Measure(name, name in sizes, True if name in sizes else None, name not in left_out)
        for name in numbers
    )
    if not any(measure.is_candidate for measure in measures):
        raise table.error(
            "no-features", "there is no column of numbers to use as a feature.", "Add the features."
        )
    if not any(one.is_candidate and _varies(numbers[one.name]) for one in measures):
        message = "all the features are constant or empty, so none can tell patients apart."
        raise table.error("no-features", message, "Check the export that they came from.")
    return MeasureSet(measures, diameter, volume), np.column_stack(list(numbers.values()))


def _varies(values: Floats) -> bool:
    return len(np.unique(values[np.isfinite(values)])) > 1


def _text_excess(values: Sequence[float | None]) -> int:
    """How many more of the cells are text than numbers."""
    return values.count(None) - int(np.isfinite(np.array(values, dtype=np.float64)).sum())


def _numeric_columns(table: Table, names: list[str], settings: Settings) -> dict[str, Floats]:
    """The baseline's rows can settle it, or else later words would take a feature from earlier models."""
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
