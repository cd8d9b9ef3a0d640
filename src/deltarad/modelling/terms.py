"""The terms of a stored model. Each knows how to prepare its own input."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from deltarad.arrays import Column, Floats
from deltarad.cohort.lesion_table import LesionTable, is_known
from deltarad.modelling.preprocessing.aggregation import Summary, Timing, patient_values, summary_name
from deltarad.modelling.preprocessing.harmonisation import harmonised
from deltarad.modelling.preprocessing.imputation import Limits
from deltarad.modelling.preprocessing.patient_features import Change, fill_vanished
from deltarad.modelling.preprocessing.ranks import KNOTS, ranked
from deltarad.modelling.preprocessing.views import View
from deltarad.record import Record
from deltarad.tables.table import level_key


class FeatureInput(Record):
    feature: str
    summary: Summary = "mean"
    is_size: bool
    change: Change | None
    view: View = "usual"
    if_missing: FiniteFloat
    if_vanished: FiniteFloat | None
    low: FiniteFloat | None
    high: FiniteFloat | None

    @property
    def name(self) -> str:
        return summary_name(self.feature, self.summary, self.view)


class SizeTerm(Record):
    """A size or a laboratory value: a measure that the base model has at each visit."""

    kind: Literal["size", "laboratory"] = "size"
    input: FeatureInput
    coefficient: FiniteFloat
    log2: bool = False
    """Whether the coefficient is for each doubling."""

    def values(self, lesions: LesionTable, timing: Timing) -> Floats:
        """On the size's own scale."""
        return limited_values(measured_values([self.input], lesions, timing), [self.input], lesions)[:, 0]

    def coded(self, values: Floats) -> Floats:
        """What the coefficient multiplies."""
        return np.log2(values) if self.log2 else values

    @model_validator(mode="after")
    def _has_a_logarithm(self) -> Self:
        if self.log2 and not ((self.input.low or 0) > 0 and self.input.if_missing > 0):
            raise ValueError("a size that enters by its logarithm needs a lower limit above 0")
        return self


class Centres(Record):
    column: str
    lines: dict[str, tuple[tuple[FiniteFloat, ...], tuple[FiniteFloat, ...]]]
    """By centre: an intercept and a slope for each input. Any other centre's values stay as they are."""
    offsets: dict[str, FiniteFloat] = Field(default_factory=dict)
    """What is added to a centre's Radscores, to give back the case mix that its lines took out."""

    def offsets_of(self, centres: Column) -> Floats:
        return centre_offsets(self.offsets, centres)


def centre_offsets(offsets: Mapping[str, float], centres: Column) -> Floats:
    """Each patient's offset, which is 0 for a centre that is not listed."""
    known = {level_key(name): offset for name, offset in offsets.items()}
    return np.array([known.get(level_key(centre), 0.0) for centre in centres.tolist()])


