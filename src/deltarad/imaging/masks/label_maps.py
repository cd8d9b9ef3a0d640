"""Masks that are images: plain label maps, ITK-SNAP's with a label file, and Slicer's with layers."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from deltarad.files import read_text
from deltarad.imaging.geometry import Grid
from deltarad.imaging.masks.labels import Label, read_labels
from deltarad.imaging.masks.neighbours import encloses_another, has_rim
from deltarad.imaging.masks.segments import MaskFile, Segment, with_distinct_names
from deltarad.imaging.readers.sources import image_stem
from deltarad.imaging.readers.volume import Volume

Names = Mapping[tuple[int, int], str]
"""By layer and value."""

# The value, six numbers for its colour and visibility, and the name.
_SNAP_LINE = re.compile(r'^\s*(\d+)(?:\s+[\d.]+){6}\s+"(.*)"\s*$', re.MULTILINE)


def label_map(layers: Sequence[Volume], names: Names) -> MaskFile:
    """A segment for each label of each layer, called by its value unless `names` has a name for it."""
    segments = []
    for layer, volume in enumerate(layers):
        labels = read_labels(volume)
        unnamed = [label for label in labels.values() if (layer, int(label.value)) not in names]
        for name, label in labels.items():
            segments.append(
                Segment(
                    names.get((layer, int(label.value)), name),
                    label.value,
                    partial(_as_stored, label),
                    label.length_mm,
                    written=names.get((layer, int(label.value)), ""),
                    has_rim=partial(has_rim, label, unnamed),
                    encloses_another=partial(encloses_another, label, labels.values()),
                )
            )
    return MaskFile(layers[0].name, with_distinct_names(segments), grid=layers[0].grid)


def _as_stored(label: Label, scan: Grid) -> Label:
    return label


def slicer_names(notes: Mapping[str, str], layers: int) -> Names:
    """The names in a 3D Slicer header. Before version 4.11 each segment had a layer, and no value."""
    names = {}
    for key, name in notes.items():
        if found := re.fullmatch(r"Segment(\d+)_Name", key):
            layer = notes.get(f"Segment{found[1]}_Layer", found[1] if layers > 1 else "0")
            value = notes.get(f"Segment{found[1]}_LabelValue", "1")
            if layer.isdecimal() and value.isdecimal():
                names[int(layer), int(value)] = name
    return names


def snap_files(mask: Path) -> list[Path]:
    """Label files beside the mask, with its name or called `labels`."""
    folder = os.path.dirname(mask) or "."  # noqa: PTH120
    paths = (
        f"{folder}/{stem}{suffix}" for stem in (image_stem(mask), "labels") for suffix in (".label", ".txt")
    )
    return [Path(path) for path in paths if os.access(path, os.F_OK)]


def snap_names(mask: Path) -> Names:
    """The names in an ITK-SNAP label file beside the mask."""
    for path in snap_files(mask):
        if lines := _SNAP_LINE.findall("\n".join(read_text(path).splitlines())):
            # `Label 3` is what ITK-SNAP calls a label that nobody named.
            return {(0, int(value)): name for value, name in lines if name != f"Label {value}"}
    return {}
