"""What a survival model is judged by beside its C-index."""

from collections.abc import Mapping

from deltarad.evaluation.performance import ModelResult, SetDetails
from deltarad.evaluation.results import Results
from deltarad.evaluation.statistics.significance import SIGNIFICANCE
from deltarad.modelling.terms import term_name
from deltarad.report.blocks import Block, Paragraph, Row, Table
from deltarad.report.number_text import DASH, auc_text, fixed, p_phrase, p_text
from deltarad.report.words import Words

NOTHING_AT_HORIZON = (
    "These results are from an earlier release, which stored no AUC, calibration or net benefit at the "
    "horizon. They are left out."
)


def horizon_table(models: Mapping[str, ModelResult], words: Words) -> Block:
    if not words.headline.details:
        return Paragraph(NOTHING_AT_HORIZON)
    return Table(
        name="horizon",
        title=f"Accuracy in predicting {words.event}",
        groups=[("", 1), ("Test set", 3), ("Out of fold", 3)],
        columns=["Model", *["AUC (95% CI)", "Brier score", "Slope"] * 2],
        rows=[
            Row([words.model(name), *_cells(model.details["test"]), *_cells(model.details["out_of_fold"])])
            for name, model in models.items()
        ],
        note="The AUC and the Brier score are at the horizon, and weighted for censoring. A calibration "
        "slope of 1 is ideal. A dash means that too few patients had the event by then, or were followed "
        "that long.",
    )


def proportional_hazards_blocks(results: Results, words: Words) -> list[Block]:
    found, formula = results.proportional_hazards, words.headline.formula
    if found is None:
        why = (
            "could not be tested in this model"
            if results.exhibits
            else "were not tested by the release that ran"
        )
        return [Paragraph(f"Proportional hazards {why}.")] if words.is_survival else []
    rows = [
        Row([words.term_title(term, formula), p_text(found.terms.get(term_name(term)))])
        for term in formula.terms
    ]
    finding = (
        f"The hazard ratios change over time ({p_phrase(found.p)}), so each is an average over the "
        "follow-up. Judge the model by its calibration at the horizon."
        if found.p < SIGNIFICANCE
        else f"The hazard ratios are not shown to change over time ({p_phrase(found.p)})."
    )
    return [
        Table(
            "proportional-hazards",
            "Test of proportional hazards in the headline",
            ["Variable", "P"],
            [*rows, Row(["All together", p_text(found.p)], "strong")],
            f"Grambsch and Therneau’s test, on the Kaplan–Meier time scale. {finding}",
        )
    ]


def _cells(details: SetDetails) -> list[str]:
    auc = auc_text(details.auc_at_horizon) if details.auc_at_horizon else DASH
    return [auc, fixed(details.calibration.brier, 3), fixed(details.calibration.slope)]
