"""From lesions to one row a patient, at one visit or as change."""

import math
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.compiled import kernel
from deltarad.modelling.preprocessing.views import (
    PER_DAY,
    SINCE_LAST,
    NamedView,
    View,
    course_views,
    followup_number,
    timing_in,
)
from deltarad.modelling.preprocessing.views import Timing as Timing

Approach = Literal["LL", "TL"]
Summary = Literal["mean", "largest", "spread"]
"""Of a patient's lesions: their mean, the largest at baseline, or the greatest value less the least."""

_SUFFIXES = {"mean": "", "largest": " (largest lesion)", "spread": " (spread)"}
# With fewer patients who have several lesions, the other summaries would hang on those few.
LEAST_WITH_SEVERAL, LEAST_SHARE_WITH_SEVERAL = 10, 0.1
# A fall to 0 has no logarithm, so it counts as ten halvings.
LEAST_RATIO = 2.0**-10


def chosen_lesions(table: LesionTable, approach: Approach) -> LesionTable:
    """All target lesions (TL), or only the largest at baseline (LL)."""
    return table if approach == "TL" else table.largest_lesions


def available_summaries(table: LesionTable) -> tuple[Summary, ...]:
    if (table.lesion_counts > 1).sum() < max(LEAST_WITH_SEVERAL, LEAST_SHARE_WITH_SEVERAL * len(table)):
        return ("mean",)
    return ("mean", "largest", "spread") if table.size_names else ("mean", "spread")


def summarised_lesions(table: LesionTable, summary: Summary) -> LesionTable:
    return chosen_lesions(table, "LL" if summary == "largest" else "TL")


def summary_name(feature: str, summary: Summary, view: View = "usual") -> str:
    return feature + _SUFFIXES[summary] + ("" if view == "usual" else f" ({view})")


def feature_of(name: str) -> str:
    for suffix in (*(f" ({view})" for view in get_args(NamedView)), *_SUFFIXES.values()):
        name = name.removesuffix(suffix)
    return name


def patient_values(
    table: LesionTable,
    names: Sequence[str],
    timing: Timing,
    relative: Bools,
    summary: Summary = "mean",
    view: View = "usual",
    *,
    as_log_ratio: bool = False,
) -> Floats:
    """Patient x name. `relative` marks the names whose change is divided by the earlier value."""
    if view == "to nadir":
        changes = [
            patient_values(table, names, timing, relative, summary, one, as_log_ratio=as_log_ratio)
            for one in ("usual", *course_views(table, timing)[:-1])
        ]
        return np.asarray(np.fmin.reduce(changes))
    table, timing = summarised_lesions(table, summary), timing_in(view, timing)
    if VANISHED_SHARE not in names:
        return _summarised(table, table.positions(names), timing, relative, summary, view, as_log_ratio)
    is_measured = np.array([name != VANISHED_SHARE for name in names])
    positions = table.positions([name for name in names if name != VANISHED_SHARE])
    values = np.empty((len(names), len(table)))
    values[is_measured] = _summarised(
        table, positions, timing, relative[is_measured], summary, view, as_log_ratio
    ).T
    values[~is_measured] = table.vanished_share
    return values.T


def _summarised(
    table: LesionTable,
    positions: list[int],
    timing: Timing,
    relative: Bools,
    summary: Summary,
    view: View,
    as_log_ratio: bool,
) -> Floats:
    before, after = _visits(table, np.array(positions, dtype=np.intp), timing, view)
    # A mean is taken before the change, and a spread is of each lesion's own change.
    if summary != "spread" and len(before) > len(table):
        before, after = _lesion_means(before, after, table.lesion_counts)
    measured = change(before, after, relative, as_log_ratio=as_log_ratio) if timing == "delta" else before
    if summary == "spread":
        measured = _lesion_ranges(measured, table.lesion_counts)
    return measured / table.days_from(previous=view in SINCE_LAST)[:, None] if view in PER_DAY else measured


def _visits(table: LesionTable, positions: Ints, timing: Timing, view: View) -> tuple[Floats, Floats]:
    """Lesion x measure, before and after the change. At a single visit both are that visit's."""
    if timing == "followup":
        later = _later_values(table, positions, view)
        return later, later
    since = table.previous if view in SINCE_LAST and table.previous is not None else table.values[0]
    earlier = since.take(positions, axis=1)
    return earlier, earlier if timing == "baseline" else _later_values(table, positions, view)


@kernel
def _lesion_means(before: Floats, after: Floats, counts: Ints) -> tuple[Floats, Floats]:
    """Each patient's means at both visits, over the lesions that have a value at both."""
    width, lesion = before.shape[1], 0
    first, second = np.zeros((len(counts), width)), np.zeros((len(counts), width))
    for patient in range(len(counts)):
        known = np.zeros(width)
        for _ in range(counts[patient]):
            for j in range(width):
                if not (math.isnan(before[lesion, j]) or math.isnan(after[lesion, j])):
                    first[patient, j] += before[lesion, j]
                    second[patient, j] += after[lesion, j]
                    known[j] += 1
            lesion += 1
        for j in range(width):
            first[patient, j] /= known[j]
            second[patient, j] /= known[j]
    return first, second


@kernel
def _lesion_ranges(values: Floats, counts: Ints) -> Floats:
    """Each patient's greatest value less their least, over the lesions that have one."""
    width, lesion = values.shape[1], 0
    ranges = np.empty((len(counts), width))
    for patient in range(len(counts)):
        least, most = values[lesion].copy(), values[lesion].copy()
        for _ in range(counts[patient]):
            for j in range(width):
                least[j], most[j] = np.fmin(least[j], values[lesion, j]), np.fmax(most[j], values[lesion, j])
            lesion += 1
        for j in range(width):
            ranges[patient, j] = most[j] - least[j]
    return ranges


def change(before: Floats, after: Floats, relative: Bools, *, as_log_ratio: bool = False) -> Floats:
    """The absolute or relative change, or the log ratio to base 2. A relative change from 0 is missing."""
    divisors = np.where(relative, before, 1.0)
    divisors[divisors == 0] = np.nan
    found = (after - before) / divisors
    return np.where(relative, np.log2(np.maximum(1 + found, LEAST_RATIO)), found) if as_log_ratio else found


def _later_values(table: LesionTable, positions: Ints, view: View) -> Floats:
    """At the follow-up that the view names, or else at the present one."""
    if (number := followup_number(view)) is None:
        values = table.values[1].take(positions, axis=1)
        np.copyto(values, 0.0, where=table.has_no_size[:, None] & table.is_size[positions])
        return np.asarray(values)
    if number > table.earlier_followups:
        return np.full((len(table.states), len(positions)), np.nan)
    return np.column_stack([table.course[table.measures[at].name][:, number - 1] for at in positions])
