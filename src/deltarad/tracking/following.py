"""Find each lesion of an earlier scan at follow-up, and propose its outline there or say that it is gone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from deltarad.arrays import Point
from deltarad.features.diameters import measure_diameters
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.appearance import Site
from deltarad.tracking.calibration import calibrated
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.proposing import DOUBTFUL, propose_outline
from deltarad.tracking.outlining.search import MAX_LENGTH_MM
from deltarad.tracking.places import (
    AT_THE_EDGE,
    OUTSIDE,
    UNRELIABLE,
    as_point,
    dice,
    is_at_edge,
    lies_in,
    outline_of,
    radius_mm,
    touches,
)
from deltarad.tracking.registration.copies import is_ct
from deltarad.tracking.registration.registering import Registration

_LEAST_HINT_MM = 4.0
_LEAST_DICE = 0.6
_PRESENT, _SURELY_PRESENT = 0.6, 0.85
# Shares of the contrast that the lesion had.
_FADED, _UNCHANGED = 0.3, 0.6
_LEAST_OVERLAP = 0.15
_DOUBTFUL = 0.6


@dataclass(frozen=True)
class Followed:
    finding: Literal["proposed", "vanished", "not found"]
    outline: Outline | None
    centre_mm: Point | None
    """At follow-up: the proposal's centre, or else the registered place."""
    doubt: float
    """From 0 to 1. From 0.5 it is doubtful, and has a reason."""
    reason: str = ""


def follow_outlines(
    registration: Registration, baseline: WholeScan, earlier: Sequence[Outline], followup: WholeScan
) -> list[Followed]:
    """One finding for each earlier outline. No two proposals share a voxel."""
    if registration.failure:
        return [Followed("not found", None, None, 1.0, registration.failure) for _ in earlier]
    sites = [Site(registration, baseline, lesion, followup) for lesion in earlier]
    if not (is_ct(baseline) and is_ct(followup)):
        reason = "Outlines are proposed only on CT. Draw this one at the place given."
        return [Followed("not found", None, as_point(site.centre_mm), 1.0, reason) for site in sites]
    found = [_follow(site, registration, baseline, followup) for site in sites]
    for first, second in combinations(range(len(found)), 2):
        found[first], found[second] = _kept_apart(
            (found[first], found[second]), (sites[first], sites[second])
        )
    return found


def _follow(site: Site, registration: Registration, baseline: WholeScan, followup: WholeScan) -> Followed:
    place, lesion = as_point(site.centre_mm), site.lesion
    if not lies_in(followup.grid, site.centre_mm):
        return Followed("not found", None, place, _DOUBTFUL, OUTSIDE)
    hint_mm = float(np.clip(measure_diameters(lesion).long_mm, _LEAST_HINT_MM, MAX_LENGTH_MM))
    rehearsal = propose_outline(baseline, Prompt(point=as_point(lesion.centroid_mm), size_hint_mm=hint_mm))
    proposal = propose_outline(followup, Prompt(point=place, size_hint_mm=hint_mm))
    evidence = site.weigh(proposal.outline)
    place_doubt = (_DOUBTFUL * (not registration.is_reliable_at(lesion.centroid_mm)[0]), UNRELIABLE)
    is_faded = abs(evidence.contrast) < _FADED
    if proposal.presence < (_SURELY_PRESENT if is_faded else _PRESENT) or evidence.overlap < _LEAST_OVERLAP:
        return _remnant(site, followup, hint_mm) or _unseen(site, followup, proposal.presence, place_doubt)
    outline, is_redrawn = proposal.outline, dice(rehearsal.outline, lesion) >= _LEAST_DICE
    if is_redrawn:
        outline = calibrated(outline, followup, rehearsal=rehearsal.outline, drawn=lesion, baseline=baseline)
    return _most_doubted(
        Followed("proposed", outline, as_point(outline.centroid_mm), 0.0),
        (
            _DOUBTFUL * (is_faded or proposal.presence < _SURELY_PRESENT),
            "It may have vanished, and this be normal tissue.",
        ),
        place_doubt,
        (_DOUBTFUL * outline.touches_edge, AT_THE_EDGE),
        (
            _DOUBTFUL * (not is_redrawn),
            "The network could not redraw its earlier outline, so this one may be poor.",
        ),
        (_DOUBTFUL * evidence.is_faint, "It hardly differs from the tissue round it, so its size is unsure."),
        (min(0.5 * proposal.doubt / DOUBTFUL, 1.0), "Its edge is unclear."),
    )


