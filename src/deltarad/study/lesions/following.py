"""From observations to lesions: following each one from visit to visit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from deltarad.cohort.lesion_table import State, Visit
from deltarad.criteria.readings import Role
from deltarad.errors import Problem, Problems, lesion_called, listing
from deltarad.imaging.privacy.identifiers import without_record_numbers
from deltarad.study.lesions.following_faults import (
    Lesions,
    baseline_faults,
    followup_faults,
    unexplained_masks,
)
from deltarad.study.lesions.lesion import Lesion, Observation, followed_patients
from deltarad.study.lesions.readers import note_readers
from deltarad.study.study import Study
from deltarad.study.visits import Timepoint, timepoint_key


def follow_lesions(
    study: Study, observations: Sequence[Observation], problems: Problems, *, must_pair: bool
) -> list[Lesion]:
    """Group the observations into lesions, and record the faults that this shows.

    A target that a later visit lacks takes the state that the table or the assessments give it. With
    `must_pair`, each baseline target must be accounted for at follow-up.
    """
    by_patient: dict[str, list[Observation]] = {}
    for one in observations:
        by_patient.setdefault(one.patient, []).append(one)
    assessed = _already_gone(study) | (study.assessments.lesion_states if study.assessments else {})
    otherwise = State.VANISHED if study.settings.visits.absent_means_vanished else State.UNEXPLAINED
    followed = []
    for own in by_patient.values():
        lesions, repeated = _grouped(own)
        _state_missing_targets(lesions, own, assessed, otherwise)
        if must_pair:
            problems.add(
                *(repeated[:1] or [*baseline_faults(lesions, own[0])][:1] or followup_faults(lesions))
            )
        else:
            problems.add(*unexplained_masks(lesions, own))
        followed += _without_record_numbers([lesion for lesion in lesions.values() if lesion.name])
    return followed


def _already_gone(study: Study) -> dict[tuple[str, str], State]:
    """A lesion that has vanished or merged stays so until it is outlined again."""
    last = {
        (lesion.patient, lesion.name.casefold()): lesion.state
        for earlier in study.earlier
        for lesion in earlier.lesions
        if lesion.state is not State.NOT_EVALUATED
    }
    return {key: state for key, state in last.items() if state in (State.VANISHED, State.MERGED)}


def _without_record_numbers(lesions: list[Lesion]) -> list[Lesion]:
    """Rename the lesions whose names hold a record number, and so perhaps a person's name too."""
    names = sorted(one.name for one in lesions if without_record_numbers(one.name) != one.name)
    for lesion in (lesion for lesion in lesions if lesion.name in names):
        name = lesion.name = f"outline {names.index(lesion.name) + 1}"
        lesion.observations = {key: replace(one, lesion=name) for key, one in lesion.observations.items()}
        lesion.repeats = [replace(one, lesion=name) for one in lesion.repeats]
    return lesions


def note_lesions(study: Study) -> None:
    """Record notes on the lesions that vanished, merged, were not evaluated or were new, and on readers."""
    lesions, followed = study.lesions, followed_patients(study.lesions)
    fates = {
        State.VANISHED: "had vanished at follow-up, and count as size 0",
        State.MERGED: "had merged into another, which carries their size",
        State.NOT_EVALUATED: "were not evaluated at follow-up, and enter no delta",
    }
    targets = [one for one in lesions if one.is_target and one.patient in followed]
    for state, words in fates.items():
        _note_group([one for one in targets if one.state is state], words, study.problems)
    _note_group(
        [one for one in lesions if one.is_new], "were new at follow-up, and enter no model", study.problems
    )
    note_readers(lesions, study.settings.visits.reader, study.problems)


def _note_group(lesions: Sequence[Lesion], words: str, problems: Problems) -> None:
    if names := sorted(f"{lesion.patient} {lesion_called(lesion.name)}" for lesion in lesions):
        problems.note("lesion-states", f"Lesions that {words} ({len(names)}): {listing(names)}.")


def _grouped(observations: Sequence[Observation]) -> tuple[Lesions, list[Problem]]:
    """Group one patient's observations by lesion. Also returns a problem for each lesion given twice."""
    lesions: Lesions = {}
    repeated = []
    # An explanation, on whatever row, outranks the bare fact that a lesion was not outlined.
    for one in sorted(observations, key=lambda one: one.state is State.UNEXPLAINED):
        lesion = lesions.setdefault(one.lesion.casefold(), Lesion(one.patient, one.lesion, Role.NEW))
        if one.is_repeat:
            lesion.repeats.append(one)
            continue
        first = lesion.observations.setdefault(timepoint_key(one.timepoint), one)
        if first is one and one.visit is Visit.BASELINE:
            lesion.name, lesion.role = one.lesion, one.role
        elif first is not one and (one.is_measured or (one.is_stated and one.state is not first.state)):
            lesion.repeats.append(one)
            if one.visit is not None:
                message = f"{lesion_called(one.lesion)} at {one.timepoint} is also on {first.place}."
                remedy = "Remove the repeat, or give each lesion its own name in a 'lesion' column."
                repeated.append(one.place.problem("lesion-twice", message, remedy))
    return lesions, repeated


def _state_missing_targets(
    lesions: Lesions,
    observations: Sequence[Observation],
    assessed: Mapping[tuple[str, str], State],
    otherwise: State,
) -> None:
    """Give a state to each target that a later visit lacks: the visit's own, the assessed, or `otherwise`."""
    blankets = lesions[""].observations if "" in lesions else {}
    visits = {timepoint_key(one.timepoint): one for one in observations if not one.is_repeat}
    for key, row in visits.items():
        blanket = blankets[key].state if key in blankets else State.UNEXPLAINED
        has_blanket = blanket is not State.UNEXPLAINED
        if not (row.visit is Visit.FOLLOWUP or (row.visit is None and has_blanket)):
            continue
        for name, lesion in _unexplained_targets(lesions, key):
            state = blanket if has_blanket else assessed.get((row.patient, name), otherwise)
            place = lesion.observations.get(key, row).place
            lesion.observations[key] = Observation(
                row.patient, place, row.timepoint, row.visit, lesion.name, state, reader=row.reader
            )


def _unexplained_targets(lesions: Lesions, visit: Timepoint) -> Iterator[tuple[str, Lesion]]:
    for name, lesion in lesions.items():
        own = lesion.observations.get(visit)
        if name and lesion.is_target and (own is None or own.state is State.UNEXPLAINED):
            yield name, lesion
