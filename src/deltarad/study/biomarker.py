"""A biomarker such as PD-L1, read against its threshold: `50%`, `<1%`, `>=50`, `1-49`, `negative`."""

import math
import re

import numpy as np

from deltarad.arrays import Floats
from deltarad.settings.columns import ColumnSettings
from deltarad.study.checks.missing_codes import check_missing_codes
from deltarad.tables.numbers import parse_alone
from deltarad.tables.table import MINUS_LEVEL, Table, level_key

_WORDS = {"positive": 1.0, "pos": 1.0, "+": 1.0, "negative": 0.0, "neg": 0.0, MINUS_LEVEL: 0.0}
_NOT_MEASURED = {"notdone", "nottested", "nd"}
_SPELLINGS = str.maketrans({"≥": ">=", "≤": "<=", "–": "-", "%": "", " ": ""})


def read_biomarker(table: Table, column: str, threshold: float, chosen: ColumnSettings) -> Floats:
    """1 where the marker is at or above the threshold, 0 below it, and NaN where it was not measured."""
    texts, unit = table.graded_text(column), table.units.get(column)
    plain = np.array([parse_alone(text) for text in texts], dtype=np.float64)
    check_missing_codes(table, column, plain, chosen)
    if unit == "fraction":
        texts = [
            text if np.isnan(value) else f"{100 * value:.10g}"
            for text, value in zip(texts, plain, strict=True)
        ]
    elif unit is None and _may_be_fractions(
        plain[~np.isnan(plain)], any("%" in text for text in texts), threshold
    ):
        raise table.error(
            "unit",
            f"'{column}' holds fractions up to 1, as Excel stores percentages, so 0.5 could be 50% or 0.5%. "
            f"The threshold is {threshold:g}.",
            f'Write percentages. Or, with the threshold in percent, write units."{column}" = "fraction" '
            'under [columns] in the settings; or "%" if the numbers are right as they are.',
        )
    positive = [_is_positive(level_key(text).translate(_SPELLINGS), threshold) for text in texts]
    table.refuse(
        (row for row, status in enumerate(positive) if status is None),
        "biomarker-value",
        lambda row: (
            f"{column} = '{texts[row]}' does not say whether it reaches the threshold of {threshold:g}."
        ),
        "Write the value, a range on one side of it, or leave the cell empty.",
    )
    return np.array(positive, dtype=np.float64)


def _may_be_fractions(numbers: Floats, has_percent: bool, threshold: float) -> bool:
    """Whether the numbers may be percentages that Excel stored as fractions, as 0.5 for `50%`."""
    has_fraction, is_up_to_one = bool(((numbers > 0) & (numbers < 1)).any()), numbers.max(initial=0) <= 1
    if has_percent:
        return has_fraction or bool(is_up_to_one and threshold > 1 and numbers.any())
    return bool(is_up_to_one and ((has_fraction and threshold >= 1) or (numbers.any() and threshold > 1)))


def _is_positive(text: str, threshold: float) -> float | None:
    """1 or 0 for a result at or above, or below, the threshold. NaN if missing; None if unclear."""
    if text in _WORDS or text in _NOT_MEASURED:
        return _WORDS.get(text, math.nan)
    low, high = _bounds(text)
    if low is None or high is None:
        return None
    if math.isnan(low) or math.isnan(high):
        return math.nan
    return 1.0 if low >= threshold else 0.0 if high < threshold else None


def _bounds(text: str) -> tuple[float | None, float | None]:
    """The lowest and highest value that a result such as `<1` or `1-49` allows."""
    if span := re.fullmatch(r"([\d.,]+)(?:-|to|~)([\d.,]+)", text):
        return parse_alone(span[1]), parse_alone(span[2])
    value = parse_alone(text.lstrip("<>="))
    if value is None or text.startswith(">"):
        return value, math.inf
    if text.startswith("<"):
        return -math.inf, value if text.startswith("<=") else math.nextafter(value, -math.inf)
    return value, value
