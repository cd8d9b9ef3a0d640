"""The choices of the Set-up screen: follow-ups, the outcome, clinical factors, and what columns mean."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

from deltarad.record import Record
from deltarad.settings.columns import EVERY_COLUMN
from deltarad.settings.study import ResponseSettings
from deltarad.study.editing.lock import locked
from deltarad.study.editing.log import log_decision
from deltarad.study.editing.settings_file import change_settings, check_settings_seen
from deltarad.study.overview.roster import Roster, read_roster
from deltarad.tables.table import name_key

OutcomeKind = Literal["column", "survival", "derived"]
_USUAL = ResponseSettings()


class OutcomeChoice(Record):
    """The outcome as the Set-up screen shows it. Only the fields of its `kind` are used."""

    kind: OutcomeKind
    column: str | None = None
    event: str | None = None
    event_is_good: bool | None = None
    groups: dict[str, str] = {}  # noqa: RUF012 (pydantic copies a default)
    """For a column with more than two values, what each is read as: one of two groups, or nothing."""
    time: str | None = None
    status: str | None = None
    status_values: list[str] = []  # noqa: RUF012
    unit: str = ""
    label: str = _USUAL.label
    landmark_days: int = _USUAL.landmark_days
    targets_only: bool = False


class Setup(Record):
    followups: list[str]
    outcome: OutcomeChoice
    factors: list[str]
    categorical: list[str]
    centre: str | None
    biomarker: str | None
    split: str | None
    ignored: list[str]
    meanings: dict[str, str]
    """By column, for those whose own name does not say it."""
    missing: dict[str, list[str]]
    """By column, the codes that stand for no value."""
    title: str


def read_setup(roster: Roster) -> Setup:
    """The screen's choices as the settings have them, with columns spelt as in the patients table."""
    settings, spelt = roster.settings, partial(_spelt, roster)
    clinical, columns = settings.clinical, settings.columns
    return Setup(
        followups=list(settings.visits.followups),
        outcome=_read_outcome(roster),
        factors=list(map(spelt, clinical.factors)),
        categorical=list(map(spelt, clinical.categorical)),
        centre=(centre := roster.centre) and spelt(centre),
        biomarker=settings.biomarker.column and spelt(settings.biomarker.column),
        split=settings.split.column and spelt(settings.split.column),
        ignored=list(map(spelt, columns.ignore)),
        meanings={spelt(name): meaning for meaning, names in columns.names.items() for name in names},
        missing={
            name if name == EVERY_COLUMN else spelt(name): list(codes)
            for name, codes in columns.missing.items()
        },
        title=settings.report.title,
    )


def _spelt(roster: Roster, name: str) -> str:
    return (roster.patients.find(name) if roster.patients else None) or name


def _read_outcome(roster: Roster) -> OutcomeChoice:
    settings, spelt = roster.settings, partial(_spelt, roster)
    survival, column = settings.survival, settings.outcome.column and spelt(settings.outcome.column)
    return OutcomeChoice(
        kind=_outcome_kind(roster),
        column=column,
        event=settings.outcome.event,
        event_is_good=settings.outcome.event_is_good,
        groups=next((codes for name, codes in settings.columns.values.items() if spelt(name) == column), {}),
        time=survival.time and spelt(survival.time),
        status=survival.event and spelt(survival.event),
        status_values=list(survival.event_value),
        unit=survival.unit,
        label=settings.response.label,
        landmark_days=settings.response.landmark_days,
        targets_only=settings.response.targets_only,
    )


def _outcome_kind(roster: Roster) -> OutcomeKind:
    settings, has_assessments = roster.settings, roster.files is not None and roster.files.has_assessments
    if settings.survival.is_outcome:
        return "survival"
    if settings.outcome.column:
        return "column"
    if settings.survival.time and not has_assessments:
        return "survival"
    return "derived" if has_assessments or settings.response.targets_only else "column"


