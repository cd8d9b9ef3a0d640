"""The numbers behind the response figures. Each function takes what its drawing function takes."""

from collections import Counter
from collections.abc import Callable

from matplotlib.figure import Figure

from deltarad.criteria.course import Course, ResponseResults
from deltarad.report.blocks import FigureRows
from deltarad.report.figures.responses import burden, sankey, swimmer
from deltarad.report.figures.responses.response_style import label_of, months, response_name


def _waterfall(results: ResponseResults) -> FigureRows:
    for _, course in burden.waterfall_bars(results):
        patterns = {
            "pseudo_progression": course.pseudo_progression,
            "hyper_progression": bool(course.hyper_progression),
        }
        yield next(_visits(course, results)) | patterns


def _courses(results: ResponseResults) -> FigureRows:
    for course in results.courses:
        death = {"death_month": None if course.death_day is None else months(course.death_day)}
        yield from (visit | {"label": label_of(course)} | death for visit in _visits(course, results))


def _visits(course: Course, results: ResponseResults) -> FigureRows:
    for visit in course.visits:
        yield {
            "patient": course.patient,
            "month": months(visit.day),
            "change_percent": course.change(visit),
            "response": response_name(visit.irecist, targets_only=results.targets_only),
        }


def sankey_rows(results: ResponseResults) -> FigureRows:
    titles, paths = sankey.sankey_paths(results)
    for path, count in Counter(map(tuple, paths)).most_common():
        yield {**dict(zip(titles, path, strict=True)), "patients": count}


ROWS: dict[Callable[..., Figure], Callable[..., FigureRows]] = {
    burden.draw_waterfall: _waterfall,
    burden.draw_spider: _courses,
    swimmer.draw_swimmer: _courses,
    sankey.draw_sankey: sankey_rows,
}
