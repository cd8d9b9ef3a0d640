"""The map from baseline to follow-up: an affine transform, plus a displacement field on a lattice."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from deltarad.arrays import Floats, Singles
from deltarad.tracking.registration.copies import Copy

# An affine fit leans towards no stretch or turn as if that were seen over this distance, for thin slabs.
_AFFINE_PRIOR_MM = 40.0
_INVERSE_STEPS = 60


@dataclass(frozen=True, eq=False)
class Nodes:
    """The centres of cubic cells that tile the baseline copy."""

    shape: tuple[int, ...]
    origin_mm: Floats
    spacing_mm: float

    @classmethod
    def over(cls, copy: Copy, cell: int) -> "Nodes":
        shape = tuple(max(-(-side // cell), 2) for side in copy.values.shape)
        return cls(shape, copy.origin_mm + (cell - 1) / 2 * copy.spacing_mm, cell * copy.spacing_mm)

    def places(self) -> Floats:
        return np.asarray(np.indices(self.shape).reshape(3, -1).T * self.spacing_mm + self.origin_mm)

    def interpolate(self, values: Singles, places: Floats) -> Floats:
        """Linear between nodes, and constant beyond them."""
        indices = ((places - self.origin_mm) / self.spacing_mm).T
        return np.asarray(ndimage.map_coordinates(values, indices, np.float64, order=1, mode="nearest"))


@dataclass(frozen=True, eq=False)
class Deformation:
    """A place goes to `place @ matrix + shift_mm`, plus the field there."""

    matrix: Floats
    shift_mm: Floats
    nodes: Nodes
    field_mm: Singles
    """The nodes' shape x 3."""

    @classmethod
    def translation(cls, shift_mm: Floats) -> "Deformation":
        return cls(
            np.eye(3), shift_mm, Nodes((1, 1, 1), np.zeros(3), 1.0), np.zeros((1, 1, 1, 3), np.float32)
        )

    def forward(self, places: Floats) -> Floats:
        return self._affine(places) + self._field_at(places)

    def backward(self, places: Floats) -> Floats:
        """By damped fixed-point iteration."""
        inverse = np.linalg.inv(self.matrix)
        found = (places - self.shift_mm) @ inverse
        for _ in range(_INVERSE_STEPS):
            missed = places - self.forward(found)
            if np.abs(missed).max(initial=0) < 1e-3:
                break
            found = found + 0.6 * missed @ inverse
        return np.asarray(found)

    def on(self, nodes: Nodes) -> "Deformation":
        field = self._field_at(nodes.places()).reshape(*nodes.shape, 3)
        return replace(self, nodes=nodes, field_mm=field.astype(np.float32))

    def at_nodes(self) -> Floats:
        return self._affine(self.nodes.places()) + self.field_mm.reshape(-1, 3)

    def through(self, targets: Floats, weights: Singles) -> "Deformation":
        """The map that takes the nodes to `targets`, with the affine part that fits the weighty ones best."""
        places, shares = self.nodes.places(), weights.ravel().astype(np.float64) + 1e-9
        shares /= shares.sum()
        start, end = (np.einsum("n,ni->i", shares, points) for points in (places, targets))
        prior = _AFFINE_PRIOR_MM**2 * np.eye(3)
        weighted = (places - start) * shares[:, None]
        matrix = np.linalg.solve(
            np.einsum("ni,nj->ij", weighted, places - start) + prior,
            np.einsum("ni,nj->ij", weighted, targets - end) + prior,
        )
        affine = replace(self, matrix=matrix, shift_mm=end - start @ matrix)
        field = (targets - affine._affine(places)).reshape(self.field_mm.shape)
        return replace(affine, field_mm=field.astype(np.float32))

    def _affine(self, places: Floats) -> Floats:
        return np.asarray(places @ self.matrix + self.shift_mm)

    def _field_at(self, places: Floats) -> Floats:
        return np.stack(
            [self.nodes.interpolate(self.field_mm[..., axis], places) for axis in range(3)], axis=1
        )
