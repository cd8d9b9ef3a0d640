"""The tables that pyradiomics and GE's Analysis Kit write, taken as they are."""

import re
from dataclasses import dataclass, replace

from deltarad.cohort.lesion_rows import LESION_NAMES
from deltarad.cohort.path_names import read_path, split_words
from deltarad.cohort.table import Table
from deltarad.cohort.visits import TIMEPOINT_NAMES
from deltarad.errors import Problems

FILE_COLUMNS = ("image", "file name", "file", "name")
_PYRADIOMICS_BOOKKEEPING = ("diagnostics_", "general_info_")
_SHAPE = "original_shape_"
_PYRADIOMICS_SIZES = re.compile(f"{_SHAPE}(\\w*Volume|SurfaceArea|Maximum\\w+|\\w+Axis(Length)?)")
_KIT_SIZES = ("VolumeMM", "VolumeCC", "VolumeCount", "FrequencySize", "SurfaceArea", "Maximum3DDiameter")


@dataclass(frozen=True)
class Export:
    bookkeeping: tuple[str, ...] = ()
    diameter: str | None = None
    volume: str | None = None
    sizes: tuple[str, ...] = ()


def recognise_export(table: Table) -> Export:
    if bookkeeping := [name for name in table.columns if name.startswith(_PYRADIOMICS_BOOKKEEPING)]:
        return Export(
            (
                *bookkeeping,
                *(name for name in ("Image", "Mask", "Label", "Label_channel") if name in table.columns),
            ),
            table.find(f"{_SHAPE}Maximum2DDiameterSlice", f"{_SHAPE}Maximum3DDiameter"),
            table.find(f"{_SHAPE}MeshVolume", f"{_SHAPE}VoxelVolume", f"{_SHAPE}Volume"),
            tuple(filter(_PYRADIOMICS_SIZES.fullmatch, table.columns)),
        )
    if "HaraEntroy" in table.columns:  # the Kit's own spelling
        sizes = tuple(name for name in _KIT_SIZES if name in table.columns)
        return Export((), table.find("Maximum3DDiameter"), table.find("VolumeMM", "VolumeCC"), sizes)
    return Export()


def with_patients_from_paths(table: Table, patients: Table) -> Table:
    """A table whose rows are named by their files gets the patients, and the visits, that those name."""
    known = {tuple(split_words(patient.casefold())): patient for patient in patients.ids}
    lengths, problems, ids = sorted({len(words) for words in known}, reverse=True), Problems(), []
    for line, path in zip(table.lines, table.ids, strict=True):
        words = split_words(path.casefold())
        spans = ({tuple(words[at : at + count]) for at in range(len(words))} for count in lengths)
        matches = next(
            filter(None, (sorted(known[span] for span in found & known.keys()) for found in spans)), []
        )
        ids += matches[:1]
        if len(matches) != 1:
            problems.add(
                f"{table.name}, row {line}: {path} names {' and '.join(matches) or 'no patient'} of "
                f"{patients.name}. Add a 'patient' column."
            )
    problems.raise_if_any()
    columns = {name: cells for name, cells in table.columns.items() if name != table.id_column}
    names = [read_path(path) for path in table.ids]
    if not table.find(*TIMEPOINT_NAMES) and all(name.rank is not None for name in names):
        first = min((name.rank or 0 for name in names if name.is_counted), default=0)
        columns["timepoint"] = [f"T{(name.rank or 0) - first * name.is_counted}" for name in names]
    return replace(table, columns={"patient": ids, **columns}, id_column="patient")


def with_lesions_from_labels(table: Table) -> Table:
    """In pyradiomics' batch files, `Label` is the lesion's value in its mask."""
    if "Label" in recognise_export(table).bookkeeping and not table.find(*LESION_NAMES):
        return replace(table, columns={**table.columns, "lesion": table.columns["Label"]})
    return table
