"""Whether the decisions still fit the study, once its masks are read. Every command asks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from deltarad.criteria.readings import Role
from deltarad.errors import Problem, Problems, lesion_called
from deltarad.study.lesions.lesion import Observation
from deltarad.study.proposals.proposal import Finding, Proposal, by_patient, is_still_at, of_kept_lesions
from deltarad.study.visits import Timepoint, timepoint_key


def check_decisions(
    observations: Sequence[Observation], proposals: Sequence[Proposal], problems: Problems
) -> None:
    """`observations` are the readings that count. A patient who already has a problem is passed over."""
    rows = by_patient(of_kept_lesions(proposals))
    seen: dict[str, dict[Timepoint, list[Observation]]] = {}
    faulty = problems.faulty_patients
    for found in (found for found in observations if found.patient in rows and found.patient not in faulty):
        seen.setdefault(found.patient, {}).setdefault(timepoint_key(found.timepoint), []).append(found)
    for patient, visits in seen.items():
        for key, here in visits.items():
            others = [one for other, own in visits.items() if other != key for one in own]
            decided = [one for one in rows[patient] if one.visit_key == key]
            problems.add(*_repeated(here), *_unexplained(decided, here, others))
            if others:
                problems.add(*_without_first(decided, rows[patient], others))
                problems.add(*_following_another(decided, others))


def _repeated(here: Sequence[Observation]) -> Iterator[Problem]:
    counts = Counter(one.lesion.casefold() for one in here if one.is_measured or one.is_stated)
    for one in (one for one in here if one.proposal and counts[one.lesion.casefold()] > 1):
        twin = next(two for two in here if two is not one and two.lesion.casefold() == one.lesion.casefold())
        if one.is_measured or twin.state is not one.state:
            message = f"{lesion_called(one.lesion)} at {one.timepoint} is also on {twin.place}."
            remedy = "Decide on all of this visit's rows, and reject or remove whichever of the two is wrong."
            yield (one.proposal or one).place.problem("lesion-twice", message, remedy)


def _names(observations: Iterable[Observation]) -> set[str]:
    return {one.lesion.casefold() for one in observations}


def _unexplained(
    decided: Sequence[Proposal], here: Sequence[Observation], others: Sequence[Observation]
) -> Iterator[Problem]:
    """Rejections that leave a lesion unaccounted for, so that a default would say what was rejected."""
    given = _names(one for one in here if one.is_measured or one.is_stated)
    lacking = _lacking_targets(given, others)
    only_here = given - _names(others) if others else set()
    for one in (one for one in decided if one.is_rejected):
        if one.matches and one.name.casefold() in lacking:
            yield _rejected_target(one)
        elif one.finding is Finding.NEW and one.label.casefold() in only_here:
            yield _rejected_new_lesion(one)


def _lacking_targets(given: set[str], others: Sequence[Observation]) -> set[str]:
    """The other visits' targets that are not `given`. A row that names no lesion speaks for them all."""
    if "" in given:
        return set()
    return _names(others) - _names(one for one in others if one.role is not Role.TARGET) - given


def _rejected_target(proposal: Proposal) -> Problem:
    message = f"what was proposed for {lesion_called(proposal.name)} at {proposal.timepoint} is rejected."
    remedy = (
        "Outline or mark the lesion there, or say what became of it: write vanished, merged or not found "
        "under 'finding', and accept that."
    )
    return proposal.place.problem("lesion-missing", message, remedy)


def _rejected_new_lesion(proposal: Proposal) -> Problem:
    message = (
        f"{proposal.label} at {proposal.timepoint} is not accepted as a new lesion, but the mask has it."
    )
    remedy = (
        "Write matched under 'finding' and its earlier name under 'matches', and accept that; or take it out "
        "of the mask."
    )
    return proposal.place.problem("proposal", message, remedy)


def _following_another(decided: Sequence[Proposal], others: Sequence[Observation]) -> Iterator[Problem]:
    """Accepted rows whose earlier lesion's name now belongs to a lesion somewhere else."""
    for one in (one for one in decided if one.is_accepted and one.followed_mm):
        named = (first for first in others if first.lesion.casefold() == one.matches.casefold())
        firsts = [
            found for first in named if (found := first.outline or first.record) and _may_be_first(first)
        ]
        if firsts and not any(is_still_at(one.followed_mm, f.centroid_mm, f.long_axis_mm) for f in firsts):
            message = (
                f"{lesion_called(one.matches)} is no longer where it was first outlined, so what was "
                f"accepted for it at {one.timepoint} may be of another lesion."
            )
            yield one.place.problem("other-lesion", message, "Run `deltarad track`, and decide on it again.")


def _may_be_first(observation: Observation) -> bool:
    return not (observation.proposal and observation.proposal.matches)


def _without_first(
    decided: Sequence[Proposal], rows: Sequence[Proposal], others: Sequence[Observation]
) -> Iterator[Problem]:
    """Accepted rows that follow no earlier lesion. They would pass for new, and so for progression."""
    # A row about a label of the user's mask is no evidence, where the mask itself has been read.
    read = {timepoint_key(one.timepoint) for one in others}
    firsts = {
        one.name.casefold() for one in rows if not (one.matches or (one.label and one.visit_key in read))
    }
    firsts |= {one.lesion.casefold() for one in others if _may_be_first(one)}
    for one in decided:
        if one.is_accepted and one.matches and one.matches.casefold() not in firsts:
            message = (
                f"{lesion_called(one.matches)} is followed at {one.timepoint}, but no earlier visit has it."
            )
            remedy = "Correct 'matches', or remove the row if the lesion has left the study."
            yield one.place.problem("proposal", message, remedy)
