"""What the models are: the paper's Table 3."""

import math
from collections.abc import Mapping

from deltarad.evaluation.performance import ModelResult
from deltarad.evaluation.statistics.coefficients import Coefficient
from deltarad.modelling.terms import RadscoreTerm, SizeTerm, term_name
from deltarad.report.blocks import Row, Table
from deltarad.report.number_text import DASH, auc_text, p_text, padded, ratio_text
from deltarad.report.words import Words

LARGEST_LOG_ODDS = 700


def regression_table(name: str, title: str, models: Mapping[str, ModelResult], words: Words) -> Table:
    rows, has_addition = [], False
    for model_name, model in models.items():
        heading = words.model(model_name) + (" (Firth’s fit)" if model.is_firth else "")
        rows.append(Row([heading, "", "", ""], "heading"))
        for row in model.coefficients:
            cells = [_variable(row, model, words), padded(row.estimate), _odds_ratio(row), p_text(row.p)]
            rows.append(Row(cells, "indented"))
        for term in model.formula.terms:
            if isinstance(term, RadscoreTerm) and all(row.kind != term.kind for row in model.coefficients):
                has_addition = True
                rows.append(Row([words.term_title(term, model.formula), "1 (fixed)", DASH, DASH], "indented"))
        figures = {"cross-validated": model.cross_validated}
        figures |= {} if words.is_refitted else {"training set": model.train, "test set": model.test}
        rows += [
            Row([f"C-index, {label}", auc_text(auc), "", ""], "indented", fits_columns=False)
            for label, auc in figures.items()
        ]
    ratio = "Hazard ratio" if words.is_survival else "Odds ratio"
    note = (
        f"The saved models, fitted on {words.saved_from}. {ratio}s are for one unit, for a doubling where "
        "that is said, or against the named level. Intervals (Wald’s, or profile intervals for Firth’s "
        "fit) and P values do not allow for the selection of features and terms, and so are optimistic."
    )
    note += has_addition * (
        f" The Radscore is already in log {'hazard' if words.is_survival else 'odds'}. The evidence for it "
        "is the test of added information."
    )
    return Table(name, title, ["Variable", "Coefficient", f"{ratio} (95% CI)", "P"], rows, note)


def _variable(row: Coefficient, model: ModelResult, words: Words) -> str:
    if row.kind == "intercept":
        return "Intercept"
    term = next(term for term in model.formula.terms if (term_name(term), term.kind) == (row.term, row.kind))
    title = words.term_title(term, model.formula) + ", per doubling" * (
        isinstance(term, SizeTerm) and term.log2
    )
    return f"{title}: {row.level} vs {row.reference}" if row.level else title


def _odds_ratio(row: Coefficient) -> str:
    if row.kind == "intercept":
        return ""
    low, high = (None if bound is None else _exp(bound) for bound in (row.low, row.high))
    return ratio_text(_exp(row.estimate), low, high)


def _exp(log_odds: float) -> float:
    return math.exp(min(log_odds, LARGEST_LOG_ODDS))
