"""Subgroups, and the patients who have a biomarker. Only out-of-fold predictions are used here:
a subset mixes training and test patients, and a model flatters the ones that it was fitted on.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from pydantic import Field

from deltarad.arrays import Bools, Column, Floats
from deltarad.cohort.lesion_table import is_categorical, is_known
from deltarad.cohort.outcome import Survival, rarer_count
from deltarad.evaluation.characteristics import compare_counts
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.statistics.classification import Classification, classification, mcnemar_p
from deltarad.evaluation.statistics.discrimination import (
    paired_difference,
    unpaired_difference,
    with_interval,
)
from deltarad.evaluation.statistics.interaction import interaction_p
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.modelling.regression.links import to_score
from deltarad.record import Record
from deltarad.tables.table import level_key

LEAST_IN_SUBSET_CLASS = 3


class Subgroup(Record):
    level: str
    patients: int
    events: int
    aucs: dict[str, Auc]
    """By model; empty where either outcome has too few patients."""
    against_largest: dict[str, Difference]


class SubgroupResult(Record):
    factor: str
    missing: int
    event_rate_p: float | None
    groups: list[Subgroup]
    interaction_p: dict[str, float | None] = Field(default_factory=dict)
    """By model: whether its score predicts more strongly in some of the groups."""


class Rival(Record):
    at_threshold: Classification | None
    """None for survival, as is McNemar's test."""
    auc: Auc
    mcnemar_p: float | None = None
    delong: Difference | None = None


class BiomarkerResult(Record):
    patients: int
    events: int
    positive: int
    predicts_event: bool | None = None
    """Whether a positive marker was taken to predict the event."""
    marker: Rival | None
    """None where either outcome has too few patients."""
    models: dict[str, Rival]


def subgroup_analysis(
    factor: str, values: Column, trials: Sequence[Trial], cutpoints: Sequence[float] = ()
) -> SubgroupResult:
    """Each model's AUC in each level of a factor. Numbers are grouped at the cut-points or the median."""
    target, outcome, patients = trials[0].target, trials[0].outcome, trials[0].development
    known = patients & is_known(values)
    members = members_by_level(values, known, cutpoints)
    usable = [level for level, rows in members.items() if rarer_count(target[rows]) >= LEAST_IN_SUBSET_CLASS]
    # Not against the rest pooled, whose AUC would gain from the differences among them.
    largest = max(usable, key=lambda level: members[level].sum(), default=None)
    groups = []
    for level, inside in members.items():
        aucs, against = {}, {}
        for trial in trials if level in usable else ():
            scores = trial.out_of_fold.probabilities
            aucs[trial.plan.name] = with_interval(target[inside], scores[:, inside])
            if largest and level != largest:
                rows = members[largest]
                against[trial.plan.name] = unpaired_difference(
                    target[inside], scores[:, inside], target[rows], scores[:, rows]
                )
        size, events = int(inside.sum()), int(outcome[inside].sum())
        groups.append(Subgroup(level=level, patients=size, events=events, aucs=aucs, against_largest=against))
    counts = np.array([[group.events, group.patients - group.events] for group in groups], dtype=np.intp)
    return SubgroupResult(
        factor=factor,
        missing=int((patients & ~known).sum()),
        event_rate_p=None if isinstance(target, Survival) else compare_counts(counts.reshape(-1, 2))[1],
        groups=groups,
        interaction_p={
            trial.plan.name: _interaction(trial, [members[one] for one in usable]) for trial in trials
        },
    )


def members_by_level(values: Column, known: Bools, cutpoints: Sequence[float]) -> dict[str, Bools]:
    if is_categorical(values) or not known.any():
        return {
            level: known & (values == level) for level in sorted(set(values[known].tolist()), key=level_key)
        }
    cuts = sorted(set(cutpoints)) or [float(np.median(values[known]))]
    names = [f"< {cuts[0]:g}", *(f"{low:g} to < {high:g}" for low, high in pairwise(cuts)), f"≥ {cuts[-1]:g}"]
    bins = np.digitize(values, cuts)
    return {name: rows for at, name in enumerate(names) if (rows := known & (bins == at)).any()}


def _interaction(trial: Trial, members: Sequence[Bools]) -> float | None:
    if len(members) < 2:
        return None
    rows, probability = np.any(members, axis=0), np.clip(trial.out_of_fold.probability, 1e-9, 1 - 1e-9)
    scores = to_score(probability[rows], trial.saved.fitted.formula.link)
    return interaction_p(trial.target[rows], scores, np.argmax(members, axis=0)[rows])


def biomarker_analysis(positive: Floats, trials: Sequence[Trial], *, predicts_event: bool) -> BiomarkerResult:
    rows = trials[0].development & ~np.isnan(positive)
    target, marker_calls = trials[0].target[rows], (positive[rows] == 1) == predicts_event
    marker_scores = marker_calls.astype(np.float64)

    def accuracy(calls: Bools) -> Classification | None:
        return None if isinstance(target, Survival) else classification(target, calls)

    marker, models = None, {}
    if rarer_count(target) >= LEAST_IN_SUBSET_CLASS:
        marker = Rival(at_threshold=accuracy(marker_calls), auc=with_interval(target, marker_scores))
        for trial in trials:
            scores, calls = trial.out_of_fold.probabilities[:, rows], trial.out_of_fold.called[rows]
            models[trial.plan.name] = Rival(
                at_threshold=accuracy(calls),
                auc=with_interval(target, scores),
                mcnemar_p=None
                if isinstance(target, Survival)
                else mcnemar_p(calls == target, marker_calls == target),
                delong=paired_difference(target, scores, marker_scores),
            )
    return BiomarkerResult(
        patients=len(target),
        events=int(trials[0].outcome[rows].sum()),
        positive=int(positive[rows].sum()),
        predicts_event=predicts_event,
        marker=marker,
        models=models,
    )
