"""Whether a lesion's name means the same lesion at both visits, judged by relative positions and sizes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import lesion_called, listing, two_lesions
from deltarad.tracking.layout import Layout, Pairing, Sighting

DOUBTFUL, ELSEWHERE = 1.25, 3.0
# Patients are centred on the table, so left to right and front to back a lesion moves little.
NEAR_IN_PLANE_MM, FAR_IN_PLANE_MM = 25.0, 60.0
_EXCHANGED_RATIO = 1.5


@dataclass(frozen=True)
class Finding:
    """A doubt about which lesion is which. A certain one is an error, and any other is shown for review.

    `lesions` are named as at baseline.
    """

    lesions: tuple[str, ...]
    text: str
    is_certain: bool


def judge_identity(
    baseline: Sequence[Sighting], followup: Sequence[Sighting], *, new: Collection[str] = ()
) -> Finding | None:
    """Check that the lesions of two scans are paired by name as their positions and sizes would pair them.

    The lesions named in `new` are known to have no partner at baseline.
    """
    later = [lesion for lesion in followup if lesion.name not in new]
    if not (baseline and later):
        return None
    named, layout = _paired_by_name(baseline, later), Layout(baseline, later)
    offsets = np.array(
        [layout.misfits(anchor)[list(named), list(named.values())] for anchor in named.items()]
    )
    misfits = _worst_among_the_sound(offsets)
    holding = max(int((misfits < DOUBTFUL).sum()), 1)
    best = layout.best_pairing(named) if holding < min(len(baseline), len(later)) else {}
    if len(best) > holding and not best.items() <= named.items():
        return _proposal(best, named, baseline, later, "their relative positions")
    if misfits.max(initial=0) > DOUBTFUL:
        return _moved([baseline[index].name for index in named], misfits)
    if len(named) == 1:
        return _judge_alone(named, baseline, later, layout)
    return _exchanged_sizes(named, baseline, layout)


def _paired_by_name(baseline: Sequence[Sighting], later: Sequence[Sighting]) -> Pairing:
    positions = {lesion.name.casefold(): index for index, lesion in enumerate(later)}
    return {i: positions[key] for i, one in enumerate(baseline) if (key := one.name.casefold()) in positions}


def _moved(names: Sequence[str], misfits: Floats) -> Finding:
    """Name the lesions that do not fit. Of only two, either may be the one that moved."""
    pairs = zip(names, misfits, strict=True)
    moved = tuple(name for name, misfit in pairs if misfit > DOUBTFUL or len(names) == 2)
    text = f"{lesion_called(listing(moved))}: the lesions lie differently to each other at the two visits"
    return Finding(moved, text, bool(misfits.max() > ELSEWHERE))


def _worst_among_the_sound(offsets: Floats) -> Floats:
    """Set aside the most discordant lesions in turn, and return each one's worst misfit to those left."""
    sound = list(range(len(offsets)))
    while len(sound) > 1 and (among := offsets[np.ix_(sound, sound)]).max() > DOUBTFUL:
        sound.pop(int(np.minimum(among, ELSEWHERE).sum(axis=0).argmax()))
    return np.asarray(offsets[sound].max(axis=0)) if sound else np.empty(0)


def _proposal(
    best: Pairing, named: Pairing, baseline: Sequence[Sighting], later: Sequence[Sighting], evidence: str
) -> Finding:
    changed = {i: j for i, j in best.items() if named.get(i) != j}
    pairs = [
        f"{lesion_called(later[j].name)} at follow-up is {baseline[i].name} at baseline"
        for i, j in changed.items()
    ]
    text = f"the lesions seem to be paired wrongly. By {evidence}, {', and '.join(pairs)}"
    return Finding(tuple(baseline[index].name for index in changed), text, True)


def _judge_alone(
    named: Pairing, baseline: Sequence[Sighting], later: Sequence[Sighting], layout: Layout
) -> Finding | None:
    """Judge the only lesion that both visits name by its place in the slice, since it has no neighbour."""
    ((own, seen),) = named.items()
    moves = np.linalg.norm((layout.after[seen] - layout.before)[:, :2], axis=1)
    if moves[own] <= FAR_IN_PLANE_MM:
        return None
    other = int(moves.argmin())
    if moves[other] < NEAR_IN_PLANE_MM and layout.size_change[other, seen] <= layout.size_change[own, seen]:
        return _proposal({other: seen}, named, baseline, later, "their places in the slice and their sizes")
    name = baseline[own].name
    return Finding(
        (name,), f"{lesion_called(name)} lies {moves[own]:.0f} mm from its baseline place in the slice", False
    )


def _exchanged_sizes(named: Pairing, baseline: Sequence[Sighting], layout: Layout) -> Finding | None:
    limit = np.log(_EXCHANGED_RATIO)
    change = layout.size_change
    for (a, b), (c, d) in product(named.items(), repeat=2):
        if min(change[a, b], change[c, d]) > limit > 2 * max(change[a, d], change[c, b]):
            names = baseline[a].name, baseline[c].name
            return Finding(names, f"{two_lesions(*names)} have exchanged sizes", False)
    return None
