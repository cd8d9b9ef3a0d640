"""Whether a model holds within centres, and in a centre that it has never seen."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial

import numpy as np

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.cohort import LEAST_IN_CLASS, Cohort
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Outcome, Target, rarer_count
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.statistics.discrimination import (
    comparable_pairs,
    estimate_and_variance,
    with_interval,
)
from deltarad.evaluation.statistics.intervals import Z_95, Auc, bounded_auc
from deltarad.evaluation.subsets import LEAST_IN_SUBSET_CLASS
from deltarad.modelling.held_out import HeldOut
from deltarad.modelling.plans import Plan
from deltarad.modelling.training import fit_models, patients_of
from deltarad.record import Record
from deltarad.settings.study import Settings
from deltarad.tables.table import level_key


class HeldOutCentre(Record):
    name: str
    patients: int
    events: int
    auc: Auc | None
    """None if it, or the rest, has too few patients with either outcome."""


class CentreResult(Record):
    within: Auc | None
    """The headline's out-of-fold AUC among pairs of patients from one centre."""
    held_out: list[HeldOutCentre]
    held_out_pooled: Auc | None
    harmonised: list[str]
    """The centres that ComBat adjusted for the saved model."""


def centre_analysis(
    cohort: Cohort, headline: Trial, settings: Settings, executor: Executor
) -> CentreResult | None:
    """The headline's AUC within centres, and in each centre when fitted without it. None for one centre."""
    if settings.clinical.centre is None:
        return None
    centres: Column = cohort.patients.clinical[settings.clinical.centre]
    names = sorted(set(centres[headline.development].tolist()) - {""}, key=level_key)
    if len(names) < 2:
        return None
    members = {name: headline.development & (centres == name) for name in names}
    usable = {
        name: rows
        for name, rows in members.items()
        if rarer_count(headline.target[rows]) >= LEAST_IN_SUBSET_CLASS
    }
    scores = _leave_one_centre_out(usable, cohort, headline, settings, executor)
    combat = headline.saved.fitted.signature and headline.saved.fitted.signature.features.combat
    target, out_of_fold = headline.target, headline.out_of_fold.probabilities
    return CentreResult(
        within=pooled_within([(target[rows], out_of_fold[:, rows]) for rows in usable.values()]),
        held_out=[
            HeldOutCentre(
                name=name,
                patients=int(rows.sum()),
                events=int(headline.outcome[rows].sum()),
                auc=with_interval(target[rows], scores[name][rows]) if name in scores else None,
            )
            for name, rows in members.items()
        ],
        held_out_pooled=pooled_within(
            [(target[members[name]], own[members[name]]) for name, own in scores.items()]
        ),
        harmonised=list(combat.lines) if combat else [],
    )


def pooled_within(groups: list[tuple[Target, Floats]]) -> Auc | None:
    """The AUC over all pairs of patients who share a group: each group's, weighted by its pairs."""
    if not groups:
        return None
    weights = np.array([comparable_pairs(target) for target, _ in groups], dtype=np.float64)
    values, variances = np.transpose([estimate_and_variance(*group) for group in groups])
    weights /= weights.sum() or 1
    return bounded_auc(float(weights @ values), Z_95 * np.sqrt(weights**2 @ variances))


def _leave_one_centre_out(
    members: Mapping[str, Bools], cohort: Cohort, headline: Trial, settings: Settings, executor: Executor
) -> dict[str, Floats]:
    """By centre, its patients' probabilities from a model fitted without it, if enough patients are left."""
    rests = {name: headline.development & ~rows for name, rows in members.items()}
    rests = {
        name: rows for name, rows in rests.items() if rarer_count(headline.target[rows]) >= LEAST_IN_CLASS
    }
    score = partial(_score_without, headline.plan, cohort.lesions, cohort.patients.outcome, settings)
    return dict(zip(rests, executor.map(score, rests.values()), strict=True))


def _score_without(
    plan: Plan, table: LesionTable, outcome: Outcome, settings: Settings, training: Bools
) -> Floats:
    """The probabilities of the patients outside `training` whom the model takes, and NaN for the rest."""
    fitted = fit_models([plan], table[training], outcome[training], settings)[plan.name]
    probability = np.full(len(table), np.nan)
    probability[patients_of(plan.timing, table) & ~training] = (
        HeldOut(table[~training]).score(fitted).probability
    )
    return probability
