"""The nomogram as a calculator. It adds the nomogram's own points, so the two cannot differ."""

from deltarad.evaluation.results import Results
from deltarad.modelling.nomogram import Axis
from deltarad.modelling.terms import CategoricalTerm, SizeTerm, Term, term_name
from deltarad.report.blocks import Calculator, Choice, Quantity
from deltarad.report.tables.models import term_title
from deltarad.report.words import Words


def calculator_block(name: str, results: Results, words: Words) -> Calculator:
    model = results.models[name]
    nomogram, link = model.nomogram, model.formula.link
    if nomogram is None:
        return Calculator([], words.event, link)
    terms = {(term_name(term), str(term.kind)): term for term in model.formula.terms}
    per_score = nomogram.points_per_log_odds
    inputs = [
        _input(term_title(axis.name, axis.kind, model, words), terms[axis.name, axis.kind], axis, per_score)
        for axis in nomogram.axes
    ]
    return Calculator(inputs, words.event, link, nomogram.log_odds_at_zero_points, per_score)


def _input(title: str, term: Term, axis: Axis, points_per_score: float) -> Choice | Quantity:
    if isinstance(term, CategoricalTerm):
        return Choice(title, dict(zip(term.coefficients, axis.points, strict=True)))
    slope, first, last = term.coefficient * points_per_score, float(axis.ticks[0]), float(axis.ticks[-1])
    limits = (term.input.low, term.input.high) if isinstance(term, SizeTerm) else (None, None)
    return Quantity(title, axis.points[0] - slope * first, slope, (first, last), limits)
