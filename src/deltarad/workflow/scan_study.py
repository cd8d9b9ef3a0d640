"""From a study of scans to its cohort. All that can be checked is checked before any feature is computed."""

from collections.abc import Sequence
from concurrent.futures import Executor

import pandas as pd

from deltarad.cohort.cohort import Cohort, check_enough, check_ids, lesion_notes
from deltarad.cohort.lesion_rows import LesionRow, State
from deltarad.cohort.lesion_table import Measurements, build_lesion_table
from deltarad.cohort.patients import read_patients, stated_exclusions
from deltarad.cohort.scans import Scan, ScanList, check_scans_differ, lesions_found, read_scan_list
from deltarad.cohort.table import Table
from deltarad.cohort.tracking import AssessedStates, track_lesions
from deltarad.cohort.visits import check_visits, unused_timepoint_notes
from deltarad.errors import Problems
from deltarad.features.record import LesionRecord, ScanRecord
from deltarad.settings.study import Settings
from deltarad.workflow.lesion_frame import lesion_frame, measurements_of
from deltarad.workflow.scanning import extract_scans, inspect_scans
from deltarad.workflow.study_folder import StudyFolder


def scan_cohort(
    study: StudyFolder,
    patient_table: Table,
    scan_table: Table,
    assessed: AssessedStates,
    executor: Executor,
    problems: Problems,
) -> tuple[Cohort, pd.DataFrame]:
    settings = study.settings
    excluded = stated_exclusions(patient_table, settings)
    check_ids(patient_table, scan_table, excluded, problems)
    with problems.gathering():
        patients = read_patients(patient_table, settings, excluded)
        check_enough(patients, settings, patient_table.name)
    with problems.gathering():
        check_visits(scan_table, settings.visits)
        included = scan_table.without(excluded)
        listed = _at_study_visits(read_scan_list(included, study.path, settings.visits, problems))
        _check_scans(listed, settings, assessed, executor, problems)
    problems.raise_if_any()

    records = extract_scans(listed.scans, settings.extraction, executor, problems)
    with problems.gathering():
        check_scans_differ([scan for scan, _ in records], [record.content_hash for _, record in records])
    problems.raise_if_any()
    rows, measured = measured_lesions(records, listed.statements, settings, problems)
    tracks = track_lesions(
        rows, problems, absent_means_vanished=settings.visits.absent_means_vanished, assessed=assessed
    )
    problems.raise_if_any()
    lesions = build_lesion_table(patients.ids, tracks, measured, patients.clinical)
    notes = [*unused_timepoint_notes(scan_table, settings.visits), *lesion_notes(rows, tracks)]
    return Cohort("scans", patients, lesions, excluded, notes), lesion_frame(rows, measured, tracks)


def measured_lesions(
    records: Sequence[tuple[Scan, ScanRecord]],
    statements: Sequence[LesionRow],
    settings: Settings,
    problems: Problems,
) -> tuple[list[LesionRow], Measurements]:
    found: list[tuple[LesionRow, LesionRecord | None]] = []
    for scan, record in records:
        with problems.gathering():
            found += [
                (row, None if at is None else record.lesions[at]) for row, at in lesions_found(scan, record)
            ]
    found += [(row, None) for row in statements]
    return [row for row, _ in found], measurements_of([lesion for _, lesion in found], settings.extraction)


def _at_study_visits(listed: ScanList) -> ScanList:
    return ScanList(
        [scan for scan in listed.scans if scan.rows[0].visit is not None],
        [row for row in listed.statements if row.visit is not None],
    )


def _check_scans(
    listed: ScanList, settings: Settings, assessed: AssessedStates, executor: Executor, problems: Problems
) -> None:
    with problems.gathering():
        check_scans_differ(listed.scans, [str(scan.image.resolve()) for scan in listed.scans])
    rows = list(listed.statements)
    unread = set(listed.scans)
    for scan, outline in inspect_scans(
        listed.scans, settings.extraction, executor, problems, doing="Checking"
    ):
        with problems.gathering():
            for row, at in lesions_found(scan, outline):
                rows.append(row)
                detached = at is not None and row.is_target and outline.lesions[at].detached
                if detached and row.state is State.MEASURED:
                    problems.add(
                        f"{row.place}: lesion {row.lesion}: {detached}. Give each lesion its own label."
                    )
            unread.remove(scan)
    # A scan that could not be read would only bring false complaints about the patient's other visit.
    unknown = {scan.rows[0].patient for scan in unread}
    readable = [row for row in rows if row.patient not in unknown]
    track_lesions(
        readable, problems, absent_means_vanished=settings.visits.absent_means_vanished, assessed=assessed
    )
