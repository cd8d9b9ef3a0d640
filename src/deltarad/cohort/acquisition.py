"""How the scans were acquired, and for whom that changed between the visits."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

from deltarad.cohort.lesion_table import Visit
from deltarad.features.record import Acquisition
from deltarad.record import Record
from deltarad.settings.modality import PET

NOT_RECORDED = "Not recorded"
SCANNER, KERNEL, THICKNESS, CONTRAST = "Scanner", "Kernel", "Slice thickness", "Contrast"
UPTAKE = "Uptake time"
# PERCIST 1.0 asks for 50 to 70 minutes, and for the visits to be within 15 of each other.
USUAL_UPTAKE_MINUTES, SAME_UPTAKE_MINUTES = (50, 70), 15
# 1 and 1.25 mm differ; the rounding of one protocol's header does not.
_SAME_THICKNESS = 0.05

Acquisitions = Mapping[tuple[str, Visit], Sequence[Acquisition]]
"""By patient and visit, for each of its images."""


class AcquisitionItem(Record):
    name: str
    baseline: dict[str, int]
    """Patients with each value."""
    followup: dict[str, int]
    compared: int
    """Patients for whom it is known at both visits."""
    changed: dict[str, str]
    """By patient, from what to what."""


def describe_visit(images: Sequence[Acquisition]) -> dict[str, str]:
    described = [_describe(image) for image in images]
    return {name: ", ".join(sorted({one[name] for one in described})) for name in described[0]}


def summarise_acquisition(acquisitions: Acquisitions) -> list[AcquisitionItem]:
    """Count each acquisition parameter's values at both visits, and list for whom it changed."""
    described = {key: describe_visit(images) for key, images in sorted(acquisitions.items())}
    series = [image.series for images in acquisitions.values() for image in images if image.series]
    is_pet = any(one.modality == PET.dicom or one.uptake_minutes is not None for one in series)
    names = (SCANNER, KERNEL, THICKNESS, UPTAKE if is_pet else CONTRAST)
    return [_item(name, described, acquisitions) for name in names]


def _item(
    name: str, described: Mapping[tuple[str, Visit], Mapping[str, str]], acquisitions: Acquisitions
) -> AcquisitionItem:
    before, after = (
        {patient: values[name] for (patient, at), values in described.items() if at is visit}
        for visit in Visit
    )
    known = [one for one in after if NOT_RECORDED not in (before.get(one, NOT_RECORDED), after[one])]
    changes = {one: _change(name, before[one], after[one], acquisitions, one) for one in known}
    return AcquisitionItem(
        name=name,
        baseline=Counter(before.values()),
        followup=Counter(after.values()),
        compared=len(known),
        changed={patient: change for patient, change in changes.items() if change},
    )


def _change(name: str, before: str, after: str, acquisitions: Acquisitions, patient: str) -> str | None:
    if name == UPTAKE:
        minutes = (
            [one for one in map(_uptake, acquisitions[patient, at]) if one is not None] for at in Visit
        )
        first, second = max(product(*minutes), key=lambda pair: abs(pair[1] - pair[0]))
        return f"{first:.0f} to {second:.0f} min" if abs(second - first) > SAME_UPTAKE_MINUTES else None
    if before.casefold() == after.casefold() or (
        name == THICKNESS and _is_same_thickness(acquisitions, patient)
    ):
        return None
    return f"{before} to {after}"


def _uptake(image: Acquisition) -> float | None:
    return image.series.uptake_minutes if image.series else None


def _uptake_band(minutes: float | None) -> str:
    low, high = USUAL_UPTAKE_MINUTES
    if minutes is None:
        return NOT_RECORDED
    return (
        f"Under {low} min"
        if minutes < low
        else f"Over {high} min"
        if minutes > high
        else f"{low} to {high} min"
    )


def _thickness_mm(image: Acquisition) -> float:
    """A file that is not DICOM has only the spacing of its slices."""
    return (image.series and image.series.thickness_mm) or image.spacing_mm[2]


def _is_same_thickness(acquisitions: Acquisitions, patient: str) -> bool:
    found = [_thickness_mm(image) for visit in Visit for image in acquisitions[patient, visit]]
    return max(found) <= (1 + _SAME_THICKNESS) * min(found)


def _describe(image: Acquisition) -> dict[str, str]:
    series = image.series
    return {
        SCANNER: (series and series.scanner) or NOT_RECORDED,
        KERNEL: (series and series.kernel) or NOT_RECORDED,
        THICKNESS: f"{_thickness_mm(image):.3g} mm",
        CONTRAST: NOT_RECORDED if series is None else "Given" if series.has_contrast else "None recorded",
        UPTAKE: _uptake_band(_uptake(image)),
    }
