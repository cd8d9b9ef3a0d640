"""Simulated pairs of scans, made from real CT and real lesions, whose truth is known.

    pair = simulate_pair(seed)

Seeds under 1000 were used for tuning. The reported figures come from seeds 1000 and up.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from pasting import Lump, paste
from rescanning import STILL, Motion, as_stored, other_contrast, random_motion, rescan
from scipy.spatial.transform import Rotation
from sources import donor, donor_files, host, landmarks, sites

from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.places import lies_in, outline_of

FIRST_REPORTED_SEED = 1000
KINDS = ("chest 2", "abdomen", "lung", "chest 1", "abdomen later")
"""A seed's host, in turn. "lung" is the real pair, with lesions at its landmarks; the others are deformed."""
EVENTS = {
    "shrunk": 0.33,
    "grown": 0.25,
    "stable": 0.08,
    "vanished": 0.16,
    "new": 0.08,
    "merged": 0.05,
    "split": 0.05,
}
SCALES = {"shrunk": (0.5, 0.85), "grown": (1.15, 1.6), "stable": (0.95, 1.05), "new": (0.7, 1.0)}
DIAMETERS_MM = {"lung": (11, 32), "liver": (15, 45)}
WRONG_LANDMARK_MM = 10


@dataclass(frozen=True)
class Truth:
    """`finding`, `earlier` and `later` are as in a `Match`. `event` is one of EVENTS, or "outside"."""

    event: str
    finding: str
    earlier: int | None
    later: int | None


@dataclass(frozen=True)
class Pair:
    kind: str
    baseline: WholeScan
    followup: WholeScan
    earlier: list[Outline]
    later: list[Outline]
    """In random order."""
    truths: list[Truth]
    points: tuple[np.ndarray, np.ndarray]
    """Points in the organ at baseline, and where they truly lie at follow-up."""


@dataclass
class Story:
    """One lesion's course: the lumps that make it at each visit."""

    event: str
    before: list[Lump] = field(default_factory=list)
    after: list[Lump] = field(default_factory=list)
    place_mm: np.ndarray | None = None


def simulate_pair(seed, *, lesions=6, events=None):
    """`events` fixes what becomes of each lesion, as far as the organ has room for them."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    organ = "liver" if kind.startswith("abdomen") else "lung"
    later_host = host("lung later" if kind == "lung" else kind)
    motion = random_motion(
        later_host.grid,
        rng,
        diaphragm=0.7 if organ == "liver" else 0.2,
        strength=0.3 if kind == "lung" else 1,
    )
    first, first_grid = rescan(host(kind), STILL, rng, most_cut=0.12)
    second, second_grid = rescan(later_host, motion, rng, most_cut=0.25)
    other_contrast(second, rng)

    starts, ends, depths = _sites(kind, motion, first_grid, rng)
    events = events or rng.choice(list(EVENTS), lesions, p=list(EVENTS.values())).tolist()
    part = "held out" if seed >= FIRST_REPORTED_SEED else "tuning"
    stories = _stories(events, organ, part, (starts, ends, depths), rng)
    earlier, later, truths = _paste_all(stories, (first, first_grid), (second, second_grid))
    order = rng.permutation(len(later)).tolist()
    truths = [one if one.later is None else replace(one, later=order.index(one.later)) for one in truths]
    baseline = WholeScan(first_grid, as_stored(first, rng), first_grid)
    followup = WholeScan(second_grid, as_stored(second, rng), second_grid)
    shown = lies_in(second_grid, ends)
    return Pair(
        kind, baseline, followup, earlier, [later[i] for i in order], truths, (starts[shown], ends[shown])
    )


def _sites(kind: str, motion: Motion, grid, rng):
    points, depths = sites(kind)
    if kind == "lung":
        starts, ends = landmarks()
        # One landmark is known to be wrong: it disagrees with its neighbours.
        moves = ends - starts
        nearest = np.linalg.norm(starts[:, None] - starts, axis=2).argsort(axis=1)[:, 1:6]
        sound = np.linalg.norm(moves - np.median(moves[nearest], axis=1), axis=1) < WRONG_LANDMARK_MM
        starts, ends, depths = starts[sound], ends[sound], np.full(sound.sum(), np.inf)
    else:
        chosen = rng.choice(np.flatnonzero(depths >= 5), 150)
        starts, ends, depths = points[chosen], points[chosen], depths[chosen]
    shown = rng.permutation(np.flatnonzero(lies_in(grid, starts)))
    return starts[shown], motion.from_host(ends[shown]), depths[shown]


def _stories(events, organ, part, places, rng):
    """Lesions may touch the organ's edge, and lie as near as 4 mm to each other."""
    (starts, ends, depths), stories, taken = places, [], []
    for event in events:
        diameter = float(np.exp(rng.uniform(*np.log(DIAMETERS_MM[organ]))))
        scale = rng.uniform(*SCALES.get(event, (1, 1)))
        room = diameter * {"merged": 1.5, "split": 0.9}.get(event, 0.7 * max(scale, 1))
        is_free = depths >= room * (0.8 if organ == "liver" else 0.45)
        for centre, other in taken:
            is_free &= np.linalg.norm(starts - centre, axis=1) > room + other + 4
        if not is_free.any():
            continue
        free = np.flatnonzero(is_free)
        is_crowded = taken and rng.random() < 0.4
        site = free[np.linalg.norm(starts[free] - taken[-1][0], axis=1).argmin() if is_crowded else 0]
        taken.append((starts[site], room))
        stories.append(_story(event, _lump(organ, part, starts[site], diameter, rng), ends[site], scale, rng))
    return stories


