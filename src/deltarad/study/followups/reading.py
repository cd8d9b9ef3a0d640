"""The loader's steps from the scans or features table to each follow-up's lesions."""

from collections.abc import Sequence

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import InputError, Place
from deltarad.study.folder import Tables
from deltarad.study.followups.choosing import with_visits_by_days
from deltarad.study.followups.history import check_order
from deltarad.study.followups.landmarks import (
    Landmark,
    at_each,
    settings_up_to,
)
from deltarad.study.ids import check_same_patients
from deltarad.study.intervals import doubt_intervals, read_intervals
from deltarad.study.labs.joining import join_labs
from deltarad.study.labs.reading import check_no_blood_tests, read_labs
from deltarad.study.landmark import stated_time
from deltarad.study.lesions.imported import read_features
from deltarad.study.lesions.own_features import OwnFeatures, read_own_features
from deltarad.study.lesions.scan_study import read_every_scan, read_scans
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.new_patients import (
    needed_rows,
)
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import check_followups, check_reader, check_visits
from deltarad.tables.table import Table


def read_shared(study: Study, tables: Tables, needs: Requirements) -> tuple[Tables, OwnFeatures | None]:
    """Choose the follow-ups, and read what they all share: laboratory values and own features."""
    table, own = tables.lesions, None
    if table is None or needs.features == "none":
        return tables, None
    if tables.patients and needs.visits:
        check_same_patients(tables.patients, table, study.excluded, study.problems)
    if needs.is_training and tables.is_wide:
        check_no_blood_tests(study, table, needs, is_wide=True)
    if needs.visits and not tables.is_wide:
        table = _with_followups_chosen(study, table, tables.patients, needs)
        with study.problems.gathering():
            study.labs = read_labs(study, tables, needs)
        with study.problems.gathering():
            own = tables.own_features and read_own_features(study, tables.own_features, table, needs)
    if not (tables.is_wide or needs.is_scoring):
        with study.problems.gathering():
            check_reader(table, study.settings.visits)
            if needs.visits:
                check_visits(table, study.settings.visits, study.problems)
    return tables.with_lesions(table), own or None


def _with_followups_chosen(study: Study, table: Table, patients: Table | None, needs: Requirements) -> Table:
    try:
        check_followups(study.settings.visits)
        stated_time(study.settings)
    except InputError as error:
        study.problems.add(*error.found)
        # The other problems can still be found, at the first follow-up.
        study.settings = settings_up_to(study.settings, 1)
    with study.problems.gathering():
        if study.settings.visits.days and Visit.FOLLOWUP in needs.visits:
            return with_visits_by_days(study, table, patients, needs)
    return table


def read_lesions(landmarks: Sequence[Landmark], reader: ScanReader, own: OwnFeatures | None) -> None:
    """Read each follow-up's scan dates and lesions, from the features table or from the scans."""
    study, tables, needs = landmarks[-1].study, landmarks[-1].tables, landmarks[-1].needs
    if tables.lesions is None:
        return
    at_each(landmarks, _read_times)
    if features := [one for one in landmarks if one.tables.scans is None]:
        at_each(features, _read_features)
    elif (scans := landmarks[-1].tables.scans) and not needs.visits:
        read_every_scan(study, scans, reader)
    elif needs.opens_scans:
        read_scans(landmarks, reader, own)
    at_each(landmarks, _check_intervals)


def _check_intervals(landmark: Landmark) -> None:
    """Check the scans' order and intervals, now that DICOM headers have filled in missing dates."""
    check_order(landmark.study)
    doubt_intervals(landmark.study, landmark.needs)


def _read_features(landmark: Landmark) -> None:
    assert landmark.tables.features is not None
    read_features(landmark.study, landmark.tables.features, landmark.needs, is_wide=landmark.tables.is_wide)


def _read_times(landmark: Landmark) -> None:
    """Drop the rows that do not count, date each scan, and join the laboratory values to it."""
    study, tables, needs = landmark.study, landmark.tables, landmark.needs
    assert tables.lesions is not None
    table = tables.lesions.without(study.problems.faulty_patients if needs.is_scoring else study.excluded)
    if needs.is_scoring and not tables.is_wide:
        table = needed_rows(table, study.settings.visits, needs.visits, study.problems)
    landmark.tables = tables.with_lesions(table)
    if tables.is_wide or not needs.visits:
        return
    try:
        read_intervals(study, table, tables.patients, needs)
    except InputError as error:
        # Here dates only bring a warning, so no score waits on other patients' rows to settle them.
        is_warning = needs.is_scoring and error.found[0].code == "date-order"
        unchecked = (
            "The time between the scans is not checked, since the dates could have the day or the "
            "month first."
        )
        doubts = [Place(patient=patient).doubt("interval", unchecked) for patient in dict.fromkeys(table.ids)]
        study.problems.add(*doubts if is_warning else error.found)
    check_order(study)
    with study.problems.gathering():
        join_labs(study, is_scoring=needs.is_scoring)
