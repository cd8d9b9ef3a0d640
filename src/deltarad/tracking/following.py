"""Find each lesion of an earlier scan at follow-up, and propose its outline there or say that it is gone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
from scipy import ndimage

from deltarad.features.diameters import measure_diameters
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.appearance import Evidence, Site
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.proposing import DOUBTFUL, ProposedOutline, propose_outline
from deltarad.tracking.outlining.search import MAX_LENGTH_MM
from deltarad.tracking.places import (
    OUTSIDE,
    UNRELIABLE,
    Point,
    as_point,
    dice,
    lies_in,
    outline_of,
    radius_mm,
    touches,
    volume_mm3,
)
from deltarad.tracking.registration.copies import is_ct
from deltarad.tracking.registration.registering import Registration

_LEAST_HINT_MM = 4.0
_LEAST_DICE = 0.6
_MOST_CORRECTION = 1.5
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
    is_reliable = bool(registration.is_reliable_at(lesion.centroid_mm)[0])
    presence = _presence(proposal, evidence)
    if presence < 0.25:
        if not is_reliable:
            return Followed("vanished", None, place, _DOUBTFUL, UNRELIABLE)
        return Followed("vanished", None, place, 0.5, "No lesion was seen at its place.")
    outline, agreement = proposal.outline, dice(rehearsal.outline, lesion)
    if agreement >= _LEAST_DICE:
        outline = _resized(outline, volume_mm3(lesion) / volume_mm3(rehearsal.outline))
    doubt, reason = max(
        (1 - presence, "It may have vanished, and this be normal tissue."),
        (_DOUBTFUL * (not is_reliable), UNRELIABLE),
        (_DOUBTFUL * outline.touches_edge, "It reaches the edge of the follow-up scan."),
        (_DOUBTFUL * (agreement < _LEAST_DICE), "The network could not redraw its earlier outline."),
        (min(0.5 * proposal.doubt / DOUBTFUL, 1.0), "Its edge is unclear."),
    )
    return Followed("proposed", outline, as_point(outline.centroid_mm), doubt, reason * (doubt >= 0.5))


def _presence(proposal: ProposedOutline, evidence: Evidence) -> float:
    return min(proposal.presence, evidence.overlap / (4 * _LEAST_OVERLAP), abs(evidence.contrast))


def _resized(outline: Outline, factor: float) -> Outline:
    """Move the edge evenly, until the volume has changed by this factor.

    Readers draw more or less generously than the network. Without this, the difference would pass for growth.
    """
    factor = float(np.clip(factor, 1 / _MOST_CORRECTION, _MOST_CORRECTION))
    widths = np.maximum(0.12 * radius_mm(outline) / np.array(outline.grid.spacing_mm), 0.4)
    box = outline.box.grown(np.ceil(2 * widths).astype(int).tolist()).cut_to(outline.grid.shape)
    inside = np.zeros(box.shape, dtype=np.float32)
    inside[outline.box.slices_in(box)] = outline.inside
    # Voxels inside come before all others, so that only the outermost are lost or gained.
    depth = (inside + ndimage.gaussian_filter(inside, widths)).ravel()
    deepest = np.argsort(-depth, kind="stable")[: max(round(factor * outline.inside.sum()), 1)]
    return outline_of(np.transpose(np.unravel_index(deepest, box.shape)) + box.start, outline.grid)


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
