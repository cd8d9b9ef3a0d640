"""`load_study`: the one way from a study's files to its patients, lesions and assessments."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path

from deltarad.cohort.cohort import Patients
from deltarad.errors import InputError, Problems
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess, renew_workers
from deltarad.settings.study import Settings
from deltarad.study.accounts import account_for_tables
from deltarad.study.assessments.reading import assess
from deltarad.study.checks.centre_column import adopt_centre_column
from deltarad.study.checks.lookalikes import check_lookalikes
from deltarad.study.cohorts import read_training_patients, training_cohort, validation_cohort
from deltarad.study.columns import check_named_columns
from deltarad.study.folder import StudyFiles, Tables, note_other_tables, read_tables
from deltarad.study.followups.enough import check_enough_scanned, check_landmark
from deltarad.study.followups.landmarks import (
    Landmark,
    at_each,
    settle_visits_reached,
    split_by_followup,
)
from deltarad.study.followups.newer_scans import tell_of_newer_scans
from deltarad.study.followups.reading import read_lesions, read_shared
from deltarad.study.ids import check_one_row_each, stated_exclusions
from deltarad.study.lesions.own_features import OwnFeatures
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.new_patients import (
    needed_rows,
    needs_first_response,
    scorable_patients,
    with_models_visits,
)
from deltarad.study.outcomes import lacking_outcomes
from deltarad.study.proposals.decisions import read_decisions
from deltarad.study.study import Requirements, Study
from deltarad.study.variants import Variants
from deltarad.study.visits import check_reader
from deltarad.tables.reading import UNNAMED_TABLE

TRAINING = Requirements()
# A worker keeps over 100 MB from reading scans. So large a study needs that for its models, and will not miss
# the second that a new worker takes to start.
PATIENTS_WORTH_NEW_WORKERS = 800


def load_study(
    files: StudyFiles,
    needs: Requirements = TRAINING,
    executor: Executor | None = None,
    *,
    cache: bool = True,
    meanwhile: Callable[[], object] = lambda: None,
    afterwards: Callable[[Study], object] = lambda _: None,
) -> Study:
    """Read and check all that `needs` asks for. Problems are recorded in the study, and never raised.

    For a stored model, `meanwhile` is called once the workers have begun on the scans, and
    `afterwards` once they have been given the last scans, so that it can queue work for them during the
    checks. The study lists its patients by then.
    """
    study = Study(_with_outcome_chosen(files) if needs.is_training else files.settings)
    folder, workers = files.folder or Path(), executor or InThisProcess()
    reader = ScanReader(folder, files.settings, workers, cache=cache, is_scoring=needs.is_scoring)
    variants = Variants(files, needs, partial(load_study, executor=executor, cache=cache))
    study.problems.add(*variants.problems_in_tables())
    with study.problems.gathering():
        _read_files(study, files, needs, reader, meanwhile, afterwards)
    if study.cohort and needs.is_training:
        study.cohort = replace(study.cohort, notes=study.problems.remarks, tables=study.tables)
        variants.load(study)
        if len(study.review or ()) >= PATIENTS_WORTH_NEW_WORKERS:
            renew_workers(workers)
    return study


def _read_files(
    study: Study,
    files: StudyFiles,
    needs: Requirements,
    reader: ScanReader,
    meanwhile: Callable[[], object],
    afterwards: Callable[[Study], object],
) -> None:
    """Fill in the study. What each column was taken for is recorded even if a fault stops the loading."""
    tables = read_tables(files, needs)
    if needs.is_training or needs.needs_assessments:
        note_other_tables(files, study.problems)
    with study.problems.gathering():
        if tables.scans:
            reader.decisions = read_decisions(files, tables.scans, study.problems)
        if tables.scans and needs.is_scoring and needs.opens_scans:
            _start_scoring_scans(study.settings, tables, needs, reader)
            meanwhile()
        _load(study, tables, needs, reader, afterwards, is_whole=files.is_whole_study)
    study.tables = account_for_tables(study, tables, needs)
    for table in study.tables:
        for sentence in table.not_used():
            study.problems.note("unused", sentence)
    _hide_file_names(study, tables)


def _load(
    study: Study,
    tables: Tables,
    needs: Requirements,
    reader: ScanReader,
    afterwards: Callable[[Study], object],
    *,
    is_whole: bool,
) -> None:
    if needs.is_training:
        check_named_columns(list(tables.as_read().values()), study.settings.columns, study.problems)
    if needs.visits or needs.needs_assessments:
        check_lookalikes(study, tables, needs)
    if needs.is_scoring and tables.lesions and not tables.is_wide:
        tables = with_models_visits(tables, study.settings.visits, needs)
    _list_patients(study, tables, needs)
    if is_whole and tables.scans:
        reader.forget_others(tables.scans.without(study.excluded))
    adopt_centre_column(study, tables.patients, needs)
    _read_assessments(study, tables, needs, reader)
    afterwards(study)
    if needs.is_training:
        assert tables.patients is not None
        listed = tables.patients.without(study.excluded)
        study.excluded = lacking_outcomes(listed, study.settings, study.assessments) | study.excluded
    tables, own = read_shared(study, tables, needs)
    landmarks = split_by_followup(study, tables, needs)
    if needs.is_training:
        _load_for_training(landmarks, tables, reader, own)
    elif needs.features != "none":
        with study.problems.gathering():
            read_lesions(landmarks, reader, own)
    if needs.is_scoring:
        _load_for_scoring(landmarks, tables)


def _start_scoring_scans(settings: Settings, tables: Tables, needs: Requirements, reader: ScanReader) -> None:
    """Have the workers begin on the scans that the model will need, while the tables are checked.

    Faults are passed over here, since the steps that follow meet them again and report them.
    """
    ignored, visits = Problems(), settings.visits
    with ignored.gathering():
        excluded = stated_exclusions(tables.patients, settings.columns) if tables.patients else {}
        table = with_models_visits(tables, visits, needs).scans
        assert table is not None
        rows = needed_rows(table.without(excluded), visits, needs.visits, ignored)
        reader.start_scoring(reader.list_scans(rows, visits, ignored, needs_every_visit=False)[0])


def _hide_file_names(study: Study, tables: Tables) -> None:
    """Keep the name of a wide table out of the results, since it may be a person's name."""
    for part, table in tables.as_read().items():
        if not table.name.lower().startswith(f"{part}.") and table.name != UNNAMED_TABLE:
            hide = methodcaller("replace", table.name, UNNAMED_TABLE)
            study.problems.found = [problem.redacted(hide) for problem in study.problems.found]
            if study.cohort:
                excluded = {patient: hide(reason) for patient, reason in study.cohort.excluded.items()}
                study.cohort = replace(
                    study.cohort, notes=list(map(hide, study.cohort.notes)), excluded=excluded
                )


