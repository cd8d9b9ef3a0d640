"""The figures, formulas and tables that describe one model, each with its caption."""

from functools import partial

import pandas as pd

from deltarad.evaluation.performance import ModelResult
from deltarad.evaluation.results import Results
from deltarad.report.blocks import Block, Figure, Paragraph
from deltarad.report.figures.curves import draw_calibration, draw_decision_curves, draw_roc
from deltarad.report.figures.lasso import draw_lasso
from deltarad.report.figures.nomogram import draw_nomogram
from deltarad.report.figures.radscores import ScoredSet, draw_radscores
from deltarad.report.figures.style import KIND_COLOURS, SET_TITLES
from deltarad.report.number_text import significant
from deltarad.report.tables.models import radscore_equation, signature_table, term_title
from deltarad.report.words import Words, signature_name


def with_rivals(name: str, results: Results) -> dict[str, ModelResult]:
    """A model, its signature alone, and the comparators if they were fitted on the same patients."""
    names = [name, signature_name(name)]
    if results.models[name].patients == results.models[results.headline].patients:
        names += [comparison.second for comparison in results.against_comparators]
    return {name: results.models[name] for name in names}


def signature_blocks(name: str, results: Results, predictions: pd.DataFrame, words: Words) -> list[Block]:
    signature, title = results.models[name].formula.signature, words.model_in_sentence(name)
    selection, tuning = _selection(name, len(signature.inputs) if signature else 0, results, words)
    if signature is None or not signature.inputs:
        return [
            Paragraph(f"{selection} There is no signature: every patient has the same Radscore."),
            *tuning,
        ]
    text = f"{selection} A higher Radscore makes “{words.event}” more likely."
    if signature.centres:
        text += " Each value is first adjusted for the patient’s centre, by a line that the model file holds."
    return [
        Paragraph(text),
        *([radscore_equation(signature)] if signature.knots is None else []),
        signature_table(name, signature, words),
        *tuning,
        Figure(
            f"radscores-{name}",
            f"Radscores of the {title}, by outcome",
            "Each dot is a patient, and boxes show the median and quartiles. Judge by the test set (B): "
            "the Radscore was fitted to separate the training set (A).",
            partial(draw_radscores, _scored_sets(name, results, predictions), words.other, words.observed),
        ),
    ]


def _selection(name: str, kept: int, results: Results, words: Words) -> tuple[str, list[Block]]:
    lasso, rule = results.lasso.get(name), results.settings.signature.penalty
    if lasso is None:
        return f"The ensemble’s Radscore is a weighted sum of the ranks of {kept} features.", []
    tuning = Figure(
        f"lasso-{name}",
        f"LASSO selection for the {words.model_in_sentence(name)}",
        "(A) Cross-validated deviance ± 1 SE in the training set. (B) Coefficient paths, in colour for the "
        "features kept. The dashed line is the chosen penalty, and the dotted line is the "
        f"{'one-standard-error' if rule == 'min' else 'least-deviance'} penalty.",
        partial(draw_lasso, lasso, rule, is_survival=words.is_survival),
    )
    left = f"{kept} of those (λ = {significant(lasso.penalties[lasso.indices[rule]])})" if kept else "none"
    return f"Of {lasso.offered} features, mRMR kept {len(lasso.candidates)}, and the LASSO kept {left}.", [
        tuning
    ]


def nomogram_block(name: str, results: Results, words: Words) -> Block:
    model = results.models[name]
    if model.nomogram is None:
        return Paragraph(f"The {words.model_in_sentence(name)} kept no term, so it has no nomogram.")
    titles = [term_title(axis.name, axis.kind, model, words) for axis in model.nomogram.axes]
    return Figure(
        f"nomogram-{name}",
        f"Nomogram of the {words.model_in_sentence(name)}",
        "Read each variable’s points off the top scale and add them. The probability lies directly below "
        "the sum on the total points scale.",
        partial(draw_nomogram, model.nomogram, titles, words.event, KIND_COLOURS[model.kind]),
    )


def roc_figures(name: str, results: Results, words: Words) -> list[Block]:
    """None for survival, where censoring hides some patients' outcome."""
    figure = Figure(
        f"roc-{name}",
        f"ROC curves of the {words.model_in_sentence(name)}",
        "AUCs are given with DeLong 95% intervals. Judge by the test set (B): the models were fitted to "
        "the training set (A).",
        partial(draw_roc, _curves(name, results, words)),
    )
    return [] if words.is_survival else [figure]


def usefulness_figures(name: str, results: Results, words: Words) -> list[Block]:
    if words.is_survival:
        return []
    title = words.model_in_sentence(name)
    return [
        Figure(
            f"calibration-{name}",
            f"Calibration of the {title}",
            "Dots are groups of patients with exact 95% intervals, and the line is a lowess curve. A model "
            "whose probabilities can be trusted follows the diagonal, with slope 1 and intercept 0; a slope "
            "under 1 in (B) or (C) means that it is too sure of itself.",
            partial(draw_calibration, results.models[name], words.event),
        ),
        Figure(
            f"decision-{name}",
            f"Decision curves of the {title}",
            f"The net benefit of acting on a prediction of “{words.event}”. A model is useful at the "
            "thresholds where its curve lies above both treating all patients and treating none.",
            partial(draw_decision_curves, _curves(name, results, words)),
        ),
    ]


def _curves(name: str, results: Results, words: Words) -> dict[str, ModelResult]:
    """The centre is a check on confounding, not a model that anyone would use."""
    models = with_rivals(name, results)
    return {words.model(rival): model for rival, model in models.items() if model.kind != "centre"}


def _scored_sets(name: str, results: Results, predictions: pd.DataFrame) -> list[ScoredSet]:
    every = (found for analysis in results.analyses for found in analysis.characteristics)
    summary = next(found for found in every if found.is_radscore and found.name == name)
    sets = []
    for set_name, contrast in (("train", summary.train), ("test", summary.test)):
        rows = predictions[(predictions["model"] == name) & (predictions["set"] == set_name)]
        others, events = (rows.loc[rows["outcome"] == value, "radscore"].to_numpy() for value in (0, 1))
        sets.append(ScoredSet(SET_TITLES[set_name], others, events, contrast.p))
    return sets
