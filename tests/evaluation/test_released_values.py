"""A finished trial keeps no training matrix but the saved models' ranks."""

import gc

import numpy as np
import pytest
from studies import QUICK, trials_of, wide_table

PATIENTS, FEATURES = 90, 150


def matrices_held(root):
    """Every array of about patients x features that can be reached from `root`."""
    seen, waiting, found = set(), [root], {}
    while waiting:
        one = waiting.pop()
        if id(one) in seen or callable(one):
            continue
        seen.add(id(one))
        if not isinstance(one, np.ndarray):
            waiting += gc.get_referents(one)
        elif (owner := one if one.base is None else one.base).size >= PATIENTS / 2 * FEATURES:
            found[id(owner)] = owner
    return list(found.values())


@pytest.mark.parametrize("refit", [True, False])
def test_only_the_saved_models_ranks_outlive_the_fitting(refit):
    trials = trials_of(wide_table(PATIENTS, FEATURES), settings=QUICK | {"split": {"refit": refit}})
    saved = {one.saved.fitted.signature.features for one in trials.values() if one.saved.fitted.signature}
    held = matrices_held([(one.split.fitted, one.saved.fitted) for one in trials.values()])
    assert len(held) == len(saved) > 0
    assert all(any(np.shares_memory(one, features.ranks) for features in saved) for one in held)
