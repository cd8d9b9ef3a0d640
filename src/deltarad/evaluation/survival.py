"""Survival by predicted group: Kaplan-Meier curves, the log-rank test, hazard ratios and the C-index."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from deltarad.arrays import Bools, Floats, Ints
from deltarad.cohort.outcome import Endpoint, Survival
from deltarad.cohort.rank_statistics import log_rank_z
from deltarad.evaluation.statistics.discrimination import with_interval
from deltarad.evaluation.statistics.efron import efron_regression
from deltarad.evaluation.statistics.intervals import Z_95, Auc, Difference, between_repeats, difference_test
from deltarad.evaluation.statistics.proportional_hazards import proportional_hazards
from deltarad.modelling.regression.elimination import with_intercept
from deltarad.modelling.regression.linear_algebra import independent_columns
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
    """For `low` and `high` predicted risk in the first repeat; none if there are too few events."""
    log_rank_p: float | None
    hazard_ratios: dict[str, HazardRatio]
    """For the `group`, for one SD of the `score`, and for that `beside size`."""
    concordance: dict[str, Auc]
    proportional_hazards_p: float | None = None
    """For the score of the first repeat."""


def survival_analysis(
    endpoint: Endpoint, start: Floats | None, patients: Bools, high_risk: Bools, scores: Mapping[str, Floats]
) -> SurvivalResult:
    """Relate the predicted risk to one endpoint.

    `high_risk` and each model's `scores`, the headline's first, have a row for each repeat.
    Averaging a patient's repeats would make noise look like a signal, so statistics are pooled instead.
    """
    time = endpoint.survival.time - (0 if start is None else start)
    known = patients & ~np.isnan(time)
    rows = known & (time > 0 if start is not None else True)
    survival, high = Survival(time, endpoint.survival.happened)[rows], high_risk[:, rows]
    counted = SurvivalResult(
        name=endpoint.name,
        unit=endpoint.unit,
        from_followup=start is not None,
        patients=len(survival),
        events=int(survival.happened.sum()),
        unknown=int((patients & ~known).sum()),
        ended_before_clock=int((known & ~rows).sum()),
        curves={},
        log_rank_p=None,
        hazard_ratios={},
        concordance={},
    )
    if counted.events < LEAST_EVENTS:
        return counted
    own = {name: repeats[:, rows] for name, repeats in scores.items()}
    return counted.model_copy(update=_by_group(survival, high) | _by_score(survival, high, own))


def _by_group(survival: Survival, high: Bools) -> dict[str, object]:
    """The curves of the first repeat's risk groups, and the log-rank test over all repeats."""
    groups = {name: side for name, side in (("low", ~high[0]), ("high", high[0])) if side.any()}
    return {
        "curves": {name: kaplan_meier(survival[side]) for name, side in groups.items()},
        "log_rank_p": log_rank_p(survival, high) if len(groups) == 2 else None,
    }


def _by_score(survival: Survival, high: Bools, scores: Mapping[str, Floats]) -> dict[str, object]:
    """The headline's hazard ratios and the test of their constancy, and every model's C-index."""
    score = _standardised(next(iter(scores.values())))
    designs = {"group": [high.astype(np.float64)], "score": [score]}
    if "size" in scores:
        designs["beside size"] = [score, _standardised(scores["size"])]
    ratios = {name: pooled_hazard_ratio(np.stack(parts, axis=2), survival) for name, parts in designs.items()}
    constancy = proportional_hazards({"score": score[0]}, survival)
    return {
        "hazard_ratios": {name: found for name, found in ratios.items() if found},
        "concordance": {name: with_interval(survival, repeats) for name, repeats in scores.items()},
        "proportional_hazards_p": constancy.p if constancy else None,
    }


def centred_in_folds(scores: Floats, folds: Ints) -> Floats:
    """Centre the scores in each fold, whose mean comes from training and runs against the held-out."""
    centred = scores.copy()
    for repeat, own in zip(centred, folds, strict=True):
        for rows in (own == np.unique(own)[:, None]) & ~np.isnan(repeat):
            if rows.any():
                repeat[rows] -= repeat[rows].mean() if np.ptp(repeat[rows]) else repeat[rows]
    return centred


def kaplan_meier(survival: Survival) -> Curve:
    times, ending = np.unique(survival.time, return_counts=True)
    at_risk = ending[::-1].cumsum()[::-1]
    events = np.bincount(np.searchsorted(times, survival.time[survival.happened]), minlength=len(times))
    share = np.cumprod(1 - events / at_risk)
    # Greenwood's variance of the logarithm. It has no value once the curve is at 0.
    reach = np.exp(Z_95 * np.sqrt(np.cumsum(events / at_risk / np.maximum(at_risk - events, 1))))
    reached, passed = times[share <= 0.5 + 1e-12], times[share < 0.5 - 1e-12]
    return Curve(
        patients=len(survival),
        events=int(survival.happened.sum()),
        times=times.tolist(),
        at_risk=at_risk.tolist(),
        censored=(ending - events).tolist(),
        survival=share.tolist(),
        low=(share / reach).tolist(),
        high=np.minimum(share * reach, 1).tolist(),
        # Where the curve is level at one half, the middle of that stretch.
        median=(reached[0] + (passed if len(passed) else reached)[0]) / 2 if len(reached) else None,
    )


def log_rank_p(survival: Survival, groups: Bools) -> float | None:
    """The log-rank test's P value. `groups` may have a row for each repeat, whose z scores are pooled."""
    found = [(z, 1.0) for high in np.atleast_2d(groups) if (z := log_rank_z(survival, high)) is not None]
    return _pooled(found).p if found else None


def pooled_hazard_ratio(designs: Floats, survival: Survival) -> HazardRatio | None:
    """The hazard ratio of each design's first column, pooled over the repeats. None if it is not finite."""
    # A repeat in which the comparison or the term beside it is constant has nothing to add.
    usable = [
        design for design in designs if independent_columns(with_intercept([design], len(design))).all()
    ]
    fits = [efron_regression(design, survival) for design in usable]
    found = [(fit[0][0], fit[1][0]) for fit in fits if fit]
    if not found or len(found) < len(fits):
        return None
    log = _pooled(found)
    if max(-log.low, log.high) > _INFINITE_LOG_RATIO:
        return None
    return HazardRatio(ratio=np.exp(log.difference), low=np.exp(log.low), high=np.exp(log.high), p=log.p)


def _pooled(found: Sequence[tuple[float, float]]) -> Difference:
    values, variances = np.transpose(found)
    return difference_test(float(values.mean()), float(variances.mean()) + between_repeats(values), np.inf)


def _standardised(repeats: Floats) -> Floats:
    spread = repeats.std(axis=1, keepdims=True)
    return np.asarray(repeats / np.where(spread > 0, spread, 1))
