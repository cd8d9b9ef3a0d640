"""Why each patient got their probability, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from deltarad.cohort.lesion_table import LesionTable
from deltarad.modelling.aggregation import chosen_lesions
from deltarad.modelling.card import ModelCard
from deltarad.modelling.case_mix import Departure, departures, observe
from deltarad.modelling.formula import Formula
from deltarad.modelling.terms import CategoricalTerm, RadscoreTerm, term_name
from deltarad.modelling.uncertainty import probability_interval


@dataclass(frozen=True)
class Driver:
    title: str
    value: float | str
    """NaN for a feature that was imputed."""
    push: float | None
    """What it adds to the score, against the average training patient. None without a card."""
    points: float | None = None


@dataclass(frozen=True)
class Explanation:
    interval: tuple[float, float] | None
    terms: list[Driver]
    features: list[Driver]
    """The Radscore's push taken apart, the strongest first."""
    departures: list[Departure]


def explain(formula: Formula, card: ModelCard | None, table: LesionTable) -> list[Explanation]:
    values, rows = [column.tolist() for column in formula.term_values(table)], range(len(table))
    if card is None:
        named = list(zip(map(term_name, formula.terms), values, strict=True))
        return [
            Explanation(None, [Driver(name, own[row], None) for name, own in named], [], []) for row in rows
        ]
    intervals = probability_interval(formula, card.covariance, table).T.tolist()
    effects, observed = formula.effects(table), observe(formula, table)
    pushes, points = effects - card.mean_effects, _points_at_no_effect(formula, card)
    scale = card.nomogram.points_per_log_odds if card.nomogram else 0.0
    titles = {variable.name: variable.title for variable in card.training if variable.kind == "feature"}
    names, parts = [], np.empty((len(table), 0))
    if signature := formula.signature:
        weight = sum(term.coefficient for term in formula.terms if isinstance(term, RadscoreTerm))
        inputs = signature.values(chosen_lesions(table, formula.approach), formula.timing)
        names = [given.feature for given in signature.inputs]
        parts = weight * (inputs - card.mean_inputs) * signature.coefficients
    return [
        Explanation(
            tuple(intervals[row]),
            [
                Driver(
                    title,
                    values[at][row],
                    pushes[row, at],
                    points[at] + scale * effects[row, at] if points else None,
                )
                for at, title in enumerate(card.term_titles)
            ],
            [
                Driver(titles.get(names[at], names[at]), observed["feature", names[at]][row], parts[row, at])
                for at in np.argsort(-np.abs(parts[row]))
            ],
            list(departures(card.training, observed, row)),
        )
        for row in rows
    ]


def _points_at_no_effect(formula: Formula, card: ModelCard) -> list[float]:
    """Each axis is a straight line through its first tick, which for levels is the reference."""
    if card.nomogram is None:
        return []
    return [
        axis.points[0]
        - card.nomogram.points_per_log_odds
        * (0 if isinstance(term, CategoricalTerm) else term.coefficient * float(axis.ticks[0]))
        for term, axis in zip(formula.terms, card.nomogram.axes, strict=True)
    ]
