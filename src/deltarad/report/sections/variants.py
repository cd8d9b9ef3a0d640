"""The sensitivity analyses, in one table and one forest plot."""

from functools import partial

from deltarad.evaluation.results import Results
from deltarad.evaluation.statistics.intervals import Difference
from deltarad.evaluation.variants import VariantResult
from deltarad.report.blocks import Block, Figure, Row, Section, Table
from deltarad.report.figures.forest import draw_differences
from deltarad.report.number_text import DASH, auc_text, difference_text, p_text
from deltarad.report.words import Words


def variant_section(results: Results, words: Words) -> Section:
    title, metric, variants = "Sensitivity analyses", words.metric, results.variants
    if not variants:
        return Section(title, [])
    own, lead = words.headline, {one.second: one.cross_validated for one in results.against_comparators}
    first = ["Headline", DASH, str(own.patients), auc_text(own.cross_validated), DASH, DASH]
    rows = [
        Row([*first, _text(lead.get(results.base_model or ""))], "strong"),
        *(_row(name, found) for name, found in variants.items()),
    ]
    paired = (
        "Each difference is paired: it is taken fold by fold, on the headline’s folds and among the patients "
        "whom both have. No variant changes the headline."
    )
    columns = ["Variant", "Changes", "Patients", f"{metric} (95% CI)", "Less the headline (95% CI)", "P"]
    note = f"Each {metric} is cross-validated, and is what a separate run of that variant gives. {paired}"
    blocks: list[Block] = [
        Table("variants", title, [*columns, "Lead over its base model (95% CI)"], rows, note, text_columns=2)
    ]
    if lines := [(name, found.difference) for name, found in variants.items() if found.difference]:
        draw = partial(draw_differences, lines, f"Cross-validated {metric}, less the headline’s")
        caption = f"A variant whose line crosses 0 is not shown to differ from the headline. {paired}"
        blocks.append(Figure("variants", "The variants against the headline", caption, draw))
    return Section(title, blocks)


def _row(name: str, found: VariantResult) -> Row:
    changes = "; ".join(f"{key} = {value}" for key, value in found.changes.items())
    gap = found.difference
    compared = [difference_text(gap), p_text(gap.p)] if gap else ["too few shared patients", DASH]
    return Row(
        [
            name,
            changes,
            str(found.patients),
            auc_text(found.cross_validated),
            *compared,
            _text(found.over_base),
        ]
    )


def _text(difference: Difference | None) -> str:
    return difference_text(difference) if difference else DASH
