"""The null model of the test of added information. It is flexible in size, so that size earns nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Target
from deltarad.modelling.learners.linearisation import linearise
from deltarad.modelling.preprocessing.aggregation import Timing, available_summaries
from deltarad.modelling.preprocessing.preparation import Preparation
from deltarad.modelling.preprocessing.ranks import learn_knots, ranked
from deltarad.modelling.regression.elimination import with_intercept
from deltarad.modelling.regression.fitting import factor_block

# Every column costs the test a patient, so the lesser sizes get one for so many.
PATIENTS_A_LESSER_COLUMN = 12
LEAST_IN_FITTED_CENTRE = 20
_CUTS = 200


def null_design(
    table: LesionTable, timing: Timing, target: Target, factors: Sequence[str], centre: str | None
) -> tuple[Floats, int]:
    """The design matrix, and how many of its first columns can safely be fitted by maximum likelihood."""
    count = len(table)
    fitted, further = [factor_block(name, table.clinical[name]).columns for name in factors], list[Floats]()
    for name in np.unique(table.clinical[centre]) if centre else ():
        members = (table.clinical[str(centre)] == name).astype(np.float64)
        (fitted if members.sum() >= LEAST_IN_FITTED_CENTRE else further).append(members)
    main, lesser = _sizes(table, timing)
    first = with_intercept([*fitted, *main], count)
    design = np.column_stack([first, *further, *(curves_of(size, min(2 + count // 50, 8)) for size in main)])
    if lesser:
        curves = np.hstack([curves_of(size, min(2 + count // 150, 4)) for size in lesser])
        left = linearise(curves, target, design, fitted=1).features
        components = np.linalg.svd(left, full_matrices=False)[2][: count // PATIENTS_A_LESSER_COLUMN]
        design = np.hstack([design, curves @ components.T])
    if main:
        design = np.column_stack([design, best_step(main, target, design, first.shape[1])])
    return design, first.shape[1]


def _sizes(table: LesionTable, timing: Timing) -> tuple[list[Floats], list[Floats]]:
    """The headline's mean sizes; and their other summaries, the sizes at both visits and the count."""
    main, lesser = (
        list[Floats](),
        [table.lesion_counts.astype(np.float64)] * bool(np.ptp(table.lesion_counts)),
    )
    timings: list[Timing] = ["delta", "baseline", "followup"] if timing == "delta" else [timing]
    for own in timings if table.size_names else ():
        summaries = available_summaries(table)[: None if own == timing else 1]
        sizes = Preparation(table, table.size_names, own, summaries, change="relative", clip=True)
        for values, summary, is_size in zip(sizes.values.T, sizes.summaries, sizes.is_measure, strict=True):
            if np.ptp(values):
                (main if own == timing and summary == "mean" and is_size else lesser).append(values)
    return main, lesser


def curves_of(size: Floats, degree: int) -> Floats:
    """Legendre polynomials in its ranks, whose spread falls with their degree."""
    column = size[:, None]
    return np.asarray(legvander(2 * ranked(column, learn_knots(column))[:, 0] - 1, degree)[:, 1:])


def best_step(sizes: list[Floats], target: Target, design: Floats, fitted: int) -> Floats:
    """The threshold of one size that best fits the outcome, as a column. No polynomial follows a step."""
    cuts = [np.unique(np.quantile(size, np.linspace(0.05, 0.95, _CUTS), method="lower")) for size in sizes]
    steps = np.hstack([size[:, None] > own for size, own in zip(sizes, cuts, strict=True)]).astype(np.float64)
    problem = linearise(steps, target, design, fitted=fitted)
    lengths = np.maximum(np.linalg.norm(problem.features, axis=0), 1e-6)
    return np.asarray(steps[:, np.abs(problem.residuals @ problem.features / lengths).round(9).argmax()])
