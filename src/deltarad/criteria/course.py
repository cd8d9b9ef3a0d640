"""One patient's whole course, from their assessments to their label."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal

from deltarad.criteria.irecist import VisitResponse, assess
from deltarad.criteria.labels import Label, label_patient
from deltarad.criteria.patterns import hyper_progression, is_mixed_response, is_pseudo_progression
from deltarad.criteria.readings import (
    MOST_IN_AN_ORGAN,
    MOST_TARGETS,
    Assessment,
    ImmuneResponse,
    Response,
    Role,
    Seen,
    mm,
)
from deltarad.criteria.summary import (
    best_immune_response,
    best_response,
    immune_progression_day,
    recist_progression_day,
)
from deltarad.record import Record
from deltarad.settings.study import ResponseSettings, StoredResponseSettings


@dataclass(frozen=True)
class History:
    """One patient's assessments, from the baseline on, and the days of their clinical events."""

    patient: str
    start: date | None
    """Day 0, where the study has calendar dates."""
    baseline: Assessment
    followups: Sequence[Assessment]
    before_baseline: Assessment | None = None
    events: Mapping[str, int] = field(default_factory=dict)
    targets_only: bool = False


class Course(Record):
    """One patient's response at each visit, best responses, progression days and label."""

    patient: str
    start: date | None
    targets_only: bool
    baseline_day: int
    baseline_sum_mm: Decimal
    visits: list[VisitResponse]
    label: Label
    best_recist: Response
    best_confirmed_recist: Response
    best_irecist: ImmuneResponse
    recist_progression_day: int | None
    progression_day: int | None
    """By iRECIST, or clinically if that came first."""
    death_day: int | None
    pseudo_progression: bool
    hyper_progression: list[str]
    mixed_response: bool

    def change(self, visit: VisitResponse) -> float | None:
        """The percentage change in the target sum from baseline."""
        if visit.target_sum_mm is None or not self.baseline_sum_mm:
            return None
        return float(100 * (visit.target_sum_mm / self.baseline_sum_mm - 1))


class ResponseResults(Record):
    format: Literal[1] = 1
    courses: list[Course]
    unassessed: dict[str, str]
    """Why each other patient has no responses."""
    remarks: list[str]
    settings: StoredResponseSettings

    @property
    def targets_only(self) -> bool:
        """Whether any label rests on masks alone, which show no non-target disease and so are not iRECIST."""
        return self.settings.targets_only and any(course.targets_only for course in self.courses)

    @property
    def criteria(self) -> str:
        if self.targets_only:
            return "target-lesion response"
        return "iRECIST" if self.settings.label == "irecist" else "RECIST 1.1"

    @property
    def label_title(self) -> str:
        chosen = self.settings
        return f"Label at day {chosen.landmark_days}" if chosen.has_landmark else chosen.label.capitalize()


def follow(history: History, settings: ResponseSettings) -> Course:
    """Apply RECIST 1.1 and iRECIST to a patient's assessments, and derive their label."""
    baseline, followups = history.baseline, history.followups
    visits = assess(baseline, followups)
    label = label_patient(visits, history.events, settings)
    progressions = [immune_progression_day(visits), history.events.get("clinical progression")]
    return Course(
        patient=history.patient,
        start=history.start,
        targets_only=history.targets_only,
        baseline_day=baseline.day,
        baseline_sum_mm=baseline.target_sum,
        visits=visits,
        label=label,
        best_recist=best_response(visits, stable_days=settings.stable_days),
        best_confirmed_recist=best_response(visits, stable_days=settings.stable_days, confirmed=True),
        best_irecist=best_immune_response(visits, stable_days=settings.stable_days),
        recist_progression_day=recist_progression_day(visits),
        progression_day=min((day for day in progressions if day is not None), default=None),
        death_day=history.events.get("death"),
        pseudo_progression=is_pseudo_progression(visits),
        hyper_progression=hyper_progression(history.before_baseline, baseline, followups[0], visits[0])
        if visits
        else [],
        mixed_response=is_mixed_response(baseline, followups),
    )


def response_as_known(history: History, course: Course, index: int) -> ImmuneResponse:
    """The iRECIST response at follow-up `index`, judged without any later visit."""
    # A later visit may confirm an equivocal new lesion, and so date progression back.
    so_far = history.followups[: index + 1]
    if any(reading.seen is Seen.EQUIVOCAL for visit in so_far for reading in visit.readings):
        return assess(history.baseline, so_far)[-1].irecist
    return course.visits[index].irecist


def departures_at_baseline(baseline: Assessment) -> list[str]:
    """Describe each way in which the baseline's targets break RECIST 1.1. They are still used."""
    targets = list(baseline.of(Role.TARGET).values())
    departures = (
        [f"{len(targets)} targets, where RECIST allows {MOST_TARGETS}"] if len(targets) > MOST_TARGETS else []
    )
    for organ, count in Counter(target.organ for target in targets if target.organ).items():
        if count > MOST_IN_AN_ORGAN:
            departures.append(f"{count} targets in the {organ}, where RECIST allows {MOST_IN_AN_ORGAN}")
    return departures + [
        f"target {target.lesion} is {mm(target.size_mm or Decimal(0))} at baseline, "
        "too small to be measurable"
        for target in targets
        if not target.is_measurable
    ]
