"""Patients' features with no missing value and no wild one. None of this sees the outcome."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import TypeVar

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.modelling.preprocessing.aggregation import Summary, Timing, available_summaries, summary_name
from deltarad.modelling.preprocessing.imputation import learn_limits
from deltarad.modelling.preprocessing.patient_features import PatientFeatures, fill_vanished
from deltarad.modelling.preprocessing.views import View, feature_views
from deltarad.modelling.terms import FeatureInput
from deltarad.settings.study import Settings
from deltarad.settings.visits import ChangeKind

Item = TypeVar("Item")


class Preparation:
    """Learnt from `lesions`. It holds their features as `measured`, and imputed and clipped as `values`.

    The first of `views` has each of `summaries`, and the others only the lesions' mean.
    """

    def __init__(
        self,
        lesions: LesionTable,
        names: tuple[str, ...],
        timing: Timing,
        summaries: Sequence[Summary],
        *,
        change: ChangeKind,
        clip: bool,
        unreliable: Collection[str] = (),
        views: Sequence[View] = ("usual",),
    ) -> None:
        self.parts = [
            PatientFeatures(lesions, names, timing, summary, change, views[0]) for summary in summaries
        ]
        self.parts += [
            PatientFeatures(lesions, names, timing, "mean", change, view, with_share=False)
            for view in views[1:]
        ]
        self.timing = timing
        self.features = list(chain.from_iterable(part.names for part in self.parts))
        self.views = self._by_column([part.view for part in self.parts])
        self.summaries = self._by_column([part.summary for part in self.parts])
        self._is_largest = np.repeat([part.summary == "largest" for part in self.parts], self._widths)
        self.is_offered = ~self._is_among(unreliable)
        # The vanished share is 0 for most patients: its outliers are its point, and no scanner causes them.
        self.is_measure = ~self._is_among({VANISHED_SHARE})
        self._stand_ins = np.concatenate([part.vanished for part in self.parts])
        self._measures = lesions.measures
        self.measured = _side_by_side([part.training for part in self.parts])
        for part, own in zip(
            self.parts, np.split(self.measured, np.cumsum(self._widths)[:-1], axis=1), strict=True
        ):
            part.training = own  # a view, so that the values are held once
        filled = self._filled(self.measured, lesions)
        self.limits = learn_limits(
            filled, clip=clip, unclipped=tuple(np.flatnonzero(~self.is_measure).tolist())
        )
        self.values = self.limits.apply(filled)

    @cached_property
    def names(self) -> list[str]:
        return list(map(self.name_of, range(len(self.features))))

    def name_of(self, column: int) -> str:
        return summary_name(self.features[column], self.summaries[column], self.views[column])

    def measure(self, lesions: LesionTable) -> Floats:
        """The same features of other patients, as measured."""
        return _side_by_side([part.measured(lesions) for part in self.parts])

    def complete(self, measured: Floats, lesions: LesionTable) -> Floats:
        """Impute and clip what `measure` gave, with the training patients' limits."""
        return self.limits.apply(self._filled(measured, lesions))

    def release_training_values(self) -> None:
        """Free `measured` and `values`. Other patients can still be measured and completed."""
        del self.measured, self.values
        for part in self.parts:
            del part.training

    def stored_inputs(self, columns: Iterable[int]) -> list[FeatureInput]:
        return [self._inputs[column] for column in columns]

    @cached_property
    def _inputs(self) -> list[FeatureInput]:
        def finite(values: Floats) -> list[float | None]:
            return [value if math.isfinite(value) else None for value in values.tolist()]

        sizes = {measure.name for measure in self._measures if measure.is_size}
        limits, changes = self.limits, [change for part in self.parts for change in part.changes]
        numbers = limits.missing.tolist(), finite(self._stand_ins), finite(limits.low), finite(limits.high)
        return [
            FeatureInput(
                feature=feature,
                summary=summary,
                is_size=feature in sizes,
                change=change,
                view="usual" if feature == VANISHED_SHARE else view,
                if_missing=missing,
                if_vanished=vanished,
                low=low,
                high=high,
            )
            for feature, summary, view, change, missing, vanished, low, high in zip(
                self.features, self.summaries, self.views, changes, *numbers, strict=True
            )
        ]

    @property
    def _widths(self) -> list[int]:
        return [len(part.names) for part in self.parts]

    def _by_column(self, by_part: list[Item]) -> list[Item]:
        return list(chain.from_iterable(map(repeat, by_part, self._widths)))

    def _is_among(self, names: Collection[str]) -> Bools:
        return np.fromiter(map(names.__contains__, self.features), dtype=bool, count=len(self.features))

    def _filled(self, measured: Floats, lesions: LesionTable) -> Floats:
        """Stand in for vanished lesions, and make unreliable features constant so that none is used."""
        values = fill_vanished(measured, lesions, self._is_largest, self._stand_ins)
        values[:, ~self.is_offered] = 0
        return values


def _side_by_side(parts: Sequence[Floats]) -> Floats:
    """With each column adjacent in memory, as sorting, ranking and the learners read them."""
    joined = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), order="F")
    return np.concatenate(parts, axis=1, out=joined)


def prepare_features(
    lesions: LesionTable, timing: Timing, settings: Settings, *, means_only: bool, unreliable: Collection[str]
) -> Preparation:
    """Prepare every feature that a signature may use."""
    return Preparation(
        lesions,
        tuple(measure.name for measure in lesions.measures if measure.is_candidate),
        timing,
        ("mean",) if means_only else available_summaries(lesions),
        change=settings.change.kind,
        clip=settings.signature.clip_outliers,
        unreliable=unreliable,
        views=feature_views(lesions, timing, settings.change),
    )
