"""A patient's label: disease control at a landmark, as in the paper, or an objective response at any time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from deltarad.criteria.irecist import VisitResponse
from deltarad.criteria.readings import ImmuneResponse, Response
from deltarad.criteria.summary import best_response, immune_progression_day
from deltarad.settings.study import ResponseSettings

RESPONDER, NON_RESPONDER = "responder", "non-responder"
FOLLOW_UP_ENDED, NO_SCAN = "follow-up ended before the landmark", "no evaluable scan near the landmark"


@dataclass(frozen=True)
class Label:
    value: str | None
    reason: str
    """If there is no label, it names no day, so that patients can be counted by their reason."""
    day: int | None = None
    """The day of the scan or event that settled the label. No scan from then on may predict it."""


def label_patient(
    visits: Sequence[VisitResponse], events: Mapping[str, int], settings: ResponseSettings
) -> Label:
    """Label a patient as a responder or not. `events` has the days of death and clinical progression."""
    event, day = min(events.items(), key=lambda pair: pair[1], default=("", None))
    by_event = None if day is None else Label(NON_RESPONDER, f"{event} on day {day}", day)
    if not settings.has_landmark:
        before = [visit for visit in visits if day is None or visit.day <= day]
        return _objective_response(before, by_event, settings)
    label = _at_landmark(visits, settings)
    if by_event and day is not None:
        if day <= settings.landmark_days:
            # Confirmed progression before the event had already settled it.
            confirmed = [
                visit.day for visit in visits if _category(visit, settings) is ImmuneResponse.CONFIRMED
            ]
            return replace(by_event, day=min([day, *confirmed]))
        if label.value is None and day <= settings.landmark_days + settings.window_days:
            return by_event
    return label


def _category(visit: VisitResponse, settings: ResponseSettings) -> ImmuneResponse:
    """The visit's response in iRECIST's terms. Under RECIST 1.1, any progression counts as confirmed."""
    if settings.label == "irecist":
        return visit.irecist
    return ImmuneResponse.CONFIRMED if visit.recist is Response.PD else ImmuneResponse[visit.recist.name]


def _at_landmark(visits: Sequence[VisitResponse], settings: ResponseSettings) -> Label:
    """Label by disease control at the landmark. An iUPD there is settled by the visits after it."""
    evaluable = {
        visit: found for visit in visits if (found := _category(visit, settings)) is not ImmuneResponse.NE
    }
    deciding = _landmark_visit(evaluable, settings)
    if deciding is None:
        was_followed = visits and visits[-1].day >= settings.landmark_days - settings.window_days
        return Label(None, NO_SCAN if was_followed else FOLLOW_UP_ENDED)
    for visit, category in evaluable.items():
        if visit.day >= deciding.day and category is not ImmuneResponse.UNCONFIRMED:
            return _settled_label(visit, deciding, evaluable, settings)
    if settings.unconfirmed == "no label":
        return Label(None, "progression was never confirmed or reset")
    reason = f"iUPD on day {immune_progression_day(visits)}, never reset"
    return Label(NON_RESPONDER, reason, max(visit.day for visit in evaluable))


def _landmark_visit(
    evaluable: Mapping[VisitResponse, ImmuneResponse], settings: ResponseSettings
) -> VisitResponse | None:
    """The nearest visit in the landmark's window; or else progression before it, or control after it."""
    landmark = settings.landmark_days
    if within := [visit for visit in evaluable if abs(visit.day - landmark) <= settings.window_days]:
        return min(within, key=lambda visit: (abs(visit.day - landmark), -visit.day))
    before = [visit for visit in evaluable if visit.day < landmark]
    if before and not evaluable[before[-1]].is_control:
        return before[-1]
    after = next((visit for visit in evaluable if visit.day > landmark), None)
    return after if after and evaluable[after].is_control and after.day <= 2 * landmark else None


def _settled_label(
    visit: VisitResponse,
    deciding: VisitResponse,
    evaluable: Mapping[VisitResponse, ImmuneResponse],
    settings: ResponseSettings,
) -> Label:
    """The label from `visit`, which is the first from the `deciding` one on that is no iUPD."""
    opening = "" if visit is deciding else f"iUPD on day {deciding.day}, then "
    reason = f"{opening}{visit.irecist if settings.label == 'irecist' else visit.recist} on day {visit.day}"
    if evaluable[visit].is_control:
        return Label(RESPONDER, reason, visit.day)
    first_day = min(one.day for one in evaluable if evaluable[one] is evaluable[visit])
    return Label(NON_RESPONDER, reason, first_day)


def _objective_response(
    visits: Sequence[VisitResponse], by_event: Label | None, settings: ResponseSettings
) -> Label:
    """Label by RECIST 1.1's best overall response: a responder reaches CR or PR before any PD."""
    confirmed, best = settings.label == "confirmed objective response", Response.NE
    for count, visit in enumerate(visits, start=1):
        best = best_response(visits[:count], stable_days=settings.stable_days, confirmed=confirmed)
        if best in (Response.CR, Response.PR):
            return Label(
                RESPONDER, f"{'response confirmed' if confirmed else best} on day {visit.day}", visit.day
            )
        if visit.recist is Response.PD:
            return Label(
                NON_RESPONDER,
                f"PD on day {visit.day}, with no {'confirmed ' * confirmed}response before",
                visit.day,
            )
    if by_event or best is Response.NE:
        return by_event or Label(None, "no evaluable best response")
    return Label(NON_RESPONDER, f"{best} at best, up to day {visits[-1].day}", visits[-1].day)
