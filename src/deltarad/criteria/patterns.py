"""Atypical courses under immunotherapy. Published definitions differ, so each is named."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import dropwhile

from deltarad.criteria.irecist import VisitResponse
from deltarad.criteria.readings import Assessment, ImmuneResponse, Response, Role, Seen
from deltarad.criteria.targets import PROGRESSION_MM, PROGRESSION_RATIO, RESPONSE_RATIO

DAYS_IN_A_MONTH = 30.4375
MATOS_DAYS, MATOS_RATIO, MATOS_MM = 61, Decimal("1.4"), Decimal(10)


def is_pseudo_progression(visits: Sequence[VisitResponse]) -> bool:
    """An iUPD that was later reset."""
    since = dropwhile(lambda visit: visit.irecist is not ImmuneResponse.UNCONFIRMED, visits)
    return any(visit.irecist.is_control for visit in since)


def is_mixed_response(baseline: Assessment, followups: Sequence[Assessment]) -> bool:
    """Bernard-Tessier 2020: at one visit, a target down over 30% and another up over 20% and by 5 mm."""
    first = baseline.target_sizes
    for visit in followups:
        # Merging moves size from one lesion to another, which would look like a mixed response.
        if any(reading.seen is Seen.MERGED for reading in visit.readings):
            continue
        pairs = [(first[name], size) for name, size in visit.target_sizes.items()]
        shrank = any(size < RESPONSE_RATIO * start for start, size in pairs)
        if shrank and any(
            size > PROGRESSION_RATIO * start and size - start >= PROGRESSION_MM for start, size in pairs
        ):
            return True
    return False


def growth_rates(earlier: Assessment, later: Assessment) -> tuple[float, float]:
    """Tumour growth rate in % of volume a month, and tumour growth kinetics in mm a month."""
    months = (later.day - earlier.day) / DAYS_IN_A_MONTH
    start, end = float(earlier.target_sum), float(later.target_sum)
    return 100 * math.expm1(min(3 * math.log(end / start) / months, 700)), (end - start) / months


def hyper_progression(
    earlier: Assessment | None, baseline: Assessment, first: Assessment, response: VisitResponse
) -> list[str]:
    """The definitions that the first follow-up meets. All but Matos's need a scan before the baseline."""
    start, end = baseline.target_sum, response.target_sum_mm
    if not end or not start:
        return []
    progressed = response.recist is Response.PD
    new_organs = {
        reading.organ for reading in first.of(Role.NEW).values() if reading.organ and not reading.is_gone
    }
    grew = end >= MATOS_RATIO * start or (end >= PROGRESSION_RATIO * start and len(new_organs) >= 2)
    met = {"Matos 2020": progressed and first.day <= MATOS_DAYS and grew and end - start >= MATOS_MM}
    if earlier and earlier.target_sum and earlier.target_sizes.keys() == baseline.target_sizes.keys():
        (rate_before, pace_before), (rate, pace) = (
            growth_rates(earlier, baseline),
            growth_rates(baseline, first),
        )
        met |= {
            "Champiat 2017": progressed and 0 < 2 * rate_before <= rate,
            "Saada-Bouzid 2017": 0 < 2 * pace_before <= pace,
            "Ferrara 2018": progressed and rate - rate_before > 50,
            "Kas 2020": progressed and rate - rate_before > 100,
        }
    return [definition for definition, is_met in met.items() if is_met]
