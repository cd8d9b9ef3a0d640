"""The ways in which a model sees a measure over time. Size is always seen in each way that features are."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from deltarad.cohort.lesion_table import LesionTable
from deltarad.settings.visits import ChangeSettings

Timing = Literal["baseline", "followup", "delta"]
NamedView = Literal[
    "usual",
    "since last visit",
    "per day",
    "per day since last visit",
    "at baseline",
    "at follow-up",
    "to nadir",
]
"""The usual one is the timing's own: the value at that visit, or the change from baseline."""
_TO_FOLLOWUP = "to follow-up "
View = NamedView | Annotated[str, Field(pattern=f"^{_TO_FOLLOWUP}[1-9][0-9]*$")]
"""`to follow-up 1` is the change from baseline to the first listed follow-up, and so on."""

SINCE_LAST: tuple[View, ...] = ("since last visit", "per day since last visit")
PER_DAY: tuple[View, ...] = ("per day", "per day since last visit")
LEAST_DATED_SHARE = 0.9


def timing_in(view: View, timing: Timing) -> Timing:
    return "baseline" if view == "at baseline" else "followup" if view == "at follow-up" else timing


def followup_number(view: View) -> int | None:
    return int(view.removeprefix(_TO_FOLLOWUP)) if view.startswith(_TO_FOLLOWUP) else None


def course_views(table: LesionTable, timing: Timing) -> tuple[View, ...]:
    """The changes to each earlier follow-up and to the nadir. Only sizes and laboratory values have them."""
    if timing != "delta" or not table.earlier_followups:
        return ()
    return (*(f"{_TO_FOLLOWUP}{at + 1}" for at in range(table.earlier_followups)), "to nadir")


def feature_views(table: LesionTable, timing: Timing, chosen: ChangeSettings) -> tuple[View, ...]:
    """The views of each feature, the main one first. Later follow-ups add the change since the last."""
    if timing != "delta":
        return ("usual",)
    views: list[View] = ["per day" if chosen.per_day else "usual"]
    if table.previous is not None and chosen.per_day:
        views.append("per day since last visit")
    elif table.previous is not None:
        views += ["since last visit", "per day"] if _has_rate(table) else ["since last visit"]
    return (*views, "at baseline") if chosen.with_baseline else tuple(views)


def size_views(table: LesionTable, timing: Timing, chosen: ChangeSettings) -> tuple[View, ...]:
    """The features' views, the plain changes that they are made from, and the whole course so far."""
    plain = feature_views(table, timing, ChangeSettings())
    return tuple(dict.fromkeys([*plain, *feature_views(table, timing, chosen), *course_views(table, timing)]))


def lab_views(table: LesionTable, timing: Timing, chosen: ChangeSettings) -> tuple[View, ...]:
    """The views of size, and in a delta model both levels too, which often say more than the change."""
    levels: tuple[View, ...] = ("at follow-up", "at baseline") if timing == "delta" else ()
    return tuple(dict.fromkeys([*size_views(table, timing, chosen), *levels]))


def _has_rate(table: LesionTable) -> bool:
    """Whether the scans are dated and their intervals vary. Otherwise a rate only repeats the change."""
    days = table.days_from(previous=False)
    dated = days[np.isfinite(days)]
    return len(dated) >= LEAST_DATED_SHARE * len(days) and len(np.unique(dated)) > 1
