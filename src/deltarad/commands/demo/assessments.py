"""The synthetic patients' RECIST readings, from which `run` derives their labels."""

from collections.abc import Iterator, Mapping

import numpy as np

from deltarad.commands.demo.patients import Lesion, Patient

LATER_DAYS = (95, 140, 183, 230)


def invent_assessments(
    patient: Patient, baseline_mm: Mapping[str, float], followup_mm: Mapping[str, float]
) -> list[dict[str, object]]:
    """Return a patient's rows of `assessments.csv`.

    The first two visits follow the masks' diameters, and the later ones follow the patient's outcome.
    """
    random = np.random.default_rng([patient.image_seed, 0])
    lesions = {str(label): lesion for label, lesion in enumerate(patient.lesions, start=1)}
    first = {name: size + random.normal(0, 0.5) for name, size in baseline_mm.items()}
    second = {
        name: followup_mm.get(name) or _unscanned_size(lesion, first.get(name))
        for name, lesion in lesions.items()
    }
    visits = [(patient.baseline_day, first), (patient.followup_day, second)]
    visits += _later_visits(patient, first, second, random)
    return [row for day, sizes in visits for row in _rows(patient, day, sizes, targets=set(first))]


def _later_visits(
    patient: Patient, first: dict[str, float], sizes: dict[str, float], random: np.random.Generator
) -> Iterator[tuple[int, dict[str, float]]]:
    """Yield each later visit's day and diameters, starting from the `sizes` at first follow-up."""
    # A non-responder who had not progressed at first follow-up does so at one of the next two.
    onset = int(random.integers(2))
    depth = random.uniform(0.55, 0.97)
    for number, day in enumerate(LATER_DAYS):
        if not patient.progresses:
            sizes = {name: min(size, first[name]) * depth ** (0.6**number) for name, size in sizes.items()}
        elif number > onset + 1:
            break
        else:
            growth = random.uniform(1.22, 1.35) if number >= onset else 1.0
            sizes = {
                name: max(size * growth, size + 6) if growth > 1 else size for name, size in sizes.items()
            }
        yield day + int(random.integers(-5, 6)), sizes


def _unscanned_size(lesion: Lesion, first_mm: float | None) -> float:
    if lesion.followup is None:
        return 0.0
    return (
        first_mm * lesion.followup.diameter_mm / lesion.baseline.diameter_mm
        if lesion.baseline and first_mm
        else lesion.followup.diameter_mm
    )


def _rows(
    patient: Patient, day: int, sizes: Mapping[str, float], *, targets: set[str]
) -> list[dict[str, object]]:
    visit: dict[str, object] = {"patient": patient.id, "date": patient.date_of(day)}
    organs = ("lung", "lung", "liver", "liver", "adrenal", "lung")
    rows: list[dict[str, object]] = [
        visit
        | {
            "lesion": name,
            "role": "target" if name in targets else "new",
            "organ": organ,
            "diameter_mm": round(size, 1),
            "state": "",
        }
        for (name, size), organ in zip(sizes.items(), organs, strict=False)
    ]
    if patient.clinical["metastasis"] == "present":
        rows.append(visit | {"lesion": "spine", "role": "non-target", "organ": "bone", "state": "present"})
    return rows
