"""What the report holds, and in what order."""

from functools import partial

import pandas as pd

from deltarad.evaluation.results import Results
from deltarad.report.blocks import Block, Figure, Paragraph, Section
from deltarad.report.calculator import calculator_block
from deltarad.report.figures.forest import draw_forest
from deltarad.report.methods import methods_paragraphs
from deltarad.report.model_blocks import (
    labelled,
    nomogram_block,
    roc_figure,
    signature_blocks,
    signature_name,
    usefulness_figures,
    with_rivals,
)
from deltarad.report.patient_section import patient_section
from deltarad.report.response_section import response_section
from deltarad.report.tables.models import regression_table
from deltarad.report.tables.performance import auc_table, comparison_table, threshold_table
from deltarad.report.tables.subsets import biomarker_table, not_progressed_table, subgroup_table
from deltarad.report.words import Words


def outline(results: Results, predictions: pd.DataFrame) -> list[Section]:
    """The first section is the opening's."""
    words, headline = Words(results), results.headline
    kind, timing = results.models[headline].kind, results.models[headline].formula.timing
    peers = [name for name, model in results.models.items() if model.kind == kind and words.is_shown(name)]
    main = [name for name in peers if results.models[name].formula.timing == timing]
    rivals = with_rivals(headline, results)
    forest = Figure(
        "summary",
        "The headline beside simpler models" if len(rivals) > 1 else "The headline’s discrimination",
        "The mean AUC over the folds, on the same patients. The dashed line is chance.",
        partial(draw_forest, labelled(rivals, words)),
    )
    performance: list[Block] = [auc_table(results, words), roc_figure(headline, results, words)]
    if (comparisons := comparison_table(results, words)).rows:
        performance.append(comparisons)
    if results.not_progressed and results.not_progressed.aucs:
        performance.append(not_progressed_table(results.not_progressed, words))
    sections = [
        Section("Answer", [forest]),
        patient_section(results, words),
        Section(
            "Nomogram",
            [
                *_regressions("regression", "Multivariable logistic regression", main, results, words),
                nomogram_block(headline, results, words),
                calculator_block(headline, results, words),
            ],
        ),
        Section("Signature", signature_blocks(signature_name(headline), results, predictions, words)),
        Section("Discrimination", [*performance, threshold_table(rivals, words)]),
        Section("Calibration and net benefit", usefulness_figures(headline, results, words)),
        Section(
            "Subgroups",
            [subgroup_table(n, found, results, words) for n, found in enumerate(results.subgroups, 1)],
        ),
        Section("Biomarker", _biomarker(results, words)),
        *([response_section(results.response)] if results.response and results.response.courses else []),
        Section("Methods", [Paragraph(text) for text in methods_paragraphs(results, words)]),
    ]
    for name in (name for name in peers if name != headline):
        blocks = signature_blocks(signature_name(name), results, predictions, words)
        if name not in main:
            blocks += _regressions(
                f"regression-{name}", f"The {words.model_in_sentence(name)}", [name], results, words
            )
        blocks += [nomogram_block(name, results, words), roc_figure(name, results, words)]
        if name in main:
            blocks += usefulness_figures(name, results, words)
        sections.append(Section(words.model(name).removesuffix(f" {kind}"), blocks, is_supplement=True))
    comparators = [comparison.second for comparison in results.against_comparators]
    blocks = _regressions("regression-comparators", "The comparators", comparators, results, words)
    sections.append(Section("Comparators", blocks, is_supplement=True))
    return [section for section in sections if section.blocks]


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
