"""The tables that pyradiomics and GE's Analysis Kit write, taken as they are."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from deltarad.errors import Place, Problems
from deltarad.imaging.privacy.identifiers import unusual_words, without_record_numbers
from deltarad.imaging.privacy.pseudonyms import pseudonym_or_none
from deltarad.imaging.readers.sources import image_stem, image_suffix
from deltarad.study.lesions.path_names import (
    PathNames,
    first_count,
    read_path,
    shared_folders,
    split_path,
    split_words,
)
from deltarad.tables.table import Table, name_key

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
    """Find the bookkeeping and size columns, if pyradiomics or the Analysis Kit wrote the table."""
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
    """For a table whose rows are named by their files, read the patient, visit and lesion from each path."""
    shared = shared_folders(table.ids)
    ids, names = _patients_named(table, patients, shared), [read_path(path, shared) for path in table.ids]
    columns = {name: cells for name, cells in table.columns.items() if name != table.id_column}
    if "timepoint" not in table.meanings and (timepoints := _timepoints(ids, names)) is not None:
        columns["timepoint"] = timepoints
    if "Mask" in columns and "lesion" not in table.meanings:
        masks = [read_path(path, shared) for path in table.text("Mask")]
        if lesions := _lesions_from_masks(table, ids, names, masks):
            columns["lesion"] = lesions
    return replace(table, columns={"patient": ids, **columns}, id_column="patient")


def _patients_named(table: Table, patients: Table, shared: int) -> list[str]:
    """Find the one patient whose id each path holds. Ids of more words are tried first."""
    known = {tuple(split_words(patient.casefold())): patient for patient in patients.ids}
    lengths, problems, ids = sorted({len(words) for words in known}, reverse=True), Problems(), []
    for line, path in zip(table.lines, table.ids, strict=True):
        words = split_words(" ".join(split_path(path)[shared:]).casefold())
        spans = ({tuple(words[at : at + count]) for at in range(len(words))} for count in lengths)
        matches = next(
            filter(None, (sorted(known[span] for span in found & known.keys()) for found in spans)), []
        )
        ids += matches[:1]
        if len(matches) != 1:
            message = f"{path} names {' and '.join(matches) or 'no patient'} of {patients.name}."
            problems.add(Place(table.name, line).problem("unknown-id", message, "Add a 'patient' column."))
    problems.raise_if_any()
    return ids


def _timepoints(patients: list[str], names: list[PathNames]) -> list[str] | None:
    """Number the visits from T0, if every path has a word for its visit, or else if every one has a date."""
    if all(name.rank is not None for name in names):
        counts = [name.rank or 0 for name in names]
        ranks = sorted({first_count(names), *counts})
        return [f"T{ranks.index(count)}" for count in counts]
    if not all(name.date for name in names):
        return None
    visits, dates = list(zip(patients, names, strict=True)), dict[str, set[str]]()
    for patient, name in visits:
        dates.setdefault(patient, set()).add(name.date)
    return [f"T{sorted(dates[patient]).index(name.date)}" for patient, name in visits]


def _lesions_from_masks(
    table: Table, patients: list[str], images: list[PathNames], masks: list[PathNames]
) -> list[str] | None:
    """Where an image has several masks, name each lesion by the words that only its mask's path has."""
    own = [
        " ".join(word for word in mask.words if word not in image.words)
        for mask, image in zip(masks, images, strict=True)
    ]
    if not all(own) or len(set(zip(table.ids, own, strict=True))) <= len(set(table.ids)):
        return None
    labels, own = table.text(table.find("Label")), _without_identifiers(own, patients)
    return [f"{name} {label}".strip() for name, label in zip(own, labels, strict=True)]


def _without_identifiers(lesions: list[str], patients: list[str]) -> list[str]:
    """Replace each lesion name that could be a person's name or a record number by a numbered one."""
    numbers: dict[str, list[str]] = {}
    for patient, name in sorted(set(zip(patients, lesions, strict=True))):
        if without_record_numbers(name) != name or any(unusual_words(name)):
            numbers.setdefault(patient, []).append(name)
    return [
        f"outline {numbers[patient].index(name) + 1}" if name in numbers.get(patient, ()) else name
        for patient, name in zip(patients, lesions, strict=True)
    ]


def with_lesions_from_labels(table: Table) -> Table:
    """In pyradiomics' batch files, `Label` is the lesion's value in its mask."""
    if "Label" in recognise_export(table).bookkeeping and "lesion" not in table.meanings:
        return table.with_column("lesion", table.columns["Label"])
    return table


def with_pseudonyms(table: Table, *, is_chosen: bool) -> Table:
    """Replace ids that are paths or file names by pseudonyms. With `is_chosen`, the user named the column."""
    are_paths = any(image_suffix(Path(name)) or len(re.findall(r"[\\/]", name)) > 2 for name in table.ids)
    if not are_paths and (is_chosen or name_key(table.id_column) not in map(name_key, FILE_COLUMNS)):
        return table
    stems = [pseudonym_or_none(f"{image_stem(Path(split_path(name)[-1]))}.nii") for name in table.ids]
    if None in stems or len(set(stems)) < len(set(table.ids)):
        # In the order of the originals, which sets the split and the folds.
        lines = {name: table.lines[rows[0]] for name, rows in sorted(table.rows_by_id().items())}
        names = {
            name: f"{rank:0{len(str(len(lines)))}} (row {line})"
            for rank, (name, line) in enumerate(lines.items(), 1)
        }
        stems = [names[name] for name in table.ids]
    return replace(table, columns=table.columns | {table.id_column: stems})
