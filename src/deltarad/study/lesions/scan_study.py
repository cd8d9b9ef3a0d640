"""A study's scans: checked side by side, then measured. Features wait until nothing is known to be wrong."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deltarad.cohort.acquisition import summarise_acquisition
from deltarad.cohort.lesion_table import MeasureSet, Visit
from deltarad.cohort.measures import DIAMETER, VOLUME, extracted_measures, record_values
from deltarad.errors import Place, Problems, listing
from deltarad.execution.progress import log
from deltarad.features.record import Acquisition, ScanRecord
from deltarad.imaging.readers.archive import exists
from deltarad.study.checks.pairing import PairingCheck
from deltarad.study.checks.scans import check_outlines, copied_scans, organ_problems
from deltarad.study.checks.visits import compare_visits
from deltarad.study.intervals import add_header_intervals
from deltarad.study.lesions.following import follow_lesions, note_lesions
from deltarad.study.lesions.lesion import Observation, adjustments
from deltarad.study.lesions.readers import PERTURBED, mark_repeats
from deltarad.study.lesions.review import review_patients
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.lesions.scans import Scan, observe_scan
from deltarad.study.proposals.applying import WAITING
from deltarad.study.proposals.consistency import check_decisions
from deltarad.study.study import Requirements, Study
from deltarad.tables.table import Table


def read_scans(study: Study, table: Table, needs: Requirements, reader: ScanReader) -> None:
    """Fill in the study's measures and lesions, and what is known of their scans."""
    visits, problems, unread = study.settings.visits, study.problems, Problems()
    study.measures = MeasureSet(extracted_measures(study.settings.extraction), DIAMETER, VOLUME)
    scans, statements = reader.list_scans(table, unread, needs_every_visit=not needs.visits)
    if not needs.visits:
        _note_waiting(unread, problems)
        _check_files_exist(scans, unread)
        observations = _measured(study, reader.extract(scans, problems), statements)
        check_decisions(
            [one for one in observations if not one.is_repeat], reader.decisions.proposals, problems
        )
        study.lesions = follow_lesions(study, observations, problems, must_pair=False)
        _note_adjustments(study)
        return
    dated = {patient for patient, one in study.intervals.items() if one.interval_days is not None}
    scans = [scan for scan in scans if scan.visit is not None]
    statements = [one for one in statements if one.visit is not None]
    inspected, stated = reader.inspect(scans, statements, unread)
    problems.add(*unread.found)
    # A scan that could not be read would only bring false complaints about the patient's other visit.
    outlined, faulty = (
        [*(row for one in inspected for row in one.observations), *stated],
        unread.faulty_patients,
    )
    follow_lesions(study, [one for one in outlined if one.patient not in faulty], problems, must_pair=True)
    check_outlines(inspected, dated, problems)
    pairing = PairingCheck(inspected, visits.confirmed_pairing, problems)
    pairing.check_layout()
    if (errors := problems.errors) and needs.is_training:
        log.warning(f"Found so far ({len(errors)} in all): {errors[0]}")
    with_features = needs.is_scoring or not errors
    records = reader.extract([one.scan for one in inspected], problems, features=with_features, pictures=True)
    problems.add(*copied_scans(reader.identities(records, problems)))
    problems.add(*compare_visits(records, study.settings, among_patients=not needs.is_scoring))
    observations = _measured(study, records, statements)
    problems.add(*organ_problems(observations))
    study.lesions = follow_lesions(study, observations, Problems(), must_pair=True)
    pairing.check_anatomy(dict(records), study.lesions, reader)
    study.acquisition = summarise_acquisition(acquisitions := _acquisitions(records))
    add_header_intervals(study, acquisitions)
    study.review = review_patients(study.lesions, pairing.doubts, study.acquisition)
    note_lesions(study)
    _note_adjustments(study)
    if doubtful := [one.patient for one in study.review if one.is_doubtful]:
        words = "Outlines worth a second look on the review page"
        problems.note("review", f"{words} ({len(doubtful)}): {listing(doubtful)}.")


def _note_waiting(unread: Problems, problems: Problems) -> None:
    """Where visits need not pair up, one that awaits its outlines holds up no other."""
    if waiting := [one for one in unread.found if one.code in WAITING]:
        unread.found = [one for one in unread.found if one.code not in WAITING]
        words = "Scans that are left out, since they have no mask or their proposals are undecided"
        places = [Place(one.source, one.row, one.patient) for one in waiting]
        problems.note("waiting", f"{words} ({len(places)}): {listing(places)}.")


def _note_adjustments(study: Study) -> None:
    outlines: dict[str, list[str]] = {}
    for one, adjustment in adjustments(study.lesions):
        outlines.setdefault(adjustment, []).append(f"{one.patient} lesion {one.lesion} at {one.timepoint}")
    for adjustment, names in sorted(outlines.items()):
        study.problems.note(
            "adjusted", f"{adjustment[0].upper()}{adjustment[1:]} ({len(names)}): {listing(names, most=5)}."
        )


def _check_files_exist(scans: Sequence[Scan], problems: Problems) -> None:
    for scan in scans:
        for path in dict.fromkeys([scan.image, *(Path(str(mask.source)) for mask in scan.masks)]):
            if not exists(path):
                problems.add(scan.place.problem("no-file", f"{path}: no such file.", "Correct the path."))
    problems.raise_if_any()


def _measured(
    study: Study, records: Sequence[tuple[Scan, ScanRecord]], statements: Sequence[Observation]
) -> list[Observation]:
    """Each reading with its values, each statement, and each perturbed copy of a reading that counts."""
    found = [one for scan, record in records for one in observe_scan(scan, record, study.problems)]
    observations = []
    for one in mark_repeats([*found, *statements], study.settings.visits.reader):
        observations.append(one)
        if one.record and not one.is_repeat:
            observations += [
                replace(
                    one,
                    reader=f"{PERTURBED} {number}",
                    visit=None,
                    is_repeat=True,
                    record=replace(one.record, features=copy),
                )
                for number, copy in enumerate(one.record.perturbed, start=1)
            ]
    values = record_values([one.record for one in observations], study.settings.extraction)
    return [replace(one, values=own) for one, own in zip(observations, values, strict=True)]


def _acquisitions(records: Sequence[tuple[Scan, ScanRecord]]) -> dict[tuple[str, Visit], list[Acquisition]]:
    found: dict[tuple[str, Visit], list[Acquisition]] = {}
    for scan, record in records:
        assert scan.visit is not None
        found.setdefault((scan.patient, scan.visit), []).append(record.acquisition)
    return found
