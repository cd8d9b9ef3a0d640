"""The multivariable step: code the candidate terms, eliminate, and fit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.lesion_table import is_categorical, is_known
from deltarad.cohort.outcome import Target
from deltarad.modelling.regression.elimination import eliminate, with_intercept
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.logistic import LogisticFit, fit_logistic
from deltarad.modelling.terms import CategoricalTerm, NumericTerm, Term, term_columns
from deltarad.settings.study import Criterion
from deltarad.tables.table import level_key

# Levels with the same event rate must tie. Rounding error would rank them, and move an AUC.
_LEVEL_DECIMALS = 12


@dataclass(frozen=True)
class Block:
    """A term and its columns in the training rows: one, or one for each level but the reference."""

    term: Term
    columns: Floats
    is_forced: bool = False
    """Whether it is neither eliminated nor shrunk."""

    @cached_property
    def varies(self) -> bool:
        return bool((self.columns != self.columns[:1]).any())

    @property
    def effects(self) -> Floats:
        """What the term adds to each training patient's score."""
        if isinstance(self.term, CategoricalTerm):
            return np.asarray(self.columns @ np.array(list(self.term.coefficients.values())[1:]))
        return np.asarray(self.term.coefficient * self.columns[:, 0])


@dataclass(frozen=True)
class Regression:
    intercept: float
    blocks: tuple[Block, ...]
    fit: LogisticFit
    estimable: Bools
    """Which columns, the intercept's first, are in `fit`. The rest repeat earlier ones and count 0."""


def factor_block(name: str, column: Column, *, is_forced: bool = False) -> Block:
    known = column[is_known(column)]
    if not is_categorical(column):
        median = float(np.median(known)) if len(known) else 0.0
        numeric = NumericTerm(factor=name, if_missing=median, coefficient=0)
        return Block(numeric, numeric.values(column)[:, None], is_forced)
    counts = Counter(known.tolist() or [""])
    in_order = sorted(counts, key=level_key)
    commonest = max(in_order, key=counts.__getitem__)
    # Of two levels the alphabet picks the natural reference: absent, female, negative, no.
    levels = list(dict.fromkeys([commonest, *in_order] if len(counts) > 2 else in_order))
    term = CategoricalTerm(factor=name, if_missing=commonest, coefficients=dict.fromkeys(levels, 0.0))
    return Block(term, term_columns(term, np.where(is_known(column), column, commonest)), is_forced)


def fit_regression(candidates: Sequence[Block], outcome: Target, criterion: Criterion | None) -> Regression:
    """Maximum likelihood, after backward elimination if there is a criterion."""
    blocks = varying(candidates)
    if criterion:
        forced = [at for at, block in enumerate(blocks) if block.is_forced]
        kept = eliminate([block.columns for block in blocks], outcome, criterion, forced=forced)
        blocks = [blocks[at] for at in kept]
    design = design_of(blocks, len(outcome))
    estimable = independent_columns(design)
    return regression_of(blocks, fit_logistic(design[:, estimable], outcome), estimable)


def varying(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if block.varies]


def design_of(blocks: Sequence[Block], rows: int) -> Floats:
    return with_intercept([block.columns for block in blocks], rows)


def regression_of(blocks: Sequence[Block], fit: LogisticFit, estimable: Bools) -> Regression:
    """Each block's term gets its coefficients from `fit`."""
    coefficients = np.zeros(len(estimable))
    coefficients[estimable] = fit.coefficients
    remaining = iter(coefficients[1:].tolist())
    fitted = []
    for block in blocks:
        if isinstance(block.term, CategoricalTerm):
            reference, *others = block.term.coefficients
            by_level = {reference: 0.0} | {level: round(next(remaining), _LEVEL_DECIMALS) for level in others}
            term: Term = block.term.model_copy(update={"coefficients": by_level})
        else:
            term = block.term.model_copy(update={"coefficient": next(remaining)})
        fitted.append(replace(block, term=term))
    return Regression(float(coefficients[0]), tuple(fitted), fit, estimable)
