"""What the report holds, and in what order."""

from functools import partial

import pandas as pd

from deltarad.evaluation.performance import ModelResult
from deltarad.evaluation.results import Results
from deltarad.report.blocks import Block, Figure, Paragraph, Section, explaining_approaches
from deltarad.report.calculator import calculator_block
from deltarad.report.checklists.evidence import checklist_section
from deltarad.report.figures.forest import Estimate, draw_forest
from deltarad.report.figures.style import INK, KIND_COLOURS
from deltarad.report.formulas import formula_link, score_blocks
from deltarad.report.paper.section import paper_section
from deltarad.report.sections.centres import centre_section
from deltarad.report.sections.methods import methods_section
from deltarad.report.sections.models import (
    nomogram_block,
    roc_figures,
    usefulness_figures,
    with_rivals,
)
from deltarad.report.sections.patients import patient_section
from deltarad.report.sections.response import response_section
from deltarad.report.sections.robustness import robustness_section
from deltarad.report.sections.signatures import radscore_blocks
from deltarad.report.sections.survival import survival_section
from deltarad.report.sections.variants import variant_section
from deltarad.report.sections.visits import visit_section
from deltarad.report.tables.accounts import account_blocks
from deltarad.report.tables.horizon import horizon_table, proportional_hazards_blocks
from deltarad.report.tables.models import regression_table
from deltarad.report.tables.performance import auc_table, comparison_table, threshold_table
from deltarad.report.tables.subsets import biomarker_table, not_progressed_table, subgroup_table
from deltarad.report.words import Words, signature_name


def outline(results: Results, predictions: pd.DataFrame) -> list[Section]:
    """The first section is the opening's."""
    words, headline = Words(results), results.headline
    kind, timing = results.models[headline].kind, results.models[headline].formula.timing
    peers = [name for name, model in results.models.items() if model.kind == kind and words.is_shown(name)]
    main = [name for name in peers if results.models[name].formula.timing == timing]
    rivals = with_rivals(headline, results)
    performance: list[Block] = [auc_table(results, words), *roc_figures(headline, results, words)]
    if (comparisons := comparison_table(results, words)).rows:
        performance.append(comparisons)
    if results.not_progressed and results.not_progressed.aucs:
        performance.append(not_progressed_table(results.not_progressed, words))
    performance.append(horizon_table(rivals, words) if words.is_survival else threshold_table(rivals, words))
    formula = words.headline.formula
    sparse = [name for name, model in rivals.items() if model.kind == "sparse"]
    regression = f"Multivariable {'Cox' if words.is_survival else 'logistic'} regression"
    sections = [
        Section("Answer", [_summary(rivals, results, words)]),
        patient_section(results, words),
        Section(
            "Nomogram",
            [
                *_regressions("regression", regression, main, results, words),
                *proportional_hazards_blocks(results, words),
                nomogram_block(headline, results, words),
                calculator_block(headline, results, words),
                *score_blocks(formula, words),
                *formula_link(headline, formula),
            ],
        ),
        Section("Signature", radscore_blocks(headline, results, predictions, words)),
        *(
            Section("The paper’s sparse signature", radscore_blocks(name, results, predictions, words))
            for name in sparse
        ),
        Section("Discrimination", performance),
        visit_section(results, words),
        Section("Calibration and net benefit", usefulness_figures(headline, results, words)),
        centre_section(results, words),
        survival_section(results, words),
        robustness_section(results, words),
        variant_section(results, words),
        Section(
            "Subgroups",
            [subgroup_table(n, found, results, words) for n, found in enumerate(results.subgroups, 1)],
        ),
        Section("Biomarker", _biomarker(results, words)),
        *([response_section(results.response)] if results.response and results.response.courses else []),
        methods_section(results, words),
        paper_section(results, words),
    ]
    if words.has_additions and kind == "combined":
        alone = radscore_blocks(signature_name(headline), results, predictions, words)
        sections.append(Section("The images alone", alone, is_supplement=True))
    for name in (name for name in peers if name != headline):
        blocks = radscore_blocks(name, results, predictions, words)
        if name not in main:
            blocks += _regressions(
                f"regression-{name}", f"The {words.model_in_sentence(name)}", [name], results, words
            )
        blocks += [nomogram_block(name, results, words), *formula_link(name, results.models[name].formula)]
        blocks += roc_figures(name, results, words)
        if name in main:
            blocks += usefulness_figures(name, results, words)
        sections.append(Section(words.model(name).removesuffix(f" {kind}"), blocks, is_supplement=True))
    comparators = [comparison.second for comparison in results.against_comparators]
    blocks = _regressions("regression-comparators", "The comparators", comparators, results, words)
    sections.append(Section("Comparators", blocks, is_supplement=True))
    sections.append(Section("The tables as read", account_blocks(results.tables), is_supplement=True))
    sections = [explaining_approaches(section) for section in sections if section.blocks]
    return [*sections, checklist_section(results, sections, words)]


def _summary(rivals: dict[str, ModelResult], results: Results, words: Words) -> Figure:
    """Of the figures that the verdict rests on."""
    estimates = [
        Estimate(
            words.model(name),
            getattr(model, results.judged_on),
            KIND_COLOURS[model.kind],
            name == results.headline,
        )
        for name, model in rivals.items()
    ]
    if own := results.classifier:
        estimates.append(Estimate(own.name, getattr(own, results.judged_on), INK))
    what = f"{words.metric} in the test set" if words.has_own_test else f"mean {words.metric} over the folds"
    return Figure(
        "summary",
        "The headline beside simpler models" if len(rivals) > 1 else "The headline’s discrimination",
        f"The {what}, on the same patients. The dashed line is chance.",
        partial(draw_forest, estimates, what if words.has_own_test else f"Cross-validated {words.metric}"),
    )


def _regressions(name: str, title: str, models: list[str], results: Results, words: Words) -> list[Block]:
    fitted = {model: results.models[model] for model in models if results.models[model].coefficients}
    return [regression_table(name, title, fitted, words)] if fitted else []


def _biomarker(results: Results, words: Words) -> list[Block]:
    found = results.biomarker
    if found is None:
        return []
    if found.marker is None:
        counts = f"{found.patients}, of whom {found.events} are “{words.event}”"
        return [Paragraph(f"Too few patients have the biomarker for a comparison: {counts}.")]
    return [biomarker_table(found, found.marker, results, words)]
