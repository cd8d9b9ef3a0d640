"""Survival by predicted group: Kaplan-Meier curves, the log-rank test, hazard ratios and the C-index."""

import warnings
from bisect import bisect_left
from collections.abc import Mapping

import numpy as np
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from deltarad.arrays import Bools, Floats
from deltarad.cohort.survival import Endpoint, Survival
from deltarad.evaluation.discrimination import with_interval
from deltarad.evaluation.roc import Z_95, Auc
from deltarad.record import Record

LEAST_EVENTS = 5
_INFINITE_LOG_RATIO = 10


class Curve(Record):
    """At each time that a patient's follow-up ends. Intervals are on the log scale, as R's by default."""

    patients: int
    events: int
    times: list[float]
    at_risk: list[int]
    censored: list[int]
    survival: list[float]
    low: list[float]
    high: list[float]
    median: float | None

    def at_risk_at(self, time: float) -> int:
        return [*self.at_risk, 0][bisect_left(self.times, time)]


class HazardRatio(Record):
    ratio: float
    low: float
    high: float
    p: float


class SurvivalResult(Record):
    name: str
    unit: str
    from_followup: bool
    patients: int
    events: int
    unknown: int
    ended_before_clock: int
    curves: dict[str, Curve]
    """For `low` and `high` predicted risk; none if there are too few events."""
    log_rank_p: float | None
    hazard_ratios: dict[str, HazardRatio]
    """For the `group`, for one SD of the `score`, and for that `beside size`."""
    concordance: dict[str, Auc]


def survival_analysis(
    endpoint: Endpoint, start: Floats | None, patients: Bools, high_risk: Bools, scores: Mapping[str, Floats]
) -> SurvivalResult:
    """`scores` are out of sample: by model, with the headline's first, and with a row for each repeat."""
    time = endpoint.survival.time - (0 if start is None else start)
    known = patients & ~np.isnan(time)
    rows = known & (time > 0 if start is not None else True)
    survival, high = Survival(time, endpoint.survival.happened)[rows], high_risk[rows]
    own = (
        {name: repeats[:, rows] for name, repeats in scores.items()}
        if survival.happened.sum() >= LEAST_EVENTS
        else {}
    )
    groups = {name: side for name, side in (("low", ~high), ("high", high)) if own and side.any()}
    means = {name: repeats.mean(axis=0) for name, repeats in own.items()}
    headline = list(means.values())[:1]
    designs = {"group": [high.astype(np.float64)] * bool(own), "score": list(map(_standardised, headline))}
    designs["beside size"] = [*designs["score"], _standardised(means["size"])] if "size" in means else []
    ratios = {
        name: hazard_ratios(np.column_stack(columns), survival)
        for name, columns in designs.items()
        if columns
    }
    return SurvivalResult(
        name=endpoint.name,
        unit=endpoint.unit,
        from_followup=start is not None,
        patients=len(survival),
        events=int(survival.happened.sum()),
        unknown=int((patients & ~known).sum()),
        ended_before_clock=int((known & ~rows).sum()),
        curves={name: kaplan_meier(survival[side]) for name, side in groups.items()},
        log_rank_p=log_rank_p(survival, high) if len(groups) == 2 else None,
        hazard_ratios={name: found[0] for name, found in ratios.items() if found},
        concordance={name: with_interval(survival, repeats) for name, repeats in own.items()},
    )


def kaplan_meier(survival: Survival) -> Curve:
    times, ending = np.unique(survival.time, return_counts=True)
    with np.errstate(all="ignore"):
        fit = SurvfuncRight(survival.time, survival.happened.astype(int))
        steps = np.searchsorted(fit.surv_times, times, "right")
        share, error = np.append(1, fit.surv_prob)[steps], np.append(0, fit.surv_prob_se)[steps]
        reach = np.exp(Z_95 * np.nan_to_num(error / share))
    reached, passed = times[share <= 0.5 + 1e-12], times[share < 0.5 - 1e-12]
    return Curve(
        patients=len(survival),
        events=int(survival.happened.sum()),
        times=times.tolist(),
        at_risk=ending[::-1].cumsum()[::-1].tolist(),
        censored=np.bincount(
            np.searchsorted(times, survival.time[~survival.happened]), minlength=len(times)
        ).tolist(),
        survival=share.tolist(),
        low=(share / reach).tolist(),
        high=np.minimum(share * reach, 1).tolist(),
        # Where the curve is level at one half, the middle of that stretch.
        median=(reached[0] + (passed if len(passed) else reached)[0]) / 2 if len(reached) else None,
    )


def log_rank_p(survival: Survival, groups: Bools) -> float | None:
    try:
        return float(survdiff(survival.time, survival.happened.astype(int), groups)[1])
    except np.linalg.LinAlgError:  # no event while both groups were followed
        return None


def hazard_ratios(design: Floats, survival: Survival) -> list[HazardRatio]:
    """Cox regression with Efron's ties. Empty if there is no finite estimate."""
    with warnings.catch_warnings(action="ignore"):
        try:
            fit = PHReg(survival.time, design, survival.happened.astype(int), ties="efron").fit()
        except np.linalg.LinAlgError:
            return []
        ends = np.column_stack([fit.params, fit.params - Z_95 * fit.bse, fit.params + Z_95 * fit.bse])
    if not (np.abs(ends) < _INFINITE_LOG_RATIO).all():
        return []
    return [
        HazardRatio(ratio=ratio, low=low, high=high, p=p)
        for (ratio, low, high), p in zip(np.exp(ends), fit.pvalues, strict=True)
    ]


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / (values.std() or 1))