def _with_outcome_chosen(files: StudyFiles) -> Settings:
    """Make survival the outcome if the settings say so, or if the study has no other."""
    settings = files.settings
    is_only_choice = settings.survival.time and not (settings.outcome.column or files.has_assessments)
    return settings.predicting_survival() if settings.survival.is_outcome or is_only_choice else settings


def _list_patients(study: Study, tables: Tables, needs: Requirements) -> None:
    patients, lesions = tables.patients, tables.lesions
    study.patients = list(dict.fromkeys(name for one in (patients, lesions) if one for name in one.ids))
    study.measured_patients = list(dict.fromkeys(lesions.ids if lesions else ()))
    if patients and (needs.visits or needs.needs_assessments):
        study.excluded = stated_exclusions(patients, study.settings.columns)
        check_one_row_each(patients, study.problems)
    if patients and needs.is_scoring:
        for row, patient in enumerate(patients.ids):
            if reason := study.excluded.get(patient):
                study.problems.add(patients.place(row).problem("excluded", f"excluded: {reason}."))


def _read_assessments(study: Study, tables: Tables, needs: Requirements, reader: ScanReader) -> None:
    """Assess the responses. If neither the command nor the model needs them, a fault is only a warning."""
    settings, are_needed = study.settings, needs.is_training or needs.needs_assessments
    if not _has_responses_to_assess(settings, tables, needs):
        return
    try:
        if tables.scans and not needs.is_scoring:
            check_reader(tables.scans, settings.visits)
        with_masks = needs.opens_scans and (needs.visits or needs.needs_assessments)
        study.assessments = assess(tables, study.excluded, settings, reader if with_masks else None)
    except InputError as error:
        if are_needed or needs_first_response(needs):
            study.problems.add(*error.found)
        else:
            log.warning(f"The assessments are not used. {error}")
            # They may say that a lesion without an outline was not evaluated.
            study.settings = settings.with_visits(absent_means_vanished=False)
    if study.assessments and are_needed:
        study.problems.add(*study.assessments.faults)


def _has_responses_to_assess(settings: Settings, tables: Tables, needs: Requirements) -> bool:
    are_needed = needs.needs_assessments or (needs.is_training and settings.outcome.column is None)
    is_dated = bool(tables.scans and "date" in tables.scans.meanings)
    from_masks = settings.response.targets_only and (needs.is_training or (needs.is_scoring and is_dated))
    return not tables.is_wide and bool(are_needed or tables.assessments or from_masks)


def _load_for_training(
    landmarks: Sequence[Landmark], tables: Tables, reader: ScanReader, own: OwnFeatures | None
) -> None:
    study, needs = landmarks[-1].study, landmarks[-1].needs
    patients: Patients | None = None
    # Features can exclude a patient, and so come first. Scans are slow, so they wait for all else.
    if tables.features:
        with study.problems.gathering():
            read_lesions(landmarks, reader, own)
    with study.problems.gathering():
        if study.settings.outcome.column or study.assessments or tables.is_wide:
            patients = read_training_patients(study, tables)
    if patients and study.earlier and not study.problems.errors:
        at_each(landmarks, partial(check_enough_scanned, patients=patients))
    if tables.scans:
        read_lesions(landmarks, reader, own)
    if patients and not study.problems.errors and (needs.opens_scans or not tables.scans):
        at_each(landmarks, partial(_add_cohort, patients=patients))


def _add_cohort(landmark: Landmark, patients: Patients) -> None:
    study = landmark.study
    cohort = training_cohort(study, landmark.tables, patients)
    if study.earlier or study.seen_later:
        check_landmark(cohort, study)
    study.cohort = replace(cohort, earlier=[one.cohort for one in study.earlier if one.cohort])


def _load_for_scoring(landmarks: Sequence[Landmark], tables: Tables) -> None:
    """Find who can be scored, and the cohort to validate on. Unusable outcomes stop no score."""
    last = landmarks[-1]
    has_models = last.needs.earlier and all(problem.patient for problem in last.study.problems.errors)
    for one in landmarks if has_models else [last]:
        one.study.scorable = scorable_patients(one.study, tables, one.needs)
        try:
            if one.needs.outcome == "if given":
                one.study.cohort = validation_cohort(one.study, tables, one.needs)
        except InputError as error:
            one.study.outcome_problems = error.found
    settle_visits_reached(landmarks)
    tell_of_newer_scans(landmarks, tables)
