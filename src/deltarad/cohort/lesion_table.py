"""The patient-indexed table of lesion x visit, which every model's pipeline takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import compress

import numpy as np

from deltarad.arrays import Bools, Column, Floats, Ints

VANISHED_SHARE = "vanished_share"
FIRST_RESPONSE = "response_at_followup"


class Visit(IntEnum):
    BASELINE = 0
    FOLLOWUP = 1

    @property
    def word(self) -> str:
        return "follow-up" if self else "baseline"


class State(IntEnum):
    MEASURED = 0
    VANISHED = 1
    MERGED = 2
    NOT_EVALUATED = 3
    UNEXPLAINED = 4
    """Looked for and not outlined, with no reason given."""

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Measure:
    name: str
    is_size: bool = False
    always_positive: bool | None = None
    """None for an imported feature, whose sign is learnt in training."""
    is_candidate: bool = True
    """Whether a signature may use it."""
    is_lab: bool = False
    """A laboratory value, which is the patient's: each of their lesions carries it."""


@dataclass(frozen=True)
class MeasureSet:
    """What is measured of each lesion, and which of that is its size."""

    measures: tuple[Measure, ...] = ()
    diameter: str | None = None
    volume: str | None = None

    def positions(self, *names: str | None) -> list[int]:
        """Of those of `names` that it has."""
        return [self._positions[name] for name in names if name in self._positions]

    @cached_property
    def _positions(self) -> dict[str | None, int]:
        return {one.name: position for position, one in enumerate(self.measures)}


