"""Results and models as a notebook shows them: HTML with no script, and no style that reaches beyond it."""

from collections.abc import Mapping

from deltarad.errors import listing
from deltarad.evaluation.results import Results
from deltarad.modelling.card import ModelCard
from deltarad.modelling.model import Model
from deltarad.report.answer import answer
from deltarad.report.blocks import Row, Section, Table, explaining_approaches
from deltarad.report.formulas import formula_frame
from deltarad.report.number_text import estimate_text, fixed, significant
from deltarad.report.tables.performance import auc_table
from deltarad.report.templating import render
from deltarad.report.words import Words, capitalised, spelt_out
from deltarad.settings.study import Settings

LEADING_FEATURES = 10


def results_html(results: Results, contents: Mapping[str, Mapping[str, str]] | None = None) -> str:
    """Return the report's opening and every model's AUC as HTML.

    `contents` lists the names of the tables and of the figures, under the attribute that gives them.
    """
    found, section = answer(results), Section("", [auc_table(results, Words(results))])
    return render(
        "notebook.html",
        results.settings,
        title=results.settings.report.title,
        is_synthetic=results.settings.report.synthetic,
        lead=found.sentence,
        paragraphs=[*(f"{question} {reply}" for question, reply in found.questions), *found.cautions],
        tables=explaining_approaches(section).blocks,
        contents=contents or {},
    )


def model_html(model: Model) -> str:
    """Return, as HTML, what a model predicts, how well it did in its own study, and its formula."""
    card = model.card
    threshold = f"It calls a probability of {fixed(model.threshold, 3)} or more “{model.event}”."
    visits = listing(one.visit for one in model.earlier)
    earlier = f"This is the model at {model.visit}. It also holds one for each earlier follow-up: {visits}."
    return render(
        "notebook.html",
        Settings(),
        title=f"{capitalised(spelt_out(card.title))}, of “{card.study}”" if card else model.name,
        is_synthetic=model.synthetic,
        lead=f"It gives the probability of “{model.event}”.",
        paragraphs=[*(_performance(card) if card else ()), threshold, *[earlier] * bool(model.earlier)],
        tables=_formula_tables(model),
        contents={},
    )


def _performance(card: ModelCard) -> list[str]:
    found = card.performance
    text = (
        f"It was fitted on {found.training_patients} patients, of whom {found.training_events} had the event."
        f" Its {found.metric} was {estimate_text(found.cross_validated)} in cross-validation, and "
        f"{estimate_text(found.test)} in the test set of {found.test_patients}"
        f"{', before those joined the training set' * found.is_refitted}."
    )
    rivals = {"Shown to be better than": found.beaten, "Not shown to be better than": found.unbeaten}
    return [text, *(f"{finding}: {'; '.join(names)}." for finding, names in rivals.items() if names)]


def _formula_tables(model: Model) -> list[Table]:
    frame, tables = formula_frame(model.formula).astype(object).fillna(""), []
    titles = {"score": "The model’s terms", "radscore": "The Radscore’s terms"}
    for total, title in titles.items():
        terms = frame[frame["sum"] == total].to_dict("records")
        shown = terms[:LEADING_FEATURES] if total == "radscore" else terms
        rows = [Row([_variable(term), significant(term["coefficient"])]) for term in shown]
        note = f"The first {len(shown)} of {len(terms):,}." * (len(shown) < len(terms))
        tables += [Table(total, title, ["Variable", "Coefficient"], rows, note)] * bool(rows)
    return tables


def _variable(term: Mapping[object, object]) -> str:
    details = [term.get(column) for column in ("level", "summary", "change", "transform")]
    return ", ".join(map(str, [term["variable"] or term["kind"], *filter(None, details)]))
