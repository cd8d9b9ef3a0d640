"""Everything that a study found: the contents of `results.json`."""

from importlib import import_module
from typing import Any, Literal

from pydantic import Field, field_validator

from deltarad.cohort.acquisition import AcquisitionItem
from deltarad.cohort.cohort import LabMatching, ScanInterval, Source
from deltarad.cohort.outlines import OutlineCounts
from deltarad.criteria.course import ResponseResults
from deltarad.evaluation.added_information import AddedInformation
from deltarad.evaluation.centres import CentreResult
from deltarad.evaluation.characteristics import Characteristic
from deltarad.evaluation.classifiers import ClassifierResult
from deltarad.evaluation.comparisons import Comparison, Verdict
from deltarad.evaluation.exhibits.gathering import Exhibits
from deltarad.evaluation.performance import ModelResult
from deltarad.evaluation.permutation import PermutationResult
from deltarad.evaluation.robustness import Reliability
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.evaluation.statistics.proportional_hazards import ProportionalHazards
from deltarad.evaluation.statistics.sample_size import SampleSize
from deltarad.evaluation.subsets import BiomarkerResult, Subgroup, SubgroupResult
from deltarad.evaluation.survival import SurvivalResult
from deltarad.evaluation.variants import VariantResult
from deltarad.evaluation.visits.result import VisitResult
from deltarad.modelling.model import OutcomeNames
from deltarad.modelling.preprocessing.aggregation import Timing
from deltarad.modelling.regression.lasso import LassoFit
from deltarad.record import Record
from deltarad.settings.study import PenaltyRule, Settings
from deltarad.tables.accounts import TableAccount


class Exclusion(Record):
    patient: str
    reason: str


class Count(Record):
    patients: int
    events: int


class Analysis(Record):
    """The patients behind the baseline models, or behind the follow-up and delta models."""

    timing: Timing
    everyone: Count
    lesions: int
    train: Count
    test: Count
    characteristics: list[Characteristic]


class LassoResult(Record):
    offered: int
    candidates: list[str]
    penalties: list[float]
    standardised_path: list[list[float]]
    """For each candidate, its coefficient per standard deviation at each penalty."""
    kept: list[int]
    deviance: list[float]
    deviance_error: list[float]
    indices: dict[PenaltyRule, int]

    @classmethod
    def of(cls, fit: LassoFit, candidates: list[str], offered: int) -> "LassoResult":
        return cls(
            offered=offered,
            candidates=candidates,
            penalties=fit.penalties.tolist(),
            standardised_path=(fit.path[:, 1:] * fit.scales).T.tolist(),
            kept=(fit.path[:, 1:] != 0).sum(axis=1).tolist(),
            deviance=fit.deviance.tolist(),
            deviance_error=fit.deviance_error.tolist(),
            indices={"min": fit.index_of("min"), "1se": fit.index_of("1se")},
        )


class Results(Record):
    format: Literal[1] = 1
    headline: str
    verdict: Verdict
    judged_on: Literal["cross_validated", "test"] = "cross_validated"
    """Which of the headline's figures set the verdict: `test` for the user's own test set."""
    base_model: str | None = None
    """The comparator that has the most of what is known without the images."""
    added_information: AddedInformation | None = None
    event_is_good: bool | None = None
    outcome: OutcomeNames
    source: Source
    listed: int
    """Patients in the study's table, the excluded among them."""
    excluded: list[Exclusion]
    without_followup: list[str]
    notes: list[str]
    unavailable: dict[str, str]
    against_comparators: list[Comparison]
    comparisons: list[Comparison]
    analyses: list[Analysis]
    subgroups: list[SubgroupResult]
    not_progressed: Subgroup | None
    """The headline and its comparators among patients who had not progressed at the follow-up scan."""
    response: ResponseResults | None
    acquisition: tuple[AcquisitionItem, ...] = ()
    outlines: OutlineCounts | None = None
    intervals: tuple[ScanInterval, ...] = ()
    tables: tuple[TableAccount, ...] = ()
    """How each column of the study's tables was understood."""
    biomarker: BiomarkerResult | None
    metric: Literal["AUC", "C-index"] = "AUC"
    """What every `auc` holds."""
    centres: CentreResult | None = None
    reliability: tuple[Reliability, ...] = ()
    stability: dict[str, float] | None = None
    """The share of the cross-validation's fits in which each feature entered the headline's signature."""
    radscore_agreement: float | None = None
    """The mean correlation between the headline's Radscores in two of those fits."""
    proportional_hazards: ProportionalHazards | None = None
    """Of the saved headline's terms."""
    sample_size: SampleSize | None = None
    permutation: PermutationResult | None = None
    survival: tuple[SurvivalResult, ...] = ()
    classifier: ClassifierResult | None = None
    by_visit: dict[str, VisitResult] = Field(default_factory=dict)
    """In order of time. The last is the headline."""
    labs: tuple[str, ...] = ()
    """The laboratory tests that the base model was offered."""
    lab_matching: LabMatching | None = None
    """None without laboratory values, and in results that did not record it."""
    variants: dict[str, VariantResult] = Field(default_factory=dict)
    exhibits: Exhibits | None = None
    """None in results up to 0.2.0."""
    models: dict[str, ModelResult]
    lasso: dict[str, LassoResult]
    labels: dict[str, str]
    versions: dict[str, str]
    seed: int
    settings: Settings

    @field_validator("settings", mode="before")
    @classmethod
    def _has_the_method_that_ran(cls, stored: Any) -> Any:
        """Results up to 0.2.0 lack these keys, and were made as the `paper` preset's are."""
        if not isinstance(stored, dict) or "unconfirmed" in stored.get("response", {}):
            return stored
        implied = {
            "response": {"unconfirmed": "no label"},
            "combined": {"start": "radscore"},
            "split": {"refit": False},
            "validation": {"interval": "nadeau-bengio"},
            "signature": {"learner": "lasso"},
        }
        return stored | {table: keys | stored.get(table, {}) for table, keys in implied.items()}

    def __repr__(self) -> str:
        return f"<Results of {self.headline} and {len(self.models) - 1} other models: {self.verdict}>"

    def _repr_html_(self) -> str:
        # Only a notebook calls this, and the report is a layer above.
        return str(import_module("deltarad.report.display").results_html(self))

    @property
    def headline_figure(self) -> Auc:
        model = self.models[self.headline]
        return model.test if self.judged_on == "test" else model.cross_validated

    @property
    def leads(self) -> dict[str, Difference]:
        """The headline's over each comparator, where the verdict was judged."""
        return {
            pair.second: pair.test if self.judged_on == "test" else pair.cross_validated
            for pair in self.against_comparators
        }
