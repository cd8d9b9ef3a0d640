"""Patients' characteristics in the training against the test set, and by treatment or another subgroup."""

from collections.abc import Mapping, Sequence

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.cohort import Patients
from deltarad.cohort.lesion_table import is_categorical, is_known
from deltarad.evaluation.characteristics import GroupedCharacteristic, grouped_characteristic
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.subsets import members_by_level
from deltarad.modelling.preprocessing.aggregation import Timing
from deltarad.record import Record


class Grouping(Record):
    """The patients of one analysis, in groups."""

    timing: Timing
    factor: str | None
    """None for the training and test sets."""
    sizes: dict[str, int]
    """By group, in the order of each characteristic's `groups`."""
    missing: int
    """The patients who are in no group."""
    outcome: GroupedCharacteristic
    """Its levels are `0` and `1`, for the event. Survival has no test: a count of events ignores time."""
    characteristics: list[GroupedCharacteristic]


def by_set(patients: Patients, trial: Trial, *, exact: bool) -> Grouping:
    return _grouping(patients, trial, None, {"train": trial.train, "test": trial.test}, exact=exact)


def by_subgroup(
    patients: Patients, trial: Trial, factor: str, cutpoints: Sequence[float], *, exact: bool
) -> Grouping | None:
    """In the groups that performance is reported by. None if nobody has a value."""
    values = patients.clinical[factor]
    if not (known := trial.development & is_known(values)).any():
        return None
    cuts = cutpoints or ([] if is_categorical(values) else [float(np.median(values[known]))])
    groups = members_by_level(values, trial.patients & is_known(values), cuts)
    return _grouping(patients, trial, factor, groups, exact=exact)


def _grouping(
    patients: Patients, trial: Trial, factor: str | None, groups: Mapping[str, Bools], *, exact: bool
) -> Grouping:
    members, sizes = list(groups.values()), {name: int(rows.sum()) for name, rows in groups.items()}
    outcome = grouped_characteristic("outcome", np.where(trial.outcome, "1", "0"), members, exact=exact)
    return Grouping(
        timing=trial.plan.timing,
        factor=factor,
        sizes=sizes,
        missing=int(trial.patients.sum()) - sum(sizes.values()),
        outcome=outcome.model_copy(update={"test": None, "p": None})
        if patients.outcome.survival
        else outcome,
        characteristics=[
            grouped_characteristic(name, values, members, exact=exact)
            for name, values in patients.clinical.items()
            if name != factor
        ],
    )
