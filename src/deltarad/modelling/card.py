"""What a stored model says of itself, for someone who was not there when it was trained."""

from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from deltarad.modelling.formula import Formula
from deltarad.modelling.nomogram import Nomogram
from deltarad.modelling.plans import Kind
from deltarad.modelling.terms import CategoricalTerm, term_name
from deltarad.record import Record
from deltarad.settings.study import StoredResponseSettings, SurvivalSettings
from deltarad.study.labs.units import LabScale

VariableKind = Literal["radscore", "feature", "factor", "baseline size"]


class Estimate(Record):
    """With its 95% interval."""

    value: FiniteFloat
    low: FiniteFloat
    high: FiniteFloat


class Performance(Record):
    """How the model did in its own study."""

    metric: Literal["AUC", "C-index"]
    training_patients: int = Field(ge=1)
    training_events: int
    test_patients: int
    test: Estimate
    is_refitted: bool = False
    """Whether the test patients joined the training set once they had given that figure."""
    judged_on: Literal["cross_validated", "test"] = "cross_validated"
    cross_validated: Estimate
    calibration_slope: FiniteFloat | None
    """Out of fold."""
    beaten: tuple[str, ...]
    """The comparators that it was shown to be better than. Only a study's headline is compared."""
    unbeaten: tuple[str, ...]

    @property
    def figure(self) -> Estimate:
        """The one that the study's verdict rests on."""
        return self.test if self.judged_on == "test" else self.cross_validated


class Spread(Record):
    least: FiniteFloat
    quartiles: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    most: FiniteFloat
    mean: FiniteFloat
    sd: FiniteFloat


class Variable(Record):
    """One variable in a set of patients, before any imputation or clipping."""

    kind: VariableKind
    name: str
    title: str
    spread: Spread | None
    """None for a variable with levels."""
    shares: dict[str, FiniteFloat]


class Comparator(Record):
    """A simpler model that was fitted on the same patients."""

    name: str
    title: str
    kind: Kind
    formula: Formula
    threshold: FiniteFloat
    cross_validated: Estimate


class ModelCard(Record):
    study: str
    preset: Literal["standard", "paper"]
    title: str
    kind: Kind
    event: str
    """The outcome that is predicted, as a reader should see it."""
    performance: Performance
    term_titles: tuple[str, ...]
    nomogram: Nomogram | None
    covariance: tuple[tuple[FiniteFloat, ...], ...]
    """Of the intercept and each term's coefficient; a categorical term has one a level, after its first."""
    further_variance: FiniteFloat | None = Field(default=None, ge=0)
    """Of a patient's score, from learning the Radscore and choosing the terms. None in a file up to 0.2.0."""
    mean_effects: tuple[FiniteFloat, ...]
    """What each term adds to the score, on average in training."""
    input_titles: tuple[str, ...] = ()
    """Of the signature's inputs. Files up to 0.2.0 have these under `training`."""
    mean_inputs: tuple[FiniteFloat, ...]
    """The training mean of what each of the signature's coefficients multiplies."""
    training: tuple[Variable, ...]
    acquisition: dict[str, dict[str, int]]
    """The study's patients with each scanner, kernel, slice thickness and use of contrast at baseline."""
    interval_days: FiniteFloat | None = None
    """The median from baseline to follow-up, where the scans were dated."""
    labs: dict[str, LabScale] = Field(default_factory=dict)
    """By laboratory test."""
    comparators: tuple[Comparator, ...]
    response: StoredResponseSettings
    survival: SurvivalSettings | None
    """None unless the outcome is survival."""

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if any(len(row) != len(self.covariance) or row[at] < 0 for at, row in enumerate(self.covariance)):
            raise ValueError("the covariance must be square, with no negative variance")
        return self

    def check_describes(self, formula: Formula) -> None:
        widths = [
            len(term.coefficients) - 1 if isinstance(term, CategoricalTerm) else 1 for term in formula.terms
        ]
        names = list(map(term_name, formula.terms))
        axes = self.nomogram.axes if self.nomogram else []
        fits = [
            len(self.covariance) == 1 + sum(widths),
            len(self.term_titles) == len(self.mean_effects) == len(names),
            len(self.mean_inputs) == len(formula.signature.inputs if formula.signature else ()),
            len(self.input_titles) in (0, len(self.mean_inputs)),
            self.nomogram is None or [axis.name for axis in axes] == names,
            all(len(axis.ticks) == len(axis.points) > 1 for axis in axes),
        ]
        if not all(fits):
            raise ValueError("the card describes other terms than the formula has")