def _lump(organ, part, centre, diameter, rng):
    turn = Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]).as_matrix()
    source = donor(organ, part, int(rng.integers(len(donor_files(organ, part)))))
    return Lump(source, centre, diameter, turn, rng.uniform(30, 70) if organ == "liver" else None)


def _story(event, lump, end, scale, rng):
    def changed(centre, factor):
        """It changes shape and contrast as well as size."""
        stretch = np.eye(3) + rng.normal(0, 0.08, (3, 3))
        shaping = stretch / np.cbrt(np.linalg.det(stretch)) @ lump.shaping
        contrast = lump.contrast_hu and lump.contrast_hu * rng.uniform(0.7, 1.3)
        return Lump(lump.donor, centre, lump.diameter_mm * factor, shaping, contrast)

    aside = Rotation.random(rng=rng).apply([lump.diameter_mm, 0, 0])
    if event == "merged":
        before = [
            replace(lump, centre_mm=lump.centre_mm - 0.55 * aside),
            changed(lump.centre_mm + 0.6 * aside, 0.7),
        ]
        return Story(
            event, before, [changed(end - 0.45 * aside, 1.45), changed(end + 0.45 * aside, 1.2)], end
        )
    if event == "split":
        before = [changed(lump.centre_mm + side * 0.3 * aside, 0.9) for side in (-1, 1)]
        return Story(event, before, [changed(end + side * 0.42 * aside, 0.5) for side in (-1, 1)], end)
    # A lesion does not shrink or grow evenly about its centre.
    after = changed(end + aside * rng.uniform(0, 0.3) * abs(scale - 1), scale)
    return Story(event, [lump] * (event != "new"), [after] * (event != "vanished"), end)


def _paste_all(stories, first, second):
    earlier, later, truths = [], [], []
    for story in stories:
        trial = first[0].copy(), second[0].copy()
        before = _outlines(story.before, trial[0], first[1], as_one=story.event == "split")
        after = _outlines(story.after, trial[1], second[1], as_one=story.event == "merged")
        is_outside = not any(after) and not lies_in(second[1], story.place_mm)
        # A lesion that the end of a scan cuts has no true size, so it is left out.
        if not all(one and not one.touches_edge for one in before + after * (not is_outside)):
            continue
        first[0][:], second[0][:] = trial
        own = range(len(earlier), len(earlier) + len(before))
        truths += _truths(
            story.event, own, None if is_outside else range(len(later), len(later) + len(after))
        )
        earlier += before
        later += after * (not is_outside)
    return earlier, later, truths


def _outlines(lumps, values, grid, *, as_one):
    voxels = [paste(lump, values, grid) for lump in lumps]
    return [
        outline_of(one, grid) if len(one) else None
        for one in ([np.concatenate(voxels)] if as_one else voxels)
    ]


def _truths(event, earlier, later):
    if later is None:
        return [Truth("outside", "not found", index, None) for index in earlier]
    if event == "new":
        return [Truth(event, "new", None, later[0])]
    if event == "vanished":
        return [Truth(event, "vanished", earlier[0], None)]
    return [Truth(event, "matched" if i == earlier[0] else "merged", i, j) for i in earlier for j in later]
