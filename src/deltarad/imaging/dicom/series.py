"""A DICOM series as a volume, of which only the slices that are asked for are decoded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from deltarad.arrays import Bools
from deltarad.errors import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.dicom.choice import choose_series, choose_slices
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.details import series_details
from deltarad.imaging.dicom.files import parsing, read_dataset
from deltarad.imaging.dicom.gaps import UnevenStack
from deltarad.imaging.dicom.identity import identifiers_of
from deltarad.imaging.dicom.index import Frame, Series, index_files
from deltarad.imaging.dicom.padding import padding_valued, without_padding
from deltarad.imaging.dicom.pet import suv_factor, uptake_minutes
from deltarad.imaging.dicom.pixels import decode_frame, is_jpeg_2000, slice_shape
from deltarad.imaging.dicom.stack import even_grid, is_even
from deltarad.imaging.readers.archive import Member, Opener, list_members
from deltarad.imaging.readers.volume import ImageChoice, SeriesDetails, Slab, Volume, rescaled
from deltarad.settings.modality import PET

LOSSY_DOUBT = "scan saved with lossy compression, which alters texture"
_SuvFactor = Callable[[Dataset, int], float]


def open_series(path: Path, choice: ImageChoice) -> Volume:
    """Open the series in a folder or an archive, or the one that a single file belongs to."""
    members = tuple(list_members(path))
    index = index_files(members)
    if len(members) == 1 and index.outlines:
        raise InputError(
            f"{path} is a DICOM {index.outlines[0].modality}, which is a mask and not a scan. "
            "Check that the image and the mask are not swapped."
        )
    series = choose_series(index, path, choice)
    if len(series.frames) == 1 and series.frames[0].member.folder != str(path):
        index = index_files(tuple(_neighbours(series.frames[0].member)))
        series = index.series[series.uid]
    if damaged := index.damage_to(series):
        # It could be this series' first or last slice, whose loss leaves no gap to notice.
        raise InputError(*damaged[:3])
    return series_volume(series, str(path), choice)


def series_volume(series: Series, name: str, choice: ImageChoice) -> Volume:
    """Choose the series' slices, and check that they form one volume. No pixels are read yet."""
    hints = choice.hints()  # here, so that a fault in a mask is not taken for damage to the scan
    with parsing(series.frames[0].member):
        chosen = choose_slices(series, name, choice)
        if chosen.steps:
            series = _narrowed(series, chosen.slices)
        header, slices, uneven = series.header, chosen.slices, None
        details, to_suv = _with_suv(series, name, choice)
        identifiers, shape = identifiers_of(header), slice_shape(header)
        if header.integer("SamplesPerPixel", 1) != 1:
            raise InputError(f"{name} holds colour pictures, not a scan. Export the original series.")
        if is_even(slices):
            rows, columns = shape
            grid = even_grid(slices, name, rows=rows, columns=columns, thickness_mm=details.thickness_mm or 0)
        else:
            uneven = UnevenStack(slices, name, shape, hints=hints, part=chosen.part, remedy=chosen.remedy)
            grid, slices = uneven.grid, uneven.filled()
    read = partial(_read_slices, slices, shape, to_suv)
    volume = Volume(
        name,
        grid,
        read,
        details,
        identifiers,
        frame_of_reference=series.frame_of_reference,
        steps=(*chosen.steps, *(uneven.steps if uneven else ())),
        doubts=(*chosen.doubts, *([LOSSY_DOUBT] if any(frame.is_lossy for frame in slices) else ())),
        partial_slabs=read if is_jpeg_2000(header) else None,
    )
    return replace(volume, check_box=uneven.check_box) if uneven else volume


def _with_suv(series: Series, name: str, choice: ImageChoice) -> tuple[SeriesDetails, _SuvFactor | None]:
    """The series' details, and for PET the function that gives each slice's factor to SUV."""
    details = series_details(series)
    if choice.modality != PET.name or details.modality != PET.dicom:
        return details, None
    suv_factor(series.header, 0, name)  # so that what is lacking is refused before any slice is read
    return replace(details, uptake_minutes=uptake_minutes(series.header)), partial(suv_factor, name=name)


def _narrowed(series: Series, slices: list[Frame]) -> Series:
    """One acquisition, with a header of its own: contrast, kernel and size may differ from the others'."""
    with Opener() as opener:
        header = read_dataset(opener, slices[0].member, pixels=False)
    assert header is not None
    return replace(series, header=header, frames=slices)


def _neighbours(member: Member) -> list[Member]:
    return [other for other in list_members(Path(member.folder)) if other.folder == member.folder]


def _read_slices(
    slices: list[Frame],
    shape: tuple[int, int],
    to_suv: _SuvFactor | None,
    wanted: Bools,
    boxes: Sequence[Box] = (),
) -> Iterator[tuple[int, Slab]]:
    member, dataset = None, None
    with Opener() as opener:
        for position in np.flatnonzero(wanted).tolist():
            frame = slices[position]
            if frame.member != member:
                member, dataset = frame.member, read_dataset(opener, frame.member)
            with parsing(member):
                assert dataset is not None
                if slice_shape(dataset) != shape:
                    raise InputError(f"{member} has another size than the rest of its series. Remove it.")
                scale = dataset.frame_group(frame.number, "PixelValueTransformationSequence")
                slope, intercept = scale.number("RescaleSlope", 1), scale.number("RescaleIntercept", 0)
                slope *= to_suv(dataset, frame.number) if to_suv else 1
                stored = _stored_values(dataset, frame, position, boxes)[None]
                slab = without_padding(rescaled(stored, slope, intercept), stored, dataset)
            yield position, slab


def _stored_values(dataset: Dataset, frame: Frame, position: int, boxes: Sequence[Box]) -> Slab:
    """A slice that is right at least within the boxes. With none, all of it is."""
    windows = [box.slices[1:] for box in boxes if box.start[0] <= position < box.stop[0]]
    stored = decode_frame(dataset, frame, windows)
    # Only the whole slice shows whether such a pixel is padding or tissue.
    is_in_doubt = any(padding_valued(stored[window], dataset).any() for window in windows)
    return decode_frame(dataset, frame) if is_in_doubt else stored
