"""What a model is fitted to: one of two outcomes, or a time to an event."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from deltarad.arrays import Bools, Floats, Ints

DERIVED_OUTCOME = "response at the landmark"


@dataclass(frozen=True)
class Survival:
    """`time` is NaN where it is not known. A model of it gives the risk of the event by `horizon`."""

    time: Floats
    happened: Bools
    horizon: float = np.nan

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Bools | Ints) -> "Survival":
        return replace(self, time=self.time[rows], happened=self.happened[rows])

    @cached_property
    def risk_sets(self) -> tuple[Ints, Ints]:
        """The patients by descending time, and for each the last place in that order that is at risk."""
        order = np.argsort(-self.time, kind="stable")
        return order, np.searchsorted(-self.time[order], -self.time, "right") - 1


Target = Bools | Survival
"""What a model is fitted to."""


def events_of(target: Target) -> Bools:
    return target.happened if isinstance(target, Survival) else target


def rarer_count(target: Target) -> int:
    """The patients with the rarer outcome; for survival, the events."""
    events = int(events_of(target).sum())
    return events if isinstance(target, Survival) else min(events, len(target) - events)


@dataclass(frozen=True)
class Endpoint:
    name: str
    unit: str
    """Empty if nothing says."""
    survival: Survival


@dataclass(frozen=True)
class Outcome:
    """One of two values; or, with `survival`, an event and the time to it."""

    column: str
    event: str
    other: str
    happened: Bools
    survival: Survival | None = None
    followup_time: Floats | None = None
    """When each patient's follow-up scan was made, on the survival's clock."""
    is_good: bool | None = None
    """Whether the event is good for the patient. None where nothing depends on that."""

    def __getitem__(self, rows: Bools | Ints) -> "Outcome":
        return replace(
            self,
            happened=self.happened[rows],
            survival=self.survival and self.survival[rows],
            followup_time=None if self.followup_time is None else self.followup_time[rows],
        )

    def target(self, *, from_followup: bool) -> Target:
        if self.survival is None:
            return self.happened
        if from_followup and self.followup_time is not None:
            return replace(self.survival, time=self.survival.time - self.followup_time)
        return self.survival


def survival_outcome(
    endpoint: Endpoint,
    column: str,
    horizon: float | None,
    training: Bools | None,
    followup_time: Floats | None = None,
) -> Outcome:
    """Make an endpoint the outcome. The default horizon is the training events' median time, rounded."""
    survival = endpoint.survival
    left = survival.time - (0 if followup_time is None else followup_time)
    times = left[survival.happened & (left >= 0) & (True if training is None else training)]
    if horizon is None:
        horizon = float(f"{np.median(times):.1g}") if len(times) else 0.0
    unit = endpoint.unit.removesuffix("s" * (horizon == 1))
    event = f"the event by {horizon:g} {unit}" if unit else f"the event by time {horizon:g}"
    # The study's baseline models share these words.
    event += "" if followup_time is None else " from the last scan used"
    return Outcome(
        column, event, "censored", survival.happened, replace(survival, horizon=horizon), followup_time
    )
