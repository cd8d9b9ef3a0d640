"""The connected pieces of an outline, and whether they lie too far apart to be one lesion."""

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Floats
from deltarad.imaging.outline import Outline
from deltarad.imaging.solid import Indices

DETACHED_SHARE = 0.1
DETACHED_MM = 20.0


def describe_detached(outline: Outline) -> str | None:
    """Words for a part with over 10% of the volume that lies over 20 mm from the rest, or None."""
    solid = outline.solid
    if not np.count_nonzero(pieces := solid.pieces):
        return None
    lengths = solid.runs[:, 1] - solid.runs[:, 0]
    volumes = np.bincount(pieces, lengths)
    shares = np.divide(volumes, volumes.sum(), dtype=np.float64)
    if shares.max() >= 1 - DETACHED_SHARE:
        return None
    on_surface = solid.depths(in_slice=False)[solid.voxels] == 1
    indices = np.transpose(np.unravel_index(solid.voxels[on_surface].astype(np.intp), solid.padded.shape))
    points = np.multiply(indices, outline.grid.rounded_spacing_mm, dtype=np.float64)
    owners = np.repeat(pieces, lengths)[on_surface]
    groups = _groups(points, owners, shares)
    if len(groups) < 2 or shares[groups[1]].sum() <= DETACHED_SHARE:
        return None
    gap_mm = _distances(points[groups[1][owners]], to=points[groups[0][owners]], limit=np.inf).min()
    return f"a piece with {shares[groups[1]].sum():.0%} of the volume lies {gap_mm:.0f} mm from the rest"


def _groups(points: Floats, owners: Indices, shares: Floats) -> list[NDArray[np.bool_]]:
    """Pieces that are linked by short gaps, largest group first. So a stray voxel hides no far piece."""
    groups, unplaced = [], np.ones(len(shares), dtype=np.bool_)
    while shares[unplaced].sum() > DETACHED_SHARE:
        before, newest = unplaced.copy(), np.array([np.argmax(shares * unplaced)])
        while len(newest):
            unplaced[newest] = False
            others = unplaced[owners]
            gaps = _distances(points[others], to=points[np.isin(owners, newest)], limit=DETACHED_MM + 1e-6)
            newest = np.unique(owners[others][np.isfinite(gaps)])
        groups.append(before & ~unplaced)
    return sorted(groups, key=lambda group: -shares[group].sum())


def _distances(points: Floats, *, to: Floats, limit: float) -> Floats:
    from scipy.spatial import KDTree

    return np.asarray(KDTree(to).query(points, distance_upper_bound=limit)[0])
