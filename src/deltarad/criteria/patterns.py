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
    """Whether an iUPD was later reset by disease control."""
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
    """Name the published definitions of hyper-progression that the first follow-up meets.

    All but that of Matos compare growth with that since an `earlier` scan, from before the baseline.
    """
    if not response.target_sum_mm or not baseline.target_sum:
        return []
    progressed = response.recist is Response.PD
    met = {"Matos 2020": progressed and _meets_matos(baseline.target_sum, response.target_sum_mm, first)}
    if earlier and earlier.target_sum and earlier.target_sizes.keys() == baseline.target_sizes.keys():
        met |= _by_growth_rates(earlier, baseline, first, progressed=progressed)
    return [definition for definition, is_met in met.items() if is_met]


def _meets_matos(start_mm: Decimal, end_mm: Decimal, first: Assessment) -> bool:
    """Within two months the sum is up 10 mm, and by 40% or by 20% with new lesions in two organs."""
    new_organs = {one.organ for one in first.of(Role.NEW).values() if one.organ and not one.is_gone}
    ratio = PROGRESSION_RATIO if len(new_organs) >= 2 else MATOS_RATIO
    return first.day <= MATOS_DAYS and end_mm >= ratio * start_mm and end_mm - start_mm >= MATOS_MM


def _by_growth_rates(
    earlier: Assessment, baseline: Assessment, first: Assessment, *, progressed: bool
) -> dict[str, bool]:
    rate_before, pace_before = growth_rates(earlier, baseline)
    rate, pace = growth_rates(baseline, first)
    return {
        "Champiat 2017": progressed and 0 < 2 * rate_before <= rate,
        "Saada-Bouzid 2017": 0 < 2 * pace_before <= pace,
        "Ferrara 2018": progressed and rate - rate_before > 50,
        "Kas 2020": progressed and rate - rate_before > 100,
    }
