"""Whether all target lesions (TL) classify more patients rightly than the largest lesion (LL) does."""

from collections.abc import Mapping

from deltarad.arrays import Bools
from deltarad.cohort.outcome import Survival
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.statistics.classification import Proportion, mcnemar_p, proportion
from deltarad.record import Record


class PairedAccuracy(Record):
    first: Proportion
    second: Proportion
    only_first_right: int
    only_second_right: int
    p: float
    """From McNemar's exact test."""


class AccuracyComparison(Record):
    first: str
    second: str
    test: PairedAccuracy
    out_of_fold: PairedAccuracy


def accuracy_comparisons(trials: Mapping[str, Trial]) -> list[AccuracyComparison]:
    """Each TL model against its LL model. Survival has no accuracy."""
    return [
        _compare(trial, trials[largest])
        for name, trial in trials.items()
        if (largest := name.replace("-TL-", "-LL-")) != name
        and largest in trials
        and not isinstance(trial.target, Survival)
    ]


def paired_accuracy(outcome: Bools, first_calls: Bools, second_calls: Bools) -> PairedAccuracy:
    first, second = first_calls == outcome, second_calls == outcome
    return PairedAccuracy(
        first=proportion(first),
        second=proportion(second),
        only_first_right=int((first & ~second).sum()),
        only_second_right=int((second & ~first).sum()),
        p=mcnemar_p(first, second),
    )


def _compare(first: Trial, second: Trial) -> AccuracyComparison:
    pair, test, held_out = (first, second), first.test, first.development
    return AccuracyComparison(
        first=first.plan.name,
        second=second.plan.name,
        test=paired_accuracy(
            first.outcome[test], *(one.split.scores.probability[test] >= one.split.threshold for one in pair)
        ),
        out_of_fold=paired_accuracy(
            first.outcome[held_out], *(one.out_of_fold.called[held_out] for one in pair)
        ),
    )
