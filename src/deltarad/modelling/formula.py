"""A fitted model's arithmetic: from the lesion table to a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from deltarad.arrays import Column, Floats
from deltarad.cohort.lesion_table import FIRST_RESPONSE, LesionTable
from deltarad.modelling.preprocessing.aggregation import Approach, Timing, chosen_lesions
from deltarad.modelling.regression.links import Link, to_probability
from deltarad.modelling.terms import (
    CategoricalTerm,
    FeatureInput,
    NumericTerm,
    RadscoreTerm,
    Signature,
    SizeTerm,
    Term,
    term_effect,
)
from deltarad.record import Record


@dataclass(frozen=True)
class Scores:
    radscore: Floats
    """NaN for a model without a signature."""
    linear: Floats
    """The sum of the terms: log odds, or the log of the hazard up to the horizon."""
    probability: Floats


class Formula(Record):
    timing: Timing
    approach: Approach
    signature: Signature | None
    intercept: FiniteFloat
    terms: tuple[Term, ...]
    link: Link = "logit"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for term in self.terms:
            if isinstance(term, RadscoreTerm) and self.signature is None:
                raise ValueError("the Radscore term needs a signature")
            if isinstance(term, CategoricalTerm) and term.if_missing not in term.coefficients:
                raise ValueError(f"{term.factor} has no level '{term.if_missing}'")
        return self

    @property
    def feature_inputs(self) -> list[FeatureInput]:
        inputs, adjusting = (self.signature.inputs, self.signature.sizes) if self.signature else ((), ())
        return [*inputs, *(term.input for term in (*adjusting, *self.terms) if isinstance(term, SizeTerm))]

    @property
    def features(self) -> list[str]:
        """The columns of the lesion table that it reads, the laboratory values aside."""
        labs = self.labs
        return list(dict.fromkeys(one.feature for one in self.feature_inputs if one.feature not in labs))

    @property
    def labs(self) -> list[str]:
        """The laboratory tests that it reads."""
        inputs = (one.input for one in self.terms if isinstance(one, SizeTerm) and one.kind == "laboratory")
        return list(dict.fromkeys(given.feature for given in inputs))

    @property
    def factor_terms(self) -> list[NumericTerm | CategoricalTerm]:
        return [term for term in self.terms if isinstance(term, NumericTerm | CategoricalTerm)]

    @property
    def needs_first_response(self) -> bool:
        return any(term.factor == FIRST_RESPONSE for term in self.factor_terms)

    @property
    def stated_terms(self) -> list[NumericTerm | CategoricalTerm]:
        """The factors that only a table can give."""
        return [term for term in self.factor_terms if term.factor != FIRST_RESPONSE]

    def score(self, table: LesionTable) -> Scores:
        """Each patient's Radscore, linear predictor and probability."""
        lesions = chosen_lesions(table, self.approach)
        return score_terms(
            self.terms, self.intercept, self.link, lesions, self.timing, self._radscores(lesions)
        )

    def term_values(self, table: LesionTable) -> list[Column]:
        """For each term, every patient's number or level."""
        lesions = chosen_lesions(table, self.approach)
        radscore = self._radscores(lesions)
        return [_value(term, lesions, self.timing, radscore) for term in self.terms]

    def effects(self, table: LesionTable) -> Floats:
        """Patient x term: what each adds to the intercept."""
        effects = list(map(term_effect, self.terms, self.term_values(table)))
        return np.reshape(effects, (len(self.terms), len(table))).T

    def _radscores(self, lesions: LesionTable) -> Floats:
        if self.signature is None:
            return np.full(len(lesions), np.nan)
        return self.signature.radscores(lesions, self.timing)


def score_terms(
    terms: Sequence[Term],
    intercept: float,
    link: Link,
    lesions: LesionTable,
    timing: Timing,
    radscore: Floats,
) -> Scores:
    """Add up a model's terms, given the Radscores and the lesions that its approach takes."""
    linear = np.full(len(lesions), intercept)
    for term in terms:
        linear += term_effect(term, _value(term, lesions, timing, radscore))
    return Scores(radscore, linear, to_probability(linear, link))


def _value(term: Term, lesions: LesionTable, timing: Timing, radscore: Floats) -> Column:
    if isinstance(term, RadscoreTerm):
        return radscore
    if isinstance(term, SizeTerm):
        return term.values(lesions, timing)
    column = lesions.clinical[term.factor]
    return term.values(column) if isinstance(term, NumericTerm) else np.array(term.levels(column))
