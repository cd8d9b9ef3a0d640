"""`Settings`: all the tables of `study.toml`, and the presets. The defaults are the `standard` preset."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    model_validator,
)

from deltarad.settings.clinical import BiomarkerSettings, ClinicalSettings, OutcomeSettings
from deltarad.settings.columns import ColumnSettings
from deltarad.settings.extraction import (
    PAPER_EXTRACTION,
    ExtractionSettings,
    Perturbation,
    PerturbationSettings,
)
from deltarad.settings.figures import FigureSettings
from deltarad.settings.section import Section, Texts
from deltarad.settings.visits import ChangeSettings, LabSettings, VisitSettings

Criterion = Literal["aic", "bic", "p"]
Learner = Literal["lasso", "ensemble"]
PenaltyRule = Literal["min", "1se"]


MOST_VARIANTS = 50


class ResponseSettings(Section):
    label: Literal["irecist", "recist", "objective response", "confirmed objective response"] = "irecist"
    unconfirmed: Literal["progression", "no label"] = "progression"
    landmark_days: int = Field(default=183, ge=1)
    window_days: int = Field(default=28, ge=0)
    baseline_days: int = Field(default=28, ge=0)
    stable_days: int = Field(default=42, ge=0)
    targets_only: bool = False
    reader: str | None = None

    @property
    def has_landmark(self) -> bool:
        return self.label in ("irecist", "recist")


def with_rule_that_ran(stored: Any) -> Any:
    """Fill in `unconfirmed` for files up to 0.2.0, which gave an unconfirmed progression no label."""
    return {"unconfirmed": "no label"} | stored if isinstance(stored, dict) else stored


StoredResponseSettings = Annotated[ResponseSettings, BeforeValidator(with_rule_that_ran)]


class SplitSettings(Section):
    column: str | None = None
    test_centres: tuple[str, ...] = ()
    test_share: float = Field(default=0.3, ge=0.1, le=0.5)
    refit: bool = True
    date: str | None = None
    test_from: datetime.date | None = None

    @property
    def is_by_date(self) -> bool:
        return bool(self.date or self.test_from)

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.is_by_date and (self.column or self.test_centres):
            raise ValueError("it splits by date, and also by a column or by centre. Keep one of them")
        return self


class SignatureSettings(Section):
    learner: Learner = "ensemble"
    clip_outliers: bool = True
    mrmr_features: int = Field(default=30, ge=1, le=200)
    folds: int = Field(default=10, ge=3, le=100)
    penalty: PenaltyRule = "min"


class CombinedSettings(Section):
    start: Literal["base model", "radscore"] = "base model"
    elimination: Criterion = "aic"
    radscores: Literal["out-of-fold", "in-sample"] = "out-of-fold"


class ValidationSettings(Section):
    repeats: int = Field(default=10, ge=1, le=200)
    folds: int = Field(default=5, ge=2, le=20)
    interval: Literal["widened", "nadeau-bengio"] = "widened"
    permutations: int = Field(default=0, ge=0, le=10_000)


class HarmonisationSettings(Section):
    method: Literal["combat", "combat-means", "none"] = "combat"
    reference: str | None = None
    least_patients: int = Field(default=5, ge=2)


class ReliabilitySettings(Section):
    least_icc: float = Field(default=0.75, ge=0, lt=1)


class SurvivalSettings(Section):
    time: str | None = None
    event: str | None = None
    event_value: Texts = ()
    unit: Literal["", "days", "weeks", "months", "years"] = ""
    followup_time: NonNegativeFloat | tuple[NonNegativeFloat, ...] | None = None
    """With several follow-ups, one for each."""
    is_outcome: bool = False
    horizon: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _has_both_columns(self) -> Self:
        if (self.time is None) != (self.event is None) or (self.is_outcome and self.time is None):
            raise ValueError("it needs both time and event, each the name of a column")
        return self


class ReportSettings(Section):
    title: str = "Radiomics study"
    synthetic: bool = False
    labels: dict[str, str] = Field(default_factory=dict)


class Settings(Section):
    preset: Literal["standard", "paper"] = "standard"
    seed: int = Field(default=0, ge=0)
    outcome: OutcomeSettings = OutcomeSettings()
    clinical: ClinicalSettings = ClinicalSettings()
    biomarker: BiomarkerSettings = BiomarkerSettings()
    columns: ColumnSettings = ColumnSettings()
    visits: VisitSettings = VisitSettings()
    response: ResponseSettings = ResponseSettings()
    split: SplitSettings = SplitSettings()
    extraction: ExtractionSettings = ExtractionSettings()
    perturbation: PerturbationSettings = PerturbationSettings()
    change: ChangeSettings = ChangeSettings()
    labs: LabSettings = LabSettings()
    signature: SignatureSettings = SignatureSettings()
    combined: CombinedSettings = CombinedSettings()
    validation: ValidationSettings = ValidationSettings()
    harmonisation: HarmonisationSettings = HarmonisationSettings()
    reliability: ReliabilitySettings = ReliabilitySettings()
    survival: SurvivalSettings = SurvivalSettings()
    report: ReportSettings = ReportSettings()
    figures: FigureSettings = FigureSettings()
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict, max_length=MOST_VARIANTS)
    """By name, the keys that each sensitivity analysis changes, as they were typed."""

    def predicting_survival(self) -> "Settings":
        """A copy of the settings in which the survival endpoint is the outcome."""
        survival = self.survival.model_copy(update={"is_outcome": True})
        if self.outcome.event and self.outcome.column == survival.event and not survival.event_value:
            survival = survival.model_copy(update={"event_value": (self.outcome.event,)})
        outcome = OutcomeSettings(column=survival.event, event_is_good=self.outcome.event_is_good)
        return self.model_copy(update={"outcome": outcome, "survival": survival})

    def with_visits(self, **changes: object) -> "Settings":
        return self.model_copy(update={"visits": self.visits.model_copy(update=changes)})

    @property
    def starts_from_base(self) -> bool:
        return self.combined.start == "base model"

    @property
    def seeded_perturbation(self) -> Perturbation | None:
        return Perturbation(**dict(self.perturbation), seed=self.seed) if self.perturbation.copies else None


PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "paper": {
        "extraction": PAPER_EXTRACTION,
        "response": {"unconfirmed": "no label"},
        "change": {"kind": "relative"},
        "signature": {"learner": "lasso", "clip_outliers": False},
        "combined": {"start": "radscore", "radscores": "in-sample"},
        "split": {"refit": False},
        "validation": {"interval": "nadeau-bengio"},
        "harmonisation": {"method": "none"},
    },
}
