"""Each patient's change in tumour burden between the two visits that the delta models saw."""

import numpy as np

from deltarad.cohort.lesion_table import FIRST_RESPONSE, LesionTable
from deltarad.evaluation.performance import Trial
from deltarad.modelling.preprocessing.aggregation import patient_values
from deltarad.record import Record


class BurdenChange(Record):
    patient: str
    percent: float
    had_event: bool
    first_response: str
    """Empty where it is not known."""


class Waterfall(Record):
    measure: str
    """The size that is summed over a patient's target lesions."""
    is_diameter: bool
    bars: list[BurdenChange]
    """The greatest growth first."""
    unmeasured: list[str]


def delta_waterfall(lesions: LesionTable, headline: Trial) -> Waterfall | None:
    """By the diameter, or by the volume if more patients have that. None without a change or a size."""
    if headline.plan.timing != "delta" or not lesions.size_names:
        return None
    table, events, sizes = lesions[headline.patients], headline.outcome[headline.patients], lesions.size_names
    # Both visits have the same lesions, so the mean and the sum change by the same share.
    changes = patient_values(table, sizes, "delta", np.ones(len(sizes), dtype=bool))
    chosen = int(np.isfinite(changes).sum(axis=0).argmax())
    responses = table.clinical.get(FIRST_RESPONSE, np.full(len(table), ""))
    bars = [
        BurdenChange(patient=patient, percent=100 * change, had_event=event, first_response=response)
        for patient, change, event, response in zip(
            table.patients, changes[:, chosen].tolist(), events.tolist(), responses.tolist(), strict=True
        )
        if np.isfinite(change)
    ]
    return Waterfall(
        measure=sizes[chosen],
        is_diameter=sizes[chosen] == table.diameter,
        bars=sorted(bars, key=lambda bar: -bar.percent),
        unmeasured=list(table[~np.isfinite(changes[:, chosen])].patients),
    )
