"""How numbers are written for a reader."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from deltarad.evaluation.statistics.significance import SIGNIFICANCE

if TYPE_CHECKING:
    from deltarad.evaluation.statistics.classification import Proportion
    from deltarad.evaluation.statistics.intervals import Auc, Difference
    from deltarad.modelling.card import Estimate

DASH = "–"
MOST_DECIMALS = 10
CHANCE = 0.5
RATIOS_SHOWN = (0.001, 1000)
RECIST_LIMITS_PERCENT = (-100, -30, 20)


def decimals_apart(pairs: Iterable[tuple[float, float]], least: int = 2) -> int:
    """Return the fewest decimals at which no two numbers that differ read alike.

    It is for numbers that a sentence compares, so that it never says "38% is below 38%".
    """
    unequal = [(first, second) for first, second in pairs if first != second]
    for digits in range(least, MOST_DECIMALS):
        if all(round(first, digits) != round(second, digits) for first, second in unequal):
            return digits
    return MOST_DECIMALS


def fixed(value: float | None, digits: int = 2) -> str:
    return DASH if value is None else f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def significant(value: float | None, digits: int = 3) -> str:
    if value is None:
        return DASH
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded + 0.0:.{max(digits, 6)}g}".replace("-", "−")


def padded(value: float, digits: int = 3) -> str:
    """Write a number to significant digits and keep its trailing zeros, for a column of numbers."""
    is_whole = abs(value) >= 10 ** (digits - 1) - 0.5
    return significant(value, digits) if is_whole else f"{value:z#.{digits}g}".replace("-", "−").rstrip(".")


def fixed_beside(value: float, limit: float, least: int = 2) -> str:
    return fixed(value, decimals_apart([(value, limit)], least))


def signed(value: float, digits: int = 2) -> str:
    return ("+" if round(value, digits) > 0 else "") + fixed(value, digits)


def p_text(p: float | None) -> str:
    if p is None:
        return DASH
    if p < SIGNIFICANCE:
        return "<0.001" if p < 0.001 else fixed_beside(p, SIGNIFICANCE, 3)
    return fixed(p, 3 if p < 0.1 else 2)


def p_phrase(p: float) -> str:
    return "P < 0.001" if p < 0.001 else f"P = {p_text(p)}"


def auc_text(auc: Auc) -> str:
    return _with_interval(auc.auc, auc.low, auc.high)


def _with_interval(value: float, low: float, high: float) -> str:
    return f"{fixed(value)} ({fixed(low)}{DASH}{fixed(high)})"


def auc_phrase(metric: str, auc: Auc) -> str:
    """Write an AUC and its interval for a verdict, with decimals enough to show if it is above chance."""
    digits = decimals_apart([(max(auc.low, CHANCE), CHANCE)])
    return f"{metric} {fixed(auc.auc, digits)}, 95% CI {fixed(auc.low, digits)} to {fixed(auc.high, digits)}"


def estimate_text(estimate: Estimate) -> str:
    return _with_interval(estimate.value, estimate.low, estimate.high)


def difference_text(difference: Difference) -> str:
    # A bound that rounds to 0.00 would hide which side of zero it is on.
    digits = decimals_apart([(round(bound, MOST_DECIMALS), 0) for bound in (difference.low, difference.high)])
    low, high = fixed(difference.low, digits), fixed(difference.high, digits)
    return f"{signed(difference.difference, digits)} ({low} to {high})"


def ratio_text(ratio: float, low: float | None, high: float | None) -> str:
    """Write an odds or hazard ratio with its interval, to two decimals.

    All three get more where a bound would read as 0, as 1 or as the other, as a ratio per cubic millimetre
    would.
    """
    least, most = RATIOS_SHOWN
    bounds = [bound for bound in (low, high) if bound is not None and least <= bound <= most]
    pairs = [(bound, other) for bound in bounds for other in (0, 1, *bounds)]
    digits = decimals_apart([*pairs, (ratio, 0)] if ratio >= least else pairs)

    def text(value: float | None) -> str:
        if value is None or least <= value <= most:
            return fixed(value, digits)
        return f"<{least}" if value < least else f">{most}"

    return f"{text(ratio)} ({text(low)} to {text(high)})"


def change_text(change_percent: float) -> str:
    """Write a change in whole percent, with decimals only if it would read as one of RECIST's limits."""
    change = round(change_percent, MOST_DECIMALS)
    return signed(change, decimals_apart([(change, limit) for limit in RECIST_LIMITS_PERCENT], 0)) + "%"


def proportion_text(share: Proportion, digits: int = 0) -> str:
    value, low, high = (fixed(100 * one, digits) for one in (share.value, share.low, share.high))
    return f"{value}% ({low}{DASH}{high})"


def percent(probability: float) -> str:
    """Write a probability in percent, but never as 0% or 100%, since no model is certain."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def percents_apart(probability: float, threshold: float) -> tuple[str, str]:
    """Write a probability and its threshold in percent, so that they read alike only if equal."""
    texts = percent(probability), percent(threshold)
    if texts[0] != texts[1] or probability == threshold:
        return texts
    digits = decimals_apart([(100 * probability, 100 * threshold)], 1)
    return f"{fixed(100 * probability, digits)}%", f"{fixed(100 * threshold, digits)}%"
