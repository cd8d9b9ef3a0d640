"""The terms of a stored model. Each knows how to prepare its own input."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from deltarad.arrays import Column, Floats
from deltarad.cohort.factors import is_known
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.table import level_key
from deltarad.modelling.aggregation import Timing, patient_values
from deltarad.modelling.harmonisation import harmonised
from deltarad.modelling.limits import Limits
from deltarad.modelling.patient_features import fill_vanished
from deltarad.modelling.ranks import KNOTS, ranked
from deltarad.record import Record


class FeatureInput(Record):
    feature: str
    is_size: bool
    change: Literal["relative", "absolute"] | None
    if_missing: FiniteFloat
    if_vanished: FiniteFloat | None
    low: FiniteFloat | None
    high: FiniteFloat | None


class Centres(Record):
    column: str
    lines: dict[str, tuple[tuple[FiniteFloat, ...], tuple[FiniteFloat, ...]]]
    """By centre: an intercept and a slope for each input. Any other centre's values stay as they are."""


class Signature(Record):
    intercept: FiniteFloat
    inputs: tuple[FeatureInput, ...]
    coefficients: tuple[FiniteFloat, ...]
    centres: Centres | None = None
    knots: tuple[tuple[FiniteFloat, ...], ...] | None = None
    """For each input, if it enters by its rank: its training values at every fifth percentile."""

    def values(self, lesions: LesionTable, timing: Timing) -> Floats:
        """What the coefficients multiply."""
        measured = measured_values(self.inputs, lesions, timing)
        values = limited_values(measured, self.inputs, lesions)
        if self.centres:
            lines = {name: np.array(line) for name, line in self.centres.lines.items()}
            values = harmonised(values, lesions.clinical[self.centres.column], lines, measured)
        return values if self.knots is None else ranked(values, self.knots)

    def radscores(self, lesions: LesionTable, timing: Timing) -> Floats:
        return np.asarray(self.intercept + (self.values(lesions, timing) * self.coefficients).sum(axis=1))

    @model_validator(mode="after")
    def _has_one_of_each(self) -> Self:
        lines = [part for line in (self.centres.lines.values() if self.centres else ()) for part in line]
        if any(
            len(part) != len(self.inputs) for part in (self.coefficients, *lines, self.knots or self.inputs)
        ):
            raise ValueError("the signature needs one coefficient for each input")
        if any(len(row) != KNOTS or sorted(row) != list(row) for row in self.knots or ()):
            raise ValueError(f"each input needs {KNOTS} ascending knots")
        return self


class RadscoreTerm(Record):
    kind: Literal["radscore"] = "radscore"
    coefficient: FiniteFloat


class SizeTerm(Record):
    kind: Literal["size"] = "size"
    input: FeatureInput
    coefficient: FiniteFloat


class NumericTerm(Record):
    kind: Literal["numeric"] = "numeric"
    factor: str
    if_missing: FiniteFloat
    coefficient: FiniteFloat

    def values(self, column: Column) -> Floats:
        return np.where(is_known(column), column, self.if_missing)


class CategoricalTerm(Record):
    kind: Literal["categorical"] = "categorical"
    factor: str
    if_missing: str
    """The commonest level in training, which also stands in for one never seen there."""
    coefficients: dict[str, FiniteFloat]
    """By level. The first is the reference."""

    def seen(self, column: Column) -> list[str | None]:
        """Each value as the model spells it, or None if it is missing or was not in training."""
        levels = {level_key(level): level for level in self.coefficients}
        spelling = {text: levels.get(level_key(text)) for text in set(column.tolist())}
        return [spelling[text] for text in column.tolist()]

    def levels(self, column: Column) -> list[str]:
        return [level or self.if_missing for level in self.seen(column)]


Term = Annotated[RadscoreTerm | SizeTerm | NumericTerm | CategoricalTerm, Field(discriminator="kind")]


def term_name(term: Term) -> str:
    if isinstance(term, RadscoreTerm):
        return "radscore"
    return term.input.feature if isinstance(term, SizeTerm) else term.factor


def measured_values(inputs: Sequence[FeatureInput], lesions: LesionTable, timing: Timing) -> Floats:
    """Patient x input, before any imputation or clipping."""
    relative = np.array([given.change == "relative" for given in inputs], dtype=bool)
    return patient_values(lesions, [given.feature for given in inputs], timing, relative)


def limited_values(measured: Floats, inputs: Sequence[FeatureInput], lesions: LesionTable) -> Floats:
    def gathered(values: list[float | None], otherwise: float) -> Floats:
        return np.array([otherwise if value is None else value for value in values])

    values = fill_vanished(measured, lesions, gathered([given.if_vanished for given in inputs], np.nan))
    limits = Limits(
        missing=np.array([given.if_missing for given in inputs]),
        low=gathered([given.low for given in inputs], -np.inf),
        high=gathered([given.high for given in inputs], np.inf),
    )
    return limits.apply(values)
