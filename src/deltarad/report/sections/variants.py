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
    tested = [auc_text(own.test)] * words.has_own_test
    first = ["Headline", DASH, str(own.details["out_of_fold"].patients), auc_text(own.cross_validated)]
    rows = [
        Row([*first, DASH, DASH, _text(lead.get(results.base_model or "")), *tested], "strong"),
        *(_row(name, found, with_test=words.has_own_test) for name, found in variants.items()),
    ]
    paired = (
        "Each difference is paired: the variant is cross-validated on the headline’s folds, and compared "
        "among the patients whom both have. No variant changes the headline."
    )
    columns = [
        *("Variant", "Changes", "Patients", f"Cross-validated {metric} (95% CI)"),
        *("Less the headline (95% CI)", "P", "Lead over its base model (95% CI)"),
        *[f"Test-set {metric} (95% CI)"] * words.has_own_test,
    ]
    note = (
        f"Patients are those cross-validated. Each {metric} is what a separate run of that variant gives, on "
        "its own folds, so with other patients or another seed it need not differ by the amount shown. "
        f"{paired}"
    )
    blocks: list[Block] = [Table("variants", title, columns, rows, note, text_columns=2)]
    if lines := [(name, found.difference) for name, found in variants.items() if found.difference]:
        draw = partial(draw_differences, lines, f"Cross-validated {metric}, less the headline’s")
        caption = f"A variant whose line crosses 0 is not shown to differ from the headline. {paired}"
        blocks.append(Figure("variants", "The variants against the headline", caption, draw))
    return Section(title, blocks)


def _row(name: str, found: VariantResult, *, with_test: bool) -> Row:
    changes = "; ".join(f"{key} = {value}" for key, value in found.changes.items())
    gap = found.difference
    compared = [difference_text(gap), p_text(gap.p)] if gap else ["too few shared patients", DASH]
    own = [str(found.patients), auc_text(found.cross_validated)]
    return Row([name, changes, *own, *compared, _text(found.over_base), *[auc_text(found.test)] * with_test])


def _text(difference: Difference | None) -> str:
    return difference_text(difference) if difference else DASH
