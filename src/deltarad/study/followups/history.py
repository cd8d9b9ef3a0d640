"""What a follow-up takes from the earlier ones: each lesion's last values, its sizes, and the days since."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from deltarad.arrays import Column, Floats
from deltarad.cohort.lesion_table import LesionTable, MeasureSet, State, Visit
from deltarad.errors import Place
from deltarad.study.lesions.lesion import Lesion, Observation, lesion_table, targets_by_size
from deltarad.study.study import Study
from deltarad.study.visits import timepoint_key
from deltarad.tables.table import level_key


def table_with_history(study: Study, patients: Sequence[str], clinical: Mapping[str, Column]) -> LesionTable:
    """The lesion table with days since baseline, and the values at the earlier follow-ups."""
    table, last = lesion_table(patients, study.lesions, study.measures, clinical), last_visits(study)
    waited = np.array([_days(study, patient) for patient in patients])
    before = np.array([_days(last[patient], patient) if patient in last else 0 for patient in patients])
    days = np.column_stack([waited, waited - before])
    table = replace(table, days=np.where(days > 0, days, np.nan))
    if not study.earlier:
        return table
    has_last = np.repeat([patient in last for patient in patients], table.lesion_counts)
    previous = np.where(has_last[:, None], _values_at(study, patients, last), table.values[0])
    positions = table.positions(table.size_names)
    sizes = np.array([_values_at(study, patients, _evaluated(one))[:, positions] for one in study.earlier])
    return replace(table, previous=previous, course=dict(zip(table.size_names, sizes.T, strict=True)))


def last_visits(study: Study) -> dict[str, Study]:
    """By patient, the latest of the earlier follow-ups at which a target of theirs was evaluated."""
    return {patient: earlier for earlier in study.earlier for patient in _evaluated(earlier)}


def _evaluated(earlier: Study) -> dict[str, Study]:
    return {
        lesion.patient: earlier
        for lesion in earlier.lesions
        if lesion.is_target and lesion.state is not State.NOT_EVALUATED
    }


def check_order(study: Study) -> None:
    """Report each patient whose scan at this follow-up is not dated after the earlier follow-ups'."""
    for earlier in study.earlier:
        name = earlier.settings.visits.followup
        for patient in (one for one in study.intervals if _days(study, one) <= _days(earlier, one)):
            study.problems.add(
                Place(patient=patient).problem(
                    "date",
                    f"this scan is not dated after the one at {name}.",
                    "Correct the dates, or list [visits] followup in order of time.",
                )
            )


def lesions_at_every_visit(study: Study) -> list[Lesion]:
    """The lesions, each with its observations at all the follow-ups up to this one."""
    merged: dict[tuple[str, str], Lesion] = {}
    for lesion in (lesion for one in (*study.earlier, study) for lesion in one.lesions):
        key = lesion.patient, lesion.name.casefold()
        whole = merged.setdefault(key, replace(lesion, observations={}, repeats=[]))
        whole.observations |= lesion.observations
        whole.repeats += [one for one in lesion.repeats if one not in whole.repeats]
    return list(merged.values()) if study.earlier else study.lesions


def _days(study: Study, patient: str) -> float:
    interval = study.intervals.get(patient)
    return np.nan if interval is None or interval.interval_days is None else interval.interval_days


def _values_at(study: Study, patients: Sequence[str], visits: Mapping[str, Study]) -> Floats:
    """Lesion x measure, at the earlier follow-up that `visits` gives each patient. NaN if it gives none."""
    is_size = np.array([measure.is_size for measure in study.measures.measures], dtype=bool)
    seen = {
        (lesion.patient, lesion.name.casefold()): lesion
        for earlier in study.earlier
        for lesion in earlier.lesions
        if visits.get(lesion.patient) is earlier
    }
    shared = {id(one): _shared_positions(study.measures, one.measures) for one in study.earlier}
    targets = [one for group in targets_by_size(patients, study.lesions, study.measures) for one in group]
    values = np.full((len(targets), len(is_size)), np.nan)
    for row, lesion in zip(values, targets, strict=True):
        if reading := _last_reading(seen.get((lesion.patient, lesion.name.casefold())), lesion):
            own, theirs = shared[id(visits[lesion.patient])]
            row[own] = np.nan if reading.values is None else reading.values[theirs]
            row[is_size & (reading.state in (State.VANISHED, State.MERGED))] = 0
    return values


def _shared_positions(own: MeasureSet, theirs: MeasureSet) -> tuple[list[int], list[int]]:
    """The positions in each set of the measures that both have. A column may be text at one visit."""
    positions = own.positions(*(measure.name for measure in theirs.measures))
    return positions, theirs.positions(*(own.measures[at].name for at in positions))


def _last_reading(then: Lesion | None, now: Lesion) -> Observation | None:
    """The lesion's earlier observation, by the present reader if they read that visit too."""
    counted, present = then and then.at(Visit.FOLLOWUP), now.at(Visit.FOLLOWUP)
    if not (then and counted and present):
        return None
    wanted = timepoint_key(counted.timepoint), level_key(present.reader)
    same = (
        one
        for one in (counted, *then.repeats)
        if (timepoint_key(one.timepoint), level_key(one.reader)) == wanted
    )
    return next(same, counted)
