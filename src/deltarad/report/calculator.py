"""The nomogram as a calculator. It adds the nomogram's own points, so the two cannot differ."""

import numpy as np

from deltarad.evaluation.results import Results
from deltarad.modelling.nomogram import Axis
from deltarad.modelling.terms import CategoricalTerm, SizeTerm, Term, term_effect
from deltarad.report.blocks import Calculator, Choice, Quantity
from deltarad.report.words import Words


def calculator_block(name: str, results: Results, words: Words) -> Calculator:
    model = results.models[name]
    nomogram, link = model.nomogram, model.formula.link
    if nomogram is None:
        return Calculator([], words.event, link)
    per_score = nomogram.points_per_log_odds
    inputs = [
        _input(words.term_title(term, model.formula), term, axis, per_score)
        for term, axis in zip(model.formula.terms, nomogram.axes, strict=True)
    ]
    return Calculator(inputs, words.event, link, nomogram.log_odds_at_zero_points, per_score)


def _input(title: str, term: Term, axis: Axis, points_per_score: float) -> Choice | Quantity:
    if isinstance(term, CategoricalTerm):
        return Choice(title, dict(zip(term.coefficients, axis.points, strict=True)))
    slope, first, last = term.coefficient * points_per_score, float(axis.ticks[0]), float(axis.ticks[-1])
    at_zero = axis.points[0] - points_per_score * float(term_effect(term, np.array([first]))[0])
    if isinstance(term, SizeTerm):
        limits, is_relative = (term.input.low, term.input.high), term.input.change == "relative"
        return Quantity(title, at_zero, slope, (first, last), limits, term.log2, is_relative)
    return Quantity(title, at_zero, slope, (first, last))
