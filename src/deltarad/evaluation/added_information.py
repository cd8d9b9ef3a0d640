"""A test that the images carry information about the outcome beyond the base model and the centre.

Each feature has a score statistic given those. The largest finds one strong feature, and the sum of their
squares many weak ones (Goeman et al. 2004). Both are judged by flipping the residuals' signs (Hemerik et al.
2020).
"""

import numpy as np

from deltarad.arrays import Floats
from deltarad.cohort.cohort import LEAST_IN_TRAINING_CLASS
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.outcome import Target, rarer_count
from deltarad.evaluation.null_model import null_design
from deltarad.evaluation.statistics.significance import SIGNIFICANCE
from deltarad.evaluation.visits.known_history import with_history
from deltarad.modelling.learners.linearisation import Linearised, linearise
from deltarad.modelling.plans import base_factors
from deltarad.modelling.preprocessing.aggregation import Timing
from deltarad.modelling.preprocessing.preparation import prepare_features
from deltarad.modelling.preprocessing.ranks import learn_knots, ranked
from deltarad.modelling.preprocessing.reliability import unreliable_features
from deltarad.modelling.preprocessing.sizes import has_sizes
from deltarad.record import Record
from deltarad.settings.study import Settings

FLIPS, FLIP_STREAM = 3999, 4
# A feature whose ranks keep less of their spread than this, given what is known, is size under another name.
LEAST_UNEXPLAINED = 0.01
# These bound the memory.
_FLIPS_AT_A_TIME, _FEATURES_AT_A_TIME = 500, 1000


class AddedInformation(Record):
    p: float
    patients: int
    features: int
    given: list[str]
    """Of `size`, `clinical`, `laboratory`, `first-response` and `centre`: what was held fixed."""

    @property
    def is_shown(self) -> bool:
        return self.p < SIGNIFICANCE


def added_information(
    table: LesionTable, timing: Timing, target: Target, settings: Settings
) -> AddedInformation:
    """Test the features given the base model. They are not harmonised, since ComBat sees the outcome."""
    factors, centre = base_factors(timing, table, settings), settings.clinical.centre
    given = {
        "size": table.size_names,
        "clinical": settings.clinical.factors,
        "laboratory": table.lab_names,
        "first-response": len(factors) > len(settings.clinical.factors),
        "centre": centre and len(set(table.clinical[centre].tolist())) > 1,
    }
    # Where a size is imputed, the features would be credited with knowing it.
    rows, p, features = has_sizes(table, timing), 1.0, 0
    table, target = table[rows], target[rows]
    if rarer_count(target) >= LEAST_IN_TRAINING_CLASS:
        unreliable = unreliable_features(table, settings.reliability.least_icc)
        values = prepare_features(
            table, timing, settings, means_only=not settings.starts_from_base, unreliable=unreliable
        ).values
        known, fitted = null_design(table, timing, target, factors, centre)
        known, fitted = with_history(known, fitted, table, timing, target, settings.change)
        problem = linearise(ranked(values, learn_knots(values)), target, known, fitted=fitted)
        p = sign_flip_p(problem, np.random.default_rng([settings.seed, FLIP_STREAM]))
        features = int(np.count_nonzero(np.ptp(values, axis=0)))
    return AddedInformation(
        p=p,
        patients=len(table),
        features=features,
        given=[name for name, is_there in given.items() if is_there],
    )


def sign_flip_p(problem: Linearised, random: np.random.Generator) -> float:
    """The P value of the features' score statistics, against those of residuals with random signs."""
    residuals, basis = problem.residuals, problem.basis
    spreads = problem.lengths / np.sqrt(problem.weights.sum() / 12)
    features = problem.features[:, spreads > LEAST_UNEXPLAINED]
    if not (features.size and problem.degrees > 1 and residuals.any()):
        return 1.0
    # The fit has shrunk each residual by its leverage, and a flipped set would be fitted again.
    whole = residuals / np.sqrt(np.maximum(1 - (basis**2).sum(axis=1), 1e-6))
    features /= np.linalg.norm(features, axis=0)
    batches = [_statistics(residuals[None], features)]
    for start in range(0, FLIPS, _FLIPS_AT_A_TIME):
        flipped = whole * random.choice([-1.0, 1.0], (min(_FLIPS_AT_A_TIME, FLIPS - start), len(whole)))
        batches.append(_statistics(flipped - flipped @ basis @ basis.T, features))
    # Bonferroni's rule for the two. It leaves a little room for a null model that is never quite right.
    return min(1.0, 2 * min(float((found >= found[0] - 1e-12).mean()) for found in np.hstack(batches)))


def _statistics(residuals: Floats, features: Floats) -> Floats:
    """Two rows: the largest squared correlation of each row of `residuals` with a feature, and their sum."""
    directions = residuals / np.linalg.norm(residuals, axis=1, keepdims=True)
    largest, total = np.zeros((2, len(directions)))
    for start in range(0, features.shape[1], _FEATURES_AT_A_TIME):
        squares = (directions @ features[:, start : start + _FEATURES_AT_A_TIME]) ** 2
        largest, total = np.maximum(largest, squares.max(axis=1)), total + squares.sum(axis=1)
    return np.array([largest, total])
