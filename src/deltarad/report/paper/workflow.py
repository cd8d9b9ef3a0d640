"""The study's workflow, in words that come from the settings that ran."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from matplotlib.figure import Figure

from deltarad.evaluation.results import Results
from deltarad.report.figures.flow import GAP_IN, MAIN_FILL, Arrow, Box, Stage, draw_boxes, flow_part
from deltarad.report.figures.layout import EDGE_IN, Part, alone, lettered
from deltarad.report.figures.style import page_width
from deltarad.report.words import Words

# Steps stand side by side only if each is then this wide.
LEAST_STEP_IN = 1.15
Step = Sequence[str]
"""A heading, followed by its lines."""


def workflow_steps(results: Results, words: Words) -> list[Step]:
    return [
        ["Data", *_data(results, words)],
        ["Features", *_features(results, words)],
        ["Radscore", *_radscore(results, words)],
        ["Model", *_model(results, words)],
        ["Validation", *_validation(results, words)],
    ]


def draw_workflow(steps: Sequence[Step]) -> Figure:
    return alone(workflow_part(steps))


def draw_study_design(steps: Sequence[Step], stages: Sequence[Stage]) -> Figure:
    return lettered(
        [{"Workflow": partial(workflow_part, steps)}, {"Patient flow": partial(flow_part, stages)}]
    )


def workflow_part(steps: Sequence[Step]) -> Part:
    room = page_width() - 2 * EDGE_IN
    width = (room - GAP_IN * (len(steps) - 1)) / len(steps)
    arrows: list[Arrow]
    if width >= LEAST_STEP_IN:
        boxes = [Box(step, width, MAIN_FILL, 7.5, gap=0.06) for step in steps]
        height = max(box.height for box in boxes)
        for at, box in enumerate(boxes):
            box.left, box.top, box.height = EDGE_IN + at * (width + GAP_IN), EDGE_IN, height
        middle = EDGE_IN + height / 2
        arrows = [[(box.left - GAP_IN, middle), (box.left, middle)] for box in boxes[1:]]
    else:
        boxes, middle = (
            [Box(step, room, MAIN_FILL, 7.5).at(EDGE_IN, EDGE_IN) for step in steps],
            page_width() / 2,
        )
        for above, box in pairwise(boxes):
            box.top = above.top + above.height + GAP_IN
        arrows = [[(middle, box.top - GAP_IN), (middle, box.top)] for box in boxes[1:]]
    return Part(boxes[-1].top + boxes[-1].height + EDGE_IN, partial(draw_boxes, boxes, arrows))


def _data(results: Results, words: Words) -> Iterator[str]:
    first = results.analyses[0]
    lesions = "" if words.one_lesion_each else f" with {first.lesions} target lesions"
    yield f"{first.everyone.patients} patients{lesions}"
    later = f" and {len(results.by_visit)} follow-ups" if len(results.by_visit) > 1 else " and follow-up"
    if results.source == "scans":
        yield f"{results.settings.extraction.kind.title} at baseline{later * words.has_change}"
    elif words.has_change:
        yield f"Baseline{later}"
    is_derived = results.response and results.settings.outcome.column is None
    yield f"To predict: {words.event}" + (
        f", by {results.response.criteria}" if results.response and is_derived else ""
    )


def _features(results: Results, words: Words) -> Iterator[str]:
    chosen = results.settings.extraction
    if results.source != "scans":
        yield "Read from a table"
    else:
        if isinstance(chosen.spacing_mm, float):
            yield f"Resampled to {chosen.spacing_mm:g} mm"
        yield "IBSI features" if chosen.features == "ibsi" else "The features of Liu et al."
    if not words.one_lesion_each:
        yield "All target lesions (TL)" + ", or the largest (LL)" * ("LL" not in results.unavailable)
    if words.has_change:
        yield "Change from baseline" + " and since the last visit, and its rate" * (len(results.by_visit) > 1)


def _radscore(results: Results, words: Words) -> Iterator[str]:
    settings = results.settings
    if results.reliability and settings.reliability.least_icc:
        yield f"Features with an ICC of {settings.reliability.least_icc:g} or more"
    if results.centres and results.centres.harmonised:
        yield "Centres harmonised by ComBat"
    if settings.signature.learner == "lasso":
        yield f"mRMR keeps up to {settings.signature.mrmr_features} features"
        yield f"LASSO {'Cox' if words.is_survival else 'logistic'} regression"
    else:
        yield "An ensemble weighs every feature"


def _model(results: Results, words: Words) -> Iterator[str]:
    if words.headline.kind != "combined":
        yield "The Radscore alone"
    else:
        yield f"{'Cox' if words.is_survival else 'Logistic'} regression"
        base = results.leads.keys() - {"centre"} if results.settings.starts_from_base else {"clinical"}
        yield f"The Radscore, with {words.known(base)}"
    if words.headline.nomogram:
        yield "Nomogram"


def _validation(results: Results, words: Words) -> Iterator[str]:
    split, chosen = results.analyses[-1], results.settings.validation
    yield f"{split.train.patients} training and {split.test.patients} test patients"
    yield f"{chosen.repeats} × {chosen.folds}-fold cross-validation"
    yield words.metric + ", calibration and net benefit" * bool(words.headline.details)
    if results.leads:
        yield "Against simpler models"
