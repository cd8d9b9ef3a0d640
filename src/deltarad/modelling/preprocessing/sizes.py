"""Size and laboratory values as terms of a regression. No setting of the signature's touches them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.cohort.lesion_table import VANISHED_SHARE, LesionTable
from deltarad.cohort.outcome import Target
from deltarad.modelling.preprocessing.aggregation import Timing, available_summaries, patient_values
from deltarad.modelling.preprocessing.preparation import Preparation
from deltarad.modelling.preprocessing.views import View, course_views
from deltarad.modelling.regression.fitting import Block, design_of, varying
from deltarad.modelling.regression.lasso import as_response
from deltarad.modelling.terms import FeatureInput, SizeTerm

# Two sizes that are more alike than this get opposite signs by chance, which no reader of a nomogram could
# believe.
MOST_CORRELATION = 0.8
LEAST_WITH_A_LAB_VALUE = 10
# The forms of one measure nearly add up to each other: a log ratio is the difference of two log levels.
LEAST_NEW_SHARE = 0.05


def mean_sizes(lesions: LesionTable, timing: Timing, views: Sequence[View]) -> list[Block]:
    """The mean diameter and volume as measured, and after baseline the vanished share.

    Nothing is eliminated from these, so a further view enters only if it differs from the rest.
    """
    if not lesions.size_names:
        return []
    sizes = Preparation(
        lesions, lesions.size_names, timing, ["mean"], change="relative", clip=False, views=views
    )
    inputs = sizes.stored_inputs(range(len(sizes.names)))
    blocks = [
        Block(SizeTerm(input=given, coefficient=0), sizes.values[:, [at]]) for at, given in enumerate(inputs)
    ]
    usual = sizes.views.count("usual")
    first = varying(blocks[:usual])
    further = _unlike(varying(blocks[usual:]), first)
    return [*blocks[:usual], *(_not_implied(further, first) if course_views(lesions, timing) else further)]


def has_sizes(lesions: LesionTable, timing: Timing) -> Bools:
    """The patients with every size measured. One that most lack gives way to a better known one."""
    names = lesions.size_names
    known = np.isfinite(patient_values(lesions, names, timing, np.ones(len(names), dtype=bool)))
    shares = known.mean(axis=0)
    return np.asarray(known[:, shares >= min(0.5, shares.max(initial=0))].all(axis=1))


def size_candidates(
    lesions: LesionTable, timing: Timing, target: Target, views: Sequence[View]
) -> list[Block]:
    """The size that follows the outcome best, which is forced in, and the others that differ from it."""
    if not lesions.size_names:
        return []
    summaries = available_summaries(lesions)
    sizes = Preparation(
        lesions, lesions.size_names, timing, summaries, change="relative", clip=True, views=views
    )
    blocks = _blocks(sizes, range(len(sizes.names)))
    strengths = {
        at: _strength(block, target)
        for at, block in enumerate(blocks)
        if isinstance(block.term, SizeTerm) and _is_a_size(block.term.input)
    }
    best = max(strengths, key=strengths.__getitem__, default=None)
    if best is None:
        return blocks
    kept = _unlike([replace(blocks.pop(best), is_forced=True), *blocks])
    return _not_implied(kept) if course_views(lesions, timing) else kept


def lab_terms(lesions: LesionTable, timing: Timing, views: Sequence[View]) -> list[list[Block]]:
    """For each laboratory test, its views that enough patients have."""
    tests = []
    for name in lesions.lab_names:
        own = Preparation(lesions, (name,), timing, ["mean"], change="log ratio", clip=True, views=views)
        is_usable = own.is_measure & (np.isfinite(own.measured).sum(axis=0) >= LEAST_WITH_A_LAB_VALUE)
        blocks = _blocks(own, np.flatnonzero(is_usable).tolist())
        tests.append(
            [replace(one, term=one.term.model_copy(update={"kind": "laboratory"})) for one in blocks]
        )
    return tests


def lab_candidates(
    lesions: LesionTable, timing: Timing, target: Target, views: Sequence[View]
) -> list[Block]:
    """Of each test, the view that follows the outcome best, and the others that differ from it."""
    return [
        block
        for blocks in lab_terms(lesions, timing, views)
        for block in _not_implied(_unlike(sorted(blocks, key=lambda one: -_strength(one, target))))
    ]


def _not_implied(blocks: Sequence[Block], others: Sequence[Block] = ()) -> list[Block]:
    """In order, each that is not nearly a linear combination of those before it and the `others`."""
    kept = list(others)
    for block in blocks:
        if adds_variation(block.columns[:, 0], design_of(kept, len(block.columns))):
            kept.append(block)
    return kept[len(others) :]


def adds_variation(column: Floats, design: Floats) -> bool:
    """Whether the design's columns together leave some of it unexplained."""
    left = column - design @ np.linalg.lstsq(design, column, rcond=None)[0]
    return bool(left.var() > LEAST_NEW_SHARE * column.var())


def _blocks(prepared: Preparation, columns: Sequence[int]) -> list[Block]:
    inputs = zip(columns, prepared.stored_inputs(columns), strict=True)
    return varying([_block(given, prepared.measured[:, at], prepared.values[:, at]) for at, given in inputs])


def _strength(block: Block, target: Target) -> float:
    """A number that rises with the size of the block's correlation with the outcome."""
    response = as_response(target)
    return round(abs(float((response - response.mean()) @ block.columns[:, 0] / block.columns.std())), 9)


def _unlike(blocks: Sequence[Block], others: Sequence[Block] = ()) -> list[Block]:
    """In order, each that repeats neither one before it nor one of the `others`."""
    every = [*others, *blocks]
    if len(every) < 2:
        return list(blocks)
    is_unlike = np.abs(np.corrcoef([block.columns[:, 0] for block in every])) < MOST_CORRELATION
    kept = list(range(len(others)))
    for at in range(len(others), len(every)):
        if is_unlike[at, kept].all():
            kept.append(at)
    return [every[at] for at in kept[len(others) :]]


def _is_a_size(given: FeatureInput) -> bool:
    return given.summary != "spread" and given.feature != VANISHED_SHARE


def _block(given: FeatureInput, measured: Floats, clipped: Floats) -> Block:
    """A skewed size enters by its logarithm, with no upper limit. A size of 0 counts as half the least."""
    sizes = measured[np.isfinite(measured)]
    if given.change or not _is_a_size(given) or not (given.if_missing > 0 and sizes.min() >= 0):
        return Block(SizeTerm(input=given, coefficient=0), clipped[:, None])
    low = float(sizes[sizes > 0].min()) / 2
    logarithms = np.log2(np.maximum(np.where(np.isfinite(measured), measured, given.if_missing), low))
    if not (np.ptp(logarithms) and _skewness(logarithms) < _skewness(sizes)):
        return Block(SizeTerm(input=given, coefficient=0), clipped[:, None])
    limited = given.model_copy(update={"low": low, "high": None, "if_vanished": None})
    return Block(SizeTerm(input=limited, coefficient=0, log2=True), logarithms[:, None])


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    squares = centred * centred
    return abs(float(squares @ centred / len(values) / squares.mean() ** 1.5))
