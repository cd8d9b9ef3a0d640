"""What the models are: the paper's Table 3, and each signature's features."""

import math
from collections.abc import Mapping

from deltarad.evaluation.coefficients import Coefficient
from deltarad.evaluation.performance import ModelResult
from deltarad.modelling.terms import Signature, SizeTerm
from deltarad.report.blocks import Equation, Row, Table, without_empty_columns
from deltarad.report.number_text import DASH, auc_text, p_text, significant
from deltarad.report.words import Words

LARGEST_LOG_ODDS = 700
MOST_RANKED_FEATURES = 25


def regression_table(name: str, title: str, models: Mapping[str, ModelResult], words: Words) -> Table:
    rows = []
    for model_name, model in models.items():
        heading = words.model(model_name) + (" (Firth’s fit)" if model.is_firth else "")
        rows.append(Row([heading, "", "", ""], "heading"))
        for row in model.coefficients:
            cells = [_variable(row, model, words), significant(row.estimate), _odds_ratio(row), p_text(row.p)]
            rows.append(Row(cells, "indented"))
        for label, auc in (("training", model.train), ("test", model.test)):
            rows.append(Row([f"C-index, {label} set", auc_text(auc), "", ""], "indented"))
    ratio = "Hazard ratio" if words.is_survival else "Odds ratio"
    note = (
        f"Fitted on the training set. {ratio}s are for one unit, or against the named level. Intervals "
        "(Wald’s, or profile intervals for Firth’s fit) and P values do not allow for the selection of "
        "features and terms, and so are optimistic."
    )
    return Table(name, title, ["Variable", "Coefficient", f"{ratio} (95% CI)", "P"], rows, note)


def term_title(name: str, kind: str, model: ModelResult, words: Words) -> str:
    if kind == "size":
        terms = (term for term in model.formula.terms if isinstance(term, SizeTerm))
        return words.size_term(next(term for term in terms if term.input.feature == name))
    if kind == "radscore":
        return "Delta Radscore" if model.formula.timing == "delta" else "Radscore"
    return "Intercept" if kind == "intercept" else words.variable(name)


def radscore_equation(signature: Signature) -> Equation:
    terms = [
        f"{'−' if coefficient < 0 else '+'} {significant(abs(coefficient), 5)} × {Words.input_name(given)}"
        for given, coefficient in zip(signature.inputs, signature.coefficients, strict=True)
    ]
    return Equation("Radscore", [significant(signature.intercept, 5), *terms])


def signature_table(name: str, signature: Signature, words: Words) -> Table:
    rows = []
    shown = signature.inputs if signature.knots is None else signature.inputs[:MOST_RANKED_FEATURES]
    for given, coefficient in zip(shown, signature.coefficients, strict=False):
        limits = DASH if given.low is None else f"{significant(given.low, 4)} to {significant(given.high, 4)}"
        numbers = [significant(coefficient, 5), limits, significant(given.if_missing, 4)]
        rows.append(Row([words.input_name(given), words.labels.get(given.feature, ""), *numbers]))
    rows.append(Row(["Intercept", "", significant(signature.intercept, 5), "", ""]))
    columns = ["Feature", "Meaning", "Coefficient", "Clipped to", "If missing"]
    scale = "Coefficients are on each feature’s own scale."
    if signature.knots is not None:
        scale = (
            f"The {len(shown)} largest coefficients, each of a rank among the training patients, from 0 to 1."
        )
    note = f"{scale} The model file holds every value in full."
    if any(given.change for given in signature.inputs):
        note = f"Δ is follow-up minus baseline, and Δrel is that divided by baseline. {note}"
    title = f"Features of the {words.model_in_sentence(name)}"
    return without_empty_columns(Table(f"features-{name}", title, columns, rows, note, text_columns=2))


def _variable(row: Coefficient, model: ModelResult, words: Words) -> str:
    title = term_title(row.term, row.kind, model, words)
    return f"{title}: {row.level} vs {row.reference}" if row.level else title


def _odds_ratio(row: Coefficient) -> str:
    if row.kind == "intercept":
        return ""
    # Per small unit, such as a cubic millimetre, three digits would all read 1.
    digits = 3 if abs(row.estimate) > 0.02 else 6
    estimate, low, high = (
        significant(None if value is None else math.exp(min(value, LARGEST_LOG_ODDS)), digits)
        for value in (row.estimate, row.low, row.high)
    )
    return f"{estimate} ({low} to {high})"
