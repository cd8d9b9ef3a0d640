"""What a model is fitted to: one of two outcomes, or a time to an event."""

from dataclasses import dataclass, replace

import numpy as np

from deltarad.arrays import Bools, Floats, Ints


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


Target = Bools | Survival
"""What a model is fitted to."""


def events_of(target: Target) -> Bools:
    return target.happened if isinstance(target, Survival) else target


def rarer_count(target: Target) -> int:
    """The patients with the rarer outcome; for survival, the events."""
    events = int(events_of(target).sum())
    return events if isinstance(target, Survival) else min(events, len(target) - events)
