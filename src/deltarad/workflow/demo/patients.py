"""The synthetic patients. Their outcome shows in how their lesions change, and not at baseline."""

from dataclasses import dataclass

import numpy as np

from deltarad.arrays import Bools

PATIENTS, NON_RESPONDERS, WITH_FOLLOWUP, WITH_PD_L1 = 197, 82, 161, 66
# How many patients have one to five target lesions: 322 lesions in all.
LESION_COUNTS = (120, 46, 18, 9, 4)


@dataclass(frozen=True)
class Scanner:
    centre: str
    pixel_mm: float
    slice_mm: float
    blur_mm: float
    noise_hu: float
    offset_hu: float
    suffix: str


SCANNERS = (
    Scanner("Hospital A", 0.70, 1.25, 0.5, 16, 0, ".nii.gz"),
    Scanner("Hospital B", 0.78, 2.5, 0.6, 11, 4, ".nii.gz"),
    Scanner("Hospital C", 0.98, 3.0, 0.8, 8, -3, ".nrrd"),
    Scanner("Hospital D", 0.74, 1.5, 0.4, 20, 2, ".nii.gz"),
    Scanner("Hospital E", 0.88, 5.0, 0.7, 7, -5, ".mha"),
    Scanner("Hospital F", 0.82, 2.0, 0.5, 13, 6, ".nii.gz"),
    Scanner("Hospital G", 0.94, 2.5, 0.9, 9, -2, ".nrrd"),
    Scanner("Hospital H", 0.68, 2.0, 0.4, 18, 3, ".nii.gz"),
    Scanner("Hospital I", 0.86, 3.0, 0.6, 10, -6, ".mha"),
)


@dataclass(frozen=True)
class Appearance:
    diameter_mm: float
    density_hu: float
    mottle_hu: float


@dataclass(frozen=True)
class Lesion:
    """No baseline makes a new lesion, and no follow-up a vanished one."""

    baseline: Appearance | None
    followup: Appearance | None


@dataclass(frozen=True)
class Patient:
    id: str
    scanner: Scanner
    lesions: tuple[Lesion, ...]
    has_followup: bool
    clinical: dict[str, object]
    image_seed: int


def invent_patients(seed: int) -> list[Patient]:
    random = np.random.default_rng(seed)
    progresses, followed = _some(NON_RESPONDERS, random), _some(WITH_FOLLOWUP, random)
    tested = set(random.choice(np.flatnonzero(followed), WITH_PD_L1, replace=False).tolist())
    counts = random.permutation(np.repeat(np.arange(1, 6), LESION_COUNTS))
    centres = random.permutation(PATIENTS) % len(SCANNERS)
    return [
        Patient(
            id=f"S{number + 1:03}",
            scanner=SCANNERS[centres[number]],
            lesions=_lesions(counts[number], progresses[number], random),
            has_followup=bool(followed[number]),
            clinical=_clinical(progresses[number], number in tested, random),
            image_seed=int(random.integers(2**31)),
        )
        for number in range(PATIENTS)
    ]


def _some(count: int, random: np.random.Generator) -> Bools:
    return random.permutation(PATIENTS) < count


def _clinical(progresses: bool, has_pd_l1: bool, random: np.random.Generator) -> dict[str, object]:
    def either(first: str, second: str, share: float) -> str:
        return first if random.random() < share else second

    pd_l1 = (
        "<1%"
        if random.random() < (0.2 if progresses else 0.12)
        else f"{random.choice([1, 5, 10, 30, 50, 70, 90])}%"
    )
    return {
        "response": "non-responder" if progresses else "responder",
        "age": int(np.clip(random.normal(62, 9.5), 29, 84)),
        "sex": either("male", "female", 0.84),
        "smoking": either("smoker", "non-smoker", 0.72),
        "pathology": either("adenocarcinoma", "other", 0.49),
        "metastasis": either("present", "absent", 0.92 if progresses else 0.72),
        "strategy": either("monotherapy", "combination", 0.6 if progresses else 0.48),
        "pd_l1_tps": pd_l1 if has_pd_l1 else "",
    }


def _lesions(count: int, progresses: bool, random: np.random.Generator) -> tuple[Lesion, ...]:
    """In a responder, lesions tend to shrink, and to turn less dense and more mottled."""
    log_growth = random.normal(0.0 if progresses else -0.14, 0.15)
    necrosis = random.normal(0.0 if progresses else 1.7, 1.0)
    all_vanish = not progresses and random.random() < 0.03
    lesions = []
    for _ in range(count):
        before = _appearance(float(np.clip(random.lognormal(np.log(22), 0.33), 11, 48)), random)
        own_necrosis = necrosis + random.normal(0, 0.4)
        after = Appearance(
            diameter_mm=before.diameter_mm * np.exp(log_growth + random.normal(0, 0.06)),
            density_hu=before.density_hu - 4 * own_necrosis + random.normal(0, 3),
            mottle_hu=before.mottle_hu * np.exp(0.25 * own_necrosis),
        )
        vanishes = all_vanish or (not progresses and count > 1 and after.diameter_mm < 11)
        lesions.append(Lesion(before, None if vanishes else after))
    if progresses and random.random() < 0.15:
        lesions.append(Lesion(None, _appearance(random.uniform(7, 12), random)))
    return tuple(lesions)


def _appearance(diameter_mm: float, random: np.random.Generator) -> Appearance:
    return Appearance(diameter_mm, random.normal(35, 10), random.lognormal(np.log(22), 0.25))
