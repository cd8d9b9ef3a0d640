"""Choosing between a NIfTI file's sform and qform, where they disagree, by how a scan and its masks fit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from deltarad.errors import InputError
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import MAX_SHEAR_COSINE, Grid
from deltarad.imaging.lattice import MAX_DRIFT_VOXELS, place
from deltarad.imaging.readers.volume import MaskHints, Volume


class Fit(IntEnum):
    """How closely a mask's grid follows a scan's."""

    NONE = 0
    LATTICE = 1
    SAME_VOXELS = 2
    SAME_ORDER = 3


class _SettledGrid(Grid):
    """Of a scan whose masks chose between its forms, and so have had their say."""

    def canonical(self) -> Grid:
        upright = super().canonical()
        return _SettledGrid(upright.shape, upright.origin_mm, upright.steps_mm)


def scan_reading(readings: Sequence[Volume], hints: Callable[[], MaskHints]) -> Volume:
    """Choose between a scan's sform and qform by its masks' grids, since programs differ on this."""
    if len(readings) == 1:
        return readings[0]
    sform, qform = (reading.grid for reading in readings)
    votes = {_better(fit(mask, sform), fit(mask, qform)) for mask in hints().grids}
    if _is_sheared_twin(sform, qform):
        # A qform cannot hold shear, so it is no rival. But a mask that was drawn by it is out of place.
        votes = {None if vote else 0 for vote in votes} or {0}
    if len(votes) != 1 or (vote := votes.pop()) is None:
        raise _unsettled(readings, "no mask shows which one it was drawn by, or the masks differ")
    grid = readings[vote].grid
    return replace(readings[vote], grid=_SettledGrid(grid.shape, grid.origin_mm, grid.steps_mm))


def mask_reading(readings: Sequence[Volume], scan: Grid) -> int:
    """Which of a mask's two readings belongs on the scan's canonical grid."""
    sform, qform = (reading.grid for reading in readings)
    if isinstance(scan, _SettledGrid) or _is_sheared_twin(sform, qform):
        return 0
    # The canonical grid has lost the order of the scan's axes, so that tells nothing here.
    vote = _better(*(min(fit(grid, scan), Fit.SAME_VOXELS) for grid in (sform, qform)))
    if vote is None:
        raise InputError(f"cannot be placed. {_unsettled(readings, 'its scan fits neither better')}")
    return vote


def fit(mask: Grid, scan: Grid) -> Fit:
    """How closely a mask's grid follows a scan's."""
    placed, whole = place(Box.whole(mask.shape), source=mask, target=scan), Box.whole(scan.shape)
    if not placed.on_lattice or min(placed.box.cut_to(scan.shape).shape) <= 0:
        return Fit.NONE
    if placed.box != whole:
        return Fit.LATTICE
    return Fit.SAME_ORDER if (placed.source_axes, placed.signs) == ((0, 1, 2), (1, 1, 1)) else Fit.SAME_VOXELS


def _better(sform: Fit, qform: Fit) -> int | None:
    return None if sform == qform else int(qform > sform)


def _is_sheared_twin(sform: Grid, qform: Grid) -> bool:
    apart_mm = math.dist(sform.origin_mm.tolist(), qform.origin_mm.tolist())
    return (
        sform.axes.shear > MAX_SHEAR_COSINE
        and apart_mm <= MAX_DRIFT_VOXELS * min(sform.spacing_mm)
        and sform.axes.upright == qform.axes.upright
    )


def _unsettled(readings: Sequence[Volume], why: str) -> InputError:
    sform, qform = (reading.grid for reading in readings)
    corners = Box.whole(sform.shape).corners
    apart_mm = np.linalg.norm(sform.to_world(corners) - qform.to_world(corners), axis=1).max()
    return InputError(
        f"{readings[0].name} has two positions: its sform and its qform put a voxel up to {apart_mm:.1f} mm "
        f"apart, and {why}. Save it with the right one in both (nibabel's set_qform and set_sform), or save "
        "the mask on the scan's whole grid."
    )
