"""Whether the event is the good outcome or the bad one, which risk groups and biomarkers depend on."""

import re
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from deltarad.cohort.cohort import Patients
from deltarad.cohort.outcome import Outcome
from deltarad.cohort.rank_statistics import log_rank_z
from deltarad.errors import WHOLE_STUDY, Problems
from deltarad.settings.study import Settings

_GOOD = re.compile(r"respon(se|ders?|ded|ding|sive)|p?cr|m?pr|dcb|benefit|alive|survivors?|benign|remission")
_BAD = re.compile(
    r"progress(ion|ors?|ed|ive)|pd|ndb|dead|death|died|deceased|mortality|relapsed?|recurr(ence|ed)|malignan(t|cy)"
    r"|residual|resistant|refractory|failure|toxicity"
)
_NEGATIONS = {"no", "non", "not", "without", "free", "poor"}
# Words that may stand beside those without changing their sense. Any other word leaves it open.
_NEUTRAL = re.compile(
    r"\d+\w?|at|by|the|to|disease|clinical|durable|complete|partial|objective|pathologic(al)?|major|good|early"
    r"|tumou?r|treatment|months?|years?|weeks?|days?|landmark|status|is|sd|stable"
)
_YES, _NO = {"1", "yes", "y", "true"}, {"0", "no", "n", "false"}
_REST = {"other", "others", "rest", "no", "none"}
# Survival settles the direction only where it leaves no doubt.
CLEAR_P = 0.01


def with_direction(patients: Patients, settings: Settings, problems: Problems) -> Patients:
    """Record whether the outcome's event is good or bad. Raise if that is needed and cannot be told."""
    outcome = patients.outcome
    if (is_good := _is_good(patients, settings)) is not None:
        return replace(patients, outcome=replace(outcome, is_good=is_good))
    doubt = f"It is not clear whether {outcome.column} = '{outcome.event}' is good or bad for the patient."
    remedy = "In the settings, under [outcome], write event_is_good = true or event_is_good = false."
    if settings.biomarker.column and settings.biomarker.positive_predicts_event is None:
        raise WHOLE_STUDY.error(
            "direction", f"{settings.biomarker.column} cannot be compared. {doubt}", remedy
        )
    if settings.survival.time:
        message = f"Risk groups cannot be formed for {settings.survival.time}. {doubt}"
        raise WHOLE_STUDY.error("direction", message, remedy)
    # Columns that nobody asked for must not stop a study.
    for endpoint in patients.endpoints:
        problems.add(WHOLE_STUDY.doubt("direction", f"{endpoint.name} is not analysed. {doubt}", remedy))
    return replace(patients, endpoints=[])


def _is_good(patients: Patients, settings: Settings) -> bool | None:
    """Whether the event is good: as stated, or else as the outcome's words and survival agree."""
    for stated in (settings.outcome.event_is_good, patients.outcome.is_good):
        if stated is not None:
            return stated
    if patients.outcome.survival:
        return False
    said = {_by_words(patients.outcome), _by_survival(patients)} - {None}
    return said.pop() if len(said) == 1 else None


def _by_words(outcome: Outcome) -> bool | None:
    """Whether the event is good, going by the outcome's two values, or by its column's name."""
    event, other = outcome.event.casefold(), outcome.other.casefold()
    if {event, other} <= _YES | _NO:
        column = _sense(outcome.column)
        return None if column is None else column == (event in _YES)
    own, opposite = _sense(event), _sense(other)
    if {event, other} & _REST:
        return own if opposite is None else not opposite
    # A word that is not understood may be the better or the worse: `response` against `deep response`.
    return own if {own, opposite} == {True, False} else None


def _sense(text: str) -> bool | None:
    """True for good words such as `responder` and `progression-free`, False for bad, else None."""
    words = re.findall(r"[^\W_]+", re.sub(r"\bnon(?=[a-z]{2})", "non ", text.casefold()))
    meant = [word for word in words if word not in _NEGATIONS and not _NEUTRAL.fullmatch(word)]
    senses = {True if _GOOD.fullmatch(word) else False if _BAD.fullmatch(word) else None for word in meant}
    if senses not in ({True}, {False}):
        return None
    return senses.pop() != (sum(word in _NEGATIONS for word in words) % 2 == 1)


def _by_survival(patients: Patients) -> bool | None:
    """Whether patients with the event clearly do better, by the log-rank test."""
    found = set()
    for endpoint in patients.endpoints:
        known = ~np.isnan(endpoint.survival.time) & patients.development
        survival, group = endpoint.survival[known], patients.outcome.happened[known]
        if (z := log_rank_z(survival, group)) is not None and 2 * ndtr(-abs(z)) < CLEAR_P:
            found.add(z < 0)
    return found.pop() if len(found) == 1 else None
