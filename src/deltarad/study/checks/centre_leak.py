"""Whether the centres of a survival study are really groups of patients by their survival."""

from itertools import permutations

import numpy as np

from deltarad.arrays import Column
from deltarad.cohort.outcome import Survival

# With fewer, chance could put all of a group's events first.
LEAST_PATIENTS, LEAST_EVENTS = 10, 10


def concordance_between(groups: Column, survival: Survival) -> float:
    """Harrell's C of the groups' event rates, among pairs from different groups. 0.5 if there are too few."""
    names, sizes = np.unique(groups[groups != ""], return_counts=True)
    members = [survival[groups == name] for name in names[sizes >= LEAST_PATIENTS]]
    if len(members) < 2 or sum(one.happened.sum() for one in members) < LEAST_EVENTS:
        return 0.5
    concordant = comparable = 0
    for one, other in permutations(members, 2):
        earlier = int((one.time[one.happened][:, None] < other.time).sum())
        comparable += earlier
        if one.happened.sum() * np.nansum(other.time) > other.happened.sum() * np.nansum(one.time):
            concordant += earlier
    return concordant / comparable if comparable else 0.5
