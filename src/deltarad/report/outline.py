"""What the report holds, and in what order."""

from collections.abc import Iterator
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
    """Return the report's sections in order. The first holds what stands beside the opening answer."""
    words = Words(results)
    every = [*_main_text(results, predictions, words), *_supplement(results, predictions, words)]
    sections = [explaining_approaches(section) for section in every if section.blocks]
    return [*sections, checklist_section(results, sections, words)]


def _main_text(results: Results, predictions: pd.DataFrame, words: Words) -> Iterator[Section]:
    headline = results.headline
    rivals = with_rivals(headline, results)
    yield Section("Answer", [_summary(rivals, results, words)])
    yield patient_section(results, words)
    yield _nomogram_section(results, words)
    yield Section("Signature", radscore_blocks(headline, results, predictions, words))
    for name, model in rivals.items():
        if model.kind == "sparse":
            yield Section("The paper’s sparse signature", radscore_blocks(name, results, predictions, words))
    yield _discrimination_section(rivals, results, words)
    yield visit_section(results, words)
    yield Section("Calibration and net benefit", usefulness_figures(headline, results, words))
    yield centre_section(results, words)
    yield survival_section(results, words)
    yield robustness_section(results, words)
    yield variant_section(results, words)
    subgroups = enumerate(results.subgroups, 1)
    yield Section("Subgroups", [subgroup_table(number, found, results, words) for number, found in subgroups])
    yield Section("Biomarker", _biomarker(results, words))
    if results.response and results.response.courses:
        yield response_section(results.response)
    yield methods_section(results, words)


def _supplement(results: Results, predictions: pd.DataFrame, words: Words) -> Iterator[Section]:
    yield paper_section(results, words)
    if words.has_additions and words.headline.kind == "combined":
        alone = radscore_blocks(signature_name(results.headline), results, predictions, words)
        yield Section("The images alone", alone, is_supplement=True)
    for name in _peers(results, words):
        if name != results.headline:
            yield _peer_section(name, results, predictions, words)
    comparators = [comparison.second for comparison in results.against_comparators]
    blocks = _regressions("regression-comparators", "The comparators", comparators, results, words)
    yield Section("Comparators", blocks, is_supplement=True)
    yield Section("The tables as read", account_blocks(results.tables), is_supplement=True)


def _peers(results: Results, words: Words) -> list[str]:
    """Return the models of the headline's kind, at every timing and by either approach."""
    kind = words.headline.kind
    return [name for name, model in results.models.items() if model.kind == kind and words.is_shown(name)]


def _has_headlines_timing(name: str, results: Results) -> bool:
    return results.models[name].formula.timing == results.models[results.headline].formula.timing


def _nomogram_section(results: Results, words: Words) -> Section:
    headline, formula = results.headline, words.headline.formula
    title = f"Multivariable {'Cox' if words.is_survival else 'logistic'} regression"
    models = [name for name in _peers(results, words) if _has_headlines_timing(name, results)]
    blocks = [
        *_regressions("regression", title, models, results, words),
        *proportional_hazards_blocks(results, words),
        nomogram_block(headline, results, words),
        calculator_block(headline, results, words),
        *score_blocks(formula, words),
        *formula_link(headline, formula),
    ]
    return Section("Nomogram", blocks)


def _discrimination_section(rivals: dict[str, ModelResult], results: Results, words: Words) -> Section:
    blocks: list[Block] = [auc_table(results, words), *roc_figures(results.headline, results, words)]
    if (comparisons := comparison_table(results, words)).rows:
        blocks.append(comparisons)
    if results.not_progressed and results.not_progressed.aucs:
        blocks.append(not_progressed_table(results.not_progressed, words))
    blocks.append(horizon_table(rivals, words) if words.is_survival else threshold_table(rivals, words))
    return Section("Discrimination", blocks)


def _peer_section(name: str, results: Results, predictions: pd.DataFrame, words: Words) -> Section:
    """Return another model's section. One of the headline's timing has its regression in the main text."""
    model, is_in_main_text = results.models[name], _has_headlines_timing(name, results)
    blocks = radscore_blocks(name, results, predictions, words)
    if not is_in_main_text:
        blocks += _regressions(
            f"regression-{name}", f"The {words.model_in_sentence(name)}", [name], results, words
        )
    blocks += [nomogram_block(name, results, words), *formula_link(name, model.formula)]
    blocks += roc_figures(name, results, words)
    if is_in_main_text:
        blocks += usefulness_figures(name, results, words)
    return Section(words.model(name).removesuffix(f" {model.kind}"), blocks, is_supplement=True)


def _summary(rivals: dict[str, ModelResult], results: Results, words: Words) -> Figure:
    """Return the forest plot of the AUCs that the verdict rests on."""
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
