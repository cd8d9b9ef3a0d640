"""`lesions.csv`, and the table that `extract` writes: a row for each lesion at each time point."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from deltarad.arrays import Floats
from deltarad.cohort.lesion_table import MeasureSet, State
from deltarad.cohort.measures import extracted_measures
from deltarad.criteria.readings import Role
from deltarad.errors import InputError
from deltarad.files import digest, written_whole
from deltarad.settings.extraction import ExtractionSettings
from deltarad.study.lesions.lesion import Lesion, Observation, lesions_by_patient
from deltarad.study.visits import timepoint_key
from deltarad.tables.writing import write_csv

NAME_COLUMNS = ("patient", "timepoint", "lesion")
_TEXT = pd.StringDtype(na_value=np.nan)


def lesion_frame(
    lesions: Sequence[Lesion], settings: ExtractionSettings, measures: MeasureSet | None = None
) -> pd.DataFrame:
    """Return the features, with a row for each lesion at each time point.

    A lesion that was not measured gets a row too if its state is known, with size 0 if it vanished.
    `measures` are the study's, in which features of its own follow the extracted ones.
    """
    rows = listed_readings(lesions)
    extracted = extracted_measures(settings)
    own = measures.measures[len(extracted) :] if measures else ()
    vanished = np.array([0.0 if measure.is_size else np.nan for measure in (*extracted, *own)])
    values = [_values(row, vanished) for row in rows]
    names = [[getattr(row, name) for row in rows] for name in NAME_COLUMNS]
    ours, theirs = np.hsplit(np.reshape(np.array(values), (len(rows), len(vanished))), [len(extracted)])
    further = pd.DataFrame(theirs, columns=[measure.name for measure in own])
    return pd.concat([as_frame(names, ours, settings), further], axis=1).assign(**_remarks(rows))


def _values(row: Observation, vanished: Floats) -> Any:
    if row.is_measured:
        return row.values
    return vanished if row.state is State.VANISHED else vanished * np.nan


def _remarks(rows: Sequence[Observation]) -> dict[str, list[Any]]:
    """Return the columns `state`, `role`, `organ` and `reader`, each only if some row needs it."""
    remarks: dict[str, list[Any]] = {}
    if any(map(_needs_state, rows)):
        remarks["state"] = ["" if row.is_measured else row.state.word for row in rows]
    if not all(row.is_target for row in rows):
        remarks["role"] = [row.role.value for row in rows]
    if any(row.organ for row in rows):
        remarks["organ"] = [row.organ for row in rows]
    if any(row.is_repeat for row in rows):
        remarks["reader"] = [row.reader for row in rows]
    return remarks


def _needs_state(row: Observation) -> bool:
    return row.state not in (State.MEASURED, State.VANISHED) or (row.is_stated and row.visit is None)


def listed_readings(lesions: Sequence[Lesion]) -> list[Observation]:
    """Return the observation behind each row of `lesion_frame`, in its order."""
    return [row for own in lesions_by_patient(lesions).values() for row in _by_visit(own)]


def _by_visit(lesions: Sequence[Lesion]) -> list[Observation]:
    rows = [
        _in_its_role(row, lesion)
        for lesion in lesions
        for row in (*lesion.observations.values(), *lesion.repeats)
        if row.is_measured or (row.is_stated and not row.is_repeat)
    ]
    order = list(dict.fromkeys(timepoint_key(row.timepoint) for row in rows))
    return sorted(rows, key=lambda row: (not row.is_measured, order.index(timepoint_key(row.timepoint))))


def _in_its_role(row: Observation, lesion: Lesion) -> Observation:
    """A non-target or new lesion stays so at the later visits, whose rows need not repeat it."""
    is_stated = lesion.role is not Role.TARGET and any(
        one.role is lesion.role for one in lesion.observations.values()
    )
    return replace(row, role=lesion.role) if is_stated and row.is_target else row


def as_frame(names: Sequence[Sequence[str]], values: Floats, settings: ExtractionSettings) -> pd.DataFrame:
    """Return the table of features. `names` has a column for each of `NAME_COLUMNS`.

    The first of `values` is the count of voxels. The table is built from blocks, since pandas' constructor
    takes longer than a small lesion's features.
    """
    voxels, columns = values[:, 0].tolist(), _columns(settings)
    known = np.array([0 if math.isnan(count) else int(count) for count in voxels], dtype=np.int64)
    counts = pd.arrays.IntegerArray(known, np.array(list(map(math.isnan, voxels)), dtype=np.bool_))
    arrays, places = [*(_texts(tuple(column)).copy() for column in names), counts], np.arange(len(columns))
    blocks = [(array, places[at : at + 1]) for at, array in enumerate(arrays)]
    numbers = np.ascontiguousarray(values[:, 1:].T), places[len(arrays) :]
    frame: pd.DataFrame = create_dataframe_from_blocks(
        [*blocks, numbers], index=pd.RangeIndex.from_range(range(len(values))), columns=columns.view()
    )
    return frame


@lru_cache(maxsize=8)
def _texts(names: tuple[str, ...]) -> pd.api.extensions.ExtensionArray:
    """A column of text. A loop over lesions asks for the same ones each time."""
    return pd.array(list(names), dtype=_TEXT)


@cache
def _columns(settings: ExtractionSettings) -> pd.Index:
    return pd.Index([*NAME_COLUMNS, *(measure.name for measure in extracted_measures(settings))])


def check_feature_file(path: Path) -> None:
    """Refuse to write over a file that `extract` did not write, or that was edited since."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise InputError(f"{path} is not a .csv file. Give the table a name that ends in .csv.")
    if path.exists() and path.stat().st_size and digest(path) not in _written_before(path):
        raise InputError(
            f"{path} exists, and extract did not write it or it has been edited since. "
            "Move it, or choose another name."
        )


def write_feature_file(features: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with written_whole(path) as aside:
        write_csv(features, aside)
        check_feature_file(path)
        # Both, so that a stop before the exchange leaves the last table ours too.
        with written_whole(_record(path)) as record:
            record.write_text(f"{digest(aside)} {digest(path)}", encoding="utf-8")


def _record(path: Path) -> Path:
    return path.with_name(f".{path.name}.deltarad")


def _written_before(path: Path) -> list[str]:
    return _record(path).read_text(encoding="utf-8").split() if _record(path).is_file() else []
