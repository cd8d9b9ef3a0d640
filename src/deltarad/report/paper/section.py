"""The supplement that holds the paper's exhibits, each with its caption."""

from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_uppercase

from deltarad.errors import listing
from deltarad.evaluation.results import Results
from deltarad.report.blocks import Block, Figure, Paragraph, Section
from deltarad.report.figures.curves import ModelCurves
from deltarad.report.figures.responses.burden import LARGEST_CHANGE_SHOWN
from deltarad.report.figures.style import KIND_COLOURS, SET_TITLES
from deltarad.report.number_text import auc_text
from deltarad.report.paper.performance import LEADING_SHOWN, Approach, draw_performance
from deltarad.report.paper.response import (
    DeltaCohort,
    TitledNomogram,
    draw_delta_waterfall,
    draw_response_and_nomograms,
)
from deltarad.report.paper.tables import accuracy_blocks, grouping_blocks
from deltarad.report.paper.workflow import draw_study_design, draw_workflow, workflow_steps
from deltarad.report.sections.patients import flow_stages
from deltarad.report.words import Words, capitalised, joined, signature_name

NOT_STORED = (
    "These results are from an earlier release, which did not store the characteristics by set and by "
    "subgroup, the test of TL against LL accuracy, or the waterfall of the delta cohort. They are left "
    "out. Run the study again to have them."
)
_APPROACHES = {"LL": "Largest lesion", "TL": "All target lesions"}
_KINDS = {"combined": "Combined model", "signature": "Signature", "clinical": "Clinical factors"}


def paper_section(results: Results, words: Words) -> Section:
    steps, cohort = workflow_steps(results, words), _delta_cohort(results, words)
    workflow = "Each step as it ran. Every fitted step was learnt on training patients only."
    blocks: list[Block] = [Paragraph(NOT_STORED)] if results.exhibits is None else []
    blocks += [
        Figure("workflow", "Study workflow", workflow, partial(draw_workflow, steps)),
        Figure(
            "study-design",
            "Study workflow and patient flow",
            f"(A) {workflow} (B) Every patient listed is accounted for.",
            partial(draw_study_design, steps, flow_stages(results, words)),
        ),
    ]
    if cohort:
        title, draw = "Change in tumour burden in the delta analysis", partial(draw_delta_waterfall, cohort)
        blocks.append(Figure("delta-waterfall", title, _waterfall_caption(cohort), draw))
    blocks += _response_and_nomograms(cohort, results, words)
    blocks += [_performance(results, words)] if words.headline.details else []
    blocks += [*grouping_blocks(results, words), *accuracy_blocks(results, words)]
    return Section("Exhibits for a manuscript", blocks, is_supplement=True)


def _approaches(results: Results, words: Words) -> dict[str, str]:
    """Return the names of the headline's LL and TL models by title. A lone headline has no title."""
    largest = results.headline.replace("-TL-", "-LL-")
    if largest == results.headline or largest not in results.models or not words.is_shown(largest):
        return {"": results.headline}
    return {_APPROACHES["LL"]: largest, _APPROACHES["TL"]: results.headline}


def _delta_cohort(results: Results, words: Words) -> DeltaCohort | None:
    found = results.exhibits and results.exhibits.waterfall
    if not (found and found.bars):
        return None
    courses = {course.patient: course for course in (results.response.courses if results.response else ())}
    return DeltaCohort(found, courses, words.observed, "censored" if words.is_survival else words.other)


def _waterfall_caption(cohort: DeltaCohort) -> str:
    found = cohort.waterfall
    text = "One bar for each patient of the delta analysis, over the targets evaluated at both visits. "
    text += (
        f"Colour is the response at the follow-up scan, and a tick marks “{cohort.event}”."
        if cohort.has_responses
        else "Colour is the outcome."
    )
    text += " Dashed lines mark +20% and −30%." * found.is_diameter
    text += f" Growth over +{LARGEST_CHANGE_SHOWN}% is cut off." * (
        found.bars[0].percent > LARGEST_CHANGE_SHOWN
    )
    if found.unmeasured:
        text += f" With no size, and so no bar ({len(found.unmeasured)}): {listing(found.unmeasured)}."
    return text


