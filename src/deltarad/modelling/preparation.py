"""The steps before any learner: patients' features, the reliability filter, limits and harmonisation."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.modelling.aggregation import Approach, Timing, chosen_lesions
from deltarad.modelling.harmonisation import ComBat
from deltarad.modelling.limits import learn_limits
from deltarad.modelling.patient_features import PatientFeatures, fill_vanished
from deltarad.modelling.reliability import unreliable_features
from deltarad.modelling.terms import Centres, FeatureInput
from deltarad.settings.study import Settings


class Preparation(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """None of it sees the outcome. With `sizes`, it prepares the size comparator's terms, as measured."""

    def __init__(
        self, timing: Timing, approach: Approach, settings: Settings, *, sizes: bool = False
    ) -> None:
        self.timing = timing
        self.approach = approach
        self.settings = settings
        self.sizes = sizes

    def fit(self, table: LesionTable, outcome: object = None) -> Self:
        self.fit_transform(table)
        return self

    def fit_transform(self, table: LesionTable, outcome: object = None) -> Floats:
        settings = self.settings
        names = (
            table.size_names if self.sizes else tuple(one.name for one in table.measures if one.is_candidate)
        )
        self.features_ = PatientFeatures(names, self.timing, self.approach, settings.change.kind).fit(table)
        self.names_ = self.features_.names_
        dropped = frozenset() if self.sizes else unreliable_features(table, settings.reliability.least_icc)
        self.unreliable_ = np.array([name in dropped for name in self.names_])
        measured = self.features_.measured(table)
        values = self._filled(measured, table)
        # The vanished share is 0 for most patients: its outliers are its point, and no scanner causes them.
        is_measure = np.array([name != VANISHED_SHARE for name in self.names_])
        unclipped = tuple(np.flatnonzero(~is_measure).tolist())
        self.limits_ = learn_limits(values, clip=settings.signature.clip_outliers, unclipped=unclipped)
        values, self.combat_ = self.limits_.apply(values), None
        chosen, centre = settings.harmonisation, settings.clinical.centre
        if centre and chosen.method != "none" and not self.sizes:
            combat = ComBat(
                least_patients=chosen.least_patients,
                reference=chosen.reference,
                mean_only=chosen.method == "combat-means",
            ).fit(values, table.clinical[centre], adjusted=is_measure)
            self.combat_ = combat if combat.lines_ else None
        return self._harmonised(values, measured, table)

    def transform(self, table: LesionTable) -> Floats:
        measured = self.features_.measured(table)
        return self._harmonised(self.limits_.apply(self._filled(measured, table)), measured, table)

    def stored_inputs(self, columns: list[int], table: LesionTable) -> list[FeatureInput]:
        def finite(values: Floats, column: int) -> float | None:
            return float(values[column]) if np.isfinite(values[column]) else None

        features, limits = self.features_, self.limits_
        sizes = {measure.name for measure in table.measures if measure.is_size}
        return [
            FeatureInput(
                feature=self.names_[column],
                is_size=self.names_[column] in sizes,
                change=("relative" if features.relative_[column] else "absolute")
                if self.timing == "delta" and self.names_[column] != VANISHED_SHARE
                else None,
                if_missing=float(limits.missing[column]),
                if_vanished=finite(features.vanished_, column),
                low=finite(limits.low, column),
                high=finite(limits.high, column),
            )
            for column in columns
        ]

    def stored_centres(self, columns: list[int]) -> Centres | None:
        if not (self.combat_ and columns):
            return None
        lines = {name: line[:, columns].tolist() for name, line in self.combat_.lines_.items()}
        return Centres(column=str(self.settings.clinical.centre), lines=lines)

    def _filled(self, measured: Floats, table: LesionTable) -> Floats:
        """An unreliable feature becomes a constant, which no learner can use."""
        values = fill_vanished(measured, chosen_lesions(table, self.approach), self.features_.vanished_)
        values[:, self.unreliable_] = 0
        return values

    def _harmonised(self, values: Floats, measured: Floats, table: LesionTable) -> Floats:
        if self.combat_ is None:
            return values
        centres = table.clinical[str(self.settings.clinical.centre)]
        return self.combat_.transform(values, centres, measured=measured)
