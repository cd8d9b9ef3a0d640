"""The terms of a stored model. Each knows how to prepare its own input."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat

from deltarad.arrays import Column, Floats
from deltarad.cohort.factors import is_known
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.table import level_key
from deltarad.modelling.aggregation import Timing, patient_values
from deltarad.modelling.limits import Limits
from deltarad.modelling.patient_features import fill_vanished
from deltarad.record import Record


class FeatureInput(Record):
    feature: str
    is_size: bool
    change: Literal["relative", "absolute"] | None
    if_missing: FiniteFloat
    if_vanished: FiniteFloat | None
    low: FiniteFloat | None
    high: FiniteFloat | None


class Signature(Record):
    intercept: FiniteFloat
    inputs: tuple[FeatureInput, ...]
    coefficients: tuple[FiniteFloat, ...]

    def radscores(self, lesions: LesionTable, timing: Timing) -> Floats:
        weighted = feature_values(self.inputs, lesions, timing) * self.coefficients
        return np.asarray(self.intercept + weighted.sum(axis=1))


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


def feature_values(inputs: Sequence[FeatureInput], lesions: LesionTable, timing: Timing) -> Floats:
    def gathered(values: list[float | None], otherwise: float) -> Floats:
        return np.array([otherwise if value is None else value for value in values])

    relative = np.array([given.change == "relative" for given in inputs], dtype=bool)
    values = patient_values(lesions, [given.feature for given in inputs], timing, relative)
    values = fill_vanished(values, lesions, gathered([given.if_vanished for given in inputs], np.nan))
    limits = Limits(
        missing=np.array([given.if_missing for given in inputs]),
        low=gathered([given.low for given in inputs], -np.inf),
        high=gathered([given.high for given in inputs], np.inf),
    )
    return limits.apply(values)
