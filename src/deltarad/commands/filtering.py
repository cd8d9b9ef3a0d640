"""`filter_image`: a whole image's response to one filter."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError, Problems
from deltarad.features.record import Source
from deltarad.imaging.box import Box
from deltarad.imaging.filters.applying import apply_filter, check_filter_size
from deltarad.imaging.lattice import place
from deltarad.imaging.limits import MAX_BOX_VOXELS
from deltarad.imaging.opening import open_image
from deltarad.imaging.readers.array import given_spacing
from deltarad.settings.loading import load_settings

# A whole scan is filtered once, where a study filters hundreds of boxes.
_ALLOWANCE = 8


def filter_image(
    image: Source, filter: Mapping[str, Any], *, spacing_mm: Sequence[float] | None = None
) -> Floats:
    """Apply one filter to a whole image, without resampling it.

    Parameters:
        image: A path, a SimpleITK image, or an array in z, y, x order.
        filter: A dict like one `[[extraction.filters]]` table. Its x, y and z are the patient's.
        spacing_mm: The voxel size of an array, as x, y, z.

    Returns:
        The response at each voxel, as an array in the image's own order.

    Examples:
        >>> response = deltarad.filter_image("ct.nii.gz", {"type": "log", "sigma_mm": 2})
    """
    filters = load_settings({"extraction": {"filters": [filter]}}).extraction.filters
    if len(filters) != 1:
        raise InputError(f"That stands for {len(filters)} filters. Give one value for each key.")
    scan = open_image(image, given_spacing(spacing_mm))
    if np.prod(scan.grid.shape) > MAX_BOX_VOXELS:
        raise InputError(f"{scan.name} is over the limit of {MAX_BOX_VOXELS:,} voxels for a filter. Crop it.")
    upright, problems = scan.grid.canonical(), Problems()
    with problems.gathering(f"{scan.name} "):
        check_filter_size(filters[0], upright.shape, upright.rounded_spacing_mm, allowance=_ALLOWANCE)
    problems.raise_if_any()
    values = np.concatenate([slab for _, slab in scan.all_slabs()], dtype=np.float64)
    if unusable := values.size - np.count_nonzero(np.isfinite(values)):
        raise InputError(
            f"{scan.name} has {unusable} voxels that are NaN or infinite, which a filter would spread. "
            "Replace them with a number, such as that of the air around the patient."
        )
    values = place(Box.whole(values.shape), source=scan.grid, target=upright).turn(values)
    response = apply_filter(values, filters[0], upright.rounded_spacing_mm)
    return np.ascontiguousarray(
        place(Box.whole(upright.shape), source=upright, target=scan.grid).turn(response)
    )
