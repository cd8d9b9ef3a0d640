"""Fisher's exact test for a table of any shape (Freeman and Halton), as R's `fisher.test`.

SciPy's only samples tables larger than 2 x 2, or permutes the patients.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln

from deltarad.arrays import Floats, Ints

MOST_PARTIAL_TABLES = 500_000
# The standard error of a sampled P value of 0.05 is then 0.0007. Small tables are cheap, and get more.
LEAST_SAMPLED_TABLES, SAMPLED_CELLS = 100_000, 4_000_000
_BATCH = 10_000  # tables at a time, which bounds the memory
# Tables whose log-probabilities differ by less are equally likely.
_TIED = 1e-7


def fisher_p(counts: Ints) -> float:
    """The chance of a table no likelier than this one, given its margins, none of which is 0."""
    counts = counts if counts.shape[0] >= counts.shape[1] else counts.T
    # Sorted, so that the order of the levels cannot change a sampled answer.
    sizes, totals = np.sort(counts.sum(axis=1)), np.sort(counts.sum(axis=0))
    limit = float(_TIED - gammaln(counts + 1).sum())
    if len(totals) == 2:
        halves: tuple[list[int], list[int]] = ([], [])
        rarer = int(totals[0])
        for size in sizes[::-1].tolist():
            min(halves, key=lambda half: _table_count(half, rarer)).append(size)
        if max(_table_count(half, rarer) for half in halves) <= MOST_PARTIAL_TABLES:
            return _enumerated(halves, rarer, limit)
    return _sampled(sizes, totals, limit)


def _table_count(sizes: list[int], rarer: int) -> int:
    """A bound on the ways to share out up to `rarer` patients among these levels."""
    return min(math.prod(min(size, rarer) + 1 for size in sizes), math.comb(rarer + len(sizes), rarer))


def _enumerated(halves: tuple[list[int], list[int]], rarer: int, limit: float) -> float:
    """Every table is a pair of half tables, so only the halves need listing."""
    sums = []
    first, second = (_half_tables(half, rarer) for half in halves)
    for these, those in zip(first, reversed(second), strict=True):
        if len(these) and len(those):
            up_to = np.append(-np.inf, np.logaddexp.accumulate(those))
            rare_enough = np.logaddexp.reduce(these + up_to[np.searchsorted(those, limit - these, "right")])
            sums.append((rare_enough, np.logaddexp.reduce(these) + up_to[-1]))
    extreme, every = np.logaddexp.reduce(sums, axis=0)
    return min(math.exp(extreme - every), 1.0)


def _half_tables(sizes: list[int], rarer: int) -> list[Floats]:
    """For each count of the rarer outcome in these levels, the sorted log-weights of its tables."""
    taken, weights = np.zeros(1, dtype=np.intp), np.zeros(1)
    for size in sizes:
        choices = np.minimum(size, rarer - taken) + 1
        own = np.arange(choices.sum()) - np.repeat(choices.cumsum() - choices, choices)
        taken = np.repeat(taken, choices) + own
        weights = np.repeat(weights, choices) - gammaln(own + 1) - gammaln(size - own + 1)
    ends = np.bincount(taken, minlength=rarer + 1).cumsum()
    return [np.sort(part) for part in np.split(weights[np.argsort(taken)], ends[:-1])]


def _sampled(sizes: Ints, totals: Ints, limit: float) -> float:
    """The share of random tables with these margins that are no likelier than the limit."""
    random, log_factorial = np.random.default_rng(0), gammaln(np.arange(sizes[-1] + 1) + 1)
    count = max(LEAST_SAMPLED_TABLES, SAMPLED_CELLS // (len(sizes) * len(totals))) // _BATCH
    batches = (
        sum(log_factorial[cell] for cell in _random_cells(sizes, totals, random)) for _ in range(count)
    )
    extreme = sum(int(np.count_nonzero(-batch <= limit)) for batch in batches)
    return (extreme + 1) / (count * _BATCH + 1)


def _random_cells(sizes: Ints, totals: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """Each cell's counts in a batch of tables. It is hypergeometric, given the cells before it."""
    left = np.repeat(totals[:, None], _BATCH, axis=1)
    for size in sizes[:-1].tolist():
        wanted, later = np.full(_BATCH, size), left.sum(axis=0)
        for column in left[:-1]:
            later -= column
            drawn = random.hypergeometric(column, later, wanted)
            column -= drawn
            wanted -= drawn
            yield drawn
        left[-1] -= wanted
        yield wanted
    yield from left
