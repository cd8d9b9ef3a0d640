"""Times to an event, from the table of patients."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Bools, Column
from deltarad.cohort.outcome import Endpoint, Survival
from deltarad.criteria.patterns import DAYS_IN_A_MONTH
from deltarad.errors import WHOLE_STUDY, InputError, Problems, listing
from deltarad.settings.study import Settings, SurvivalSettings
from deltarad.study.checks.missing_codes import check_missing_codes
from deltarad.tables.numbers import read_numbers
from deltarad.tables.table import Table, level_key, name_key

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": DAYS_IN_A_MONTH, "years": 365.25}
SAYS_DEATH = re.compile(
    r"death|dead|died|deceased|vital|mortal|exitus|sterbe|d[ée]c[èe]s|muerte|死亡|(?<![a-z])(dod|tod|dth\w*|os)(?![a-z])"
)
_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}
_HAPPENED = {
    "dead",
    "died",
    "deceased",
    "death",
    "event",
    "progressed",
    "progression",
    "relapse",
    "1:deceased",
}
_UNKNOWN = ["unknown", "missing", "not known", "unk"]
_CENSORED = {"alive", "living", "censored", "0:living"}
# In such a column, 1 or yes is the patient who had no event.
_SAYS_NO_EVENT = re.compile(
    r"cens|cnsr|zensi|删失|截尾|alive|living|lebt|vivant|vivo|survived|survivor|存活|no.?event|free$"
)
_USUAL = {"pfs": "Progression-free survival", "os": "Overall survival"}


def endpoint_columns(table: Table) -> dict[str, tuple[str, str]]:
    """The time and the event of each endpoint that has its usual names, such as `pfs_months`."""
    found = {}
    for stem, name in _USUAL.items():
        time = table.find(*(f"{stem} {unit}" for unit in DAYS_IN))
        if time and (event := table.find(f"{stem} event", f"{stem} status")):
            found[name] = time, event
    return found


def death_columns(table: Table, settings: SurvivalSettings) -> tuple[str, str] | None:
    """The time and the event of overall survival, if the table has them."""
    time, event = (table.find(name or "") for name in (settings.time, settings.event))
    if time and event and SAYS_DEATH.search(f"{time} {event}".casefold()) and "pfs" not in time.casefold():
        return time, event
    return endpoint_columns(table).get(_USUAL["os"])


def death_days(table: Table, settings: Settings) -> dict[str, int]:
    """Each dead patient's day of death from the start of treatment, by overall survival."""
    columns = death_columns(table, settings.survival)
    if not columns or not any(map(level_key, table.text(columns[1]))):
        return {}
    found = _read(table, *columns, settings)
    if not found.unit:
        message = (
            f"the deaths in '{columns[1]}' change the labels, but the unit of '{columns[0]}' is not known."
        )
        raise table.error("unit", message, f"Set [survival] unit to one of {', '.join(DAYS_IN)}.")
    days = found.survival.time * DAYS_IN[found.unit]
    return {table.ids[row]: round(days[row]) for row in np.flatnonzero(found.survival.happened & (days > 0))}


def read_endpoints(table: Table, settings: Settings, problems: Problems) -> list[Endpoint]:
    """Read the endpoint that the settings name, or else PFS and OS if they have their usual names."""
    chosen = settings.survival
    if chosen.time and chosen.event:
        time = table.require(chosen.time, "[survival] time")
        return [_read(table, time, table.require(chosen.event, "[survival] event"), settings)]
    endpoints = []
    for name, columns in endpoint_columns(table).items():
        try:
            endpoints.append(_read(table, *columns, settings))
        except InputError as error:
            # Columns that nobody asked for must not stop a study.
            problems.add(WHOLE_STUDY.doubt("endpoint", f"{name} is not analysed. {error.problems[0]}"))
    return endpoints


