"""A model as points, laid out as R's rms does it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from deltarad.arrays import Floats
from deltarad.modelling.regression.fitting import Block
from deltarad.modelling.regression.links import Link, to_probability, to_score
from deltarad.modelling.terms import CategoricalTerm, NumericTerm, SizeTerm, term_effect, term_name
from deltarad.record import Record

TICKS_WANTED = 10
LEAST_RISK_TICKS = 5
RISKS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Axis(Record):
    name: str
    kind: str
    ticks: list[float] | list[str]
    points: list[float]


class Nomogram(Record):
    axes: list[Axis]
    points_per_log_odds: float
    log_odds_at_zero_points: float
    total_points: list[float]
    risks: list[float]
    risk_points: list[float]


def build_nomogram(intercept: float, blocks: Sequence[Block], link: Link = "logit") -> Nomogram | None:
    """The term with the widest effect spans 100 points. A model with no varying term has no nomogram."""
    scales = [(block.term, *_scale(block)) for block in blocks]
    widest = max((float(np.ptp(effects)) for _, _, effects in scales), default=0.0)
    if widest == 0:
        return None
    per_log_odds = 100 / widest
    axes = [
        Axis(
            name=term_name(term),
            kind=term.kind,
            ticks=ticks,
            points=list((effects - effects.min()) * per_log_odds),
        )
        for term, ticks, effects in scales
    ]
    at_zero = intercept + sum(float(effects.min()) for _, _, effects in scales)
    total = pretty(0, sum(max(axis.points) for axis in axes))
    risks = _risk_ticks(*to_probability([at_zero, at_zero + total[-1] / per_log_odds], link).tolist())
    return Nomogram(
        axes=axes,
        points_per_log_odds=per_log_odds,
        log_odds_at_zero_points=at_zero,
        total_points=total,
        risks=risks,
        risk_points=((to_score(risks, link) - at_zero) * per_log_odds).tolist(),
    )


def _risk_ticks(lowest: float, highest: float) -> list[float]:
    """The probabilities to mark. The axis reaches as far as a patient can, to the nearest hundredth."""

    def reachable(risks: Iterable[float]) -> list[float]:
        return sorted({risk for risk in risks if lowest <= risk <= highest and 0 < risk < 1})

    risks = reachable([*RISKS, math.ceil(100 * lowest) / 100, math.floor(100 * highest) / 100])
    return risks if len(risks) >= LEAST_RISK_TICKS else reachable(pretty(lowest, highest))


def pretty(low: float, high: float) -> list[float]:
    """About ten round steps that cover the range, chosen as by R's `pretty`."""
    if high == low:
        return [low]
    cell = (high - low) / TICKS_WANTED
    power = math.floor(math.log10(cell))
    unit = base = 10.0**power
    for multiple, bias in ((2, 1.5), (5, 2.75), (10, 1.5)):
        if multiple * base - cell < bias * (cell - unit):
            unit = multiple * base
    steps = range(math.floor(low / unit + 1e-7), math.ceil(high / unit - 1e-7) + 1)
    return [round(step * unit, -power) + 0.0 for step in steps]


def _logarithmic_ticks(low: float, high: float) -> list[float]:
    """Round values that cover the range: the densest series of which about ten do."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    for steps in ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        series = [float(f"{step}e{power}") for power in powers for step in steps]
        ticks = series[bisect_right(series, low) - 1 : bisect_left(series, high) + 1]
        if len(ticks) <= TICKS_WANTED + 2:
            break
    return ticks


def _scale(block: Block) -> tuple[list[float] | list[str], Floats]:
    """A term's tick values, and the log-odds that each adds."""
    term = block.term
    if isinstance(term, CategoricalTerm):
        return list(term.coefficients), np.array(list(term.coefficients.values()))
    values = np.unique(block.columns)
    if isinstance(term, SizeTerm) and term.log2:
        ticks = _logarithmic_ticks(2 ** float(values[0]), 2 ** float(values[-1]))
        return ticks, term_effect(term, np.array(ticks))
    is_coded = isinstance(term, NumericTerm) and len(values) <= 5 and (values % 1 == 0).all()
    ticks = values.tolist() if is_coded else pretty(float(values[0]), float(values[-1]))
    return ticks, term.coefficient * np.array(ticks)