def _response_and_nomograms(cohort: DeltaCohort | None, results: Results, words: Words) -> list[Block]:
    """Return the figure of waterfall, Sankey diagram and nomograms, if it has several panels."""
    responses = (
        results.response if results.response and any(one.visits for one in results.response.courses) else None
    )
    nomograms = list(_nomograms(results, words))
    panels = [_waterfall_caption(cohort)] if cohort else []
    panels += ["How every assessed patient moved between responses, up to their label."] * bool(responses)
    panels += [f"{one.title}, fitted on {words.saved_from}." for one in nomograms]
    subjects = ["response"] * bool(cohort or responses) + ["nomogram" + "s" * (len(nomograms) > 1)] * bool(
        nomograms
    )
    figure = Figure(
        "response-and-nomograms",
        capitalised(joined(subjects)),
        " ".join(f"({letter}) {text}" for letter, text in zip(ascii_uppercase, panels, strict=False)),
        partial(draw_response_and_nomograms, cohort, responses, nomograms),
    )
    return [figure] if len(panels) > 1 else []


def _nomograms(results: Results, words: Words) -> Iterator[TitledNomogram]:
    for title, name in _approaches(results, words).items():
        model = results.models[name]
        if model.nomogram:
            yield TitledNomogram(
                f"Nomogram, {title.lower()}" if title else "Nomogram",
                model.nomogram,
                [words.term_title(term, model.formula) for term in model.formula.terms],
                words.event,
                KIND_COLOURS[model.kind if name == results.headline else "signature"],
            )


def _performance(results: Results, words: Words) -> Figure:
    approaches = [
        _approach(title, name, results, words) for title, name in _approaches(results, words).items()
    ]
    judged_in = "test" if words.has_own_test else "out_of_fold"

    def letters(panel: int) -> str:
        return f"({', '.join(ascii_uppercase[panel : 3 * len(approaches) : 3])})"

    selection = (
        f"The LASSO’s cross-validated deviance ± 1 SE in {words.saved_from}. The dashed line is the chosen "
        "penalty."
        if results.settings.signature.learner == "lasso"
        else "The features with the greatest shares of the variance of the signature’s Radscore."
        + " Each is a change from baseline, unless its name says otherwise." * words.has_change
    )
    caption = [
        *(
            f"({ascii_uppercase[3 * at]}–{ascii_uppercase[3 * at + 2]}) {one.title}."
            for at, one in enumerate(approaches)
            if one.title
        ),
        f"{letters(0)} {selection}",
        f"{letters(1)} ROC curves{' at the horizon' * words.is_survival} of models that were fitted to "
        "the training set, which flatters them there.",
        *_areas(approaches),
        f"{letters(2)} The net benefit of acting on a prediction of “{words.event}”, "
        f"{'in the test set' if words.has_own_test else 'out of fold'}.",
    ]
    rule = results.settings.signature.penalty
    return Figure(
        "selection-roc-decision",
        "Features, ROC curves and decision curves",
        " ".join(caption),
        partial(draw_performance, approaches, rule, judged_in, is_survival=words.is_survival),
    )


def _approach(title: str, name: str, results: Results, words: Words) -> Approach:
    names = [one for one in (name, signature_name(name), "clinical") if one in results.models]
    signature, leading = results.models[signature_name(name)], []
    if (stored := signature.formula.signature) and signature.drivers:
        # The caption says that these are changes, since the panel has little room.
        titles = [
            words.input_title(one.model_copy(update={"change": None}))
            for one in stored.inputs[:LEADING_SHOWN]
        ]
        leading = list(zip(titles, signature.drivers.inputs, strict=False))
    models = {_KINDS[results.models[one].kind]: ModelCurves.of(results.models[one]) for one in names}
    return Approach(
        title, results.lasso.get(signature_name(name)), leading, bool(stored and stored.inputs), models
    )


def _areas(approaches: Sequence[Approach]) -> Iterator[str]:
    """Yield a sentence with the AUCs of each approach's first model."""
    for one in approaches:
        label, model = next(iter(one.models.items()))
        areas = [
            f"{auc_text(model.details[name].auc_at_horizon or getattr(model, name))} "
            f"in the {SET_TITLES[name].lower()}"
            for name in ("train", "test")
            if model.details[name].roc
        ]
        if areas:
            yield f"{label}{f', {one.title.lower()}' * bool(one.title)}: AUC {joined(areas)}."