class Signature(Record):
    intercept: FiniteFloat
    inputs: tuple[FeatureInput, ...]
    coefficients: tuple[FiniteFloat, ...]
    centres: Centres | None = None
    knots: tuple[tuple[FiniteFloat, ...], ...] | None = None
    """For each input, if it enters by its rank: its training values at every fifth percentile."""
    sizes: tuple[SizeTerm, ...] = ()
    """These take out of the Radscore what size explains of it."""

    def adjusted(self, lesions: LesionTable, timing: Timing) -> Floats:
        """Each input on its own scale, after imputation, clipping and the centre's adjustment."""
        measured = measured_values(self.inputs, lesions, timing)
        values = limited_values(measured, self.inputs, lesions)
        if self.centres is None:
            return values
        lines = {name: np.array(line) for name, line in self.centres.lines.items()}
        return harmonised(values, lesions.clinical[self.centres.column], lines, measured)

    def values(self, lesions: LesionTable, timing: Timing) -> Floats:
        """What the coefficients multiply."""
        adjusted = self.adjusted(lesions, timing)
        return adjusted if self.knots is None else ranked(adjusted, np.array(self.knots))

    def corrections(self, lesions: LesionTable, timing: Timing) -> Floats:
        """What size and the centre add to the weighted sum."""
        total = np.zeros(len(lesions))
        if self.centres:
            total += self.centres.offsets_of(lesions.clinical[self.centres.column])
        return total + size_allowance(self.sizes, lesions, timing)

    def radscores(self, lesions: LesionTable, timing: Timing) -> Floats:
        # Each patient's sum runs along their own row, so its rounding does not depend on who else is scored.
        terms = np.multiply(self.values(lesions, timing), self.coefficients, order="C")
        return np.asarray(self.intercept + terms.sum(axis=1) + self.corrections(lesions, timing))

    @model_validator(mode="after")
    def _has_one_of_each(self) -> Self:
        lines = [part for line in (self.centres.lines.values() if self.centres else ()) for part in line]
        if any(
            len(part) != len(self.inputs) for part in (self.coefficients, *lines, self.knots or self.inputs)
        ):
            raise ValueError("the signature needs one coefficient for each input")
        return self

    @model_validator(mode="after")
    def _has_ascending_knots(self) -> Self:
        if any(len(row) != KNOTS or sorted(row) != list(row) for row in self.knots or ()):
            raise ValueError(f"each input needs {KNOTS} ascending knots")
        return self


class RadscoreTerm(Record):
    kind: Literal["radscore"] = "radscore"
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


def size_allowance(sizes: Sequence[SizeTerm], lesions: LesionTable, timing: Timing) -> Floats:
    """What these terms add to each patient's Radscore."""
    total = np.zeros(len(lesions))
    for size in sizes:
        total += term_effect(size, size.values(lesions, timing))
    return total


def term_name(term: Term) -> str:
    if isinstance(term, RadscoreTerm):
        return "radscore"
    return term.input.name if isinstance(term, SizeTerm) else term.factor


def term_columns(term: Term, values: Column) -> Floats:
    """A term's columns of the design matrix: one, or one for each level but the reference."""
    if isinstance(term, CategoricalTerm):
        return np.asarray(
            values[:, None] == np.array(list(term.coefficients)[1:], dtype=str), dtype=np.float64
        )
    return (term.coded(values) if isinstance(term, SizeTerm) else values)[:, None]


def term_effect(term: Term, values: Column) -> Floats:
    """What the term adds to the score at each of these numbers or levels."""
    if isinstance(term, CategoricalTerm):
        return np.array([term.coefficients[level] for level in values.tolist()])
    return np.asarray(term.coefficient * term_columns(term, values)[:, 0])


def measured_values(inputs: Sequence[FeatureInput], lesions: LesionTable, timing: Timing) -> Floats:
    """Patient x input, before any imputation or clipping."""
    relative = np.array([given.change in ("relative", "log ratio") for given in inputs], dtype=bool)
    columns: dict[tuple[Summary, View, bool], list[int]] = {}
    for column, given in enumerate(inputs):
        columns.setdefault((given.summary, given.view, given.change == "log ratio"), []).append(column)
    values = np.empty((len(lesions), len(inputs)))
    for (summary, view, is_log), own in columns.items():
        names = [inputs[column].feature for column in own]
        values[:, own] = patient_values(
            lesions, names, timing, relative[own], summary, view, as_log_ratio=is_log
        )
    return values


def limited_values(measured: Floats, inputs: Sequence[FeatureInput], lesions: LesionTable) -> Floats:
    def gathered(values: list[float | None], otherwise: float) -> Floats:
        return np.array([otherwise if value is None else value for value in values])

    stand_ins = gathered([given.if_vanished for given in inputs], np.nan)
    is_largest = np.array([given.summary == "largest" for given in inputs], dtype=bool)
    values = fill_vanished(measured, lesions, is_largest, stand_ins)
    limits = Limits(
        missing=np.array([given.if_missing for given in inputs]),
        low=gathered([given.low for given in inputs], -np.inf),
        high=gathered([given.high for given in inputs], np.inf),
    )
    return limits.apply(values)
