"""`lesions.csv`: one row for each lesion at each time point."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from deltarad.cohort.lesion_rows import LesionRow, State
from deltarad.cohort.lesion_table import Measurements
from deltarad.cohort.measures import DIAMETER, MEASUREMENT_LABELS, VOLUME, extracted_measures, known_measures
from deltarad.cohort.tracking import Track
from deltarad.cohort.visits import Visit
from deltarad.errors import InputError
from deltarad.features.record import LesionRecord
from deltarad.settings.extraction import ExtractionSettings


def measurements_of(lesions: Sequence[LesionRecord | None], settings: ExtractionSettings) -> Measurements:
    measures = extracted_measures(settings)
    values = np.full((len(lesions), len(measures)), np.nan)
    for row, lesion in enumerate(lesions):
        if lesion is not None:
            values[row] = np.append([getattr(lesion, name) for name in MEASUREMENT_LABELS], lesion.features)
    return Measurements(measures, values, DIAMETER, VOLUME)


def lesion_frame(
    rows: Sequence[LesionRow], measured: Measurements, tracks: Sequence[Track] = ()
) -> pd.DataFrame:
    """A baseline target that was not measured at follow-up gets a row too: of size 0, if it vanished."""
    listed = [(row, measured.values[index]) for index, row in enumerate(rows) if row.state is State.MEASURED]
    followups = {row.patient: row for row in rows if row.visit is Visit.FOLLOWUP}
    vanished = np.array([0.0 if measure.is_size else np.nan for measure in measured.measures])
    absent = [
        replace(followups[track.patient], lesion=track.lesion, state=track.state, is_target=True)
        for track in tracks
        if track.state is not State.MEASURED and track.patient in followups
    ]
    # Another study may choose a later time point as its follow-up.
    absent += [
        row for row in rows if row.visit is None and row.state not in (State.MEASURED, State.UNEXPLAINED)
    ]
    listed += [(row, vanished if row.state is State.VANISHED else vanished * np.nan) for row in absent]
    order = {key: place for place, key in enumerate(dict.fromkeys(row.patient for row in rows))}
    listed.sort(key=lambda pair: order[pair[0].patient])
    names = pd.DataFrame(
        [(row.patient, row.timepoint, row.lesion) for row, _ in listed],
        columns=["patient", "timepoint", "lesion"],
    )
    numbers = pd.DataFrame(
        np.array([values for _, values in listed]).reshape(len(listed), len(vanished)),
        columns=[measure.name for measure in measured.measures],
    )
    numbers["voxels"] = numbers["voxels"].astype("Int64")
    remarks = {}
    if any(row.state is not State.VANISHED or not row.lesion for row in absent):
        remarks["state"] = ["" if row.state is State.MEASURED else row.state.word for row, _ in listed]
    if not all(row.is_target for row, _ in listed):
        remarks["role"] = ["target" if row.is_target else "non-target" for row, _ in listed]
    return pd.concat([names, numbers, pd.DataFrame(remarks, index=names.index)], axis=1)


def check_feature_file(path: Path) -> None:
    """A slip such as `-o scans.csv` must not cost the user a table, or columns that they added to ours."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise InputError(f"{path} is not a .csv file. Give the table a name that ends in .csv.")
    if path.exists() and path.stat().st_size:
        with path.open(encoding="utf-8", errors="replace") as file:
            header = set(file.readline().strip().split(","))
        ours = {"patient", "timepoint", "lesion", "state", "role", *known_measures(ExtractionSettings())}
        if not set(MEASUREMENT_LABELS) <= header <= ours:
            raise InputError(
                f"{path} exists, and has columns that are not ours. Move it, or choose another name."
            )