def _read(table: Table, time_column: str, event_column: str, settings: Settings) -> Endpoint:
    is_meant = settings.survival.time is None or table.find(settings.survival.time) == time_column
    chosen = settings.survival if is_meant else SurvivalSettings()
    time, words = (
        read_numbers(table, time_column),
        np.array([level_key(text) for text in table.graded_text(event_column)]),
    )
    words[np.isin(words, _UNKNOWN)] = ""
    happened = _happened(table, event_column, words, chosen.event_value)
    check_missing_codes(table, time_column, time, settings.columns, is_feature=True)
    table.refuse(np.flatnonzero(time < 0), "negative", lambda _: f"{time_column} is negative.", "Correct it.")
    if not np.isfinite(time).any():
        raise table.error("empty-column", f"'{time_column}' holds no time.", "Fill it in.")
    _check_both_have_times(table, time_column, ~(time[words != ""] > 0), happened[words != ""])
    named = [unit for unit in DAYS_IN if unit[:-1] in name_key(table.units.get(time_column, time_column))]
    unit = (chosen.unit if chosen.time else "") or (named[0] if len(named) == 1 else "")
    first_word = re.split(r"[\W_]", time_column.casefold())[0]
    return Endpoint(
        _USUAL.get(first_word, "Survival"), unit, Survival(np.where(words == "", np.nan, time), happened)
    )


def _happened(table: Table, column: str, words: Column, stated: Sequence[str]) -> Bools:
    """Who had the event: by the `stated` values, or else by usual words. Refuse unclear ones."""
    counts = Counter(filter(None, words.tolist()))
    found, keys = (
        listing(f"'{word}' ({count})" for word, count in counts.most_common()),
        set(map(level_key, stated)),
    )
    remedy = (
        "Name the value that means the event as [survival] event_value (--event for fit); any other then "
        "counts as censored."
    )
    if keys:
        # A study of new patients may have had no event yet, which the validation then says.
        if not (keys <= counts.keys() or table.is_read_by_id):
            raise table.error(
                "event-values",
                f"'{column}' has no value {listing(sorted(keys - counts.keys()))}, only {found}.",
                remedy,
            )
        if alike := [
            word
            for word in counts.keys() - keys
            if any(key.isalpha() and key in word.split()[:1] for key in keys)
        ]:
            message = f"'{column}' also holds {listing(sorted(alike))}, which would count as censored."
            raise table.error(
                "event-values",
                message,
                "List each value that is the event in [survival] event_value, or map the others to "
                "censored with [columns] values.",
            )
        return np.isin(words, list(keys))
    if counts.keys() & (_YES | _NO) and _SAYS_NO_EVENT.search(column.casefold()):
        message = (
            f"'{column}' is named like a censoring flag, in which 1 means that no event was seen. It holds "
            f"{found}."
        )
        raise table.error("censoring-flag", message, f"{remedy} In CDISC’s CNSR that value is 0.")
    if counts.keys() - {*_YES, *_NO, *_HAPPENED, *_CENSORED}:
        raise table.error(
            "event-values",
            f"'{column}' holds {found}, where 1 for the event and 0 for none would be clear.",
            remedy,
        )
    return np.isin(words, [*_YES, *_HAPPENED])


def _check_both_have_times(table: Table, column: str, lacks_time: Bools, happened: Bools) -> None:
    """Refuse times that are mostly missing for the censored, or for the events, alone."""
    for who, rows in (("censored patients", ~happened), ("patients with the event", happened)):
        lacking, count = int(lacks_time[rows].sum()), int(rows.sum())
        if lacking > min(count / 2, count - 1) >= 0 and lacking / count > 2 * lacks_time[~rows].sum() / max(
            (~rows).sum(), 1
        ):
            raise table.error(
                "no-times",
                f"{lacking} of the {count} {who} have no time in '{column}', so they would count for "
                "nothing.",
                "Give one column with the time to the event or, for a censored patient, to the last "
                "follow-up.",
            )
