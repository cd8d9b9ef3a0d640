"""The figures that describe one model, each with its caption."""

from functools import partial

from deltarad.evaluation.performance import ModelResult
from deltarad.evaluation.results import Results
from deltarad.report.blocks import Block, Figure, Paragraph
from deltarad.report.figures.curves import ModelCurves, draw_calibration, draw_decision_curves, draw_roc
from deltarad.report.figures.nomogram import draw_nomogram
from deltarad.report.figures.style import KIND_COLOURS
from deltarad.report.words import Words, signature_name


def with_rivals(name: str, results: Results) -> dict[str, ModelResult]:
    """Return a model, its signature alone, and the comparators if they had the same patients."""
    names = [name, signature_name(name)]
    if results.models[name].patients == results.models[results.headline].patients:
        names += [rival for rival, model in results.models.items() if model.kind == "sparse"]
        names += results.leads
    return {name: results.models[name] for name in names}


def nomogram_block(name: str, results: Results, words: Words) -> Block:
    model = results.models[name]
    if model.nomogram is None:
        return Paragraph(f"The {words.model_in_sentence(name)} kept no term, so it has no nomogram.")
    titles = [words.term_title(term, model.formula) for term in model.formula.terms]
    return Figure(
        f"nomogram-{name}",
        f"Nomogram of the {words.model_in_sentence(name)}",
        f"The saved model, fitted on {words.saved_from}. Read each variable’s points off the top scale and "
        "add them. The probability lies directly below the sum on the total points scale.",
        partial(draw_nomogram, model.nomogram, titles, words.event, KIND_COLOURS[model.kind]),
    )


def roc_figures(name: str, results: Results, words: Words) -> list[Block]:
    """Return the ROC figure, unless too few patients of a set have the event by the horizon, or reach it."""
    intervals = (
        f"Patients with {words.event} are set against those still free of it, allowing for censoring. AUCs "
        "are given with 95% intervals."
        if words.is_survival
        else "AUCs are given with DeLong 95% intervals."
    )
    figure = Figure(
        f"roc-{name}",
        f"ROC curves of the {words.model_in_sentence(name)}",
        f"{intervals} These models were fitted to the training set, so (A) flatters them. "
        f"Judge by {words.judged_by}.",
        partial(draw_roc, _curves(name, results, words)),
    )
    details = results.models[name].details
    return [figure] if details and details["train"].roc and details["test"].roc else []


def usefulness_figures(name: str, results: Results, words: Words) -> list[Block]:
    if not results.models[name].details:
        return []  # survival results up to 0.2.0, as `horizon_table` says
    title = words.model_in_sentence(name)
    marks = (
        "Dots are groups of patients, with Kaplan–Meier estimates at the horizon and their 95% intervals."
        if words.is_survival
        else "Dots are groups of patients with exact 95% intervals, and the line is a lowess curve."
    )
    return [
        Figure(
            f"calibration-{name}",
            f"Calibration of the {title}",
            f"{marks} A model whose probabilities can be trusted follows the diagonal, with a slope of 1. A "
            "slope under 1 in (B) or (C) means that it is too sure of itself.",
            partial(draw_calibration, ModelCurves.of(results.models[name]), words.event),
        ),
        Figure(
            f"decision-{name}",
            f"Decision curves of the {title}",
            f"The net benefit of acting on a prediction of “{words.event}”. A model is useful at the "
            "thresholds where its curve lies above both treating all patients and treating none.",
            partial(draw_decision_curves, _curves(name, results, words)),
        ),
    ]


def _curves(name: str, results: Results, words: Words) -> dict[str, ModelCurves]:
    """Return the models whose curves are drawn, by title.

    The centre is a check on confounding and not a model to use, and the base model stands for its parts.
    """
    hidden = {"centre", *(("size-combined", "first-response") if results.base_model == "base" else ())}
    return {
        words.model(rival): ModelCurves.of(model)
        for rival, model in with_rivals(name, results).items()
        if rival not in hidden
    }
