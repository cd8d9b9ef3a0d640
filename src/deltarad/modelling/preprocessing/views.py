"""The ways in which a model sees a measure over time. Size is always seen in each way that features are."""

from typing import Literal

import numpy as np

from deltarad.cohort.lesion_table import LesionTable
from deltarad.settings.visits import ChangeSettings

Timing = Literal["baseline", "followup", "delta"]
View = Literal[
    "usual", "since last visit", "per day", "per day since last visit", "at baseline", "at follow-up"
]
"""The usual one is the timing's own: the value at that visit, or the change from baseline."""

SINCE_LAST: tuple[View, ...] = ("since last visit", "per day since last visit")
PER_DAY: tuple[View, ...] = ("per day", "per day since last visit")
LEAST_DATED_SHARE = 0.9


def timing_in(view: View, timing: Timing) -> Timing:
    return "baseline" if view == "at baseline" else "followup" if view == "at follow-up" else timing


def feature_views(table: LesionTable, timing: Timing, chosen: ChangeSettings) -> tuple[View, ...]:
    """The first is the main one. From the second follow-up on, the history joins it."""
    if timing != "delta":
        return ("usual",)
    views: list[View] = ["per day" if chosen.per_day else "usual"]
    if table.previous is not None and chosen.per_day:
        views.append("per day since last visit")
    elif table.previous is not None:
        views += ["since last visit", "per day"] if _has_rate(table) else ["since last visit"]
    return (*views, "at baseline") if chosen.with_baseline else tuple(views)


def size_views(table: LesionTable, timing: Timing, chosen: ChangeSettings) -> tuple[View, ...]:
    """The features' views, and the plain changes that they are made from."""
    plain = feature_views(table, timing, ChangeSettings())
    return tuple(dict.fromkeys([*plain, *feature_views(table, timing, chosen)]))


def lab_views(table: LesionTable, timing: Timing, chosen: ChangeSettings) -> tuple[View, ...]:
    """A marker's level often says more than its change, so a delta model has both."""
    levels: tuple[View, ...] = ("at follow-up", "at baseline") if timing == "delta" else ()
    return tuple(dict.fromkeys([*size_views(table, timing, chosen), *levels]))


def _has_rate(table: LesionTable) -> bool:
    """Where everyone waited equally long, the rate only repeats the change."""
    days = table.days_from(previous=False)
    dated = days[np.isfinite(days)]
    return len(dated) >= LEAST_DATED_SHARE * len(days) and len(np.unique(dated)) > 1
