"""The paper's Table 3: each coefficient with its interval and P value."""

import numpy as np
from scipy.special import chdtrc, ndtr

from deltarad.cohort.outcome import Survival, events_of
from deltarad.evaluation.statistics.intervals import Z_95
from deltarad.modelling.regression.fitting import Regression
from deltarad.modelling.regression.logistic import LogisticFit, firth
from deltarad.modelling.terms import CategoricalTerm, term_name
from deltarad.modelling.uncertainty import wald_covariance
from deltarad.record import Record

BRACKET_STEPS = 200
# The ends of the 95% interval, and the P value.
Inference = tuple[float | None, float | None, float]


class Coefficient(Record):
    """In log odds or log hazards. Intervals are Wald's, or for Firth's fit the penalised profile's."""

    term: str
    kind: str
    level: str | None = None
    reference: str | None = None
    estimate: float
    low: float | None
    high: float | None
    p: float


def coefficient_table(regression: Regression) -> list[Coefficient]:
    columns = _column_labels(regression)
    estimable = [column for column, kept in zip(columns, regression.estimable, strict=True) if kept]
    fit, rows = regression.fit, []
    errors = np.sqrt(np.diag(wald_covariance(fit.design, fit.scores, fit.outcome, is_ridged=fit.is_ridged)))
    peak = (
        firth(fit.design, events_of(fit.outcome), start=fit.coefficients).log_likelihood
        if fit.is_firth
        else None
    )
    for position, (name, kind, level, against) in enumerate(estimable):
        if kind == "intercept" and isinstance(fit.outcome, Survival):
            continue
        estimate, error = fit.coefficients[position], float(errors[position])
        low, high, p = (
            wald_inference(estimate, error) if peak is None else profile_inference(fit, position, error, peak)
        )
        rows.append(
            Coefficient(
                term=name,
                kind=kind,
                level=level,
                reference=against,
                estimate=estimate,
                low=low,
                high=high,
                p=p,
            )
        )
    return rows


def _column_labels(regression: Regression) -> list[tuple[str, str, str | None, str | None]]:
    """For each column of the design matrix: its term's name and kind, its level and the reference level."""
    columns: list[tuple[str, str, str | None, str | None]] = [("intercept", "intercept", None, None)]
    for term in (block.term for block in regression.blocks):
        if isinstance(term, CategoricalTerm):
            reference, *others = term.coefficients
            columns += [(term.factor, term.kind, level, reference) for level in others]
        else:
            columns.append((term_name(term), term.kind, None, None))
    return columns


def wald_inference(estimate: float, error: float) -> Inference:
    return estimate - Z_95 * error, estimate + Z_95 * error, float(2 * ndtr(-abs(estimate) / error))


def profile_inference(fit: LogisticFit, position: int, error: float, peak: float) -> Inference:
    """The profile interval and P value. `peak` is the penalised log likelihood, and `error` the step."""
    from scipy.optimize import brentq  # slow to import, and only a separated fit needs it

    estimate = fit.coefficients[position]
    solved = {estimate: fit.coefficients}

    def likelihood_ratio(value: float) -> float:
        # From the nearest solved point, since far from the ridge the penalised likelihood is flat.
        start = solved[min(solved, key=lambda known: abs(known - value))].copy()
        start[position] = value
        best = firth(fit.design, events_of(fit.outcome), start=start, fixed=position)
        solved[value] = best.coefficients
        return 2 * (peak - best.log_likelihood)

    def limit(direction: int) -> float | None:
        inside = estimate
        for _ in range(BRACKET_STEPS):
            outside = inside + direction * error / 2
            if likelihood_ratio(outside) > Z_95**2:
                root = brentq(
                    lambda value: likelihood_ratio(value) - Z_95**2, inside, outside, xtol=error * 1e-7
                )
                return float(root)
            inside = outside
        return None

    low, high = limit(-1), limit(1)
    start = np.zeros_like(fit.coefficients)
    at_zero = 2 * (
        peak - firth(fit.design, events_of(fit.outcome), start=start, fixed=position).log_likelihood
    )
    return low, high, float(chdtrc(1, max(at_zero, 0)))
