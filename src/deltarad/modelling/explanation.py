"""Why each patient got their probability, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.features.family_names import OTHER, family_name
from deltarad.modelling.card import ModelCard
from deltarad.modelling.case_mix import Departure, departures, observe
from deltarad.modelling.formula import Formula
from deltarad.modelling.preprocessing.aggregation import Timing, chosen_lesions
from deltarad.modelling.terms import (
    RadscoreTerm,
    Signature,
    SizeTerm,
    measured_values,
    term_effect,
    term_name,
)
from deltarad.modelling.uncertainty import probability_interval

FEATURES_SHOWN, FAMILIES_SHOWN = 3, 2


@dataclass(frozen=True)
class Driver:
    title: str
    value: float | str
    """As the model used it: after imputation, clipping and the centre's adjustment."""
    push: float | None
    """What it adds to the score, against the average training patient. None without a card."""
    points: float | None = None
    measured: float | None = None
    """Where that differs from the value used. NaN if there was none."""
    rank: float | None = None
    """Among the training patients, from 0 to 1, if that is what the model weighs."""


@dataclass(frozen=True)
class Explanation:
    interval: tuple[float, float] | None
    terms: list[Driver]
    features: list[Driver]
    """The Radscore's push taken apart: the strongest features, the strongest families, and the rest."""
    departures: list[Departure]


def explain(formula: Formula, card: ModelCard | None, table: LesionTable) -> list[Explanation]:
    values, rows = [column.tolist() for column in formula.term_values(table)], range(len(table))
    if card is None:
        named = list(zip(map(term_name, formula.terms), values, strict=True))
        return [
            Explanation(None, [Driver(name, own[row], None) for name, own in named], [], []) for row in rows
        ]
    intervals = probability_interval(formula, card.covariance, card.further_variance or 0, table).T.tolist()
    effects, observed = formula.effects(table), observe(formula, table)
    pushes, points = effects - card.mean_effects, _points_at_no_effect(formula, card)
    # Python's own floats are several times as quick to round, format and send to a worker.
    own_pushes, own_effects = pushes.tolist(), effects.tolist()
    scale = card.nomogram.points_per_log_odds if card.nomogram else 0.0
    features: list[list[Driver]] = [[] for _ in rows]
    for at, term in enumerate(formula.terms):
        if isinstance(term, RadscoreTerm) and formula.signature:
            lesions = chosen_lesions(table, formula.approach)
            features = _features(
                formula.signature, formula.timing, term.coefficient, card, lesions, pushes[:, at]
            )
    return [
        Explanation(
            tuple(intervals[row]),
            [
                Driver(
                    title,
                    values[at][row],
                    own_pushes[row][at],
                    points[at] + scale * own_effects[row][at] if points else None,
                    _if_other(observed["feature", term.input.name].item(row), values[at][row])
                    if isinstance(term, SizeTerm)
                    else None,
                )
                for at, (term, title) in enumerate(zip(formula.terms, card.term_titles, strict=True))
            ],
            features[row],
            list(departures(formula, card.training, observed, row)),
        )
        for row in rows
    ]


def _features(
    signature: Signature, timing: Timing, weight: float, card: ModelCard, lesions: LesionTable, pushes: Floats
) -> list[list[Driver]]:
    measured, used = measured_values(signature.inputs, lesions, timing), signature.adjusted(lesions, timing)
    inputs = signature.values(lesions, timing)
    parts = weight * (inputs - card.mean_inputs) * signature.coefficients
    known = {variable.name: variable.title for variable in card.training if variable.kind == "feature"}
    titles = card.input_titles or [known.get(given.name, given.name) for given in signature.inputs]
    names = np.array([family_name(given.feature) for given in signature.inputs], dtype=str)
    families = sorted(set(names.tolist()) - {OTHER})
    members = names[:, None] == np.array(families, dtype=str)
    corrections = ["size"] * bool(signature.sizes)
    corrections += ["the centre"] * bool(signature.centres and any(signature.centres.offsets.values()))
    allowance = [f"the allowance for {' and '.join(corrections)}"] * bool(corrections)
    found, by_strength = [], np.argsort(-np.abs(parts), axis=1, kind="stable")
    for row, strongest in enumerate(by_strength[:, :FEATURES_SHOWN].tolist()):
        drivers = [
            Driver(
                titles[at],
                used.item(row, at),
                parts.item(row, at),
                measured=_if_other(measured.item(row, at), used.item(row, at)),
                rank=None if signature.knots is None else inputs.item(row, at),
            )
            for at in strongest
        ]
        is_left = np.ones(len(titles), dtype=bool)
        is_left[strongest] = False
        by_family = (parts[row] * is_left) @ members
        for at in np.argsort(-np.abs(by_family), kind="stable")[:FAMILIES_SHOWN].tolist():
            if push := by_family.item(at):
                drivers.append(Driver(f"{families[at]}: its other features", "", push))
                is_left &= ~members[:, at]
        if rest := ", and ".join(["all other features"] * bool(is_left.any()) + allowance):
            drivers.append(
                Driver(rest.capitalize(), "", pushes.item(row) - sum(one.push or 0 for one in drivers))
            )
        found.append(drivers)
    return found


def _if_other(measured: float, used: float) -> float | None:
    return None if measured == used else measured


def _points_at_no_effect(formula: Formula, card: ModelCard) -> list[float]:
    if card.nomogram is None:
        return []
    return [
        axis.points[0]
        - card.nomogram.points_per_log_odds * term_effect(term, np.array(axis.ticks[:1])).item()
        for term, axis in zip(formula.terms, card.nomogram.axes, strict=True)
    ]
