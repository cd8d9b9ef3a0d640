"""A study's patients and lesions, joined and checked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from deltarad.arrays import Floats
from deltarad.cohort.acquisition import AcquisitionItem
from deltarad.cohort.lesion_table import LesionTable
from deltarad.cohort.patients import Patients
from deltarad.criteria.course import ResponseResults

Source = Literal["scans", "features", "table"]


@dataclass(frozen=True)
class Cohort:
    source: Source
    patients: Patients
    lesions: LesionTable
    excluded: dict[str, str]
    notes: list[str]
    """What a reader should know of how the data was taken."""
    response: ResponseResults | None = None
    acquisition: Sequence[AcquisitionItem] = ()
    clock_starts: Sequence[Floats | None] = ()
    """For each of the patients' endpoints, the times of the follow-up scans if they are known."""
    usual_reader: str | None = None
