"""A fitted model's arithmetic: from the lesion table to a probability."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import FiniteFloat, model_validator

from deltarad.arrays import Floats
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
    feature_values,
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
        lesions = chosen_lesions(table, self.approach)
        radscore = np.full(len(table), np.nan)
        if self.signature:
            radscore = self.signature.radscores(lesions, self.timing)
        log_odds = np.full(len(table), self.intercept)
        for term in self.terms:
            if isinstance(term, RadscoreTerm):
                log_odds += term.coefficient * radscore
            elif isinstance(term, SizeTerm):
                log_odds += term.coefficient * feature_values([term.input], lesions, self.timing)[:, 0]
            elif isinstance(term, NumericTerm):
                log_odds += term.coefficient * term.values(table.clinical[term.factor])
            else:
                log_odds += [term.coefficients[level] for level in term.levels(table.clinical[term.factor])]
        return Scores(radscore, to_probability(log_odds, self.link))
