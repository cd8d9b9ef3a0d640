"""A patient's course in brief: the best overall response, and when the disease progressed."""

from collections.abc import Sequence
from itertools import takewhile

from deltarad.criteria.irecist import EARLIEST_CONFIRMATION_DAYS, VisitResponse
from deltarad.criteria.readings import ImmuneResponse, Response

_STABLE = (Response.SD, Response.NON_CR_NON_PD)


def best_response(visits: Sequence[VisitResponse], *, stable_days: int, confirmed: bool = False) -> Response:
    """RECIST 1.1's best response up to the first PD. Stable disease counts from `stable_days` on."""
    before = list(takewhile(lambda visit: visit.recist is not Response.PD, visits))
    for wanted in ([Response.CR], [Response.CR, Response.PR]):
        days = [visit.day for visit in before if visit.recist in wanted]
        if days and (not confirmed or days[-1] - days[0] >= EARLIEST_CONFIRMATION_DAYS):
            return wanted[-1]
    lasting = [
        visit.recist for visit in before if visit.day >= stable_days and visit.recist is not Response.NE
    ]
    if lasting:
        return lasting[0] if lasting[0] in _STABLE else Response.SD
    return Response.PD if len(before) < len(visits) else Response.NE


def best_immune_response(visits: Sequence[VisitResponse], *, stable_days: int) -> ImmuneResponse:
    """iRECIST's best overall response. Visits after an iUPD count, but none after an iCPD."""
    before = takewhile(lambda visit: visit.irecist is not ImmuneResponse.CONFIRMED, visits)
    too_early = (ImmuneResponse.SD, ImmuneResponse.NON_CR_NON_PD)
    seen = {visit.irecist for visit in before if visit.day >= stable_days or visit.irecist not in too_early}
    seen |= {visit.irecist for visit in visits} & {ImmuneResponse.CONFIRMED}
    ranked = [response for response in ImmuneResponse if response.is_control]
    ranked += [ImmuneResponse.CONFIRMED, ImmuneResponse.UNCONFIRMED]
    return next((response for response in ranked if response in seen), ImmuneResponse.NE)


def recist_progression_day(visits: Sequence[VisitResponse]) -> int | None:
    return next((visit.day for visit in visits if visit.recist is Response.PD), None)


def immune_progression_day(visits: Sequence[VisitResponse]) -> int | None:
    """The day of iRECIST progression: the first iUPD that no later disease control has reset."""
    day = None
    for visit in visits:
        if visit.irecist.is_control:
            day = None
        elif visit.irecist is ImmuneResponse.UNCONFIRMED and day is None:
            day = visit.day
    return day
