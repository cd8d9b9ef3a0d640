"""Pixels that only pad a slice to a rectangle, by its PixelPaddingValue and PixelPaddingRangeLimit."""

import numpy as np

from deltarad.arrays import Bools
from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.readers.volume import Slab

_AIR_HU = -1024


def without_padding(values: Slab, stored: Slab, dataset: Dataset) -> Slab:
    """`values` are the `stored` ones, rescaled. Padding becomes air in CT, and 0 in any other scan."""
    if "PixelPaddingValue" not in dataset:
        return values
    stated = [*dataset.numbers("PixelPaddingValue"), *dataset.numbers("PixelPaddingRangeLimit")]
    # Writers mix up US and SS, so the bits count, and the pixels say whether they have a sign.
    ends = np.array(stated, dtype=np.int64).astype(stored.dtype)
    if not ends.size:
        return values
    low, high, is_ct = int(ends.min()), int(ends.max()), dataset.text("Modality") in ("CT", "")
    padding = (stored >= low) & (stored <= high)
    # What lies under air is raised to the floor later, as in a copy of the scan in any other format.
    if not (padding & (values > _AIR_HU if is_ct else values != 0)).any():
        return values
    rest = stored[~padding]
    if rest.size and int(rest.min()) - 1 <= high and low <= int(rest.max()):
        padding = _from_the_edges(padding)  # against the standard, tissue has this value too
    return np.where(padding, np.int16(_AIR_HU if is_ct else 0), values)


def _from_the_edges(padding: Bools) -> Bools:
    """What a row or a column reaches from the slice's edge without leaving the padding."""
    reached = np.zeros_like(padding)
    for axis in (-2, -1):
        reached |= np.logical_and.accumulate(padding, axis)
        reached |= np.flip(np.logical_and.accumulate(np.flip(padding, axis), axis), axis)
    return reached
