"""Whether new patients' laboratory values are in the units that a model was trained with."""

import re
from collections.abc import Iterator, Mapping, Sequence
from unicodedata import normalize

import numpy as np
from pydantic import FiniteFloat

from deltarad.errors import Place, Problem
from deltarad.record import Record
from deltarad.study.labs.results import LEAST_PATIENTS, Result

# Most slips of a unit are tenfold or more, and two cohorts' medians seldom differ by this much.
DOUBTFUL_RATIO = 6
_POWERS = {"k": 3, "": 0, "d": -1, "m": -3, "u": -6, "n": -9, "p": -12}
_PER_VOLUME = re.compile(r"(?:[x×*]?10[\^*e]?(\d+)|([kmunp]?)(g|mol|eq|u))/([dmun]?)l")
_SPELLINGS = {"μ": "u", "mcg": "ug", "iu": "u", "mm3": "ul"}


class LabScale(Record):
    """What a model knows of the scale of one laboratory test."""

    unit: str
    """Empty if its study stated none."""
    baseline_median: FiniteFloat | None


def unit_key(unit: str) -> str:
    """Normalise a unit, so that `ng/mL` equals `µg/l` and `10^9/L` equals `10³/µL`."""
    text = "".join(normalize("NFKC", unit).casefold().split())
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    if not (found := _PER_VOLUME.fullmatch(text)):
        return text
    count, prefix, quantity, volume = found.groups("")
    return f"10^{(int(count) if count else _POWERS[prefix]) - _POWERS[volume]} {quantity}/l"


def stated_unit(results: Mapping[str, Sequence[Result]]) -> str:
    """Return the unit of a training study's test, which has at most one, in its first spelling by order."""
    return min((one.unit for own in results.values() for one in own if one.unit), default="")


def other_unit_errors(name: str, results: Mapping[str, Sequence[Result]], unit: str) -> Iterator[Problem]:
    """Refuse each patient who has a value that is stated to be in another unit than the model's."""
    for own in results.values() if unit else ():
        if other := next((one for one in own if one.unit and unit_key(one.unit) != unit_key(unit)), None):
            message = f"{name} is in {other.unit}, but the model takes it in {unit}."
            yield other.place.problem(
                "lab-unit", message, f"Convert the value, and write {unit} as its unit."
            )


def unit_doubts(
    name: str, results: Mapping[str, Sequence[Result]], at_baseline: Sequence[float], scale: LabScale
) -> Iterator[Problem]:
    """Warn a patient whose unit cannot be compared with the model's, and all if their median is far off."""
    shift = _shift(name, at_baseline, scale.baseline_median)
    for patient, own in results.items():
        stated = next((one.unit for one in own if one.unit), "")
        if scale.unit and not all(one.unit for one in own):
            unknown = f"{name} has no unit, and is taken to be in {scale.unit}, as in training."
        elif stated and not scale.unit:
            unknown = f"{name} is in {stated}, but the model does not record its unit in training."
        else:
            unknown = ""
        if message := f"{unknown} {shift}".strip():
            yield Place(patient=patient).doubt("lab-unit", message, "Check that the units are the same.")


def _shift(name: str, at_baseline: Sequence[float], trained: float | None) -> str:
    """A sentence on a median so far from the training patients' that the unit may differ, or else nothing."""
    known = [value for value in at_baseline if not np.isnan(value)]
    if len(known) < LEAST_PATIENTS or trained is None:
        return ""
    median = float(f"{np.median(known):.3g}")
    if not 0 < DOUBTFUL_RATIO * min(median, trained) <= max(median, trained):
        return ""
    return (
        f"The new patients' median {name} at baseline is {median:g}, against {trained:g} in training, so its "
        "unit may differ."
    )
