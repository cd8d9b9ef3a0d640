"""A thumbnail's outline is traced in the mask's own box, and lies where tracing the whole plane puts it."""

import numpy as np
from contourpy import contour_generator

from deltarad.report.pictures import _rings


def test_the_rings_are_those_of_the_whole_plane():
    random = np.random.default_rng(0)
    for share in np.repeat([0, 0.02, 0.2, 1], 10):
        inside = random.random(random.integers(1, 14, 2)) < share
        y, x = np.indices(np.add(inside.shape, 2)) - 0.5
        expected = contour_generator(x, y, np.pad(inside, 1).astype(float)).lines(0.5)
        assert [ring.tolist() for ring in _rings(inside)] == [ring.tolist() for ring in expected]
