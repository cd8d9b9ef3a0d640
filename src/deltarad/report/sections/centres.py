"""The headline within centres, and in centres that it has not seen."""

from functools import partial

from deltarad.errors import listing
from deltarad.evaluation.centres import CentreResult
from deltarad.evaluation.results import Results
from deltarad.report.blocks import Block, Figure, Paragraph, Row, Section, Table
from deltarad.report.figures.forest import Estimate, draw_forest
from deltarad.report.figures.style import INK, KIND_COLOURS
from deltarad.report.number_text import auc_text
from deltarad.report.words import Words, capitalised

_POOLED = "All centres, pooled"


def centre_section(results: Results, words: Words) -> Section:
    found = results.centres
    if found is None:
        return Section("Centres", [])
    sentences = _sentences(found, results)
    blocks: list[Block] = [Paragraph(" ".join(sentences))] if sentences else []
    return Section("Centres", [*blocks, *_leave_one_out(found, words)])


def _sentences(found: CentreResult, results: Results) -> list[str]:
    metric = results.metric
    sentences = []
    if found.within:
        sentences.append(
            f"Among patients of the same centre, the headline’s out-of-fold {metric} is "
            f"{auc_text(found.within)}. Differences between centres cannot raise that figure."
        )
    if found.harmonised:
        sentences.append(
            f"ComBat adjusted the features of {listing(found.harmonised, most=len(found.harmonised))}. "
            "Those of any other centre are used as measured."
        )
    elif results.settings.harmonisation.method != "none":
        sentences.append(
            "Among patients who are alike, the features are not shown to differ between centres that are "
            "large enough to adjust, so they are used as measured."
        )
    return sentences


def _leave_one_out(found: CentreResult, words: Words) -> list[Block]:
    """Return the table of leave-one-centre-out validation, after its forest plot if any centre was scored."""
    metric, blocks = words.metric, list[Block]()
    title = "Leave-one-centre-out validation"
    note = (
        "Each centre is scored by the whole procedure fitted on the other centres, and so is not harmonised. "
        "The pooled figure is over all pairs of patients who share a centre."
        + " The test set’s patients are not counted."
        * words.has_own_test
    )
    rows = [
        Row(
            [
                one.name,
                str(one.patients),
                str(one.events),
                auc_text(one.auc) if one.auc else "too few patients",
            ]
        )
        for one in found.held_out
    ]
    if pooled := found.held_out_pooled:
        scored, colour = [one for one in found.held_out if one.auc], KIND_COLOURS[words.headline.kind]
        lines = [Estimate(f"{one.name} (n = {one.patients})", one.auc, INK) for one in scored if one.auc]
        lines.append(Estimate(_POOLED, pooled, colour, is_main=True))
        blocks.append(
            Figure("centres", title, note, partial(draw_forest, lines, f"{metric} in the centre left out"))
        )
        totals = [sum(one.patients for one in scored), sum(one.events for one in scored)]
        rows.append(Row([_POOLED, *map(str, totals), auc_text(pooled)], "strong"))
    columns = ["Centre", "Patients", capitalised(words.observed), f"{metric} (95% CI)"]
    return [*blocks, Table("centres", title, columns, rows, note)]
