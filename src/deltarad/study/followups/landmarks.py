"""Splitting a study into one for each follow-up, which has no later rows and so cannot look ahead."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import InputError, Problem, Problems, Severity, listing
from deltarad.settings.study import Settings
from deltarad.study.folder import Tables
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import followup_timepoints, timepoint_key, visit_names
from deltarad.tables.dates import When, read_dates
from deltarad.tables.table import Table

NOT_REACHED = "no-visit"


@dataclass
class Landmark:
    """The study as it was known at one follow-up."""

    study: Study
    tables: Tables
    """Of the scans or features it has the baseline's rows, and those of its own follow-up."""
    needs: Requirements

    @property
    def name(self) -> str:
        return self.study.settings.visits.followup


def split_by_followup(study: Study, tables: Tables, needs: Requirements) -> list[Landmark]:
    """One landmark for each follow-up, in order. The last holds `study` itself."""
    visits, table = study.settings.visits, tables.lesions
    has_several = Visit.FOLLOWUP in needs.visits and not tables.is_wide and len(visits.followups) > 1
    landmarks = [Landmark(study, tables, needs)]
    if has_several:
        landmarks = [
            _earlier(study, tables, needs, at) for at in range(len(visits.followups) - 1)
        ] + landmarks
    if has_several and table:
        _share_rows(landmarks, with_plain_dates(table))
    for at, one in enumerate(landmarks):
        own, rows = one.study, one.tables.lesions
        own.earlier = [earlier.study for earlier in landmarks[:at]]
        if own.assessments:
            chosen = followup_timepoints(rows, own.settings.visits) if rows else {}
            own.assessments = own.assessments.at(chosen, timepoint_key(one.name))
    return landmarks


def settings_up_to(settings: Settings, count: int) -> Settings:
    """The settings with only the first `count` follow-ups. A single `followup_time` is dropped."""
    times = settings.survival.followup_time
    own = times[:count] if isinstance(times, tuple) else None
    survival = settings.survival.model_copy(update={"followup_time": own})
    return settings.model_copy(update={"visits": settings.visits.first(count), "survival": survival})


def _earlier(study: Study, tables: Tables, needs: Requirements, position: int) -> Landmark:
    problems = Problems()
    problems.add(*study.problems.found)
    own = replace(
        study,
        settings=settings_up_to(study.settings, position + 1),
        problems=problems,
        intervals={},
        visit_times={},
        lab_values={},
        later_scans={},
    )
    return Landmark(own, tables, needs.earlier[position] if needs.earlier else needs)


def _share_rows(landmarks: Sequence[Landmark], table: Table) -> None:
    """Give each landmark the baseline's rows and its own. Unlisted time points go to the last."""
    keys, last = list(map(timepoint_key, visit_names(table))), len(landmarks) - 1
    positions = {timepoint_key(one.name): at for at, one in enumerate(landmarks)}
    baseline = timepoint_key(landmarks[0].study.settings.visits.baseline)
    for at, one in enumerate(landmarks):
        rows = (row for row, key in enumerate(keys) if key == baseline or positions.get(key, last) == at)
        one.tables = one.tables.with_lesions(table.take(rows))
        one.study.seen_later = {
            patient for patient, key in zip(table.ids, keys, strict=True) if positions.get(key, -1) > at
        }


def with_plain_dates(table: Table) -> Table:
    """Rewrite the dates as ISO dates, since one visit's rows may not show the day's place."""
    # Dates that cannot be read are reported where they are used.
    with suppress(InputError):
        if column := table.meanings.get("date"):
            cells = zip(read_dates(table, column), table.columns[column], strict=True)
            return table.with_column("date", [_plain(when) or cell for when, cell in cells])
    return table


def _plain(when: When | str | None) -> str | None:
    is_day = isinstance(when, When) and when.is_calendar and not when.is_month_only
    return date.fromordinal(when.day).isoformat() if is_day and isinstance(when, When) else None


def at_each(landmarks: Sequence[Landmark], step: Callable[[Landmark], object]) -> None:
    """Call `step` on each landmark, and share out the problems that it records.

    A problem names its follow-ups unless all of them have it. A later follow-up inherits an earlier
    one's problems, since it rests on that one's measurements.
    """
    counts = [len(one.study.problems.found) for one in landmarks]
    try:
        for one in landmarks:
            step(one)
    finally:
        _share_problems(landmarks, counts)


def _share_problems(landmarks: Sequence[Landmark], counts: Sequence[int]) -> None:
    """Name and pass on each landmark's problems from position `counts` on."""
    found = [one.study.problems.found[count:] for one, count in zip(landmarks, counts, strict=True)]
    visits: dict[Problem, dict[str, None]] = {}
    for one, own in zip(landmarks, found, strict=True):
        for problem in own:
            visits.setdefault(problem, {})[one.name] = None
    inherited: list[Problem] = []
    for one, own, count in zip(landmarks, found, counts, strict=True):
        named = [_named(problem, list(visits[problem]), len(landmarks)) for problem in own]
        one.study.problems.found[count:] = dict.fromkeys([*inherited, *named])
        inherited += [problem for problem in named if _bears_on_later(problem, one.needs)]


def _named(problem: Problem, names: list[str], of: int) -> Problem:
    if len(names) == of:
        return problem
    words = f"At {listing(names)}: "
    public = problem.public_text and words + problem.public_text
    return replace(problem, message=words + problem.message, public_text=public)


def _bears_on_later(problem: Problem, needs: Requirements) -> bool:
    """Whether later follow-ups inherit it: in scoring, only errors other than a missed visit."""
    return not needs.is_scoring or (problem.severity is Severity.ERROR and problem.code != NOT_REACHED)


def settle_visits_reached(landmarks: Sequence[Landmark]) -> None:
    """Choose each new patient's last follow-up that has a model, and keep only its problems."""
    study = landmarks[-1].study
    scored = [one.study for one in (landmarks if landmarks[-1].needs.earlier else landmarks[-1:])]
    study.reached = dict.fromkeys(study.patients, scored[0].settings.visits.followup)
    for one in scored:
        absent = {problem.patient for problem in one.problems.errors if problem.code == NOT_REACHED}
        study.reached |= dict.fromkeys(set(study.patients) - absent, one.settings.visits.followup)
    study.problems.found = [
        problem
        for one in scored
        for problem in one.problems.found
        if study.reached.get(problem.patient or "") in (None, one.settings.visits.followup)
    ]
