"""The slow checks: of some patients' scans alone, and of the whole study."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace

import pandas as pd

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import Problem, Severity, lesion_title
from deltarad.features.record import LesionRecord
from deltarad.study.columns import START
from deltarad.study.lesions.lesion import Lesion, Observation, lesions_by_patient
from deltarad.study.lesions.review import ReviewedPatient
from deltarad.study.loading import load_study
from deltarad.study.overview.findings import (
    FollowedLesion,
    Note,
    PatientFindings,
    Reading,
    StudyFindings,
    note_of,
)
from deltarad.study.overview.roster import Entry, Roster
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import timepoint_key

Draw = Callable[[LesionRecord | None, LesionRecord | None], tuple[str, str]]
"""Gives a lesion's pictures at its two visits."""


def check_patients(
    roster: Roster, patients: Sequence[str], executor: Executor, draw: Draw
) -> Iterator[PatientFindings]:
    """Check these patients' scans, with no outcome and no other patient. What is read is kept for `run`."""
    waiting = list(patients)
    while waiting:
        study = _load_alone(roster, waiting, executor)
        # A row that cannot be understood stops the loader, which must then go on without that patient.
        settled = study.problems.faulty_patients if study.review is None else set(waiting)
        done = [patient for patient in waiting if patient in settled]
        yield from _findings(study, done or waiting, roster, draw, is_blocked=not done)
        waiting = [patient for patient in waiting if done and patient not in settled]


def _findings(
    study: Study, patients: Sequence[str], roster: Roster, draw: Draw, *, is_blocked: bool
) -> Iterator[PatientFindings]:
    """Each patient's own findings; or, if `is_blocked`, the errors of the whole study that stopped them."""
    problems: dict[str | None, list[Problem]] = {}
    for problem in study.problems.errors if is_blocked else dict.fromkeys(study.problems.found):
        problems.setdefault(problem.patient, []).append(problem)
    lesions = {
        one.settings.visits.followup: lesions_by_patient(one.lesions) for one in (*study.earlier, study)
    }
    reviews = {one.patient: one for one in study.review or ()}
    for patient in patients:
        entry = roster.entries[patient]
        notes = [note_of(one, roster) for one in problems.get(None if is_blocked else patient, [])]
        yield PatientFindings(
            patient=patient,
            version=entry.version,
            notes=[*notes, *_second_looks(reviews.get(patient), notes)],
            lesions=list(_lesion_views(lesions, entry, roster, draw)),
            is_blocked=is_blocked,
        )


def _lesion_views(
    lesions: Mapping[str, Mapping[str, Sequence[Lesion]]], entry: Entry, roster: Roster, draw: Draw
) -> Iterator[FollowedLesion]:
    """One patient's lesions at each of their follow-ups. `lesions` is by follow-up and patient."""
    own = {visit: found.get(entry.patient, []) for visit, found in lesions.items()}
    for visit, timepoint in _followups(own, entry, roster).items():
        for lesion in own[visit]:
            yield from _followed(lesion, visit, timepoint, roster, draw)


def check_study(roster: Roster, executor: Executor) -> StudyFindings:
    """Check the whole study as `run` would, without fitting anything."""
    if roster.files is None:
        return StudyFindings(
            notes=[note_of(one, roster) for one in roster.problems], versions={}, ready=0, left_out={}
        )
    study = load_study(roster.files, executor=executor)
    notes = [note_of(problem, roster) for problem in dict.fromkeys(study.problems.found)]
    named = (roster.entries[note.patient] for note in notes if note.patient in roster.entries)
    return StudyFindings(
        notes=notes,
        versions={entry.patient: entry.version for entry in named},
        ready=len(study.cohort.patients.ids) if study.cohort and not study.problems.errors else 0,
        left_out=Counter(study.excluded.values()),
    )


def _load_alone(roster: Roster, patients: Sequence[str], executor: Executor) -> Study:
    """Load only these patients, with no clinical data, by excluding all the others."""
    assert roster.files is not None
    wanted, columns = set(patients), roster.settings.columns
    others = ["no" if patient in wanted else "yes" for patient in roster.entries]
    listed = pd.DataFrame({columns.patient: list(roster.entries), columns.excluded: others})
    if starts := roster.starts:
        listed[START] = [starts.get(patient, "") for patient in roster.entries]
    files = replace(roster.files, sources={**roster.files.sources, "patients": listed})
    return load_study(files, Requirements(outcome="none"), executor)


def _second_looks(review: ReviewedPatient | None, notes: Sequence[Note]) -> Iterator[Note]:
    """Yield the review page's doubts and protocol changes that the notes do not cover."""
    if review is None:
        return
    is_said = any(note.code == "pairing" for note in notes)
    doubts = [doubt for doubt in review.doubts if not (is_said and "lesion" in doubt.casefold())]
    doubts += [
        f"{lesion_title(lesion.name)}: {doubt[0].lower()}{doubt[1:]}"
        for lesion in review.lesions
        for doubt in lesion.doubts
    ]
    for doubt in doubts:
        yield Note(code="review", message=f"{doubt}.", severity=Severity.DOUBT, patient=review.patient)
    for change in review.protocol_changes:
        message = f"Changed between the visits. {change}."
        yield Note(code="protocol", message=message, severity=Severity.NOTE, patient=review.patient)


def _followups(lesions: Mapping[str, Sequence[Lesion]], entry: Entry, roster: Roster) -> dict[str, str]:
    """The patient's time point at each follow-up that they have, or else the first that they could have."""
    by_name = {} if roster.settings.visits.days else entry.timepoints
    found = {}
    for visit, own in lesions.items():
        seen = (later.timepoint for one in own if (later := one.at(Visit.FOLLOWUP)))
        if timepoint := next(seen, by_name.get(timepoint_key(visit))):
            found[visit] = timepoint
    return found or {visit: visit for visit in list(lesions)[:1]}


def _followed(
    lesion: Lesion, visit: str, timepoint: str, roster: Roster, draw: Draw
) -> Iterator[FollowedLesion]:
    """Yield the lesion with its pictures, and then any other outline that was given its name."""
    twins = [
        (one, None) if one.visit is Visit.BASELINE else (None, one) for one in lesion.repeats if one.visit
    ]
    for before, after in [(lesion.at(Visit.BASELINE), lesion.at(Visit.FOLLOWUP)), *twins]:
        records = before.record if before else None, after.record if after else None
        if any(records):
            first, later = draw(*records)
            yield FollowedLesion(
                name=lesion.name,
                role=lesion.role.value,
                visit=visit,
                timepoint=timepoint,
                baseline=_reading(before, first, roster),
                followup=_reading(after, later, roster),
                state=after.state.word if after and after.is_stated else "",
                is_decided=bool(after and after.proposal),
            )


def _reading(one: Observation | None, picture: str, roster: Roster) -> Reading | None:
    if one is None or one.record is None:
        return None
    lines = [row.line for row in roster.entries[one.patient].rows]
    return Reading(
        name=one.record.name,
        row=None
        if one.proposal
        else next((at for at, line in enumerate(lines) if line == one.place.row), None),
        long_axis_mm=one.record.long_axis_mm,
        short_axis_mm=one.record.short_axis_mm,
        picture=picture,
    )
