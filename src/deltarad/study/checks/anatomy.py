"""Whether a lesion lies at the same place in the body at both visits, by registering coarse copies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import lesion_called, listing
from deltarad.features.record import Places
from deltarad.imaging.coarse_copy import CoarseCopy
from deltarad.study.checks.identity import Finding
from deltarad.tracking.layout import Sighting

# How far beyond the larger outline's radius a lesion's centre may lie from its registered place.
SAME_PLACE_MM, DOUBTFUL_MM, ELSEWHERE_MM = 8.0, 15.0, 40.0


@dataclass(frozen=True)
class ScanPair:
    baseline: CoarseCopy
    followup: CoarseCopy
    centres_mm: tuple[tuple[float, ...], ...]
    """Of the baseline's lesions."""

    @property
    def digest(self) -> str:
        """A digest of the baseline's copy and lesions, which the cache's key must include."""
        copy = self.baseline
        described = copy.origin_mm.tolist(), copy.steps_mm.tolist(), copy.lowest, copy.level, self.centres_mm
        return sha256(copy.packed + repr(described).encode()).hexdigest()


def find_places(pair: ScanPair) -> Places:
    """Register the pair, and find where the baseline's lesions should lie at follow-up."""
    # These are slow to import, and a study of crops needs none of them.
    from deltarad.imaging.whole_scan import WholeScan
    from deltarad.tracking.places import lies_in
    from deltarad.tracking.registration.judging import UNLIKE
    from deltarad.tracking.registration.registering import register_roughly

    scans = [WholeScan(copy.grid, copy.values(), copy.grid) for copy in (pair.baseline, pair.followup)]
    registration = register_roughly(*scans)
    if registration.failure:
        return Places(is_unlike=registration.failure == UNLIKE)
    centres = registration.map_points(pair.centres_mm)
    is_reliable = registration.is_reliable_at(pair.centres_mm)
    is_shown = lies_in(pair.followup.grid, centres)
    return Places(tuple(map(tuple, centres.tolist())), tuple(is_reliable.tolist()), tuple(is_shown.tolist()))


def judge_places(
    places: Places, baseline: Sequence[Sighting], followup: Sequence[Sighting], vanished: set[str]
) -> Iterator[Finding]:
    """Compare each lesion's outline at follow-up with the place that registration expects.

    `vanished` has the lower-case names of the lesions that are said to have gone.
    """
    if places.is_unlike:
        text = "the two scans could not be registered, so check that they show one patient and body region"
        yield Finding((), text, False)
    if not places.centres_mm:
        return
    for index, first in enumerate(baseline):
        later = next((one for one in followup if one.name.casefold() == first.name.casefold()), None)
        if later and places.is_reliable[index]:
            yield from _judge_lesion(index, later, baseline, places)
    shown = zip(baseline, places.is_shown, strict=True)
    if unseen := [one.name for one, is_shown in shown if not is_shown and one.name.casefold() in vanished]:
        text = (
            f"{lesion_called(listing(unseen))} is called vanished, but its place lies outside the follow-up "
            "scan"
        )
        yield Finding(tuple(unseen), text, False)


def _judge_lesion(
    index: int, later: Sighting, baseline: Sequence[Sighting], places: Places
) -> Iterator[Finding]:
    distances: Floats = np.linalg.norm(np.subtract(places.centres_mm, later.centre_mm), axis=1)
    excess = distances - [max(one.diameter_mm, later.diameter_mm) / 2 for one in baseline]
    if excess[index] <= DOUBTFUL_MM:
        return
    name, other = baseline[index].name, int(excess.argmin())
    text = f"{lesion_called(name)} lies {distances[index]:.0f} mm from its baseline place in the body"
    if is_other := bool(excess[other] < SAME_PLACE_MM and places.is_reliable[other]):
        text += f", and seems to be {lesion_called(baseline[other].name)} at baseline"
    yield Finding((name,), text, is_other or bool(excess[index] > ELSEWHERE_MM))