def _remnant(site: Site, followup: WholeScan, hint_mm: float) -> Followed | None:
    """A lesion that broke up, or shrank to one side, has left nothing at its centre."""
    if (spot := site.likeliest_remnant_mm()) is None:
        return None
    proposal = propose_outline(followup, Prompt(point=as_point(spot), size_hint_mm=hint_mm / 2))
    outline, evidence = proposal.outline, site.weigh(proposal.outline)
    if proposal.presence < _SURELY_PRESENT or evidence.contrast < _UNCHANGED or evidence.overlap < 0.5:
        return None
    reason = (
        "Only this remnant was seen at its place. There may be other parts, or this may be normal tissue."
    )
    return Followed("proposed", outline, as_point(outline.centroid_mm), 0.7, reason)


def _unseen(site: Site, followup: WholeScan, presence: float, place_doubt: tuple[float, str]) -> Followed:
    """The network sees no lesion. It has vanished, unless its place still looks as it did."""
    carried = site.carried_over()
    contrast = abs(site.weigh(carried).contrast)
    if contrast >= _UNCHANGED:
        reason = (
            "Its edge was not seen, so this is the earlier outline, moved. Redraw it before you measure it."
        )
        return Followed("proposed", carried, as_point(carried.centroid_mm), 0.9, reason)
    return _most_doubted(
        Followed("vanished", None, as_point(site.centre_mm), 0.0),
        (
            min(max(presence / _PRESENT, contrast / _UNCHANGED), 0.9),
            "Something faint or small may be left of it.",
        ),
        place_doubt,
        (_DOUBTFUL * is_at_edge(followup.grid, site.centre_mm, radius_mm(site.lesion)), AT_THE_EDGE),
    )


def _most_doubted(found: Followed, *doubts: tuple[float, str]) -> Followed:
    doubt, reason = max(doubts, key=lambda one: one[0])
    return replace(found, doubt=float(doubt), reason=reason if doubt >= 0.5 else "")


def _kept_apart(found: tuple[Followed, Followed], sites: tuple[Site, Site]) -> tuple[Followed, Followed]:
    """Where two proposals overlap, each voxel goes to the lesion whose place is nearer."""
    one, other = (each.outline for each in found)
    if one is None or other is None or not one.overlap(other):
        return found
    return _share(found[0], one, other, sites), _share(found[1], other, one, sites[::-1])


def _share(found: Followed, own: Outline, other: Outline, sites: tuple[Site, ...]) -> Followed:
    voxels = np.argwhere(own.inside) + own.box.start
    points = own.grid.to_world(voxels)
    near, far = (np.linalg.norm(points - site.centre_mm, axis=1) - radius_mm(site.lesion) for site in sites)
    kept = voxels[(near < far) | ~touches(other, points, within_mm=0)]
    doubt = max(found.doubt, _DOUBTFUL)
    if not len(kept):
        reason = "Only another lesion was seen at its place. It has vanished, or merged with that one."
        return Followed("vanished", None, as_point(sites[0].centre_mm), doubt, reason)
    outline = outline_of(kept, own.grid)
    reason = "It touches another lesion, and may have merged with it."
    return replace(
        found, outline=outline, centre_mm=as_point(outline.centroid_mm), doubt=doubt, reason=reason
    )
