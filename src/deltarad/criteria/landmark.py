"""The paper's label: whether the disease was under control at a landmark, by default six months."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from deltarad.criteria.irecist import VisitResponse
from deltarad.criteria.readings import ImmuneResponse

RESPONDER, NON_RESPONDER = "responder", "non-responder"
FOLLOW_UP_ENDED, NO_SCAN = "follow-up ended before the landmark", "no evaluable scan near the landmark"


@dataclass(frozen=True)
class Label:
    value: str | None
    reason: str
    """With no label, this is the same for every patient in the same position, so that it can be counted."""


def label_at_landmark(
    visits: Sequence[VisitResponse], events: Mapping[str, int], *, landmark_days: int, window_days: int
) -> Label:
    """`events` has the day of death or of clinical progression, by name."""
    event, event_day = min(events.items(), key=lambda pair: pair[1], default=("", None))
    by_event = Label(NON_RESPONDER, f"{event} on day {event_day}")
    if event_day is not None and event_day <= landmark_days:
        return by_event
    evaluable = [visit for visit in visits if visit.irecist is not ImmuneResponse.NE]
    label = _from_scans(evaluable, landmark_days, window_days)
    if label.reason == FOLLOW_UP_ENDED and visits and visits[-1].day >= landmark_days - window_days:
        label = Label(None, NO_SCAN)
    if label.value is None and event_day is not None and event_day <= landmark_days + window_days:
        return by_event
    return label


def _from_scans(visits: list[VisitResponse], landmark_days: int, window_days: int) -> Label:
    within = [visit for visit in visits if abs(visit.day - landmark_days) <= window_days]
    before = [visit for visit in visits if visit.day < landmark_days]
    after = [visit for visit in visits if visit.day > landmark_days]
    if within:
        deciding = min(within, key=lambda visit: (abs(visit.day - landmark_days), -visit.day))
    elif before and not before[-1].irecist.is_control:
        deciding = before[-1]
    elif not after:
        return Label(None, FOLLOW_UP_ENDED)
    elif after[0].irecist.is_control and after[0].day <= 2 * landmark_days:
        deciding = after[0]
    else:
        return Label(None, NO_SCAN)
    for visit in visits[visits.index(deciding) :]:
        if visit.irecist is not ImmuneResponse.UNCONFIRMED:
            opening = "" if visit is deciding else f"iUPD on day {deciding.day}, then "
            return Label(
                RESPONDER if visit.irecist.is_control else NON_RESPONDER,
                f"{opening}{visit.irecist} on day {visit.day}",
            )
    return Label(None, "progression was never confirmed or reset")
