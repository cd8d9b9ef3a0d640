"""Putting a series' slices in order, and refusing those that make no even grid."""

from collections.abc import Sequence

import numpy as np

from deltarad.arrays import Floats
from deltarad.errors import InputError
from deltarad.imaging.dicom.index import Frame
from deltarad.imaging.geometry import Grid

SAME_POSITION_MM = 0.01
# Positions are written with few decimals. One missing slice moves some other by a third of a step or more.
MAX_UNEVENNESS = 0.1
_SAME_PLANE = 1e-3


def plane_steps(frame: Frame) -> Floats:
    """The moves in the world to the next row and to the next column."""
    return np.asarray(frame.orientation.reshape(2, 3)[::-1] * frame.pixel_mm[:, None])


def normal_of(frame: Frame) -> Floats:
    return np.cross(frame.orientation[:3], frame.orientation[3:])


def stack_slices(
    frames: Sequence[Frame], name: str, *, rows: int, columns: int, thickness_mm: float
) -> tuple[list[Frame], Grid]:
    """The slices along their normal, and their grid. `thickness_mm` serves only if there is one slice."""
    # A file that was copied twice is one slice.
    distinct = {(frame.instance, frame.number, frame.position_mm.tobytes()): frame for frame in frames}
    parallel = _parallel(list(distinct.values()), name)
    normal = normal_of(parallel[0])
    positions = np.array([frame.position_mm for frame in parallel])
    order = np.argsort(positions @ normal, kind="stable")
    slices, positions = [parallel[index] for index in order], positions[order]
    step = _even_step(positions, normal, slices, name) if len(slices) > 1 else normal * thickness_mm
    return slices, Grid((len(slices), rows, columns), positions[0], np.vstack([step, plane_steps(slices[0])]))


def _parallel(frames: list[Frame], name: str) -> list[Frame]:
    """Scanners put one picture across the slices into a reformatted series, to show where they lie."""
    planes = np.array([(*frame.orientation, *frame.pixel_mm) for frame in frames])
    differs = np.abs(planes - np.median(planes, axis=0)) > _SAME_PLANE
    if not differs.any():
        return frames
    if differs.any(axis=1).sum() == 1 and differs[:, :6].any():
        return [frame for frame, odd in zip(frames, differs.any(axis=1), strict=True) if not odd]
    raise InputError(
        f"{name} mixes slices of different orientation or pixel size, so it is not one volume. "
        "Export the one reconstruction that the mask was drawn on."
    )


def _even_step(positions: Floats, normal: Floats, slices: list[Frame], name: str) -> Floats:
    gaps = np.diff(positions @ normal)
    if (repeats := np.flatnonzero(gaps < SAME_POSITION_MM)).size:
        first, second = slices[repeats[0]], slices[repeats[0] + 1]
        raise InputError(
            f"{name} has {repeats.size + 1} slices that repeat a position, such as {first.member} and "
            f"{second.member}, so it is not one volume. Keep one phase, with one slice at each position."
        )
    step: Floats = (positions[-1] - positions[0]) / len(gaps)
    strays = positions - positions[0] - np.arange(len(positions))[:, None] * step
    if np.abs(strays @ normal).max() > MAX_UNEVENNESS * gaps.mean():
        usual = np.quantile(gaps, 0.5, method="lower")
        worst = int(np.abs(gaps - usual).argmax())
        raise InputError(
            f"{name} has uneven slice spacing: {gaps[worst]:.3g} mm between {slices[worst].member} and "
            f"{slices[worst + 1].member}, where the usual gap is {usual:.3g} mm. A slice is probably "
            "missing. Export the whole series again, or keep only an even stretch that holds the lesions."
        )
    sideways = np.linalg.norm(strays - np.outer(strays @ normal, normal), axis=1)
    if sideways.max() > slices[0].pixel_mm.min() / 2:
        raise InputError(
            f"{name} has slices that are shifted sideways by up to {sideways.max():.1f} mm, so it is not "
            "one volume. Export the one reconstruction that the mask was drawn on."
        )
    return step
