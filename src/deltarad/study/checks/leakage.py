"""Features and clinical factors that give the outcome away, found by how they behave and by their names."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.cohort import Cohort, Patients
from deltarad.cohort.lesion_table import FIRST_RESPONSE, is_categorical
from deltarad.errors import Place, Problem, Problems, listing
from deltarad.settings.study import Settings
from deltarad.study.checks.copies import copied_features
from deltarad.study.folder import Tables
from deltarad.tables.table import name_key

IGNORE_REMEDY = "[columns] ignore (--ignore for fit)"
_ID_NAME = re.compile(
    r"unnamed \d+|index|accession|(.* )?(id|mrn)"
    r"|(in|out)?(patient|subject|case|study|record|row|hospital) ?(id|no|number)"
)
_OUTCOME_WORDS = (
    "outcome|response|resp|responder|label|event|status|death|dead|died|progression|survival|surv|relapse"
    "|recurrence|censor|cnsr|bestchange|pcr|time|months|days"
)
_QUALIFIERS = (
    "overall|best|to|of|duration|free|last|follow|up|vital|censored|weeks|years|mo|pct|percent|at|\\d+"
)
_OUTCOME_NAME = re.compile(f"({_QUALIFIERS})*({_OUTCOME_WORDS})({_OUTCOME_WORDS}|{_QUALIFIERS})*")
_ENDPOINT = re.compile(
    r"os|[ir]*pfs|[dre]fs|dss|tt[pf]|do[rt]|i?bor|orr|dc[rb]|.*(生存|死亡|进展|疗效|复发).*"
)
_SIZE_NAME = re.compile(r"vol|diam|size|axis|area|mm|burden", re.IGNORECASE)

# The best single features of sixteen public radiomics tables reach an AUC of 0.95, and those have many
# correlated companions. A column with few values, or a duration, is held to less.
LEAK_AUC, LONE_AUC, DURATION_AUC, CODED_AUC = 0.995, 0.97, 0.90, 0.92
DOUBTFUL_AUC = 0.88
LEAK_CORRELATION, DURATION_CORRELATION = 0.9, 0.75
COMPANION_CORRELATION, LEAST_COMPANIONS = 0.7, 4
MOST_CODES, LEAST_SHARE_EQUAL_TO_TIME = 5, 0.2
# Nothing is called a leak that chance would produce this often among the table's columns.
CHANCE = 1e-3


@dataclass(frozen=True)
class _Columns:
    """Patient x column, judged against the patients' outcomes."""

    names: list[str]
    values: Floats
    is_size: Bools
    patients: Patients

    @cached_property
    def ranks(self) -> Floats:
        """Centred, with 0 for a missing value."""
        ranks = rankdata(self.values, axis=0, nan_policy="omit")
        return np.asarray(np.nan_to_num(ranks - ((~np.isnan(self.values)).sum(axis=0) + 1) / 2))

    @cached_property
    def aucs(self) -> Floats:
        return self.beyond_chance_aucs(self.values)

    def beyond_chance_aucs(self, values: Floats) -> Floats:
        """Each column's, in whichever direction is the better; 0.5 if chance could explain it."""
        known, happened = ~np.isnan(values), self.patients.outcome.happened
        counts, events = known.sum(axis=0), known[happened].sum(axis=0)
        ranks = np.nan_to_num(rankdata(values, axis=0, nan_policy="omit") - (counts + 1) / 2)
        pairs, lead = np.maximum(events * (counts - events), 1), np.abs(ranks[happened].sum(axis=0))
        spread = np.sqrt(pairs * (ranks**2).sum(axis=0) / np.maximum(counts * (counts - 1), 1))
        aucs, chance = 0.5 + lead / pairs, 2 * ndtr(-lead / np.maximum(spread, 1e-9))
        for column in np.flatnonzero(aucs == 1):
            chance[column] = 2 / math.comb(counts[column], events[column])
        return np.where(chance * len(self.names) < CHANCE, aucs, 0.5)

    @cached_property
    def missing_aucs(self) -> Floats:
        return self.beyond_chance_aucs(np.isnan(self.values).astype(np.float64))

    @cached_property
    def time_correlations(self) -> Floats:
        """The highest rank correlation with any survival time, or 0 if chance could explain it."""
        best = np.zeros(len(self.names))
        for time in (endpoint.survival.time for endpoint in self.patients.endpoints):
            known = ~np.isnan(self.values) & ~np.isnan(time)[:, None]
            own, times = (
                np.nan_to_num(
                    rankdata(np.where(known, one, np.nan), axis=0, nan_policy="omit")
                    - (known.sum(axis=0) + 1) / 2
                )
                for one in (self.values, time[:, None])
            )
            found = np.abs((own * times).sum(axis=0)) / np.maximum(
                np.sqrt((own**2).sum(axis=0) * (times**2).sum(axis=0)), 1e-9
            )
            z = np.arctanh(np.minimum(found, 0.9999)) * np.sqrt(np.maximum(known.sum(axis=0) - 3, 0))
            best = np.maximum(
                best,
                np.where((2 * ndtr(-z) * len(self.names) < CHANCE) & (known.sum(axis=0) >= 15), found, 0),
            )
        return best

    def behaviour(self, column: int) -> str | None:
        """How the column gives the outcome away, if it does."""
        auc, correlation, values = self.aucs[column], self.time_correlations[column], self.values[:, column]
        known = values[~np.isnan(values)]
        if auc == 1:
            return "separates the two outcomes perfectly"
        if correlation >= LEAK_CORRELATION:
            return "follows the survival time almost exactly"
        if self.missing_aucs[column] >= CODED_AUC:
            return "is filled in for one outcome and not for the other"
        if self._equals_time(values):
            return "equals the survival time in many patients"
        if self.is_size[column] or (auc < DURATION_AUC and correlation < DURATION_CORRELATION):
            return None
        is_duration = (
            known.min() >= 0 and known.std() > known.mean() / 3 and not _SIZE_NAME.search(self.names[column])
        )
        least_auc = DURATION_AUC if is_duration else LONE_AUC
        if (
            auc >= LEAK_AUC
            or (auc >= CODED_AUC and len(np.unique(known)) <= MOST_CODES)
            or (auc >= least_auc and self.stands_alone(column))
        ):
            return f"alone tells the outcomes apart with an AUC of {auc:.2f}"
        if is_duration and correlation >= DURATION_CORRELATION and self.stands_alone(column):
            return f"alone follows the survival time with a rank correlation of {correlation:.2f}"
        return None

    def stands_alone(self, column: int) -> bool:
        """Image features come in correlated groups, even among patients with one outcome."""
        residuals, happened = self.ranks.copy(), self.patients.outcome.happened
        for rows in (rows for rows in (happened, ~happened) if rows.any()):
            residuals[rows] -= residuals[rows].mean(axis=0)
        lengths = np.maximum(np.linalg.norm(residuals, axis=0), 1e-9)
        correlations = np.abs(residuals[:, column] @ residuals) / (lengths * lengths[column])
        return bool((correlations >= COMPANION_CORRELATION).sum() <= LEAST_COMPANIONS)

    def _equals_time(self, values: Floats) -> bool:
        """As progression-free and overall survival do for those who did not progress."""
        for time in (endpoint.survival.time for endpoint in self.patients.endpoints):
            is_equal = values == time
            if (
                is_equal.mean() >= LEAST_SHARE_EQUAL_TO_TIME
                and len(np.unique(time[is_equal])) > 2 * MOST_CODES
            ):
                return True
        return False


