"""The synthetic patients. Their outcome shows in how their lesions change, and not at baseline."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from deltarad.arrays import Bools

PATIENTS, NON_RESPONDERS, WITH_FOLLOWUP, WITH_PD_L1 = 197, 82, 161, 66
PSEUDO_PROGRESSIONS = 8
FIRST_TREATMENT = date(2016, 8, 1)
# How many patients have one to five target lesions: 322 lesions in all.
LESION_COUNTS = (120, 46, 18, 9, 4)
# Two levels, and how many responders and non-responders have the first in the paper's Table 1.
FACTORS = {
    "sex": ("male", "female", (99, 66)),
    "smoking": ("smoker", "non-smoker", (85, 57)),
    "pathology": ("adenocarcinoma", "other", (55, 42)),
    "metastasis": ("present", "absent", (86, 75)),
    "strategy": ("monotherapy", "combination", (55, 50)),
}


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
    """A lesion at both visits. A new one has no baseline, and a vanished one no follow-up."""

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
    progresses: bool
    treatment_start: date
    baseline_day: int
    followup_day: int

    def date_of(self, day: int) -> str:
        return (self.treatment_start + timedelta(day)).isoformat()


def invent_patients(seed: int) -> list[Patient]:
    random = np.random.default_rng(seed)
    progresses, followed = _some(NON_RESPONDERS, random), _some(WITH_FOLLOWUP, random)
    tested = set(random.choice(np.flatnonzero(followed), WITH_PD_L1, replace=False).tolist())
    pseudo = random.choice(np.flatnonzero(followed & ~progresses), PSEUDO_PROGRESSIONS, replace=False)
    flares = dict.fromkeys(pseudo.tolist(), 0.3) | {
        int(random.choice(np.flatnonzero(followed & progresses))): 0.55
    }
    counts = random.permutation(np.repeat(np.arange(1, 6), LESION_COUNTS))
    centres = random.permutation(PATIENTS) % len(SCANNERS)
    factors = {name: _factor(*levels, progresses, random) for name, levels in FACTORS.items()}
    return [
        Patient(
            id=f"S{number + 1:03}",
            scanner=SCANNERS[centres[number]],
            lesions=_lesions(counts[number], progresses[number], flares.get(number), random),
            has_followup=bool(followed[number]),
            clinical={
                "age": int(np.clip(random.normal(62, 9.5), 29, 84)),
                **{name: levels[number] for name, levels in factors.items()},
                "pd_l1_tps": _pd_l1(progresses[number], random) if number in tested else "",
            },
            image_seed=int(random.integers(2**31)),
            progresses=bool(progresses[number]),
            treatment_start=FIRST_TREATMENT + timedelta(int(random.integers(900))),
            baseline_day=-int(random.integers(2, 25)),
            followup_day=int(random.integers(44, 60)),
        )
        for number in range(PATIENTS)
    ]


def _some(count: int, random: np.random.Generator) -> Bools:
    return random.permutation(PATIENTS) < count


def _factor(
    first: str, second: str, counts: tuple[int, int], progresses: Bools, random: np.random.Generator
) -> list[str]:
    is_first = np.zeros(PATIENTS, dtype=bool)
    for group, count in zip((~progresses, progresses), counts, strict=True):
        is_first[random.choice(np.flatnonzero(group), count, replace=False)] = True
    return [first if chosen else second for chosen in is_first]


def _pd_l1(progresses: bool, random: np.random.Generator) -> str:
    is_negative = random.random() < (0.2 if progresses else 0.12)
    return "<1%" if is_negative else f"{random.choice([1, 5, 10, 30, 50, 70, 90])}%"


def _lesions(
    count: int, progresses: bool, flare: float | None, random: np.random.Generator
) -> tuple[Lesion, ...]:
    """Return a patient's lesions. A responder's tend to shrink, and to turn less dense and more mottled.

    `flare` is the log growth of a pseudo- or hyper-progression.
    """
    log_growth = flare or random.normal(0.0 if progresses else -0.16, 0.15)
    necrosis = random.normal(0.0 if progresses else 2.0, 1.0)
    all_vanish = not progresses and not flare and random.random() < 0.03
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
