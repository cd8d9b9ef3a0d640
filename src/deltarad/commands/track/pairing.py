"""Pairing a visit's outlines with the lesions that are known from earlier visits, and seeking the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from deltarad.commands.track.held_scans import HeldScans
from deltarad.commands.track.sightings import Sighting, blank_row
from deltarad.errors import lesion_called
from deltarad.imaging.outline import Outline, joined
from deltarad.study.lesions.visit_scans import ListedVisit, VisitScan
from deltarad.study.proposals.proposal import DOUBTFUL, Finding, Proposal
from deltarad.tracking.following import Followed, follow_outlines
from deltarad.tracking.matching import Match, match_outlines

# Of a visit's several scans, the one that tells the most of a lesion counts.
_PREFERRED = ["matched", "proposed", "merged", "vanished", "not found"]
_CT_ONLY = Followed("not found", None, None, 1.0, "Outlines are proposed on CT only, so give a mask.")


@dataclass(frozen=True)
class Draft:
    """A row to propose, with the outline to save for it if it has a new one."""

    row: Proposal
    scan: VisitScan
    outline: Outline | None = None


def match_sightings(
    visit: ListedVisit, known: Sequence[Sighting], later: Sequence[Sighting], held: HeldScans
) -> tuple[dict[Sighting, list[Draft]], dict[Sighting, list[Match]]]:
    """What became of each known lesion; and the later outlines that belong to none.

    Each of those has a match as a new lesion from every earlier scan that it was compared with.
    """
    fates: dict[Sighting, list[Draft]] = {}
    unpaired: dict[Sighting, list[Match]] = {one: [] for one in later}
    for earlier in _by_scan(known):
        for scan in _likely_scans(earlier, later):
            lacking = [one for one in earlier if one not in fates or _rank(fates[one][0].row)[0] > 0]
            here = [one for one in unpaired if one.scan == scan]
            if not (lacking and here):
                continue
            for match in _match_on(visit, scan, lacking, here, held, fates):
                if match.later is not None and match.finding == "matched":
                    unpaired.pop(here[match.later])
                elif match.later is not None and match.finding == "new":
                    unpaired[here[match.later]].append(match)
    return fates, unpaired


def _match_on(
    visit: ListedVisit,
    scan: VisitScan,
    lacking: Sequence[Sighting],
    here: Sequence[Sighting],
    held: HeldScans,
    fates: dict[Sighting, list[Draft]],
) -> list[Match]:
    """Match on one scan, keep each lesion's best fate so far, and return the matches."""
    labelled = {one.row.lesion.casefold(): at for at, one in enumerate(here)}
    names = [one.row.name.casefold() for one in lacking]
    matches = match_outlines(
        held.registration(lacking[0].scan, scan),
        [one.outline for one in lacking],
        [one.outline for one in here],
        held.whole(scan).grid,
        {at: labelled[name] for at, name in enumerate(names) if name in labelled},
    )
    for index, first in enumerate(lacking):
        drafts = _drafts(visit, scan, first, [one for one in matches if one.earlier == index], here)
        fates[first] = min([drafts, fates.get(first, drafts)], key=lambda one: _rank(one[0].row))
    return matches


def seek_lesions(
    visit: ListedVisit, known: Sequence[Sighting], present: Sequence[Sighting], held: HeldScans
) -> Iterator[Draft]:
    """Find each known lesion in the visit's scans. `present` are the outlines that it already has."""
    for earlier in _by_scan(known):
        by_scan = [
            [
                _followed(visit, scan, first, found, [one for one in present if one.scan == scan])
                for first, found in zip(earlier, _follow(earlier, scan, held), strict=True)
            ]
            for scan in visit.scans
        ]
        yield from (min(drafts, key=lambda one: _rank(one.row)) for drafts in zip(*by_scan, strict=True))


def _follow(earlier: Sequence[Sighting], scan: VisitScan, held: HeldScans) -> list[Followed]:
    if held.settings.modality != "ct":
        return [_CT_ONLY] * len(earlier)
    first, outlines = earlier[0].scan, [one.outline for one in earlier]
    return follow_outlines(held.registration(first, scan), held.whole(first), outlines, held.whole(scan))


def _followed(
    visit: ListedVisit, scan: VisitScan, first: Sighting, found: Followed, present: Sequence[Sighting]
) -> Draft:
    row = _told(blank_row(visit, scan, first.row.name, Finding(found.finding)), first, found)
    for other in present:
        if found.outline and found.outline.is_same_lesion(other.outline):
            reason = f"It seems to be part of {lesion_called(other.row.name)}."
            doubt = max(found.doubt, DOUBTFUL)
            return Draft(replace(row, finding=Finding.MERGED, doubt=doubt, reason=reason), scan)
    return Draft(row, scan, found.outline)


def _drafts(
    visit: ListedVisit, scan: VisitScan, first: Sighting, matches: Sequence[Match], here: Sequence[Sighting]
) -> list[Draft]:
    """One for each piece of a lesion that has split, and otherwise one."""
    pieces = [(one, here[one.later]) for one in matches if one.later is not None]
    if matches[0].finding != "matched":
        row = _told(blank_row(visit, scan, first.row.name, Finding(matches[0].finding)), first, matches[0])
        into = "".join(f"It has merged into the outline {mass.row.lesion}. " for _, mass in pieces)
        return [Draft(replace(row, reason=(into + row.reason).strip()), scan)]
    if len(pieces) == 1:
        ((match, piece),) = pieces
        row = _told(piece.row, first, match)
        return [Draft(row, scan, None if row.label else piece.outline)]
    whole, reason = joined([piece.outline for _, piece in pieces]), f"It has split into {len(pieces)} pieces."
    rows = [replace(_told(piece.row, first, match), reason=reason) for match, piece in pieces]
    return [Draft(row, scan, whole) for row in {row.key: row for row in rows}.values()]


def _told(row: Proposal, first: Sighting, found: Match | Followed) -> Proposal:
    return replace(
        row,
        lesion=row.label or first.row.name,
        matches=first.row.name,
        centre_mm=found.centre_mm,
        doubt=max(found.doubt, row.doubt or 0),
        reason=found.reason or row.reason,
        method=row.method or "registration",
    )


def _rank(row: Proposal) -> tuple[int, float]:
    return max(_PREFERRED.index(row.finding) - 1, 0), row.doubt or 0


def _by_scan(sightings: Iterable[Sighting]) -> list[list[Sighting]]:
    groups: dict[VisitScan, list[Sighting]] = {}
    for one in sightings:
        groups.setdefault(one.scan, []).append(one)
    return list(groups.values())


def _likely_scans(earlier: Sequence[Sighting], later: Sequence[Sighting]) -> list[VisitScan]:
    """Those with the same names come first: of images that are cropped to one lesion, little else tells."""
    names = {one.row.name.casefold() for one in earlier}
    named = [one for one in later if one.row.lesion.casefold() in names]
    return list(dict.fromkeys(one.scan for one in (*named, *later)))
