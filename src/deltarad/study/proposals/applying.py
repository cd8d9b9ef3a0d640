"""How proposals join a study. Only the accepted ones do, and a patient waits while any is undecided."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from deltarad.criteria.readings import Role
from deltarad.errors import Problem, Problems, lesion_called, listing
from deltarad.features.record import MaskRequest
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scan_rows import Image, ScanRow, study_path
from deltarad.study.proposals.proposal import Finding, Proposal
from deltarad.study.visits import Timepoint
from deltarad.tables.table import level_key

WAITING = ("no-outline", "undecided", "untracked")
"""The codes of the problems that outlining, or a decision, will end."""
_DECIDE = (
    "Look at each in `deltarad open` or on the review page, and write accepted or rejected under 'decision'."
)


@dataclass(frozen=True)
class Decisions:
    proposals: Sequence[Proposal] = ()
    untracked: Mapping[tuple[str, Timepoint], Sequence[Problem]] = field(default_factory=dict)
    """By patient and visit, the marks that no proposal was made from."""


def with_accepted(
    rows: Sequence[ScanRow], proposals: Sequence[Proposal], folder: Path, problems: Problems
) -> list[ScanRow]:
    """One visit's rows, with a row for each accepted outline or state in place of those that await them.

    `proposals` are that visit's, less the rejected. Renaming is left to `as_decided`, once masks are read.
    """
    given = [row for row in rows if not row.awaits_outlines]
    is_awaited = len(given) < len(rows)
    stated = {row.observation.lesion.casefold() for row in given if row.observation.is_stated}
    undecided = [one for one in proposals if one.is_undecided and one.name.casefold() not in stated]
    problems.add(*_undecided_problems(undecided, is_awaited))
    if is_awaited and not (proposals or stated):
        bare = next(row for row in rows if row.awaits_outlines).observation
        remedy = (
            "Outline them in `deltarad open`, or have `deltarad track` propose outlines from marks or from "
            "an earlier visit, which it does not do again for a rejected row. Or give a mask, give the "
            "lesions a state, or remove the row."
        )
        problems.add(bare.place.problem("no-outline", "no mask: its lesions are not outlined yet.", remedy))
    return [*given, *_accepted_rows(proposals, rows, folder, problems)]


def _accepted_rows(
    proposals: Sequence[Proposal], rows: Sequence[ScanRow], folder: Path, problems: Problems
) -> list[ScanRow]:
    added: dict[tuple[str, str], ScanRow] = {}
    for one in proposals:
        only_renames = one.label and one.finding is Finding.MATCHED and not one.has_mask
        if only_renames or not one.is_accepted:
            continue
        with problems.gathering():
            if row := _row_of(one, rows, folder):
                # The pieces of a split lesion share one mask.
                added.setdefault((one.name.casefold(), one.mask), row)
    return list(added.values())


def as_decided(observation: Observation, proposals: Sequence[Proposal]) -> Observation | None:
    """A lesion of the user's own mask, under its accepted name. None if something else stands in for it."""
    found = observation.outline or observation.record
    assert found is not None
    if observation.proposal:
        return observation
    for one in (one for one in proposals if one.label.casefold() == observation.lesion.casefold()):
        is_about = one.is_about(found.centroid_mm, found.long_axis_mm)
        if not _is_by(one, observation):
            # Another reader's outline of the same lesion takes its name, and nothing else.
            return replace(observation, lesion=one.name) if is_about and one.centre_mm else observation
        if not is_about:
            message = (
                f"{lesion_called(one.label)} in the mask at {one.timepoint} has changed since it was paired."
            )
            # `track` never replaces an outline that a person made.
            is_edited = one.has_mask and one.method != "registration"
            remedy = (
                f"{'Remove this row, run' if is_edited else 'Run'} `deltarad track`, and decide on it again."
            )
            raise one.place.error("outdated", message, remedy)
        if one.has_mask or not _described(one, observation).is_measured:
            return None
        return replace(_described(one, observation), place=observation.place)
    return observation


def _is_by(proposal: Proposal, observation: Observation) -> bool:
    return not proposal.reader or level_key(proposal.reader) == level_key(observation.reader)


def _undecided_problems(undecided: Sequence[Proposal], is_awaited: bool) -> Iterator[Problem]:
    """Where the user's own masks are complete, a pairing that differs from their names is only a doubt."""
    if waiting := [one for one in undecided if one.has_mask or (is_awaited and not one.changes_nothing)]:
        message = f"what is proposed for {_lesions(waiting)} at {waiting[0].timepoint} waits for a decision."
        yield waiting[0].place.problem("undecided", message, _DECIDE)
    elif differing := [one for one in undecided if not one.changes_nothing]:
        message = (
            f"the pairing proposed for {_lesions(differing)} at "
            f"{differing[0].timepoint} is undecided, so the masks' own names are used."
        )
        yield differing[0].place.doubt("undecided-pairing", message)


def _lesions(proposals: Sequence[Proposal]) -> str:
    names = dict.fromkeys(one.name.removeprefix("lesion ") for one in proposals)
    return f"{'lesions' if len(names) > 1 else 'lesion'} {listing(names)}"


def _row_of(proposal: Proposal, rows: Sequence[ScanRow], folder: Path) -> ScanRow | None:
    own = [row for row in rows if _is_by(proposal, row.observation)] or rows
    like = next((row for row in own if row.awaits_outlines), own[0]).observation
    is_named = like.lesion.casefold() in ("", proposal.name.casefold())
    observation = _described(proposal, like if is_named else replace(like, role=Role.TARGET, organ=""))
    image = _image_of(proposal, own)
    if not proposal.has_mask:
        return ScanRow(observation) if observation.is_stated else None
    return ScanRow(observation, image, MaskRequest(study_path(folder, proposal.mask), None, proposal.name))


def _image_of(proposal: Proposal, rows: Sequence[ScanRow]) -> Image | None:
    """The image that the proposal was made on. A row without an outline may name none."""
    images = {row.image.key: row.image for row in rows if row.image}
    is_only = len(images) == 1 and (proposal.label or not proposal.scan)
    image = next(iter(images.values())) if is_only else images.get(proposal.scan)
    if image is None and (proposal.has_mask or (proposal.scan and images and not proposal.label)):
        raise proposal.other_scan()
    return image


def _described(proposal: Proposal, like: Observation) -> Observation:
    return replace(
        like,
        place=proposal.place,
        lesion=proposal.name,
        state=proposal.state,
        role=proposal.role or (Role.NEW if proposal.finding is Finding.NEW else like.role),
        organ=proposal.organ or like.organ,
        proposal=proposal,
    )
