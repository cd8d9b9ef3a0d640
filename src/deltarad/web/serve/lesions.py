"""Which outlines are one lesion, and what became of a lesion that has none at follow-up.

A lesion counts as gone only if the follow-up mask holds nothing unexplained that could be it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from deltarad.errors import InputError, Problems, lesion_title, listing
from deltarad.imaging.masks.segments import name_key
from deltarad.web.serve.form import LESIONS_TITLE, StatedLesion
from deltarad.web.serve.outlines import Outlines

_UNDER = f"under “{LESIONS_TITLE}”"


def settle_lesions(
    stated: Sequence[StatedLesion], before: Outlines, after: Outlines | None, absent_state: str
) -> list[StatedLesion]:
    """Assign every outline to a lesion. Those of which nothing is `stated` are paired by name."""
    given = _with_exact_names(stated, before, after)
    for outlines in filter(None, (before, after)):
        _check_outlines(given, outlines)
    decided = {one.baseline for one in given}
    others = (name for name in before.names if name not in decided)
    lesions = given + [StatedLesion(baseline=name, role=before.likely_role(name)) for name in others]
    if not any(one.baseline and one.role == "target" for one in lesions):
        raise InputError(f"No lesion is a target. Make one a target {_UNDER}.")
    return _followed(lesions, before, after, absent_state) if after else lesions


def _with_exact_names(
    stated: Sequence[StatedLesion], before: Outlines, after: Outlines | None
) -> list[StatedLesion]:
    """Replace the names that the user gave by the masks' own."""
    if after is None and any(one.followup or one.state or not one.baseline for one in stated):
        raise InputError(f"{LESIONS_TITLE}: this model takes no follow-up. Give baseline lesions only.")
    return [
        one.model_copy(
            update={
                "baseline": one.baseline and before.named(one.baseline),
                "followup": one.followup and after and after.named(one.followup),
            }
        )
        for one in stated
    ]


def absence_doubts(lesions: Sequence[StatedLesion], before: Outlines, after: Outlines) -> list[str]:
    """Warn if a target is called vanished while the follow-up has an outline that the baseline lacks."""
    gone = [one.baseline for one in lesions if one.state == "vanished" and one.role == "target"]
    paired = {one.followup for one in lesions if one.baseline}
    others = _unknown([name for name in (*after.names, *after.left_out) if name not in paired], before)
    if not (gone and others):
        return []
    return [
        f"The follow-up mask has {listing(others)}, which the baseline lacks, beside the vanished "
        f"{listing(gone)}: check that they are not one lesion"
    ]


def _check_outlines(given: Sequence[StatedLesion], outlines: Outlines) -> None:
    """Refuse an outline that is used twice, and a mask that holds more than lesions."""
    uses = Counter(name for one in given if (name := getattr(one, outlines.visit)))
    if twice := [name for name, count in uses.items() if count > 1]:
        raise InputError(
            f"Outline {listing(twice)} of {outlines.mask.name} is given to two lesions. If they have grown "
            f"together, give it to one {_UNDER}, and call the other merged."
        )
    if any(outlines.likely_role(name) == "ignored" for name in outlines.names if name not in uses):
        raise InputError(
            f"{outlines.mask.name} outlines more than lesions: {listing(outlines.names, most=40)}. Pick the "
            f"lesions under {outlines.label_title}, by a name or a pattern such as GTV*."
        )
    _check_no_rim(given, outlines)


def _check_no_rim(given: Sequence[StatedLesion], outlines: Outlines) -> None:
    is_picked = outlines.label or any(one.role == "ignored" and getattr(one, outlines.visit) for one in given)
    if not is_picked and (rimmed := [one.name for one in outlines.segments if one.has_rim()]):
        raise InputError(
            f"{outlines.mask.name} has a thin rim of lower labels round label {listing(rimmed)}, as "
            "interpolating a label map leaves. Give the mask as it was drawn. If the rim is meant, pick the "
            f"lesions under {outlines.label_title}."
        )


def _followed(
    lesions: list[StatedLesion], before: Outlines, after: Outlines, absent_state: str
) -> list[StatedLesion]:
    """Give each lesion its follow-up outline or a state. The outlines that are left are new lesions."""
    lesions, free = _paired_by_name(lesions, after)
    absent = [one for one in lesions if one.baseline and one.role == "target" and not one.followup]
    problems = Problems()
    for one in absent:
        problems.add(*_absence_faults(one, lesions, free, before, after))
    problems.raise_if_any()
    unexplained = _needing_state(absent, after, absent_state)
    return [
        *(one.model_copy(update={"state": absent_state}) if one in unexplained else one for one in lesions),
        *(StatedLesion(followup=name, role=after.likely_role(name)) for name in free),
    ]


def _paired_by_name(lesions: list[StatedLesion], after: Outlines) -> tuple[list[StatedLesion], list[str]]:
    """Give undecided lesions the follow-up outline of their name. Also return the outlines left over."""
    taken = {one.followup for one in lesions}
    free = {name_key(name): name for name in after.names if name not in taken}
    paired = [
        one
        if one.followup or one.state
        else one.model_copy(update={"followup": free.pop(name_key(one.baseline), "")})
        for one in lesions
    ]
    return paired, list(free.values())


def _needing_state(absent: list[StatedLesion], after: Outlines, absent_state: str) -> list[StatedLesion]:
    """The absent lesions that take `absent_state`. It must be given if, and only if, there are any."""
    unexplained = [one for one in absent if not one.state]
    if unexplained and not absent_state:
        raise InputError(
            f"{lesion_title(listing(one.baseline for one in unexplained))} is not at follow-up, which has "
            f"{listing(after.names) or 'no lesion'}. Outline it, or say what became of it {_UNDER} "
            "(from a program, as 'absent_lesions')."
        )
    if absent_state and not unexplained:
        raise InputError("No baseline lesion is missing at follow-up. Leave out 'absent_lesions'.")
    return unexplained


def _absence_faults(
    lesion: StatedLesion, lesions: list[StatedLesion], free: list[str], before: Outlines, after: Outlines
) -> Iterator[str]:
    """Yield a refusal if a follow-up outline could be this lesion, which is said to have none."""
    key = name_key(lesion.baseline)
    paired = {one.followup for one in lesions if one.baseline}
    hidden = [name for name in after.left_out if name_key(name) == key]
    hidden += _unknown([name for name in after.left_out if name not in after.mask.strays()], before)
    if hidden:
        yield (
            f"{lesion_title(lesion.baseline)} has no outline at follow-up, but {after.label_title} leaves "
            f"out {listing(hidden)} of {after.mask.name}. Correct or clear it."
        )
    elif lesion.state != "not evaluated" and key in {
        name_key(one) for one in after.names if one not in paired
    }:
        yield (
            f"{lesion_title(lesion.baseline)} is outlined at follow-up. Choose that outline for it {_UNDER}."
        )
    elif free:
        yield (
            f"{lesion_title(lesion.baseline)} has no outline of that name at follow-up, which has "
            f"{listing(free)}. Say {_UNDER} whether that is the same lesion or a new one."
        )


def _unknown(names: Sequence[str], before: Outlines) -> list[str]:
    known = set(map(name_key, (*before.names, *before.left_out)))
    return [name for name in names if name_key(name) not in known]
