"""Correcting an outline with one click, which changes it only near the click."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from deltarad.arrays import Floats, Point
from deltarad.commands.outlining.brush import cropped, spread
from deltarad.errors import InputError
from deltarad.features.diameters import measure_diameters
from deltarad.imaging.box import Box
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import WholeScan
from deltarad.tracking.outlining import proposing
from deltarad.tracking.outlining.prompt import Prompt

# As shares of the long axis.
_REACH, _CLEAR_OF_LINE = 0.5, 0.2


def corrected(scan: WholeScan, outline: Outline, click: Point, *, includes: bool) -> Outline | None:
    """Outline the lesion again with the click, and take over only the change that touches it.

    So earlier corrections stay, and any outline can be corrected, whoever drew it.
    """
    grid, axes = scan.grid, measure_diameters(outline)
    index = np.round((click - grid.origin_mm) @ grid.indices_per_mm).astype(int)
    if (index < 0).any() or (index >= grid.shape).any():
        raise InputError("The click lies outside the scan.")
    box = Box.enclosing([outline.box, Box(tuple(index.tolist()), tuple((index + 1).tolist()))])
    if spread(outline, box)[tuple(index - box.start)] == includes:
        raise InputError(f"That place is already {'inside' if includes else 'outside'} the outline.")
    line = _long_axis(outline, axes.slice_index, click, 0 if includes else _CLEAR_OF_LINE * axes.long_mm)
    prompt = Prompt(line=line, add=(click,)) if includes else Prompt(line=line, remove=(click,))
    again = proposing.propose_outline(scan, prompt).outline

    box = Box.enclosing([box, again.box])
    before, after, at = spread(outline, box), spread(again, box), tuple(index - box.start)
    offsets = np.ogrid[tuple(slice(-first, side - first) for first, side in zip(at, box.shape, strict=True))]
    squares = sum((one * spacing) ** 2 for one, spacing in zip(offsets, grid.spacing_mm, strict=True))
    reach_mm = _REACH * axes.long_mm + np.sqrt(np.min(squares, where=before, initial=np.inf))
    changed = (after & ~before if includes else before & ~after) & (squares <= reach_mm**2)
    changed[at] = True
    pieces = ndimage.label(changed)[0]
    return cropped(grid, box, before ^ (pieces == pieces[at]))


def _long_axis(outline: Outline, slice_index: int, click: Point, clear_mm: float) -> tuple[Point, Point]:
    """The longest chord of a slice whose ends are clear of the click, which they would contradict."""
    section = outline.inside[slice_index]
    border = np.argwhere(section & ~ndimage.binary_erosion(section))
    points: Floats = outline.grid.to_world(np.insert(border, 0, slice_index, axis=1) + outline.box.start)
    is_clear = np.linalg.norm(points - click, axis=1) >= clear_mm
    points = points[is_clear] if is_clear.sum() > 1 else points
    ends = np.unravel_index(cdist(points, points).argmax(), (len(points),) * 2)
    (x1, y1, z1), (x2, y2, z2) = points[list(ends)].tolist()
    return (x1, y1, z1), (x2, y2, z2)
