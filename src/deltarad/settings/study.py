"""Every key of `study.toml`. The defaults are the `standard` preset."""

import codecs
import datetime
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from deltarad.files import ENCODING_EXAMPLES
from deltarad.settings.extraction import (
    PAPER_EXTRACTION,
    ExtractionSettings,
    Perturbation,
    PerturbationSettings,
)
from deltarad.settings.figures import FigureSettings
from deltarad.settings.section import Section
from deltarad.settings.visits import ChangeSettings, LabSettings, VisitSettings

Criterion = Literal["aic", "bic", "p"]
Learner = Literal["lasso", "ensemble"]
PenaltyRule = Literal["min", "1se"]
Meaning = Literal[
    "timepoint",
    "lesion",
    "date",
    "state",
    "role",
    "organ",
    "reader",
    "image",
    "mask",
    "label",
    "acquisition",
    "diameter_mm",
    "unit",
    "test",
    "value",
    "treatment_start",
    "death_date",
    "clinical_progression_date",
    "response_at_followup",
]
Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
]
"""One text or number, or a list of them."""
Cutpoints = Annotated[
    tuple[float, ...], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
]
"""One number, or a list of them."""
EVERY_COLUMN = "*"
MOST_VARIANTS = 50


class OutcomeSettings(Section):
    column: str | None = None
    event: str | None = None
    event_is_good: bool | None = None


def _with_others(names: tuple[str, ...], others: Iterable[str]) -> tuple[str, ...]:
    listed = set(map(str.casefold, names))
    return (*names, *(name for name in others if name.casefold() not in listed))


class ClinicalSettings(Section):
    forced: tuple[str, ...] = ()
    factors: tuple[str, ...] = Field(default=(), validate_default=True)
    categorical: tuple[str, ...] = ()
    cutpoints: dict[str, Cutpoints] = Field(default_factory=dict)
    subgroups: tuple[str, ...] = Field(default=(), validate_default=True)
    centre: str | None = None

    @field_validator("subgroups")
    @classmethod
    def _holds_those_cut(cls, subgroups: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        return _with_others(subgroups, known.data.get("cutpoints", ()))

    def cutpoints_of(self, factor: str) -> tuple[float, ...]:
        return next(
            (cuts for name, cuts in self.cutpoints.items() if name.casefold() == factor.casefold()), ()
        )

    @field_validator("factors")
    @classmethod
    def _holds_the_forced(cls, factors: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        return _with_others(factors, known.data.get("forced", ()))

    def is_forced(self, factor: str) -> bool:
        return factor.casefold() in map(str.casefold, self.forced)


class BiomarkerSettings(Section):
    column: str | None = None
    threshold: float = 1.0
    positive_predicts_event: bool | None = None


class ColumnSettings(Section):
    patient: str = "patient"
    diameter: str | None = None
    volume: str | None = None
    sizes: tuple[str, ...] = ()
    excluded: str = "excluded"
    ignore: tuple[str, ...] = ()
    trusted: tuple[str, ...] = ()
    names: dict[Meaning, Texts] = Field(default_factory=dict)
    missing: dict[str, Texts] = Field(default_factory=dict)
    values: dict[str, dict[str, str]] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    nodes: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None

    @field_validator("missing", mode="before")
    @classmethod
    def _is_by_column(cls, codes: Any) -> Any:
        return codes if isinstance(codes, Mapping) else {EVERY_COLUMN: codes}

    @field_validator("names", mode="before")
    @classmethod
    def _has_known_meanings(cls, names: Any) -> Any:
        if not isinstance(names, Mapping):
            return names
        known = get_args(Meaning)
        for meaning in names:
            if str(meaning).lower() not in known:
                raise ValueError(f"'{meaning}' is none of {', '.join(known)}")
        return {meaning.lower(): column for meaning, column in names.items()}

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"no such encoding. {ENCODING_EXAMPLES}") from None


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
    """Files up to 0.2.0 lack this key, and gave no label for a progression that was never confirmed."""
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
        """With the survival's event as the outcome's column."""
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