def check_leakage(cohort: Cohort, settings: Settings, tables: Tables, problems: Problems) -> None:
    trusted = set(map(name_key, settings.columns.trusted))
    if tables.features:
        _check_features(cohort, trusted, Place(tables.features.name), problems)
        problems.add(*copied_features(cohort.lesions, tables.features.name))
    if own := tables.own_features:
        measures = [
            replace(one, is_candidate=one.is_candidate and one.name in own.columns)
            for one in cohort.lesions.measures
        ]
        only_own = replace(cohort, lesions=replace(cohort.lesions, measures=tuple(measures)))
        _check_features(only_own, trusted, Place(own.name), problems)
    if tables.patients:
        _check_factors(cohort, settings, trusted, Place(tables.patients.name), problems)


def doubt_labs(cohort: Cohort, problems: Problems) -> None:
    """A marker may rightly tell much, and its date shows that it came before the scan. So none is refused."""
    table = cohort.lesions
    for name, position in zip(table.lab_names, table.positions(table.lab_names), strict=True):
        values = table.values[:, table.first_lesions, position].T
        auc = _Columns([name, name], values, np.array([False, False]), cohort.patients).aucs.max()
        if auc >= LONE_AUC:
            problems.add(_too_good(name, auc))


def _check_features(cohort: Cohort, trusted: set[str], place: Place, problems: Problems) -> None:
    table, patients = cohort.lesions, cohort.patients
    kept = [
        at for at, one in enumerate(table.measures) if one.is_candidate and name_key(one.name) not in trusted
    ]
    first, later = table.values[:, table.first_lesions][:, :, kept]
    names, is_size = (
        [table.measures[at].name for at in kept],
        np.array([table.measures[at].is_size for at in kept]),
    )
    # A follow-up may rightly tell much. It is judged where it is no measurement that both visits have.
    is_coded = (np.diff(np.sort(np.nan_to_num(later), axis=0), axis=0) != 0).sum(axis=0) < MOST_CODES
    is_judged = ~np.isnan(later).all(axis=0) & (~(np.ptp(np.nan_to_num(first), axis=0) > 0) | is_coded)
    baseline = _Columns(names, first, is_size, patients)
    followup = _Columns(names, later[table.has_followup], is_size, _among(patients, table.has_followup))
    has_followup, suspects = bool(table.has_followup.any()), []
    changes = (
        followup.beyond_chance_aucs((later - first)[table.has_followup]) if has_followup else baseline.aucs
    )
    for column, name in enumerate(names):
        fault = baseline.behaviour(column)
        if (
            not fault
            and has_followup
            and (is_judged[column] or followup.time_correlations[column] >= LEAK_CORRELATION)
        ):
            fault = followup.behaviour(column)
        if (
            fault := f"{fault}, so it probably gives the outcome away"
            if fault
            else name_fault(name, first[:, column])
        ):
            remedy = f"Name it in {IGNORE_REMEDY}; or in [columns] trusted, if it really is a feature."
            problems.add(place.problem("leak", f"column '{name}' {fault}.", remedy))
        elif not is_size[column] and baseline.aucs[column] >= DOUBTFUL_AUC and baseline.stands_alone(column):
            problems.add(_too_good(name, baseline.aucs[column]))
        elif has_followup and max(followup.aucs[column], changes[column]) == 1:
            suspects.append(name)
    if suspects:
        words = (
            "These separate the outcomes perfectly at follow-up, so check that none gives the outcome away"
        )
        problems.add(Place().doubt("leak", f"{words}: {listing(suspects)}."))


