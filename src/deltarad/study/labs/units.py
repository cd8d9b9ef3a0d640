"""Whether new patients' laboratory values are in the units that a model was trained with."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pydantic import FiniteFloat

from deltarad.errors import Place, Problem
from deltarad.record import Record
from deltarad.study.labs.results import LEAST_PATIENTS, Result
from deltarad.study.labs.spellings import Likeness, is_clear, likeness, split_unit

# Most slips of a unit are tenfold or more, and two cohorts' medians seldom differ by this much.
DOUBTFUL_RATIO = 6


class LabScale(Record):
    """What a model knows of the scale of one laboratory test."""

    unit: str
    """Empty if its study stated none."""
    baseline_median: FiniteFloat | None


def scale_of(name: str, scales: Mapping[str, LabScale]) -> LabScale:
    """A stored model's scale of a test. Where it records no unit, the test's name may hold one."""
    scale = scales.get(name, LabScale(unit="", baseline_median=None))
    return scale.model_copy(update={"unit": scale.unit or split_unit(name)[1]})


def stated_unit(name: str, results: Mapping[str, Sequence[Result]]) -> str:
    """Return the unit of a training study's test, in the first by order of its clearest spellings."""
    units = {one.unit for own in results.values() for one in own if one.unit}
    return min(units, key=lambda unit: (not is_clear(name, unit), unit), default="")


def _first_that_is(wanted: Likeness, name: str, results: Sequence[Result], unit: str) -> Result | None:
    return next((one for one in results if one.unit and likeness(name, one.unit, unit) == wanted), None)


def other_unit_errors(name: str, results: Mapping[str, Sequence[Result]], unit: str) -> Iterator[Problem]:
    """Refuse each patient who has a value that is stated to be in another unit than the model's."""
    for own in results.values() if unit else ():
        if other := _first_that_is("different", name, own, unit):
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
        if scale.unit and (odd := _first_that_is("unknown", name, own, scale.unit)):
            unknown = f"{name} is in {odd.unit}, which could not be compared with the model's {scale.unit}."
        elif scale.unit and not all(one.unit for one in own):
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
