"""From lesions to one row a patient, at one visit or as change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, get_args

import numpy as np
from scipy.sparse import csr_array

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable, State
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
    if approach == "TL":
        return table
    first = table.first_lesions
    return replace(
        table,
        lesion_counts=np.ones_like(first),
        values=table.values.take(first, axis=1),
        states=table.states[first],
        repeats=table.repeats.take(first, axis=1),
        previous=None if table.previous is None else table.previous[first],
        course={name: values[first] for name, values in table.course.items()},
    )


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
    is_share = np.array([name == VANISHED_SHARE for name in names], dtype=bool)
    positions = table.positions([name for name in names if name != VANISHED_SHARE])
    earlier = table.previous if view in SINCE_LAST and table.previous is not None else table.values[0]
    visits = [] if timing == "followup" else [earlier.take(positions, axis=1)]
    visits += [] if timing == "baseline" else [_later_values(table, positions, view)]
    # A mean is taken before the change, and a spread is of each lesion's own change.
    if summary != "spread":
        unknown = np.isnan(visits[0]) | np.isnan(visits[-1])
        visits = [_mean(values, unknown, table) for values in visits]
    measured = visits[0]
    if timing == "delta":
        measured = change(visits[0], visits[1], relative[~is_share], as_log_ratio=as_log_ratio)
    if summary == "spread":
        measured = _spread(measured, table)
    if view in PER_DAY:
        measured = measured / table.days_from(previous=view in SINCE_LAST)[:, None]
    if not is_share.any():
        return measured
    values = np.empty((len(table), len(names)))
    values[:, ~is_share], values[:, is_share] = measured, vanished_share(table)[:, None]
    return values


def _spread(values: Floats, table: LesionTable) -> Floats:
    """Over the lesions that have a value, so it is 0 for one lesion."""
    least = most = values[table.first_lesions]
    # Lesion by lesion, which on wide tables is many times quicker than `reduceat`.
    for nth in range(1, table.lesion_counts.max()):
        own = values[table.first_lesions + np.minimum(nth, table.lesion_counts - 1)]
        least, most = np.fmin(least, own), np.fmax(most, own)
    return np.asarray(most - least)


def change(before: Floats, after: Floats, relative: Bools, *, as_log_ratio: bool = False) -> Floats:
    """A relative change from 0 is missing, never infinite. A log ratio is to base 2."""
    found = (after - before) / np.where(relative, np.where(before == 0, np.nan, before), 1.0)
    return np.where(relative, np.log2(np.maximum(1 + found, LEAST_RATIO)), found) if as_log_ratio else found


def vanished_share(table: LesionTable) -> Floats:
    """The share of baseline volume that vanished; of lesions, where volumes are not known."""
    weights = np.ones(len(table.states))
    if table.volume:
        volumes = table.values[0, :, table.positions([table.volume])[0]]
        usable = np.logical_and.reduceat(volumes > 0, table.first_lesions)
        weights = np.where(np.repeat(usable, table.lesion_counts), volumes, 1.0)
    vanished = np.add.reduceat(weights * (table.states == State.VANISHED), table.first_lesions)
    evaluated = np.add.reduceat(weights * (table.states != State.NOT_EVALUATED), table.first_lesions)
    return np.asarray(vanished / np.where(evaluated > 0, evaluated, np.nan))


def _later_values(table: LesionTable, positions: list[int], view: View) -> Floats:
    """At the follow-up that the view names, or else at the present one."""
    if (number := followup_number(view)) is None:
        return _followup_values(table, positions)
    if number > table.earlier_followups:
        return np.full((len(table.states), len(positions)), np.nan)
    return np.column_stack([table.course[table.measures[at].name][:, number - 1] for at in positions])


def _followup_values(table: LesionTable, positions: list[int]) -> Floats:
    """A vanished lesion has size 0. So has a merged one, if the mass that holds it is counted."""
    any_measured = np.logical_or.reduceat(table.states == State.MEASURED, table.first_lesions)
    absorbed = (table.states == State.MERGED) & np.repeat(any_measured, table.lesion_counts)
    is_size = np.array([table.measures[position].is_size for position in positions], dtype=bool)
    gone = absorbed | (table.states == State.VANISHED)
    values = table.values[1].take(positions, axis=1)
    values[np.ix_(gone, is_size)] = 0
    return np.asarray(values)


def _mean(values: Floats, unknown: Bools, table: LesionTable) -> Floats:
    """Each patient's mean over their lesions, leaving out what is `unknown`. Overwrites `values`."""
    if len(values) == len(table):
        return np.where(unknown, np.nan, values)
    values[unknown] = 0
    # A sparse product is several times quicker than `reduceat` on wide tables.
    owners = csr_array(
        (np.ones(len(values)), np.arange(len(values)), np.append(table.first_lesions, len(values)))
    )
    with np.errstate(invalid="ignore"):
        return np.asarray(owners @ values / (owners @ ~unknown))
