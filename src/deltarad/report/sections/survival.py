"""Survival by predicted group."""

from functools import partial

from deltarad.errors import counted
from deltarad.evaluation.results import Results
from deltarad.evaluation.survival import SurvivalResult
from deltarad.report.blocks import Block, Figure, Paragraph, Row, Section, Table
from deltarad.report.figures.survival import GROUPS, draw_survival
from deltarad.report.number_text import auc_text, p_phrase, p_text, ratio_text, significant
from deltarad.report.words import Words


def survival_section(results: Results, words: Words) -> Section:
    blocks: list[Block] = []
    for number, found in enumerate(results.survival, 1):
        if not found.curves:
            counts = f"{counted(found.events, 'event')} in {counted(found.patients, 'patient')}"
            blocks.append(Paragraph(f"{found.name} was not analysed: there are only {counts}."))
            continue
        clock = (found.unit or "time").capitalize() + " from the follow-up scan" * found.from_followup
        title = f"{found.name} by predicted group"
        caption = _caption(found, results, words)
        blocks += [
            Figure(f"survival-{number}", title, caption, partial(draw_survival, found, clock)),
            _table(f"survival-{number}", found, words),
        ]
    return Section("Survival", blocks)


def _caption(found: SurvivalResult, results: Results, words: Words) -> str:
    text = (
        "Each patient’s group comes from models and thresholds that were fitted without them. The curves "
        "are those of the cross-validation’s first repeat, and P is pooled over all its repeats. "
        "Bands are 95% intervals, and ticks mark censoring."
    )
    if not words.is_survival:
        text += f" High risk is a prediction of “{words.other if results.event_is_good else words.event}”."
    elif results.event_is_good and found is results.survival[0]:
        text += " The event is a good one, so a high risk of it is favourable."
    text += " The test set’s patients are not counted." * words.has_own_test
    if found.ended_before_clock:
        text += f" Left out, as their time had ended by the follow-up scan: {found.ended_before_clock}."
    if found.unknown:
        text += f" Left out, as their time is not known: {found.unknown}."
    if words.has_change and not found.from_followup:
        text += (
            " No scan has a date, so the clock could not start at the follow-up scan, and these curves "
            "include time that every patient had to survive. Give dates or [survival] followup_time."
        )
    if found.name.startswith("Progression") and results.response and results.settings.outcome.column is None:
        text += " The outcome is itself defined by progression, so this is not independent evidence."
    return text


def _table(name: str, found: SurvivalResult, words: Words) -> Table:
    rows = [Row([f"Median {found.unit or 'time'}", "", ""], "heading")]
    for group, curve in found.curves.items():
        median = "not reached" if curve.median is None else significant(curve.median)
        label = (
            f"{GROUPS[group][0]} ({counted(curve.events, 'event')} in {counted(curve.patients, 'patient')})"
        )
        rows.append(Row([label, median, ""], "indented"))
    titles = {
        "group": "High against low predicted risk",
        "score": "One SD of the risk score",
        "beside size": f"One SD of the risk score, adjusted for {words.model_in_sentence('size')}",
    }
    rows += [Row(["Hazard ratio", "", ""], "heading")] * bool(found.hazard_ratios)
    for key, one in found.hazard_ratios.items():
        ratio = ratio_text(one.ratio, one.low, one.high)
        rows.append(Row([titles[key], ratio, p_text(one.p)], "indented"))
    rows.append(Row(["Harrell’s C-index", "", ""], "heading"))
    rows += [Row([words.model(model), auc_text(c), ""], "indented") for model, c in found.concordance.items()]
    note = (
        "Every score is out of fold. Hazard ratios are the headline’s, from Cox "
        "regression with Efron’s ties, "
        "and are pooled over the repeats, as is the C-index. They assume proportional hazards."
    )
    if found.proportional_hazards_p is not None:
        note += f" In the test of that assumption for the score, {p_phrase(found.proportional_hazards_p)}."
    return Table(name, found.name, ["", "Estimate (95% CI)", "P"], rows, note)
