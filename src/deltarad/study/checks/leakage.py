"""Target leakage: features, clinical factors and centres that give the outcome away."""

from dataclasses import replace

import numpy as np

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.cohort import Cohort, Patients
from deltarad.cohort.lesion_table import FIRST_RESPONSE
from deltarad.errors import Place, Problem, Problems, listing
from deltarad.settings.study import Settings
from deltarad.study.checks.association import (
    CODED_AUC,
    DOUBTFUL_AUC,
    LEAK_CORRELATION,
    LONE_AUC,
    MOST_CODES,
    Associations,
)
from deltarad.study.checks.centre_leak import concordance_between
from deltarad.study.checks.column_names import is_named_like_outcome, name_fault
from deltarad.study.checks.copies import copied_features
from deltarad.study.checks.levels import factor_associations
from deltarad.study.folder import Tables
from deltarad.tables.table import name_key

IGNORE_REMEDY = "[columns] ignore (--ignore for fit)"


def check_leakage(cohort: Cohort, settings: Settings, tables: Tables, problems: Problems) -> None:
    """Refuse imported features, clinical factors and centres that give the outcome away."""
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
        if (centre := settings.clinical.centre) and name_key(centre) not in trusted:
            _check_centre(centre, cohort, Place(tables.patients.name), problems)


def doubt_labs(cohort: Cohort, problems: Problems) -> None:
    """Warn of a laboratory test with a rare AUC. Its date precedes the scan, so none is refused."""
    table = cohort.lesions
    for name, position in zip(table.lab_names, table.positions(table.lab_names), strict=True):
        values = table.values[:, table.first_lesions, position].T
        auc = Associations([name, name], values, np.array([False, False]), cohort.patients).aucs.max()
        if auc >= LONE_AUC:
            problems.add(_too_good(name, auc))


def _check_features(cohort: Cohort, trusted: set[str], place: Place, problems: Problems) -> None:
    """Judge each candidate feature of the largest lesion, at baseline and at follow-up."""
    table, patients = cohort.lesions, cohort.patients
    kept = [
        at for at, one in enumerate(table.measures) if one.is_candidate and name_key(one.name) not in trusted
    ]
    first, later = table.values[:, table.first_lesions][:, :, kept]
    names = [table.measures[at].name for at in kept]
    is_size = np.array([table.measures[at].is_size for at in kept])
    baseline = Associations(names, first, is_size, patients)
    leaks_later, separating = _judge_followup(baseline, later, table.has_followup)
    suspects = []
    for column, name in enumerate(names):
        if fault := _feature_fault(baseline, column, leaks_later.get(column)):
            remedy = f"Name it in {IGNORE_REMEDY}; or in [columns] trusted, if it really is a feature."
            problems.add(place.problem("leak", f"column '{name}' {fault}.", remedy))
        elif not is_size[column] and baseline.aucs[column] >= DOUBTFUL_AUC and baseline.stands_alone(column):
            problems.add(_too_good(name, baseline.aucs[column]))
        elif separating[column]:
            suspects.append(name)
    if suspects:
        words = (
            "These separate the outcomes perfectly at follow-up, so check that none gives the outcome away"
        )
        problems.add(Place().doubt("leak", f"{words}: {listing(suspects)}."))


def _feature_fault(baseline: Associations, column: int, leak_later: str | None) -> str | None:
    if leak := baseline.leak(column) or leak_later:
        return f"{leak}, so it probably gives the outcome away"
    return name_fault(baseline.names[column], baseline.values[:, column])


def _judge_followup(
    baseline: Associations, later: Floats, rows: Bools
) -> tuple[dict[int, str | None], Bools]:
    """By column, any leak at follow-up, and whether its value or change separates the outcomes perfectly."""
    first = baseline.values
    if not rows.any():
        return {}, np.zeros(len(baseline.names), dtype=bool)
    followup = replace(baseline, values=later[rows], patients=_among(baseline.patients, rows))
    # A follow-up may rightly tell much. It is judged where it is no measurement that both visits have.
    is_coded = (np.diff(np.sort(np.nan_to_num(later), axis=0), axis=0) != 0).sum(axis=0) < MOST_CODES
    is_judged = ~np.isnan(later).all(axis=0) & (~(np.ptp(np.nan_to_num(first), axis=0) > 0) | is_coded)
    judged = np.flatnonzero(is_judged | (followup.time_correlations >= LEAK_CORRELATION)).tolist()
    changes = followup.beyond_chance_aucs((later - first)[rows])
    return {column: followup.leak(column) for column in judged}, np.maximum(followup.aucs, changes) == 1


def _check_factors(
    cohort: Cohort, settings: Settings, trusted: set[str], place: Place, problems: Problems
) -> None:
    for name in (name for name in settings.clinical.factors if name_key(name) not in trusted):
        judged = factor_associations(name, cohort.lesions.clinical[name], cohort.patients)
        fault = judged.leak(0)
        if fault or is_named_like_outcome(name):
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
    if settings.outcome.column and name_key(FIRST_RESPONSE) not in trusted:
        _check_first_response(cohort, place, problems)


def _check_centre(name: str, cohort: Cohort, place: Place, problems: Problems) -> None:
    """Refuse centres that are the outcome's groups, as folders that were taken for hospitals may be.

    ComBat would take the outcome's own effect out of the features, and the centre would explain the rest.
    """
    centres, survival = cohort.lesions.clinical[name], cohort.patients.outcome.survival
    judged = factor_associations(name, centres, cohort.patients)

    def orders_survival(groups: Column) -> bool:
        return survival is not None and concordance_between(groups, survival) >= CODED_AUC

    if judged.aucs[0] >= CODED_AUC or orders_survival(centres):
        message = (
            f"the centres in '{name}' tell the outcomes apart almost perfectly, so they are probably groups "
            "by outcome, and not hospitals."
        )
        remedy = (
            "Take the column out of [clinical] centre and list it in [columns] ignore; or list it in "
            "[columns] trusted, if they really are hospitals."
        )
        problems.add(place.problem("leak", message, remedy))
    elif judged.missing_aucs[0] >= CODED_AUC or orders_survival(np.where(centres == "", "blank", "filled")):
        message = f"the centre '{name}' is filled in for one outcome and not for the other."
        remedy = (
            "Fill in every patient's centre; or take the column out of [clinical] centre and list it in "
            "[columns] ignore."
        )
        problems.add(place.problem("leak", message, remedy))


def _check_first_response(cohort: Cohort, place: Place, problems: Problems) -> None:
    """Refuse an outcome that is just the response at the follow-up scan."""
    lesions, patients = cohort.lesions, cohort.patients
    if FIRST_RESPONSE not in lesions.clinical or patients.outcome.survival:
        return
    responses = np.where(lesions.has_followup, lesions.clinical[FIRST_RESPONSE], "")
    if factor_associations(FIRST_RESPONSE, responses, patients).aucs[0] >= LONE_AUC:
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