def save_setup(folder: Path, who: str, setup: Setup, *, version: str) -> None:
    """Write the choices that differ into `study.toml`, unless it has changed since `version`."""
    with locked(folder):
        check_settings_seen(folder, version)
        roster = read_roster(folder)
        before = read_setup(roster)
        if setup.centre != before.centre:
            setup = _with_centre_chosen(setup, roster.found_centre)
        old, new = _as_settings(before), _as_settings(_without_outcome_as_factor(setup))
        if setup.outcome != before.outcome:
            old |= _outcome_as_written(roster)
            new |= _outcome_settings(setup.outcome, before.outcome)
        if setup.outcome.column and setup.outcome.groups and setup.outcome != before.outcome:
            old["columns", "values"] = values = roster.settings.columns.values
            new["columns", "values"] = _with_groups(values, setup.outcome.column, setup.outcome.groups)
        if changes := {key: value for key, value in new.items() if value != old.get(key)}:
            change_settings(folder, changes)
            words = (f"{table}.{key} = {value!r}" for (table, key), value in changes.items())
            log_decision(folder, who, None, "changed the set-up", "; ".join(words))


def _with_centre_chosen(setup: Setup, found: str | None) -> Setup:
    """Choosing no centre ignores the column that would be `found` for one. A chosen centre is not ignored."""
    ignored = [name for name in setup.ignored if name != setup.centre]
    if found and not setup.centre:
        ignored.append(found)
    return setup.model_copy(update={"ignored": ignored})


def _with_groups(values: Mapping[str, object], column: str, groups: Mapping[str, str]) -> dict[str, object]:
    return {name: codes for name, codes in values.items() if name_key(name) != name_key(column)} | {
        column: groups
    }


def _without_outcome_as_factor(setup: Setup) -> Setup:
    outcome = setup.outcome
    taken = {"column": [outcome.column], "survival": [outcome.time, outcome.status]}.get(outcome.kind, [])
    return setup.model_copy(update={"factors": [name for name in setup.factors if name not in taken]})


def _as_settings(setup: Setup) -> dict[tuple[str, str], object]:
    names: dict[str, list[str]] = {}
    for column, meaning in setup.meanings.items():
        names.setdefault(meaning, []).append(column)
    return {
        ("visits", "followup"): setup.followups[0] if len(setup.followups) == 1 else setup.followups,
        ("clinical", "factors"): setup.factors,
        ("clinical", "categorical"): setup.categorical,
        ("clinical", "centre"): setup.centre,
        ("biomarker", "column"): setup.biomarker,
        ("split", "column"): setup.split,
        ("columns", "ignore"): setup.ignored,
        ("columns", "names"): names,
        ("columns", "missing"): {column: codes for column, codes in setup.missing.items() if codes},
        ("report", "title"): setup.title.strip() or None,
    }


def _outcome_as_written(roster: Roster) -> dict[tuple[str, str], object]:
    tables: Mapping[str, Any] = roster.settings.model_dump(mode="json", exclude_defaults=True)
    sections = ("outcome", "survival", "response")
    return {(table, key): value for table in sections for key, value in tables.get(table, {}).items()}


def _outcome_settings(chosen: OutcomeChoice, before: OutcomeChoice) -> dict[tuple[str, str], object]:
    """The (table, key) settings that select this outcome. None stands for the default."""
    column = chosen if chosen.kind == "column" else OutcomeChoice(kind="column")
    survival = chosen if chosen.kind == "survival" else OutcomeChoice(kind="survival")
    settings: dict[tuple[str, str], object] = {}
    # The event of a derived outcome can be set only in the file, and stays while the kind does.
    if chosen.kind == "column" or chosen.kind != before.kind:
        settings |= {("outcome", key): getattr(column, key) for key in ("column", "event", "event_is_good")}
    # Survival that was only described beside another outcome stays so.
    if "survival" in (chosen.kind, before.kind):
        settings |= {
            ("survival", "time"): survival.time,
            ("survival", "event"): survival.status,
            ("survival", "event_value"): survival.status_values or None,
            ("survival", "unit"): survival.unit or None,
            ("survival", "is_outcome"): survival is chosen or None,
        }
    if chosen.kind == "derived":
        days = chosen.landmark_days
        settings |= {
            ("response", "label"): None if chosen.label == _USUAL.label else chosen.label,
            ("response", "landmark_days"): None if days == _USUAL.landmark_days else days,
            ("response", "targets_only"): chosen.targets_only or None,
        }
    return settings