@dataclass(frozen=True)
class LesionTable:
    """Indexing picks patients, so that no resampling can part a patient's lesions."""

    patients: tuple[str, ...]
    lesion_counts: Ints
    measures: tuple[Measure, ...]
    values: Floats
    """Visit x lesion x measure. A patient's lesions are adjacent, the largest at baseline first."""
    states: Ints
    """Each lesion's `State` at follow-up."""
    diameter: str | None
    volume: str | None
    clinical: Mapping[str, Column]
    repeats: Floats
    """Reading x lesion x measure: further readings at baseline, with NaN where a reader left a lesion out."""
    repeat_names: tuple[str, ...]
    previous: Floats | None = None
    """Lesion x measure at the patient's last visit before this follow-up. None at a first follow-up."""
    days: Floats | None = None
    """Patient x 2: the days to the follow-up scan from the baseline, and from that last visit."""
    course: Mapping[str, Floats] = field(default_factory=dict)
    """For each size and laboratory value, lesion x earlier follow-up. NaN where the patient missed one."""

    def __len__(self) -> int:
        return len(self.patients)

    def __getitem__(self, which: Bools | Ints) -> "LesionTable":
        rows = np.arange(len(self))[which]
        counts = self.lesion_counts[rows]
        lesions = np.repeat(self.first_lesions[rows] - (counts.cumsum() - counts), counts)
        lesions += np.arange(len(lesions))
        return replace(
            self,
            patients=tuple(self.patients[row] for row in rows.tolist()),
            lesion_counts=counts,
            values=self.values.take(lesions, axis=1),
            states=self.states[lesions],
            repeats=self.repeats.take(lesions, axis=1),
            clinical={name: values[rows] for name, values in self.clinical.items()},
            previous=None if self.previous is None else self.previous[lesions],
            days=None if self.days is None else self.days[rows],
            course={name: values[lesions] for name, values in self.course.items()},
        )

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @cached_property
    def first_lesions(self) -> Ints:
        return np.asarray(self.lesion_counts.cumsum() - self.lesion_counts)

    @cached_property
    def largest_lesions(self) -> "LesionTable":
        """The table with only each patient's largest lesion at baseline."""
        first = self.first_lesions
        return replace(
            self,
            lesion_counts=np.ones_like(first),
            values=self.values.take(first, axis=1),
            states=self.states[first],
            repeats=self.repeats.take(first, axis=1),
            previous=None if self.previous is None else self.previous[first],
            course={name: values[first] for name, values in self.course.items()},
        )

    @cached_property
    def vanished_share(self) -> Floats:
        """Each patient's share of baseline volume that vanished; of lesions, if volumes are unknown."""
        weights = np.ones(len(self.states))
        if self.volume:
            volumes = self.values[0, :, self.positions([self.volume])[0]]
            usable = np.logical_and.reduceat(volumes > 0, self.first_lesions)
            weights = np.where(np.repeat(usable, self.lesion_counts), volumes, 1.0)
        vanished = np.add.reduceat(weights * (self.states == State.VANISHED), self.first_lesions)
        evaluated = np.add.reduceat(weights * (self.states != State.NOT_EVALUATED), self.first_lesions)
        return np.asarray(vanished / np.where(evaluated > 0, evaluated, np.nan))

    @cached_property
    def has_no_size(self) -> Bools:
        """The lesions of size 0 at follow-up: those that vanished, or merged into a mass that is counted."""
        any_measured = np.logical_or.reduceat(self.states == State.MEASURED, self.first_lesions)
        absorbed = (self.states == State.MERGED) & np.repeat(any_measured, self.lesion_counts)
        return np.asarray(absorbed | (self.states == State.VANISHED))

    @cached_property
    def is_size(self) -> Bools:
        """For each measure."""
        return np.array([measure.is_size for measure in self.measures], dtype=bool)

    @cached_property
    def followed(self) -> "LesionTable":
        """The table with only the patients who have a follow-up."""
        return self[self.has_followup]

    @property
    def has_followup(self) -> Bools:
        return np.logical_or.reduceat(self.states != State.NOT_EVALUATED, self.first_lesions)

    @property
    def size_names(self) -> tuple[str, ...]:
        return tuple(name for name in (self.diameter, self.volume) if name)

    @cached_property
    def lab_names(self) -> tuple[str, ...]:
        return tuple(measure.name for measure in self.measures if measure.is_lab)

    @property
    def earlier_followups(self) -> int:
        return max((values.shape[1] for values in self.course.values()), default=0)

    def days_from(self, *, previous: bool) -> Floats:
        """To each patient's follow-up scan, from their baseline or their last visit. NaN if undated."""
        return np.full(len(self), np.nan) if self.days is None else self.days[:, int(previous)]

    def with_labs(self, names: Sequence[str], values: Floats) -> "LesionTable":
        """`values` is visit x patient x name.

        The visits are the baseline, the follow-up, the last visit before it, and each earlier follow-up.
        """
        own = np.repeat(values, self.lesion_counts, axis=1)
        return replace(
            self,
            measures=(*self.measures, *(Measure(name, is_candidate=False, is_lab=True) for name in names)),
            values=np.concatenate([self.values, own[:2]], axis=2),
            repeats=np.pad(self.repeats, [(0, 0), (0, 0), (0, len(names))], constant_values=np.nan),
            previous=None if self.previous is None else np.hstack([self.previous, own[2]]),
            course={**self.course, **dict(zip(names, own[3:].T, strict=True))},
        )

    def with_measures(self, kept: Bools) -> "LesionTable":
        return replace(
            self,
            measures=tuple(compress(self.measures, kept)),
            values=self.values.compress(kept, axis=2),
            repeats=self.repeats.compress(kept, axis=2),
            previous=None if self.previous is None else self.previous.compress(kept, axis=1),
        )

    def without_followup(self, patients: Bools) -> "LesionTable":
        return replace(
            self, states=np.where(np.repeat(patients, self.lesion_counts), State.NOT_EVALUATED, self.states)
        )

    def positions(self, names: Sequence[str]) -> list[int]:
        return list(map(self._positions.__getitem__, names))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {measure.name: position for position, measure in enumerate(self.measures)}


def is_categorical(values: Column) -> bool:
    return values.dtype.kind == "U"


def is_known(values: Column) -> Column:
    return np.asarray(values != "" if is_categorical(values) else ~np.isnan(values))
