"""Each lesion at its two visits, with the reasons to look at it twice."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from deltarad.cohort.acquisition import SAME_UPTAKE_MINUTES, SCANNER, UPTAKE, AcquisitionItem
from deltarad.cohort.lesion_table import State, Visit
from deltarad.features.record import LesionRecord
from deltarad.study.checks.identity import Finding
from deltarad.study.lesions.lesion import Lesion, lesions_by_patient

DOUBTFUL_GROWTH, DOUBTFUL_SHRINKAGE, DOUBTFUL_HU, FEW_VOXELS = 1.0, -0.7, 150, 10
ORGAN_MM3 = 1_000_000


@dataclass(frozen=True)
class ReviewedLesion:
    name: str
    is_target: bool
    baseline: LesionRecord | None
    followup: LesionRecord | None
    absence: str
    """Why there is no follow-up."""
    change: float | None
    """Of the long axis, as a share of the baseline's."""
    doubts: list[str]


@dataclass(frozen=True)
class ReviewedPatient:
    patient: str
    lesions: list[ReviewedLesion]
    doubts: list[str]
    protocol_changes: list[str]

    @property
    def is_doubtful(self) -> bool:
        return bool(self.doubts or any(lesion.doubts for lesion in self.lesions))


def review_patients(
    lesions: Sequence[Lesion], doubts: Mapping[str, Sequence[Finding]], acquisition: Sequence[AcquisitionItem]
) -> list[ReviewedPatient]:
    """List the patients for the review page: first doubts of identity, then of outlines, then of protocol."""
    outlined = (lesion for lesion in lesions if any(one.record for one in lesion.observations.values()))
    patients = [
        ReviewedPatient(
            patient,
            sorted(map(_reviewed, own), key=lambda one: not one.doubts),
            [
                *(_sentence(finding.text) for finding in doubts.get(patient, ())),
                *_uptake_doubts(patient, acquisition),
            ],
            [
                f"{item.name}: {item.changed[patient]}"
                for item in acquisition
                if patient in item.changed and item.name != UPTAKE
            ],
        )
        for patient, own in lesions_by_patient(outlined).items()
    ]

    def rank(one: ReviewedPatient) -> tuple[object, ...]:
        is_certain = any(finding.is_certain for finding in doubts.get(one.patient, ()))
        altered = any(not change.startswith(SCANNER) for change in one.protocol_changes)
        return not is_certain, not one.doubts, not one.is_doubtful, not altered, one.patient

    return sorted(patients, key=rank)


def review_of_every_visit(reviews: Mapping[str, Sequence[ReviewedPatient]]) -> list[ReviewedPatient]:
    """Merge the follow-ups' reviews. Each lesion then stands beside its baseline once for each follow-up."""
    merged: dict[str, ReviewedPatient] = {}
    for name, patients in reviews.items():
        for one in patients:
            whole = merged.setdefault(one.patient, ReviewedPatient(one.patient, [], [], []))
            if _was_evaluated(one):
                whole.lesions.extend(
                    replace(lesion, name=f"{lesion.name} at {name}") for lesion in one.lesions
                )
            whole.doubts.extend(f"At {name}: {doubt}" for doubt in one.doubts)
            whole.protocol_changes.extend(f"{change} (at {name})" for change in one.protocol_changes)
    first = {one.patient: one for patients in reversed(list(reviews.values())) for one in patients}
    patients = [replace(one, lesions=one.lesions or first[one.patient].lesions) for one in merged.values()]
    return sorted(patients, key=lambda one: (not one.doubts, not one.is_doubtful))


def _was_evaluated(patient: ReviewedPatient) -> bool:
    targets = (lesion for lesion in patient.lesions if lesion.is_target)
    return any(lesion.followup or lesion.absence != State.NOT_EVALUATED.word for lesion in targets)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:].removesuffix(".")


def _uptake_doubts(patient: str, acquisition: Sequence[AcquisitionItem]) -> list[str]:
    return [
        f"Uptake time changed from {item.changed[patient]}. A change of over {SAME_UPTAKE_MINUTES} minutes "
        "alters SUV by itself"
        for item in acquisition
        if item.name == UPTAKE and patient in item.changed
    ]


def _reviewed(lesion: Lesion) -> ReviewedLesion:
    before, after = (one.record if one else None for one in map(lesion.at, Visit))
    state = lesion.state if lesion.is_target else State.UNEXPLAINED
    change = -1.0 if state is State.VANISHED else None
    doubts: list[str] = []
    if before and after:
        change = after.long_axis_mm / before.long_axis_mm - 1
        doubts += _doubts_of_change(before, after, change)
    for record, when in ((before, "baseline"), (after, "follow-up")):
        if record:
            doubts += _doubts_of_outline(record, when)
    absence = "not outlined" if state in (State.UNEXPLAINED, State.MEASURED) else state.word
    return ReviewedLesion(lesion.name, lesion.is_target, before, after, absence, change, doubts)


def _doubts_of_change(before: LesionRecord, after: LesionRecord, change: float) -> Iterator[str]:
    if not DOUBTFUL_SHRINKAGE < change < DOUBTFUL_GROWTH:
        yield "Its size changed a great deal"
    # In PET and MRI a large change of the mean is what treatment is hoped to bring.
    if before.modality == "ct" and abs(after.mean_hu - before.mean_hu) > DOUBTFUL_HU:
        yield f"Its mean changed by {abs(after.mean_hu - before.mean_hu):.0f} HU"
    if (before.voxels, before.centroid_mm) == (after.voxels, after.centroid_mm):
        yield "Its outline is the same at both visits"


def _doubts_of_outline(record: LesionRecord, when: str) -> Iterator[str]:
    if record.voxels < FEW_VOXELS:
        yield f"It has only {record.voxels} voxel{'s' * (record.voxels > 1)} at {when}"
    if record.fragments > 1:
        yield f"It is in {record.fragments} pieces at {when}, whose diameters are added up"
    if record.volume_mm3 > ORGAN_MM3:
        yield f"It is as large as an organ at {when}"
    if record.touches_edge:
        yield f"It reaches the edge of the scan at {when}"
    yield from (f"At {when}: {doubt.removesuffix('.')}" for doubt in record.doubts)
