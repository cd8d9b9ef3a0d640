"""Arithmetic that several families share."""

import math

import numpy as np

from deltarad.arrays import Floats


def ratio(numerator: float, denominator: float) -> float:
    """Missing, never infinite, where the denominator is 0."""
    return float(numerator / denominator) if denominator else math.nan


def entropy_bits(shares: Floats) -> Floats:
    """Along the last axis."""
    logs = np.log2(shares, out=np.zeros(shares.shape), where=shares > 0)
    return np.asarray(0.0 - (shares * logs).sum(axis=-1))


def mean_of_defined(values: Floats) -> Floats:
    """Along the last axis, which is that of directions, leaving out those with no value."""
    defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(defined, values, 0).sum(axis=-1) / defined.sum(axis=-1))
