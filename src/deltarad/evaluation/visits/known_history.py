"""What the test of added information holds fixed besides: size's history, the days, and laboratory values."""

from dataclasses import replace

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Target
from deltarad.evaluation.null_model import PATIENTS_A_LESSER_COLUMN, best_step, curves_of
from deltarad.modelling.learners.linearisation import linearise
from deltarad.modelling.preprocessing.aggregation import patient_values
from deltarad.modelling.preprocessing.imputation import learn_limits
from deltarad.modelling.preprocessing.sizes import adds_variation, lab_terms
from deltarad.modelling.preprocessing.views import PER_DAY, Timing, lab_views, size_views
from deltarad.settings.visits import ChangeSettings


def with_history(
    design: Floats, fitted: int, table: LesionTable, timing: Timing, target: Target, chosen: ChangeSettings
) -> tuple[Floats, int]:
    """Extend what `null_design` gave with the history's columns, their curves' components and a step."""
    tests = lab_terms(table, timing, lab_views(table, timing, chosen))
    columns = [*_history(table, timing, chosen), *(one.columns[:, 0] for blocks in tests for one in blocks)]
    if not columns:
        return design, fitted
    first = design[:, :fitted]
    for column in columns:
        if adds_variation(column, first):
            first = np.column_stack([first, column])
    design = np.hstack([first, design[:, fitted:]])
    curves = np.hstack([curves_of(column, min(2 + len(table) // 100, 5)) for column in columns])
    left = linearise(curves, target, design, fitted=1).features
    components = np.linalg.svd(left, full_matrices=False)[2][: len(table) // PATIENTS_A_LESSER_COLUMN]
    design = np.hstack([design, curves @ components.T])
    return np.column_stack([design, best_step(columns, target, design, first.shape[1])]), first.shape[1]


def _history(table: LesionTable, timing: Timing, chosen: ChangeSettings) -> list[Floats]:
    """Columns for the earlier changes in size, the missed visits and the days between scans.

    Sicker patients are scanned early and miss visits, which the images must get no credit for knowing.
    """
    views, names = size_views(table, timing, chosen)[1:], table.size_names
    relative = np.ones(len(names), dtype=bool)
    found = [patient_values(table, names, timing, relative, view=view) for view in views if names]
    if timing == "delta" and table.previous is not None:
        # The change up to the last visit, which the two other changes imply.
        until_then = replace(
            table, values=np.stack([table.values[0], table.previous]), states=0 * table.states
        )
        found += [patient_values(until_then, names, timing, relative)] if names else []
        is_same = (table.previous == table.values[0]) | np.isnan(table.values[0])
        found.append(is_same.all(axis=1)[table.first_lesions, None].astype(np.float64))
        found += [np.isnan(table.course[name][table.first_lesions]).astype(np.float64) for name in names[:1]]
    if table.days is not None and any(view in PER_DAY for view in views):
        found.append(table.days if table.previous is not None else table.days[:, :1])
    if not found:
        return []
    values = np.hstack(found)
    return [column for column in learn_limits(values, clip=True).apply(values).T if np.ptp(column)]
