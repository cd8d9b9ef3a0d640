"""How closely the levels of a categorical column, such as the centres, follow the outcome."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deltarad.arrays import Bools, Column, Floats, Ints
from deltarad.cohort.cohort import Patients
from deltarad.cohort.lesion_table import is_categorical
from deltarad.study.checks.association import CHANCE, DOUBTFUL_AUC, MOST_CODES, Associations

_SHUFFLES = 5000


@dataclass(frozen=True)
class _LevelAssociations(Associations):
    levels: Column

    @cached_property
    def aucs(self) -> Floats:
        return np.array([beyond_chance_auc(self.levels, self.patients.outcome.happened)])


def factor_associations(name: str, values: Column, patients: Patients) -> Associations:
    """The associations of one clinical column, whether of numbers or of levels."""
    is_size = np.array([False])
    if not is_categorical(values):
        return Associations([name], values[:, None], is_size, patients)
    codes = _as_codes(values, patients.outcome.happened)
    return _LevelAssociations([name], codes[:, None], is_size, patients, values)


def beyond_chance_auc(values: Column, happened: Bools) -> float:
    """The levels' held-out AUC, or 0.5 if it is too low to doubt or shuffled outcomes reach it too."""
    known = values != ""
    _, levels, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    # A patient who is alone in a level has nobody to be judged by, so all such share one.
    levels = np.unique(np.where(counts[levels] == 1, -1, levels), return_inverse=True)[1]
    sizes = np.bincount(levels)
    events = np.bincount(levels[happened[known]], minlength=len(sizes))
    auc = held_out_auc(events, sizes)
    if auc < DOUBTFUL_AUC:
        return 0.5
    shuffles = np.random.default_rng(0).multivariate_hypergeometric(sizes, events.sum(), _SHUFFLES)
    as_high = sum(held_out_auc(shuffled, sizes) >= auc for shuffled in shuffles)
    return auc if as_high < CHANCE * _SHUFFLES else 0.5


def held_out_auc(events: Ints, sizes: Ints) -> float:
    """The leave-pair-out AUC of the levels' event rates. With its own patient, a small level always fits."""
    others = sizes - events
    if not (pairs := events.sum() * others.sum()):
        return 0.5
    overall, rest = events.sum() / sizes.sum(), np.maximum(sizes - 1, 1)
    without_event = np.where(sizes > 1, (events - 1) / rest, overall)
    without_other = np.where(sizes > 1, events / rest, overall)
    leads = np.sign(without_event[:, None] - without_other)
    np.fill_diagonal(leads, 0)
    return float(0.5 + events @ leads @ others / (2 * pairs))


def _as_codes(values: Column, happened: Bools) -> Floats:
    """Code each level by its event rate. Small levels are pooled, since theirs would fit by chance."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    levels = np.where(counts[levels] < MOST_CODES, len(counts), levels)
    rates = np.bincount(levels, happened) / np.maximum(np.bincount(levels), 1)
    return np.where(values == "", np.nan, (rates[levels] * (MOST_CODES - 1)).round())
