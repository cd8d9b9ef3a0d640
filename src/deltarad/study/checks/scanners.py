"""New patients' scanners and kernels, compared with those that a model was trained on."""

from collections.abc import Iterator, Mapping

from deltarad.cohort.acquisition import KERNEL, NOT_RECORDED, SCANNER, Acquisitions, describe_visit
from deltarad.errors import Place, Problem, listing


def new_scanners(acquisitions: Acquisitions, training: Mapping[str, Mapping[str, int]]) -> Iterator[Problem]:
    """Warn of each patient with a scanner or kernel that is new. `training` counts the patients with each."""
    for item in (SCANNER, KERNEL):
        counts = training.get(item, {})
        if 2 * counts.get(NOT_RECORDED, 0) >= sum(counts.values()):
            continue
        known = {part for value in (*counts, NOT_RECORDED) for part in _parts(value)}
        new: dict[str, set[str]] = {}
        for (patient, _), images in acquisitions.items():
            if not _parts(value := describe_visit(images)[item]) <= known:
                new.setdefault(patient, set()).add(value)
        for patient, values in new.items():
            message = (
                f"No training patient had this {item.lower()} at baseline, and it can change the features: "
                f"{listing(sorted(values))}."
            )
            yield Place(patient=patient).doubt("new-scanner", message)


def _parts(value: str) -> set[str]:
    """A visit with several images lists the value of each."""
    return set(value.casefold().split(", "))
