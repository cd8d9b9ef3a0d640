"""From observations to lesions: following each one from visit to visit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from deltarad.cohort.lesion_table import State, Visit
from deltarad.criteria.readings import Role
from deltarad.errors import Problem, Problems, listing
from deltarad.imaging.privacy.identifiers import without_record_numbers
from deltarad.study.lesions.lesion import Lesion, Observation
from deltarad.study.lesions.readers import note_readers
from deltarad.study.study import Study
from deltarad.study.visits import Timepoint, timepoint_key

Lesions = dict[str, Lesion]
"""One patient's, by lower-case name. The one with no name holds the states of whole visits."""


def follow_lesions(
    study: Study, observations: Sequence[Observation], problems: Problems, *, must_pair: bool
) -> list[Lesion]:
    """Each target that a later visit lacks takes the state that the table or the assessments give it."""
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
                *(repeated[:1] or [*_baseline_faults(lesions, own[0])][:1] or _followup_faults(lesions))
            )
        else:
            problems.add(*_unexplained_masks(lesions, own))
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
    """Results show a lesion's name. One that holds a record number may hold a person's name too."""
    names = sorted(one.name for one in lesions if without_record_numbers(one.name) != one.name)
    for lesion in (lesion for lesion in lesions if lesion.name in names):
        name = lesion.name = f"outline {names.index(lesion.name) + 1}"
        lesion.observations = {key: replace(one, lesion=name) for key, one in lesion.observations.items()}
        lesion.repeats = [replace(one, lesion=name) for one in lesion.repeats]
    return lesions


def note_lesions(study: Study) -> None:
    lesions = study.lesions
    followed = {one.patient for one in lesions if one.is_target and one.state is not State.NOT_EVALUATED}
    fates = {
        State.VANISHED: "had vanished at follow-up, and count as size 0",
        State.MERGED: "had merged into another, which carries their size",
        State.NOT_EVALUATED: "were not evaluated at follow-up, and enter no delta",
    }
    groups = {
        words: [one for one in lesions if one.is_target and one.state is state and one.patient in followed]
        for state, words in fates.items()
    }
    groups["were new at follow-up, and enter no model"] = [one for one in lesions if one.is_new]
    for words, group in groups.items():
        if names := sorted(f"{lesion.patient} lesion {lesion.name}" for lesion in group):
            study.problems.note("lesion-states", f"Lesions that {words} ({len(names)}): {listing(names)}.")
    note_readers(lesions, study.settings.visits.reader, study.problems)


def _grouped(observations: Sequence[Observation]) -> tuple[Lesions, list[Problem]]:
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
                message = f"lesion {one.lesion} at {one.timepoint} is also on {first.place}."
                remedy = "Remove the repeat, or give each lesion its own name in a 'lesion' column."
                repeated.append(one.place.problem("lesion-twice", message, remedy))
    return lesions, repeated


def _state_missing_targets(
    lesions: Lesions,
    observations: Sequence[Observation],
    assessed: Mapping[tuple[str, str], State],
    otherwise: State,
) -> None:
    blankets = lesions[""].observations if "" in lesions else {}
    visits = {timepoint_key(one.timepoint): one for one in observations if not one.is_repeat}
    for key, row in visits.items():
        blanket = blankets[key].state if key in blankets else State.UNEXPLAINED
        if row.visit is not Visit.FOLLOWUP and (row.visit is not None or blanket is State.UNEXPLAINED):
            continue
        for name, lesion in lesions.items():
            own = lesion.observations.get(key)
            if name and lesion.is_target and (own is None or own.state is State.UNEXPLAINED):
                stated = (
                    assessed.get((row.patient, name), otherwise) if blanket is State.UNEXPLAINED else blanket
                )
                lesion.observations[key] = Observation(
                    row.patient,
                    (own or row).place,
                    row.timepoint,
                    row.visit,
                    lesion.name,
                    stated,
                    reader=row.reader,
                )


def _baseline_faults(lesions: Lesions, first: Observation) -> Iterator[Problem]:
    baseline = [one for lesion in lesions.values() if (one := lesion.at(Visit.BASELINE))]
    for one in baseline:
        if not one.is_measured:
            yield one.place.problem(
                "state", f"a lesion cannot be {one.state.word} at baseline.", "Remove the row."
            )
    if not any(one.is_target for one in baseline):
        remedy = "Add one, or give a reason in the 'excluded' column of the patients table."
        yield first.place.problem("no-target", "this patient has no target lesion at baseline.", remedy)
    for lesion in lesions.values():
        if (
            lesion.name
            and (later := lesion.at(Visit.FOLLOWUP))
            and not (later.is_measured or lesion.at(Visit.BASELINE))
        ):
            known = listing(one.lesion for one in baseline)
            message = f"is neither measured here nor at baseline, which has {known}."
            problem = later.place.problem(
                "unknown-lesion", f"lesion {lesion.name} {message}", "Correct its name."
            )
            # Its name may be a label that no mask has, and that therefore nothing has cleaned.
            yield replace(problem, public_text=str(replace(problem, message=f"this lesion {message}")))


def _followup_faults(lesions: Lesions) -> Iterator[Problem]:
    followup = [(lesion, one) for lesion in lesions.values() if (one := lesion.at(Visit.FOLLOWUP))]
    masses = [lesion for lesion, one in followup if one.is_measured and one.is_target]
    for lesion, later in followup:
        if not (lesion.is_target and (before := lesion.at(Visit.BASELINE))):
            continue
        if later.state is State.UNEXPLAINED:
            measured = listing(one.lesion for _, one in followup if one.is_measured)
            yield before.place.problem(
                "lesion-missing",
                f"lesion {lesion.name} is not at follow-up, which has {measured or 'no lesion'}.",
                "Outline it, or add a follow-up row for it with the state vanished, merged or not evaluated. "
                "[visits] absent_means_vanished = true confirms all such lesions as vanished.",
            )
        # A mass under a name of its own would pass for a new lesion, and its parts for shrinkage.
        elif later.state is State.MERGED and not (masses and all(mass.is_target for mass in masses)):
            yield before.place.problem(
                "merged",
                f"lesion {lesion.name} is merged at follow-up.",
                "Outline the merged mass under the name of one of its target lesions, and give any really "
                "new lesion the role 'new'.",
            )
        elif later.is_measured and not later.is_target:
            yield later.place.problem(
                "role",
                f"lesion {lesion.name} is a target at baseline, but not here.",
                "Give it one role at both visits, or another name if it is another lesion.",
            )
    blanket = lesions[""].at(Visit.FOLLOWUP) if "" in lesions else None
    if (
        blanket
        and blanket.is_stated
        and not any(one.is_target and one.state is blanket.state for one in lesions.values())
    ):
        yield blanket.place.problem(
            "state",
            f"the state is {blanket.state.word}, but no baseline lesion is missing at this visit.",
            "Say which is meant in the 'lesion' column, or clear the state.",
        )


def _unexplained_masks(lesions: Lesions, observations: Sequence[Observation]) -> Iterator[Problem]:
    """Where visits need not pair up, only a mask that would give no row at all is a fault."""
    stated: set[Timepoint] = {
        key for lesion in lesions.values() for key, one in lesion.observations.items() if one.is_stated
    }
    for one in observations:
        if one.state is State.UNEXPLAINED and not (one.is_repeat or timepoint_key(one.timepoint) in stated):
            yield one.place.problem(
                "lesion-missing", "the mask lacks the lesion.", "Outline it, or give the row a state."
            )
