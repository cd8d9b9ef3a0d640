"""The response at the follow-up scan, as a term of a model: as stated, or from the targets' diameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from deltarad.arrays import Column
from deltarad.cohort.lesion_table import FIRST_RESPONSE, MeasureSet, State, Visit
from deltarad.cohort.measures import DIAMETER, SHORT_AXIS
from deltarad.criteria.readings import Assessment, Reading, Seen
from deltarad.criteria.targets import TargetResult, Targets
from deltarad.study.assessments.entries import organ_key
from deltarad.study.assessments.masks import SEEN, recist_diameter
from deltarad.study.lesions.lesion import Lesion, lesions_by_patient
from deltarad.tables.table import Table, level_key

PROGRESSED = "progression"
FROM_OUTLINES = f"{FIRST_RESPONSE} is from the outlines"
"""The name of a column that marks the patients whose response nobody stated."""
_CATEGORIES = {
    "response": ("cr", "pr", "icr", "ipr"),
    "stable": ("sd", "isd", "non-cr/non-pd", "non-icr/non-iupd"),
    PROGRESSED: ("pd", "iupd", "icpd"),
}
LEVELS = tuple(_CATEGORIES)


@dataclass(frozen=True)
class TargetChange:
    before: Assessment
    after: Assessment
    result: TargetResult | None
    """None without a follow-up."""


def level_of(response: str) -> str:
    """Map a RECIST or iRECIST category, or a level's own name, to one of `LEVELS`, or else to ""."""
    key = level_key(response)
    return next((level for level, names in _CATEGORIES.items() if key == level or key in names), "")


def stated_responses(table: Table) -> dict[str, str]:
    """Each patient's response at follow-up, from the table's `response_at_followup` column."""
    texts = table.text(table.meanings.get(FIRST_RESPONSE) or table.find(FIRST_RESPONSE))
    table.refuse(
        (row for row, text in enumerate(texts) if not level_of(text) and level_key(text) not in ("", "ne")),
        "response",
        lambda row: f"{FIRST_RESPONSE} = '{texts[row]}' is no response.",
        "Write a RECIST or iRECIST category such as PR, SD or iUPD, or leave it empty.",
    )
    return {
        patient: level for patient, text in zip(table.ids, texts, strict=True) if (level := level_of(text))
    }


def first_responses(
    patients: Sequence[str], stated: Mapping[str, str], lesions: Sequence[Lesion], measures: MeasureSet
) -> dict[str, Column]:
    """The response at follow-up as clinical columns. Where none is stated, the outlines give it."""
    own = lesions_by_patient(lesions)

    def from_outlines(lesions: Sequence[Lesion]) -> str:
        if any(lesion.is_new for lesion in lesions):
            return PROGRESSED
        change = target_change(lesions, measures)
        return level_of(str(change.result.response)) if change and change.result else ""

    levels = np.array([stated.get(one) or from_outlines(own.get(one, [])) for one in patients], dtype=str)
    is_stated = np.array([bool(stated.get(patient)) for patient in patients])
    return {FIRST_RESPONSE: levels, FROM_OUTLINES: np.where((levels != "") & ~is_stated, "yes", "")}


def target_change(lesions: Sequence[Lesion], measures: MeasureSet) -> TargetChange | None:
    """Apply RECIST to one patient's targets alone. Return None if a diameter in mm is not known."""
    axes = [measures.positions(name) for name in (DIAMETER, SHORT_AXIS)]

    def reading(lesion: Lesion, visit: Visit) -> Reading:
        if visit is Visit.FOLLOWUP and lesion.state is not State.MEASURED:
            return Reading(lesion.name, seen=SEEN.get(lesion.state, Seen.NOT_EVALUATED))
        values, organ = lesion.values(visit, len(measures.measures)), organ_key(lesion.organ)
        long, short = (values[found[0]] if found else np.nan for found in axes)
        return Reading(lesion.name, diameter_mm=recist_diameter(long, short, organ), organ=organ)

    before, after = ([reading(lesion, visit) for lesion in lesions if lesion.is_target] for visit in Visit)
    sizes = [one.diameter_mm or Decimal(0) for one in (*before, *after)]
    if not before or any(size.is_nan() for size in sizes) or not all(sizes[: len(before)]):
        return None
    baseline, followup = Assessment(0, tuple(before)), Assessment(1, tuple(after))
    result = Targets(baseline).assess(followup, after_complete_response=False)
    return TargetChange(baseline, followup, result if followup.target_sizes else None)
