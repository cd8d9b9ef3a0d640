"""Scoring a fold's held-out patients with models that are never stored.

A `Formula` names every feature with its limits and percentiles, which takes longer than fitting it. Here the
models of one fold share the held-out patients' prepared features instead. The tests hold the two equal.
"""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.modelling.formula import Scores, score_terms
from deltarad.modelling.preprocessing.aggregation import chosen_lesions
from deltarad.modelling.signature_fitting import Features, FittedSignature
from deltarad.modelling.trainer import Fitted
from deltarad.modelling.training import cohort_of


class HeldOut:
    """Patients who were not in training. A model scores those of them whom its timing takes."""

    def __init__(self, table: LesionTable) -> None:
        self.table = table
        self._inputs: dict[tuple[Features, bool], Floats] = {}

    def score(self, fitted: Fitted) -> Scores:
        lesions, signature = (
            chosen_lesions(cohort_of(fitted.timing, self.table), fitted.approach),
            fitted.used_signature,
        )
        radscore = self._radscores(signature, lesions) if signature else np.full(len(lesions), np.nan)
        return score_terms(fitted.terms, fitted.intercept, fitted.link, lesions, fitted.timing, radscore)

    def _radscores(self, signature: FittedSignature, lesions: LesionTable) -> Floats:
        key = features, is_dense = signature.features, signature.is_dense
        if key not in self._inputs:
            self._inputs[key] = features.of_others(lesions, as_ranks=is_dense)
        return signature.radscores_of(self._inputs[key], lesions)
