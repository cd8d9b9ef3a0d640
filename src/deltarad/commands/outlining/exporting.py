"""A patient's decided outlines as one mask a visit, with what was said of each lesion."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from deltarad.cohort.lesion_table import State
from deltarad.commands.outlining.case import Case, Entry
from deltarad.commands.outlining.measuring import is_node, is_open
from deltarad.commands.outlining.reading import Reader
from deltarad.criteria.readings import Role
from deltarad.errors import InputError
from deltarad.imaging.geometry import Grid
from deltarad.imaging.outline import Outline
from deltarad.imaging.readers.itk_paths import reaching
from deltarad.imaging.whole_scan import itk_image


@dataclass(frozen=True)
class ExportedLesion:
    role: Role
    is_node: bool
    outlines: dict[str, str]
    """By time point, its name in that visit's mask."""
    states: dict[str, State]
    """At the time points where it has no outline."""


@dataclass(frozen=True)
class Export:
    masks: dict[str, bytes]
    """By time point, as 3D Slicer's segmentation files. A visit whose own mask still serves has none."""
    lesions: list[ExportedLesion]


def export_case(reader: Reader, case: Case, anew: Collection[str]) -> Export:
    """Export a decided patient with one scan a visit. The time points in `anew` always get a new mask."""
    if any(is_open(case, visit) for visit in case.visits):
        raise InputError("Not every lesion is decided yet. Accept or correct the outlines that wait.")
    if not any(case.role(first.name) is Role.TARGET for first in case.firsts):
        raise InputError("No target lesion is outlined at baseline yet. Draw a line across one.")
    masks = dict(_new_masks(reader, case, anew))
    return Export(masks, [_exported(case, first.name, masks) for first in case.firsts])


def _new_masks(reader: Reader, case: Case, anew: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """Yield a mask for each time point whose own is missing or out of date."""
    for visit in case.visits:
        entries = [entry for entry in case.entries if entry.visit is visit]
        if visit.awaits_outlines or visit.timepoint in anew or any(map(_differs_from_mask, entries)):
            named = {entry.name: entry.outline for entry in entries if entry.outline}
            yield visit.timepoint, _segmentation(named, reader.selection(visit.scans[0])[0].grid)


def _exported(case: Case, lesion: str, with_new_mask: Collection[str]) -> ExportedLesion:
    names, states = {}, {}
    for entry in case.course(lesion):
        timepoint = entry.visit.timepoint
        if entry.outline:
            names[timepoint] = entry.name if timepoint in with_new_mask else entry.label
        else:
            states[timepoint] = entry.state
    return ExportedLesion(case.role(lesion), is_node(case, lesion), names, states)


def _differs_from_mask(entry: Entry) -> bool:
    return any(row.has_mask or (row.label and row.state is not State.MEASURED) for row in entry.rows)


def _segmentation(outlines: dict[str, Outline], grid: Grid) -> bytes:
    """Write outlines as a 3D Slicer segmentation. Those that overlap go into separate layers."""
    layers, notes = [np.zeros(grid.shape, dtype=np.uint8)], dict[str, str]()
    for number, (name, outline) in enumerate(outlines.items()):
        is_free = [not layer[outline.box.slices][outline.inside].any() for layer in layers]
        if not any(is_free):
            layers.append(np.zeros(grid.shape, dtype=np.uint8))
        at = [*is_free, True].index(True)
        layers[at][outline.box.slices][outline.inside] = number + 1
        fields = {"ID": f"Segment_{number + 1}", "Name": name, "LabelValue": number + 1, "Layer": at}
        notes |= {f"Segment{number}_{key}": str(value) for key, value in fields.items()}
    images = [itk_image(layer, grid) for layer in layers]
    image = sitk.Compose(images) if len(images) > 1 else images[0]
    for key, value in notes.items():
        image.SetMetaData(key, value)
    with TemporaryDirectory() as scratch, reaching(path := Path(scratch, "outlines.seg.nrrd")):
        sitk.WriteImage(image, str(path), useCompression=True)
        return path.read_bytes()
