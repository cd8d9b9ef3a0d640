"""Model against model, and the verdict on the headline."""

from collections.abc import Mapping, Sequence
from typing import Literal

from deltarad.evaluation.performance import Trial
from deltarad.evaluation.resampling import corrected_difference
from deltarad.evaluation.statistics.discrimination import paired_difference
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.record import Record
from deltarad.settings.study import ValidationSettings

Verdict = Literal["no signal", "adds value", "no better than comparators", "not compared"]

# Of each outcome in a test set. With fewer, DeLong's intervals are too narrow to say that one model is
# better.
LEAST_TO_COMPARE = 10
# The usual advice for a precise validation.
ENOUGH_EVENTS = 100


class Comparison(Record):
    first: str
    second: str
    train: Difference
    test: Difference
    cross_validated: Difference


def compare(first: Trial, second: Trial, validation: ValidationSettings) -> Comparison:
    train, test = (
        paired_difference(
            first.target[rows], first.split.scores.probability[rows], second.split.scores.probability[rows]
        )
        for rows in (first.train, first.test)
    )
    return Comparison(
        first=first.plan.name,
        second=second.plan.name,
        train=train,
        test=test,
        cross_validated=corrected_difference(
            first.out_of_fold.fold_aucs - second.out_of_fold.fold_aucs, validation
        ),
    )


def paper_comparisons(trials: Mapping[str, Trial], validation: ValidationSettings) -> list[Comparison]:
    """TL against LL, delta against follow-up, and the headline against the paper's signature."""
    pairs = [(name, name.replace("-TL-", "-LL-")) for name in trials if "-TL-" in name]
    pairs += [(name, name.replace("delta-", "followup-")) for name in trials if name.startswith("delta-")]
    pairs += [(next(iter(trials)), name) for name, trial in trials.items() if trial.plan.kind == "sparse"]
    return [compare(trials[first], trials[second], validation) for first, second in pairs if second in trials]


def verdict(headline: Auc, leads: Sequence[Difference], *, is_credible: bool = True) -> Verdict:
    """Judge the headline by its interval and its `leads` over the comparators, if those are credible."""
    if headline.low <= 0.5:
        return "no signal"
    if not leads:
        return "not compared"
    return (
        "adds value" if is_credible and all(lead.low > 0 for lead in leads) else "no better than comparators"
    )
