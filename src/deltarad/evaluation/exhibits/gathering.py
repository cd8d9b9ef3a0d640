"""All of a study's exhibits: `exhibits` in `results.json`."""

from collections.abc import Mapping

from deltarad.cohort.cohort import Cohort
from deltarad.evaluation.exhibits.accuracy import AccuracyComparison, accuracy_comparisons
from deltarad.evaluation.exhibits.groups import Grouping, by_set, by_subgroup
from deltarad.evaluation.exhibits.waterfall import Waterfall, delta_waterfall
from deltarad.evaluation.performance import Trial
from deltarad.record import Record
from deltarad.settings.study import Settings


class Exhibits(Record):
    by_set: list[Grouping]
    """For the baseline analysis, and then for the delta analysis if there is one."""
    by_subgroup: list[Grouping]
    """Of the headline's patients."""
    accuracy: list[AccuracyComparison]
    waterfall: Waterfall | None


def gather_exhibits(
    cohort: Cohort, headline: Trial, trials: Mapping[str, Trial], settings: Settings
) -> Exhibits:
    patients, exact = cohort.patients, settings.preset != "paper"
    baseline = next((trial for trial in trials.values() if trial.plan.timing == "baseline"), headline)
    analysed = {trial.plan.timing: trial for trial in (baseline, headline)}
    subgroups = (
        by_subgroup(patients, headline, name, settings.clinical.cutpoints_of(name), exact=exact)
        for name in settings.clinical.subgroups
    )
    return Exhibits(
        by_set=[by_set(patients, trial, exact=exact) for trial in analysed.values()],
        by_subgroup=list(filter(None, subgroups)),
        accuracy=accuracy_comparisons(trials),
        waterfall=delta_waterfall(cohort.lesions, headline),
    )
