"""A split by date: the model is trained on the earlier patients, and tested on the later ones."""

import numpy as np

from deltarad.arrays import Bools
from deltarad.errors import WHOLE_STUDY, Problems
from deltarad.settings.study import Settings
from deltarad.study.columns import START
from deltarad.study.visits import timepoint_key, visit_dates
from deltarad.tables.dates import When, read_dates
from deltarad.tables.table import Table


def split_by_date(patients: Table, visits: Table | None, settings: Settings) -> Bools:
    """Who is in the training set, which is the earlier patients. Those of one day stay together."""
    dates, source = _dates(patients, visits, settings)
    known = [when.day for when in dates if isinstance(when, When) and when.is_calendar]
    patients.refuse(
        (row for row, when in enumerate(dates) if not (isinstance(when, When) and when.is_calendar)),
        "split",
        lambda _: f"the split is by date, but {source} is no calendar date for this patient.",
        "Write it as 2019-04-03.",
    )
    days, split = np.array(known), settings.split
    if split.test_from:
        training = days < split.test_from.toordinal()
        if training.all() or not training.any():
            side = "before" if training.any() else "on or after"
            message = f"[split] test_from is {split.test_from}, but every patient's date is {side} that."
            raise WHOLE_STUDY.error("split", message, "Choose a date within the study's time.")
        return np.asarray(training)
    return np.asarray(days < np.sort(days)[-max(1, round(split.test_share * len(days)))])


def _dates(patients: Table, visits: Table | None, settings: Settings) -> tuple[list[When | str | None], str]:
    """Each patient's date and its source: `[split] date`, the start of treatment or the baseline."""
    if name := settings.split.date:
        column = patients.find(name) or patients.meanings.get(name) or patients.require(name, "[split] date")
        return read_dates(patients, column), column
    if START in patients.filled_meanings:
        return read_dates(patients, patients.meanings[START]), patients.meanings[START]
    if visits and (dated := visit_dates(visits, Problems(), required=False)):
        baseline = timepoint_key(settings.visits.baseline)
        return [dated.get(patient, {}).get(baseline) for patient in patients.ids], "the baseline's date"
    message = "[split] test_from needs a date for each patient."
    raise WHOLE_STUDY.error("split", message, "Name a column of the patients table as [split] date.")
