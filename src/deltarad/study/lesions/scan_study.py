"""A study's scans: checked side by side, then measured. Features wait until nothing is known to be wrong."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from deltarad.cohort.acquisition import summarise_acquisition
from deltarad.cohort.lesion_table import MeasureSet, Visit
from deltarad.cohort.measures import DIAMETER, VOLUME, extracted_measures, record_values
from deltarad.errors import Place, Problem, Problems, lesion_called, listing
from deltarad.execution.progress import log
from deltarad.features.record import Acquisition, ScanRecord
from deltarad.imaging.readers.archive import exists
from deltarad.study.checks.pairing import PairingCheck
from deltarad.study.checks.scanners import new_scanners
from deltarad.study.checks.scans import check_outlines, copied_scans, organ_problems
from deltarad.study.checks.visits import compare_visits
from deltarad.study.followups.landmarks import Landmark, at_each
from deltarad.study.intervals import add_header_intervals
from deltarad.study.lesions.following import follow_lesions, note_lesions
from deltarad.study.lesions.imported import unscorable
from deltarad.study.lesions.lesion import Observation, adjustments
from deltarad.study.lesions.own_features import OwnFeatures
from deltarad.study.lesions.readers import PERTURBED, mark_repeats
from deltarad.study.lesions.review import review_of_every_visit, review_patients
from deltarad.study.lesions.scanning import ScanReader
from deltarad.study.lesions.scans import Scan, observe_scan
from deltarad.study.proposals.applying import WAITING
from deltarad.study.proposals.consistency import check_decisions
from deltarad.study.study import Study
from deltarad.tables.table import Table

Extract = Callable[[Sequence[Scan], Problems], list[tuple[Scan, ScanRecord]]]


def read_every_scan(study: Study, table: Table, reader: ScanReader) -> None:
    """Fill in the study's measures and lesions, where visits need not pair up."""
    problems, unread = study.problems, Problems()
    study.measures = MeasureSet(extracted_measures(study.settings.extraction), DIAMETER, VOLUME)
    scans, statements = reader.list_scans(table, study.settings.visits, unread, needs_every_visit=True)
    _note_waiting(unread, problems)
    _check_files_exist(scans, unread)
    observations = _measured(study, reader.extract(scans, problems), statements)
    check_decisions([one for one in observations if not one.is_repeat], reader.decisions.proposals, problems)
    study.lesions = follow_lesions(study, observations, problems, must_pair=False)
    _note_adjustments(study)


def read_scans(landmarks: Sequence[Landmark], reader: ScanReader, own: OwnFeatures | None) -> None:
    """Fill in each follow-up's measures and lesions. No feature is extracted until all masks are checked."""
    study, needs = landmarks[-1].study, landmarks[-1].needs
    pairs = {one.name: _PairedScans(one, reader, own) for one in landmarks}
    at_each(landmarks, lambda one: pairs[one.name].check_masks())
    if (errors := study.problems.errors) and needs.is_training:
        log.warning(f"Found so far ({len(errors)} in all): {errors[0]}")
    scans = list(dict.fromkeys(one.scan for pair in pairs.values() for one in pair.inspected))
    extract = partial(reader.extract, features=needs.is_scoring or not errors, pictures=True)
    # All at once, to keep the workers busy. Each follow-up then reports its own scans' faults.
    identities = reader.identities(extract(scans, Problems()), study.problems)
    at_each(landmarks, lambda one: pairs[one.name].measure(extract, list(copied_scans(identities))))
    if study.earlier and not needs.is_scoring:
        study.review = review_of_every_visit({one.name: one.study.review or [] for one in landmarks})


