"""A fitted model's arithmetic: from the lesion table to a probability."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from deltarad.arrays import Column, Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.modelling.aggregation import Approach, Timing, chosen_lesions
from deltarad.modelling.links import Link, to_probability
from deltarad.modelling.terms import (
    CategoricalTerm,
    FeatureInput,
    NumericTerm,
    RadscoreTerm,
    Signature,
    SizeTerm,
    Term,
    limited_values,
    measured_values,
)
from deltarad.record import Record


@dataclass(frozen=True)
class Scores:
    radscore: Floats
    """NaN for a model without a signature."""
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
        sizes = [term.input for term in self.terms if isinstance(term, SizeTerm)]
        return [*(self.signature.inputs if self.signature else ()), *sizes]

    @property
    def factor_terms(self) -> list[NumericTerm | CategoricalTerm]:
        return [term for term in self.terms if isinstance(term, NumericTerm | CategoricalTerm)]

    def score(self, table: LesionTable) -> Scores:
        radscore = self._radscores(table)
        log_odds = np.full(len(table), self.intercept)
        for term in self.terms:
            log_odds += _effect(term, self._value(term, table, radscore))
        return Scores(radscore, to_probability(log_odds, self.link))

    def term_values(self, table: LesionTable) -> list[Column]:
        """For each term, every patient's number or level."""
        radscore = self._radscores(table)
        return [self._value(term, table, radscore) for term in self.terms]

    def effects(self, table: LesionTable) -> Floats:
        """Patient x term: what each adds to the intercept."""
        effects = list(map(_effect, self.terms, self.term_values(table)))
        return np.reshape(effects, (len(self.terms), len(table))).T

    def _radscores(self, table: LesionTable) -> Floats:
        if self.signature is None:
            return np.full(len(table), np.nan)
        return self.signature.radscores(chosen_lesions(table, self.approach), self.timing)

    def _value(self, term: Term, table: LesionTable, radscore: Floats) -> Column:
        if isinstance(term, RadscoreTerm):
            return radscore
        if isinstance(term, SizeTerm):
            lesions, inputs = chosen_lesions(table, self.approach), [term.input]
            return limited_values(measured_values(inputs, lesions, self.timing), inputs, lesions)[:, 0]
        column = table.clinical[term.factor]
        return term.values(column) if isinstance(term, NumericTerm) else np.array(term.levels(column))


def _effect(term: Term, values: Column) -> Floats:
    if isinstance(term, CategoricalTerm):
        return np.array([term.coefficients[level] for level in values.tolist()])
    return np.asarray(term.coefficient * values)
