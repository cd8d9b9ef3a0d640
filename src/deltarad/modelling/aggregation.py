"""From lesions to one row a patient, at one visit or as change."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.lesion_rows import State
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable

Timing = Literal["baseline", "followup", "delta"]
Approach = Literal["LL", "TL"]


def chosen_lesions(table: LesionTable, approach: Approach) -> LesionTable:
    """All target lesions (TL), or only the largest at baseline (LL)."""
    if approach == "TL":
        return table
    first = table.first_lesions
    return replace(
        table, lesion_counts=np.ones_like(first), values=table.values[:, first], states=table.states[first]
    )


def patient_values(table: LesionTable, names: Sequence[str], timing: Timing, relative: Bools) -> Floats:
    """Patient x name. `relative` marks the names whose change is divided by the baseline value."""
    is_share = np.array([name == VANISHED_SHARE for name in names], dtype=bool)
    positions = table.positions([name for name in names if name != VANISHED_SHARE])
    before, after = table.values[0][:, positions], _followup_values(table, positions)
    if timing == "delta":
        unpaired = np.isnan(before) | np.isnan(after)
        before, after = (_mean(np.where(unpaired, np.nan, visit), table) for visit in (before, after))
        measured = change(before, after, relative[~is_share])
    else:
        measured = _mean(before if timing == "baseline" else after, table)
    values = np.empty((len(table), len(names)))
    values[:, ~is_share] = measured
    values[:, is_share] = vanished_share(table)[:, None]
    return values


def change(before: Floats, after: Floats, relative: Bools) -> Floats:
    """A relative change from 0 is missing, never infinite."""
    return (after - before) / np.where(relative, np.where(before == 0, np.nan, before), 1.0)


def vanished_share(table: LesionTable) -> Floats:
    """The share of baseline volume that vanished; of lesions, where volumes are not known."""
    weights = np.ones(len(table.states))
    if table.volume:
        volumes = table.values[0, :, table.positions([table.volume])[0]]
        usable = np.logical_and.reduceat(volumes > 0, table.first_lesions)
        weights = np.where(np.repeat(usable, table.lesion_counts), volumes, 1.0)
    vanished = _sum(weights * (table.states == State.VANISHED), table.first_lesions)
    evaluated = _sum(weights * (table.states != State.NOT_EVALUATED), table.first_lesions)
    return vanished / np.where(evaluated > 0, evaluated, np.nan)


def _followup_values(table: LesionTable, positions: list[int]) -> Floats:
    """A vanished lesion has size 0. So has a merged one, if the mass that holds it is counted."""
    any_measured = np.logical_or.reduceat(table.states == State.MEASURED, table.first_lesions)
    absorbed = (table.states == State.MERGED) & np.repeat(any_measured, table.lesion_counts)
    is_size = np.array([table.measures[position].is_size for position in positions], dtype=bool)
    gone = absorbed | (table.states == State.VANISHED)
    return np.where(gone[:, None] & is_size, 0.0, table.values[1][:, positions])


def _mean(values: Floats, table: LesionTable) -> Floats:
    known = ~np.isnan(values)
    counts = _sum(known.astype(np.float64), table.first_lesions)
    return _sum(np.where(known, values, 0.0), table.first_lesions) / np.where(counts > 0, counts, np.nan)


def _sum(values: Floats, first_lesions: Ints) -> Floats:
    return np.add.reduceat(values, first_lesions, axis=0)
