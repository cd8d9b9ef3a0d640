"""Whether a score predicts more strongly in some groups than in others."""

import numpy as np
from scipy.special import chdtrc

from deltarad.arrays import Floats, Ints
from deltarad.cohort.outcome import Target
from deltarad.modelling.regression.linear_algebra import independent_columns
from deltarad.modelling.regression.logistic import maximum_likelihood


def interaction_p(target: Target, scores: Floats, groups: Ints) -> float | None:
    """The likelihood-ratio test of score x group in a logistic or Cox regression on both.

    `groups` count from 0. None if there is nothing to test, or the score alone separates the outcomes.
    """
    members = np.eye(groups.max(initial=0) + 1)[groups][:, 1:]
    scaled = (scores - scores.mean()) / (scores.std() or 1)
    main = np.column_stack([np.ones(len(scores)), scaled, members])
    designs = [
        one[:, independent_columns(one)] for one in (main, np.hstack([main, members * scaled[:, None]]))
    ]
    without, full = (maximum_likelihood(design, target) for design in designs)
    degrees = designs[1].shape[1] - designs[0].shape[1]
    if not (degrees and without.converged):
        return None
    return float(chdtrc(degrees, 2 * max(full.log_likelihood - without.log_likelihood, 0)))
