"""Columns that are named like an outcome, or that look like ids, and so must enter no model."""

import re

import numpy as np

from deltarad.arrays import Floats

_ID_NAME = re.compile(
    r"unnamed \d+|index|accession|(.* )?(id|mrn)"
    r"|(in|out)?(patient|subject|case|study|record|row|hospital) ?(id|no|number)"
)
_OUTCOME_WORDS = (
    "outcome|response|resp|responder|label|event|status|death|dead|died|progression|survival|surv|relapse"
    "|recurrence|censor|cnsr|bestchange|pcr|time|months|days"
)
_QUALIFIERS = (
    "overall|best|to|of|duration|free|last|follow|up|vital|censored|weeks|years|mo|pct|percent|at|\\d+"
)
_OUTCOME_NAME = re.compile(f"({_QUALIFIERS})*({_OUTCOME_WORDS})({_OUTCOME_WORDS}|{_QUALIFIERS})*")
_ENDPOINT = re.compile(
    r"os|[ir]*pfs|[dre]fs|dss|tt[pf]|do[rt]|i?bor|orr|dc[rb]|.*(生存|死亡|进展|疗效|复发).*"
)


def name_fault(name: str, values: Floats) -> str | None:
    """Say why a column's name, or its row-number-like values, rule it out. None if they do not."""
    if is_named_like_outcome(name):
        return "is named like an outcome, which a model must not see"
    if (values % 1 > 0).any():
        return None
    is_distinct = len(np.unique(values)) == len(values) and not np.isnan(values).any()
    # Row numbers have few gaps, such as exclusions would leave. Record numbers all have the same length.
    is_numbering = is_distinct and (
        np.ptp(values) < 1.5 * len(values) or 10**5 <= values.min() > values.max() / 2
    )
    return (
        "looks like an id or a row number"
        if is_numbering or _ID_NAME.fullmatch(" ".join(_words(name)))
        else None
    )


def is_named_like_outcome(name: str) -> bool:
    words = _words(name)
    joined = "".join(words)
    if _OUTCOME_NAME.fullmatch(joined):
        return True
    # TTF-1 is a marker of lung cancer, and no time to failure.
    if {"prior", "previous", "baseline", "first"} & set(words) or "ttf1" in joined or len(words) >= 5:
        return False
    stem = re.sub(r"(\d+|months?|days?|time|event|status)$", "", joined)
    return any(map(_ENDPOINT.fullmatch, [*words, stem]))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())
