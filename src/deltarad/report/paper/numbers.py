"""The numbers behind the figures of this package. Each function takes what its drawing function takes."""

from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from deltarad.criteria.course import ResponseResults
from deltarad.report.blocks import FigureRows
from deltarad.report.figures import numbers
from deltarad.report.figures.flow import Stage
from deltarad.report.figures.responses.numbers import sankey_rows
from deltarad.report.paper import performance, response, workflow
from deltarad.settings.study import PenaltyRule


def _in_panel(panel: str, rows: FigureRows) -> FigureRows:
    return ({"panel": panel} | row for row in rows)


def _workflow(steps: Sequence[workflow.Step]) -> FigureRows:
    return ({"box": title, "text": "; ".join(lines)} for title, *lines in steps)


def _study_design(steps: Sequence[workflow.Step], stages: Sequence[Stage]) -> FigureRows:
    yield from _in_panel("Workflow", _workflow(steps))
    yield from _in_panel("Patient flow", numbers.flow_rows(stages))


def _waterfall(cohort: response.DeltaCohort) -> FigureRows:
    for bar in cohort.waterfall.bars:
        course = cohort.courses.get(bar.patient)
        yield {
            "patient": bar.patient,
            "change_percent": bar.percent,
            "response": bar.first_response or "not known",
            "outcome": cohort.event if bar.had_event else cohort.other,
            "pseudo_progression": course and course.pseudo_progression,
            "hyper_progression": course and bool(course.hyper_progression),
        }


def _response_and_nomograms(
    cohort: response.DeltaCohort | None,
    responses: ResponseResults | None,
    nomograms: Sequence[response.TitledNomogram],
) -> FigureRows:
    if cohort:
        yield from _in_panel("Waterfall", _waterfall(cohort))
    if responses:
        yield from _in_panel("Sankey diagram", sankey_rows(responses))
    for one in nomograms:
        yield from _in_panel(one.title, numbers.nomogram_rows(one.nomogram, one.terms, one.event, one.colour))


def _performance(approaches: Sequence[performance.Approach], rule: PenaltyRule, judged_in: str) -> FigureRows:
    for one in approaches:
        rows = [
            *_in_panel("LASSO", numbers.lasso_rows(one.lasso, rule) if one.lasso else iter(())),
            *(
                {"panel": "Leading features", "name": name, "share_percent": 100 * share}
                for name, share in one.leading
            ),
            *_in_panel("ROC", numbers.roc_rows(one.models)),
            *_in_panel("Decision curves", numbers.decision_rows(one.models, [judged_in])),
        ]
        yield from ({"approach": one.title} | row for row in rows)


ROWS: dict[Callable[..., Figure], Callable[..., FigureRows]] = {
    workflow.draw_workflow: _workflow,
    workflow.draw_study_design: _study_design,
    response.draw_delta_waterfall: _waterfall,
    response.draw_response_and_nomograms: _response_and_nomograms,
    performance.draw_performance: _performance,
}
