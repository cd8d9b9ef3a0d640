"""Whether hazard ratios hold over time: Grambsch and Therneau's score test, as R's `cox.zph` has it.

It tests the product of each term with time, on the Kaplan-Meier scale, as an addition to the Cox model.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc

from deltarad.arrays import Floats
from deltarad.cohort.outcome import Survival
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.logistic import maximum_likelihood
from deltarad.record import Record

LEAST_EVENTS = 5
# Per event, for standardised terms. Less than this is rounding error.
LEAST_INFORMATION = 1e-10


class ProportionalHazards(Record):
    terms: dict[str, float]
    """The P value of each term. A small one says that its hazard ratio changes with time."""
    p: float
    """For all the terms together."""


def proportional_hazards(blocks: Mapping[str, Floats], survival: Survival) -> ProportionalHazards | None:
    """Each block has a row for each patient. None where there is no Cox model, or no test of it."""
    widths = [np.column_stack([block]).shape[1] for block in blocks.values()]
    width, events = sum(widths), int(survival.happened.sum())
    if not width or events < max(LEAST_EVENTS, width + 1):
        return None
    design = np.column_stack([np.ones(len(survival)), *blocks.values()])
    if not independent_columns(design).all():
        return None
    terms = design[:, 1:] = (design[:, 1:] - design[:, 1:].mean(axis=0)) / design[:, 1:].std(axis=0)
    with np.errstate(all="ignore"):
        fit = maximum_likelihood(design, survival)
    if not fit.converged:
        return None
    score, information = _score_and_information(terms, terms @ fit.coefficients[1:], survival)
    if np.linalg.eigvalsh(information)[0] < LEAST_INFORMATION * events:
        return None
    own, shared, added = information[:width, :width], information[:width, width:], information[width:, width:]
    variance = added - shared.T @ np.linalg.solve(own, shared)

    def p_of(columns: slice) -> float:
        part = score[columns]
        return float(chdtrc(len(part), max(part @ np.linalg.solve(variance[columns, columns], part), 0)))

    spans = zip(blocks, np.cumsum(widths), widths, strict=True)
    return ProportionalHazards(
        terms={name: p_of(slice(end - size, end)) for name, end, size in spans if size}, p=p_of(slice(None))
    )


def _score_and_information(terms: Floats, scores: Floats, survival: Survival) -> tuple[Floats, Floats]:
    """The score of the products with time, and the information of the terms followed by those products."""
    order = np.argsort(survival.time)
    terms, survival, risks = terms[order], survival[order], np.exp(scores - scores.max())[order]
    times, step, events = np.unique(survival.time[survival.happened], return_inverse=True, return_counts=True)
    first = np.searchsorted(survival.time, times)
    at_risk = risks[::-1].cumsum()[::-1][first]
    means = (terms * risks[:, None])[::-1].cumsum(axis=0)[::-1][first] / at_risk[:, None]
    clock = 1 - np.append(1, np.cumprod(1 - events / (len(survival) - first))[:-1])
    clock -= np.average(clock, weights=events)
    lived = np.searchsorted(times, survival.time, "right")

    def spread(weights: Floats) -> Floats:
        """The weighted sum of the terms' covariances in the risk sets, without a matrix for each set."""
        exposure = risks * np.append(0, np.cumsum(weights / at_risk))[lived]
        return np.asarray((terms.T * exposure) @ terms - (means.T * weights) @ means)

    own, shared, added = (spread(events * clock**power) for power in range(3))
    schoenfeld = terms[survival.happened] - means[step]
    return clock[step] @ schoenfeld, np.block([[own, shared], [shared, added]])
