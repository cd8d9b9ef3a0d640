"""One follow-up's entry under `by_visit` in `results.json`."""

from pydantic import Field

from deltarad.evaluation.added_information import AddedInformation
from deltarad.evaluation.comparisons import Verdict
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.record import Record


class VisitComparator(Record):
    cross_validated: Auc
    test: Auc
    lead: Difference
    """The model's over it, where the verdict is judged."""


class VisitResult(Record):
    """All but `gain` is what a study whose list of follow-ups ended here would give for its headline."""

    model: str
    patients: int
    """Those who had this scan while their outcome still lay ahead."""
    events: int
    interval_days: float | None
    """The median from the baseline scan."""
    cross_validated: Auc
    fold_aucs: list[float]
    test: Auc
    verdict: Verdict
    base_model: str | None
    comparators: dict[str, VisitComparator]
    added_information: AddedInformation | None
    gain: Difference | None = None
    """Over the model of the follow-up before, on this one's folds and among the patients of both."""
    shared_patients: int = 0
    left_out: dict[str, str] = Field(default_factory=dict)
    """The reason for each of the study's patients who is not among `patients`."""
