"""What a model's patients are like, and whether a new one is like them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc

from deltarad.arrays import Column
from deltarad.cohort.lesion_table import LesionTable, is_categorical, is_known
from deltarad.modelling.card import Spread, Variable, VariableKind
from deltarad.modelling.formula import Formula
from deltarad.modelling.learners.ensemble import LEADING_FEATURES
from deltarad.modelling.preprocessing.aggregation import chosen_lesions, patient_values
from deltarad.modelling.preprocessing.views import timing_in
from deltarad.modelling.terms import SizeTerm, measured_values
from deltarad.tables.table import level_key

# One patient in n falls outside the range of n others by chance, so the range alone would cry wolf.
FAR_SHARE_OF_RANGE = 0.25
# Enough to judge by, and too few to be any patient's own value.
STORED_DIGITS = 4
NEIGHBOURS, MOST_CHANCE_OF_AN_END, CHANCE_OF_OVERLAP = 3, 0.2, 1e-3

Observed = dict[tuple[VariableKind, str], Column]


@dataclass(frozen=True)
class Departure:
    title: str
    value: float
    spread: Spread


def observe(formula: Formula, table: LesionTable) -> Observed:
    """Each patient's values as measured: clipping would hide the very ones that matter here."""
    found: Observed = {("factor", name): values for name, values in table.clinical.items()}
    inputs, lesions = formula.feature_inputs, chosen_lesions(table, formula.approach)
    if not inputs:
        return found
    if formula.signature and formula.signature.knots is not None:
        # A rank cannot run away, and among hundreds of features some are always extreme.
        count = len(formula.signature.inputs)
        inputs = [*inputs[: min(count, LEADING_FEATURES)], *inputs[count:]]
    names = [given.name for given in inputs]
    at_baseline = (one for one in inputs if timing_in(one.view, formula.timing) == "baseline")
    if table.diameter and (table.diameter, "mean") not in ((one.feature, one.summary) for one in at_baseline):
        sizes = patient_values(lesions, [table.diameter], "baseline", np.array([False]))
        found["baseline size", table.diameter] = sizes[:, 0]
    if formula.signature:
        found["radscore", "radscore"] = formula.signature.radscores(lesions, formula.timing)
    values = measured_values(inputs, lesions, formula.timing)
    return found | {("feature", name): column for name, column in zip(names, values.T, strict=True)}


def describe(kind: VariableKind, name: str, title: str, values: Column) -> Variable | None:
    """Summarise a variable by its quartiles or its levels' shares. None if nobody has a value."""
    known = values[is_known(values) if is_categorical(values) else np.isfinite(values)]
    if not len(known):
        return None
    if is_categorical(values):
        shares = {level: count / len(known) for level, count in sorted(Counter(known.tolist()).items())}
        return Variable(kind=kind, name=name, title=title, spread=None, shares=shares)
    least, lower, median, upper, most, mean, sd = (
        float(f"{value:.{STORED_DIGITS}g}")
        for value in (*np.quantile(known, np.linspace(0, 1, 5)), known.mean(), known.std())
    )
    spread = Spread(least=least, quartiles=(lower, median, upper), most=most, mean=mean, sd=sd)
    return Variable(kind=kind, name=name, title=title, spread=spread, shares={})


def departures(
    formula: Formula, training: Sequence[Variable], observed: Observed, patient: int
) -> Iterator[Departure]:
    terms = (*formula.terms, *(formula.signature.sizes if formula.signature else ()))
    logged = {("feature", one.input.name) for one in terms if isinstance(one, SizeTerm) and one.log2}
    for variable in training:
        key = variable.kind, variable.name
        if variable.spread and key in observed:
            value = float(observed[key][patient])
            low, high = _usual_limits(variable.spread, is_logged=key in logged)
            if value < low or value > high:
                yield Departure(variable.title, value, variable.spread)


def _usual_limits(spread: Spread, *, is_logged: bool) -> tuple[float, float]:
    """The training range, widened. What enters by its logarithm must be near it on that scale too."""
    rounding = 10.0 ** (1 - STORED_DIGITS)
    reach = FAR_SHARE_OF_RANGE * (spread.most - spread.least)
    reach += max(abs(spread.least), abs(spread.most)) * rounding
    low, high = spread.least - reach, spread.most + reach
    # Only the lower limit is nearer on that scale. If a training patient had 0, no value is too low on it.
    if is_logged and spread.least > 0:
        low = max(low, spread.least * (spread.least / spread.most) ** FAR_SHARE_OF_RANGE * (1 - rounding))
    return low, high


def standardised_difference(before: Variable, after: Variable) -> float | None:
    """The standardised mean difference. For a factor, the largest absolute one among its levels."""
    if before.spread and after.spread:
        pooled = np.sqrt((before.spread.sd**2 + after.spread.sd**2) / 2)
        return float((after.spread.mean - before.spread.mean) / pooled) if pooled else None
    first, second = (
        {level_key(level): share for level, share in one.shares.items()} for one in (before, after)
    )
    shares = np.array([[one.get(level, 0.0) for level in first | second] for one in (first, second)])
    spread = np.sqrt((shares * (1 - shares)).mean(axis=0))
    return float((np.ptp(shares, axis=0)[spread > 0] / spread[spread > 0]).max()) if spread.any() else None


def holds_training_patients(training: Sequence[Variable], observed: Observed) -> bool:
    """Whether too many of the training ranges' ends recur for chance. Each is one patient's own value."""
    matches, expected = 0, 0.0
    for variable in training:
        values = observed.get((variable.kind, variable.name))
        if variable.spread is None or values is None or is_categorical(values):
            continue
        rounded = np.array([float(f"{value:.{STORED_DIGITS}g}") for value in values[np.isfinite(values)]])
        if len(distinct := np.unique(rounded)) <= NEIGHBOURS:
            continue
        for end in {variable.spread.least, variable.spread.most} - {0.0, 1.0, -1.0}:
            step = max(10 ** (np.floor(np.log10(abs(end))) + 1 - STORED_DIGITS), np.diff(distinct).min())
            reach = np.sort(np.abs(distinct[distinct != end] - end))[NEIGHBOURS - 1]
            # The share of the possible values around this end that some patient has.
            chance = ((np.abs(rounded - end) <= reach) & (rounded != end)).sum() * step / reach
            if chance < MOST_CHANCE_OF_AN_END and (count := int((rounded == end).sum())) < 2:
                matches, expected = matches + count, expected + chance
    return matches > 1 and bool(gammainc(matches, expected) < CHANCE_OF_OVERLAP)
