"""Each characteristic by outcome, as in the paper's Tables 1 and 2, or by any grouping of the patients."""

from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Bools, Column, Floats, Ints
from deltarad.cohort.lesion_table import is_categorical, is_known
from deltarad.evaluation.statistics.fisher import fisher_p
from deltarad.evaluation.statistics.group_tests import (
    chi_square_p,
    expected_counts,
    kruskal_wallis_p,
    mann_whitney_p,
    shapiro_wilk_p,
    welch_p,
)
from deltarad.record import Record
from deltarad.tables.table import level_key

LEAST_EXPECTED_COUNT = 5
NORMALITY_LEVEL = 0.05
SHAPIRO_SIZES = range(3, 5001)


class GroupSummary(Record):
    missing: int
    counts: list[int] | None = None
    quartiles: list[float] | None = None


class Contrast(Record):
    """One characteristic in one set of patients."""

    other: GroupSummary
    event: GroupSummary
    test: str | None
    p: float | None


class Characteristic(Record):
    name: str
    is_radscore: bool
    levels: list[str] | None
    train: Contrast
    test: Contrast


class GroupedCharacteristic(Record):
    """One characteristic in several groups of patients, with the test of whether they differ."""

    name: str
    levels: list[str] | None
    groups: list[GroupSummary]
    test: str | None
    p: float | None


def characteristic(
    name: str,
    values: Column,
    outcome: Bools,
    training: Bools,
    *,
    is_radscore: bool = False,
    exact: bool = True,
) -> Characteristic:
    values, levels = (values, None) if is_radscore else _with_levels(values)
    train, test = (
        _contrast(values[rows], outcome[rows], levels, exact=exact) for rows in (training, ~training)
    )
    return Characteristic(name=name, is_radscore=is_radscore, levels=levels, train=train, test=test)


def grouped_characteristic(
    name: str, values: Column, groups: Sequence[Bools], *, exact: bool = True
) -> GroupedCharacteristic:
    values, levels = _with_levels(values)
    summaries, test, p = _compared([values[rows] for rows in groups], levels, exact=exact)
    return GroupedCharacteristic(name=name, levels=levels, groups=summaries, test=test, p=p)


def compare_counts(counts: Ints, *, exact: bool = True) -> tuple[str | None, float | None]:
    """Pearson's test, or Fisher's if an expected count is under 5.

    Without `exact`, such a 2 x 2 table gets Yates' correction instead, as in the paper.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return None, None
    sparse = expected_counts(counts).min() < LEAST_EXPECTED_COUNT
    if sparse and (exact or counts.shape != (2, 2)):
        return "Fisher", fisher_p(counts)
    return "Yates" if sparse else "chi-square", chi_square_p(counts, yates=sparse)


def compare_numbers(*samples: Floats) -> tuple[str | None, float | None]:
    """For two groups, Welch's t test if both look normal, or else Mann-Whitney. For more, Kruskal-Wallis."""
    groups = [sample for sample in samples if len(sample)]
    if len(groups) < 2 or np.ptp(np.concatenate(groups)) == 0:
        return None, None
    if len(groups) > 2:
        return "Kruskal-Wallis", kruskal_wallis_p(groups)
    if all(map(_looks_normal, groups)):
        return "Welch", welch_p(*groups)
    return "Mann-Whitney", mann_whitney_p(*groups)


def _looks_normal(values: Floats) -> bool:
    testable = len(values) in SHAPIRO_SIZES and np.ptp(values) > 0
    return bool(testable and shapiro_wilk_p(values) > NORMALITY_LEVEL)


def _with_levels(values: Column) -> tuple[Column, list[str] | None]:
    """A number that takes only two values is counted, like a category."""
    known = is_known(values)
    if not is_categorical(values) and len(np.unique(values[known])) <= 2:
        values = np.where(known, [f"{value:g}" for value in values], "")
    return values, sorted(set(values[known].tolist()), key=level_key) if is_categorical(values) else None


def _contrast(values: Column, outcome: Bools, levels: list[str] | None, *, exact: bool) -> Contrast:
    (other, event), test, p = _compared([values[~outcome], values[outcome]], levels, exact=exact)
    return Contrast(other=other, event=event, test=test, p=p)


def _compared(
    groups: Sequence[Column], levels: list[str] | None, *, exact: bool
) -> tuple[list[GroupSummary], str | None, float | None]:
    summaries = [_summary(values, levels) for values in groups]
    if levels is None:
        return summaries, *compare_numbers(*(values[is_known(values)] for values in groups))
    counts = np.array([summary.counts for summary in summaries], dtype=np.intp)
    return summaries, *compare_counts(counts, exact=exact)


def _summary(values: Column, levels: list[str] | None) -> GroupSummary:
    known = values[is_known(values)]
    missing = len(values) - len(known)
    if levels is not None:
        return GroupSummary(missing=missing, counts=[int((known == level).sum()) for level in levels])
    quartiles = np.quantile(known, [0.25, 0.5, 0.75]).tolist() if len(known) else None
    return GroupSummary(missing=missing, quartiles=quartiles)