def _check_factors(
    cohort: Cohort, settings: Settings, trusted: set[str], place: Place, problems: Problems
) -> None:
    patients, clinical = cohort.patients, cohort.lesions.clinical
    for name in (name for name in settings.clinical.factors if name_key(name) not in trusted):
        values = _as_numbers(clinical[name], patients.outcome.happened)
        judged = _Columns([name], values[:, None], np.array([False]), patients)
        fault = judged.behaviour(0)
        if fault or _is_named_like_outcome(name):
            remedy = (
                "Take it out of [clinical]; or list it in [columns] trusted, if it really is known before "
                "the outcome."
            )
            message = (
                f"the clinical factor '{name}' {fault or 'is named like an outcome'}, so it probably gives "
                "the outcome away."
            )
            problems.add(place.problem("leak", message, remedy))
        elif judged.aucs[0] >= DOUBTFUL_AUC:
            problems.add(_too_good(name, judged.aucs[0]))
    # A derived label's own scan is already left out.
    if (
        FIRST_RESPONSE in clinical
        and settings.outcome.column
        and not patients.outcome.survival
        and name_key(FIRST_RESPONSE) not in trusted
    ):
        values = _as_numbers(
            np.where(cohort.lesions.has_followup, clinical[FIRST_RESPONSE], ""), patients.outcome.happened
        )
        if _Columns([FIRST_RESPONSE], values[:, None], np.array([False]), patients).aucs[0] >= LONE_AUC:
            problems.add(
                place.problem(
                    "leak",
                    f"the outcome '{patients.outcome.column}' agrees with the response at the follow-up "
                    "scan in nearly everyone, so that scan probably gave it.",
                    "Choose an earlier scan as [visits] followup, or a later outcome. If the outcome "
                    f"really came later, list {FIRST_RESPONSE} in [columns] trusted.",
                )
            )


def _too_good(name: str, auc: float) -> Problem:
    message = f"'{name}' alone has an AUC of {auc:.2f}, which is rare."
    return Place().doubt("leak", message, "Check that it was known before the outcome.")


def _among(patients: Patients, rows: Bools) -> Patients:
    endpoints = [replace(one, survival=one.survival[rows]) for one in patients.endpoints]
    return replace(patients, outcome=patients.outcome[rows], endpoints=endpoints)


def _as_numbers(values: Column, happened: Bools) -> Floats:
    """A level becomes its event rate. Small levels are pooled, since their rates would fit by chance."""
    if not is_categorical(values):
        return values
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    levels = np.where(counts[levels] < MOST_CODES, len(counts), levels)
    rates = np.bincount(levels, happened) / np.maximum(np.bincount(levels), 1)
    return np.where(values == "", np.nan, (rates[levels] * (MOST_CODES - 1)).round())


def name_fault(name: str, values: Floats) -> str | None:
    if _is_named_like_outcome(name):
        return "is named like an outcome, which a model must not see"
    if (values % 1 > 0).any():
        return None
    is_distinct = len(np.unique(values)) == len(values) and not np.isnan(values).any()
    # Row numbers have few gaps, such as exclusions would leave. Record numbers all have the same length.
    is_numbering = is_distinct and (
        np.ptp(values) < 1.5 * len(values) or 10**5 <= values.min() > values.max() / 2
    )
    return (
        "looks like an id or a row number"
        if is_numbering or _ID_NAME.fullmatch(" ".join(_words(name)))
        else None
    )


def _is_named_like_outcome(name: str) -> bool:
    words = _words(name)
    # TTF-1 is a marker of lung cancer, and no time to failure.
    is_earlier = bool({"prior", "previous", "baseline", "first"} & set(words)) or "ttf1" in "".join(words)
    return bool(_OUTCOME_NAME.fullmatch("".join(words))) or (
        not is_earlier
        and len(words) < 5
        and any(
            map(
                _ENDPOINT.fullmatch,
                [*words, re.sub(r"(\d+|months?|days?|time|event|status)$", "", "".join(words))],
            )
        )
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())
