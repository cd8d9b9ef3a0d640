"""`responses.csv`, `labels.csv`, and the page that shows both."""

from datetime import timedelta
from pathlib import Path

import pandas as pd

from deltarad.criteria.course import Course, ResponseResults
from deltarad.report.listings import RESPONSES_PAGE, render_responses
from deltarad.settings.study import Settings
from deltarad.tables.writing import write_csv

VISIT_COLUMNS = [
    "patient",
    "date",
    "target_sum_mm",
    "recist",
    "irecist",
    "reason",
    "day",
    "change_percent",
    "recist_at_visit",
]


def visit_frame(results: ResponseResults) -> pd.DataFrame:
    rows = [
        (
            course.patient,
            _when(course, visit.day),
            None if visit.target_sum_mm is None else float(visit.target_sum_mm),
            str(visit.recist),
            str(visit.irecist),
            ("targets only: " if course.targets_only else "") + visit.reason,
            visit.day,
            course.change(visit),
            str(visit.recist_at_visit),
        )
        for course in results.courses
        for visit in course.visits
    ]
    return pd.DataFrame(rows, columns=VISIT_COLUMNS)


def label_frame(results: ResponseResults) -> pd.DataFrame:
    rows: list[dict[str, object]] = [
        {
            "patient": course.patient,
            "label": course.label.value,
            "reason": course.label.reason,
            "targets_only": course.targets_only,
            "baseline_sum_mm": float(course.baseline_sum_mm),
            "best_recist": str(course.best_recist),
            "best_confirmed_recist": str(course.best_confirmed_recist),
            "best_irecist": str(course.best_irecist),
            "recist_progression_date": _when(course, course.recist_progression_day),
            "progression_date": _when(course, course.progression_day),
            "pseudo_progression": course.pseudo_progression,
            "hyper_progression": "; ".join(course.hyper_progression),
            "mixed_response": course.mixed_response,
        }
        for course in results.courses
    ]
    rows += [
        {"patient": patient, "label": None, "reason": reason}
        for patient, reason in results.unassessed.items()
    ]
    return pd.DataFrame(rows, dtype=object).sort_values("patient", ignore_index=True)


def write_response_files(results: ResponseResults, settings: Settings, folder: Path) -> None:
    (folder / RESPONSES_PAGE).write_text(render_responses(results, settings), encoding="utf-8")
    write_csv(visit_frame(results), folder / "responses.csv")
    write_csv(label_frame(results), folder / "labels.csv")


def _when(course: Course, day: int | None) -> str | int | None:
    return (course.start + timedelta(day)).isoformat() if course.start and day is not None else day
