"""Pixels that only pad a slice to a rectangle, by its PixelPaddingValue and PixelPaddingRangeLimit."""

from typing import Any

import numpy as np

from deltarad.arrays import Bools
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.readers.volume import Slab

_AIR_HU = -1024


def padding_valued(stored: Slab, dataset: Dataset) -> Bools:
    """Which pixels have a value that the header declares to be padding."""
    if not (ends := _padding_range(dataset, stored.dtype)):
        return np.zeros(stored.shape, dtype=np.bool_)
    return (stored >= ends[0]) & (stored <= ends[1])


def without_padding(values: Slab, stored: Slab, dataset: Dataset) -> Slab:
    """`values` are the `stored` ones, rescaled. Padding becomes air in CT, and 0 in any other scan."""
    if not (padding := padding_valued(stored, dataset)).any():
        return values
    is_ct = dataset.text("Modality") in ("CT", "")
    # What lies under air is raised to the floor later, as in a copy of the scan in any other format.
    if not (padding & (values > _AIR_HU if is_ct else values != 0)).any():
        return values
    rest, (low, high) = stored[~padding], _padding_range(dataset, stored.dtype)
    if rest.size and int(rest.min()) - 1 <= high and low <= int(rest.max()):
        padding = _from_the_edges(padding)  # against the standard, tissue has this value too
    return np.where(padding, np.int16(_AIR_HU if is_ct else 0), values)


def _padding_range(dataset: Dataset, dtype: np.dtype[Any]) -> tuple[int, ...]:
    """The lowest and the highest stored value that is padding, or nothing."""
    if "PixelPaddingValue" not in dataset:
        return ()
    stated = [*dataset.numbers("PixelPaddingValue"), *dataset.numbers("PixelPaddingRangeLimit")]
    # Writers mix up US and SS, so the bits count, and the pixels say whether they have a sign.
    ends = np.array(stated, dtype=np.int64).astype(dtype)
    return (int(ends.min()), int(ends.max())) if ends.size else ()


def _from_the_edges(padding: Bools) -> Bools:
    """What a row or a column reaches from the slice's edge without leaving the padding."""
    reached = np.zeros_like(padding)
    for axis in (-2, -1):
        reached |= np.logical_and.accumulate(padding, axis)
        reached |= np.flip(np.logical_and.accumulate(np.flip(padding, axis), axis), axis)
    return reached
