"""Repeat at follow-up the ways in which the baseline outline departs from an automatic one.

One outline takes in a rim of lung, and another spills into the chest wall. Though their volumes be equal,
their intensity and texture features differ greatly, and that would pass for a change in the lesion. With the
departures carried over, a lesion that has not changed gets the outline that it had.
"""

import numpy as np
from scipy import ndimage

from deltarad.arrays import Floats
from deltarad.imaging.box import Box, Mask
from deltarad.imaging.outline import Outline
from deltarad.tracking.outlining.connectivity import main_piece, without_holes
from deltarad.tracking.places import outline_of, radius_mm, to_indices, voxels_in, with_room

_ROOM_MM = 3.0


def with_departures(later: Outline, *, earlier: Outline, drawn: Outline) -> Outline:
    """Move the edge of `later` as `drawn` lies from `earlier`. Those two are automatic, and made alike."""
    grid, scale = later.grid, radius_mm(later) / radius_mm(earlier)
    source, departure_mm = _departure_mm(earlier, drawn)
    outward_mm = float(np.max(-departure_mm[voxels_in(drawn, source)], initial=0))
    box, inside = with_room(later, scale * outward_mm + _ROOM_MM)
    voxels = np.indices(box.shape).reshape(3, -1).T + box.start
    places = (grid.to_world(voxels) - later.centroid_mm) / scale + earlier.centroid_mm
    indices = (to_indices(earlier.grid, places) - source.start).T
    carried_mm = scale * ndimage.map_coordinates(departure_mm, indices, order=1, mode="nearest")
    distances = _signed_distances_mm(inside, grid.spacing_mm) + carried_mm.reshape(box.shape)
    deepest = np.array(np.unravel_index(distances.argmin(), box.shape))
    piece = without_holes(main_piece(distances <= max(0, distances.min()), deepest))
    return outline_of(np.argwhere(piece) + box.start, grid)


def _departure_mm(automatic: Outline, drawn: Outline) -> tuple[Box, Floats]:
    """In a box round both, how much further each voxel lies outside `drawn` than outside `automatic`."""
    boxes = [with_room(one, _ROOM_MM)[0] for one in (automatic, drawn)]
    box = Box(tuple(map(min, *(one.start for one in boxes))), tuple(map(max, *(one.stop for one in boxes))))
    own, other = (
        _signed_distances_mm(voxels_in(one, box), drawn.grid.spacing_mm) for one in (drawn, automatic)
    )
    return box, own - other


def _signed_distances_mm(inside: Mask, spacing_mm: tuple[float, ...]) -> Floats:
    """From the edge, which runs between the voxels' centres. They are negative inside."""
    outward, inward = (ndimage.distance_transform_edt(one, spacing_mm) for one in (~inside, inside))
    half_mm = min(spacing_mm) / 2
    return np.asarray(np.where(inside, half_mm - inward, outward - half_mm))
