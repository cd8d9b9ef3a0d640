"""Faults that show when one patient's lesions are followed from visit to visit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from deltarad.cohort.lesion_table import State, Visit
from deltarad.errors import Problem, lesion_called, listing
from deltarad.study.lesions.lesion import Lesion, Observation
from deltarad.study.visits import Timepoint, timepoint_key

Lesions = dict[str, Lesion]
"""One patient's lesions, by lower-case name. The one with no name holds the states of whole visits."""


def baseline_faults(lesions: Lesions, first: Observation) -> Iterator[Problem]:
    """Check that the baseline has a measured target, and every lesion that the follow-up gives a state."""
    baseline = [one for lesion in lesions.values() if (one := lesion.at(Visit.BASELINE))]
    for one in baseline:
        if not one.is_measured:
            yield one.place.problem(
                "state", f"a lesion cannot be {one.state.word} at baseline.", "Remove the row."
            )
    if not any(one.is_target for one in baseline):
        remedy = "Add one, or give a reason in the 'excluded' column of the patients table."
        yield first.place.problem("no-target", "this patient has no target lesion at baseline.", remedy)
    yield from _unknown_lesions(lesions, baseline)


def _unknown_lesions(lesions: Lesions, baseline: Sequence[Observation]) -> Iterator[Problem]:
    for lesion in lesions.values():
        later = lesion.at(Visit.FOLLOWUP)
        if lesion.name and later and not (later.is_measured or lesion.at(Visit.BASELINE)):
            known = listing(one.lesion for one in baseline)
            message = f"is neither measured here nor at baseline, which has {known}."
            problem = later.place.problem(
                "unknown-lesion", f"{lesion_called(lesion.name)} {message}", "Correct its name."
            )
            # Its name may be a label that no mask has, and that therefore nothing has cleaned.
            yield replace(problem, public_text=str(replace(problem, message=f"this lesion {message}")))


def followup_faults(lesions: Lesions) -> Iterator[Problem]:
    """Check that each baseline target is accounted for at follow-up."""
    followup = [(lesion, one) for lesion in lesions.values() if (one := lesion.at(Visit.FOLLOWUP))]
    measured = [(lesion, one) for lesion, one in followup if one.is_measured]
    for lesion, later in followup:
        if lesion.is_target and (before := lesion.at(Visit.BASELINE)):
            yield from _target_faults(lesion.name, before, later, measured)
    yield from _unused_state(lesions)


def _target_faults(
    name: str, before: Observation, later: Observation, measured: Sequence[tuple[Lesion, Observation]]
) -> Iterator[Problem]:
    """`measured` has all the patient's lesions that are measured at follow-up."""
    if later.state is State.UNEXPLAINED:
        names = listing(one.lesion for _, one in measured)
        yield before.place.problem(
            "lesion-missing",
            f"{lesion_called(name)} is not at follow-up, which has {names or 'no lesion'}.",
            "Outline it, or add a follow-up row for it with the state vanished, merged or not evaluated. "
            "[visits] absent_means_vanished = true confirms all such lesions as vanished.",
        )
    elif later.state is State.MERGED and not _has_merged_mass(measured):
        yield before.place.problem(
            "merged",
            f"{lesion_called(name)} is merged at follow-up.",
            "Outline the merged mass under the name of one of its target lesions, and give any really "
            "new lesion the role 'new'.",
        )
    elif later.is_measured and not later.is_target:
        yield later.place.problem(
            "role",
            f"{lesion_called(name)} is a target at baseline, but not here.",
            "Give it one role at both visits, or another name if it is another lesion.",
        )


def _has_merged_mass(measured: Sequence[tuple[Lesion, Observation]]) -> bool:
    """A mass under a name of its own would pass for a new lesion, and its parts for shrinkage."""
    masses = [lesion for lesion, one in measured if one.is_target]
    return bool(masses) and all(mass.is_target for mass in masses)


def _unused_state(lesions: Lesions) -> Iterator[Problem]:
    """Find a state that is given for the whole follow-up, and that applies to no lesion."""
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


def unexplained_masks(lesions: Lesions, observations: Sequence[Observation]) -> Iterator[Problem]:
    """Where visits need not pair up, only a mask that would give no row at all is a fault."""
    stated: set[Timepoint] = {
        key for lesion in lesions.values() for key, one in lesion.observations.items() if one.is_stated
    }
    for one in observations:
        if one.state is State.UNEXPLAINED and not (one.is_repeat or timepoint_key(one.timepoint) in stated):
            yield one.place.problem(
                "lesion-missing", "the mask lacks the lesion.", "Outline it, or give the row a state."
            )