class _PairedScans:
    """The baseline's scans and one follow-up's."""

    def __init__(self, landmark: Landmark, reader: ScanReader, own: OwnFeatures | None) -> None:
        assert landmark.tables.scans is not None
        self._study, self._table, self._needs = landmark.study, landmark.tables.scans, landmark.needs
        self._reader, self._own = reader, own

    def check_masks(self) -> None:
        """Read the masks and headers, follow the lesions, and make every check that needs no voxel."""
        study, problems = self._study, self._study.problems
        own_measures = self._own.measures if self._own else ()
        measures = (*extracted_measures(study.settings.extraction), *own_measures)
        study.measures = MeasureSet(measures, DIAMETER, VOLUME)
        outlined = self._inspect()
        study.lesions = follow_lesions(study, outlined, problems, must_pair=True)
        if self._own:
            gone = (one for lesion in study.lesions for one in lesion.observations.values() if one.is_stated)
            problems.add(*self._own.unmatched([*outlined, *gone]))
        dated = {patient for patient, one in study.intervals.items() if one.interval_days is not None}
        check_outlines(self.inspected, dated, problems)
        self._pairing = PairingCheck(self.inspected, study.settings.visits.confirmed_pairing, problems)
        self._pairing.check_layout()

    def _inspect(self) -> list[Observation]:
        """Read the two visits' masks. Returns the observations of the patients whose scans could be read."""
        unread, visits = Problems(), self._study.settings.visits
        scans, statements = self._reader.list_scans(self._table, visits, unread, needs_every_visit=False)
        self._statements = [one for one in statements if one.visit is not None]
        scans = [scan for scan in scans if scan.visit is not None]
        self.inspected, stated = self._reader.inspect(scans, self._statements, unread)
        self._study.problems.add(*unread.found)
        # A scan that could not be read would only bring false complaints about the patient's other visit.
        faulty = unread.faulty_patients
        rows = [*(row for one in self.inspected for row in one.observations), *stated]
        return [one for one in rows if one.patient not in faulty]

    def measure(self, extract: Extract, copies: Sequence[Problem]) -> None:
        """Give the lesions their features, and make the checks that need the voxels."""
        study, problems, needs = self._study, self._study.problems, self._needs
        records = extract([one.scan for one in self.inspected], problems)
        rows = {row.place for scan, _ in records for row in scan.rows}
        problems.add(*(one for one in copies if Place(one.source, one.row, one.patient) in rows))
        problems.add(*compare_visits(records, study.settings, among_patients=not needs.is_scoring))
        observations = _measured(study, records, self._statements, self._own)
        problems.add(*organ_problems(observations))
        study.lesions = follow_lesions(study, observations, Problems(), must_pair=True)
        if self._own and needs.is_scoring:
            problems.add(*unscorable(study, MeasureSet(self._own.measures)))
        elif self._own:
            self._own.note_missing(observations, problems)
        self._pairing.check_anatomy(dict(records), study.lesions, self._reader)
        self._review(records)

    def _review(self, records: Sequence[tuple[Scan, ScanRecord]]) -> None:
        """Compare the acquisitions, and gather what the review page and the notes should point out."""
        study = self._study
        study.acquisition = summarise_acquisition(acquisitions := _acquisitions(records))
        add_header_intervals(study, acquisitions)
        study.problems.add(*new_scanners(acquisitions, self._needs.usual_acquisition))
        study.review = review_patients(study.lesions, self._pairing.doubts, study.acquisition)
        note_lesions(study)
        _note_adjustments(study)
        if doubtful := [one.patient for one in study.review if one.is_doubtful]:
            words = "Outlines worth a second look on the review page"
            study.problems.note("review", f"{words} ({len(doubtful)}): {listing(doubtful)}.")


def _note_waiting(unread: Problems, problems: Problems) -> None:
    """Turn the errors of the scans that await outlines into one note, so that the others are still read."""
    if waiting := [one for one in unread.found if one.code in WAITING]:
        unread.found = [one for one in unread.found if one.code not in WAITING]
        words = "Scans that are left out, since they have no mask or their proposals are undecided"
        places = [Place(one.source, one.row, one.patient) for one in waiting]
        problems.note("waiting", f"{words} ({len(places)}): {listing(places)}.")


def _note_adjustments(study: Study) -> None:
    outlines: dict[str, list[str]] = {}
    for one, adjustment in adjustments(study.lesions):
        outlines.setdefault(adjustment, []).append(
            f"{one.patient} {lesion_called(one.lesion)} at {one.timepoint}"
        )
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
    study: Study,
    records: Sequence[tuple[Scan, ScanRecord]],
    statements: Sequence[Observation],
    own: OwnFeatures | None = None,
) -> list[Observation]:
    """Return the readings with their values, each followed by its perturbed copies, and the statements."""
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
    if own and observations:
        values = np.hstack([values, list(map(own.values, observations))])
    return [replace(one, values=row) for one, row in zip(observations, values, strict=True)]


def _acquisitions(records: Sequence[tuple[Scan, ScanRecord]]) -> dict[tuple[str, Visit], list[Acquisition]]:
    found: dict[tuple[str, Visit], list[Acquisition]] = {}
    for scan, record in records:
        assert scan.visit is not None
        found.setdefault((scan.patient, scan.visit), []).append(record.acquisition)
    return found
