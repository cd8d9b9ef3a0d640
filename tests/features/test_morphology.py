"""Morphology against scikit-image's mesh, SciPy's hull, sums over all pairs, and closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imaging.builders import PAPER, ball, features_of, nodule
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform
from scipy.special import eval_legendre
from skimage.measure import marching_cubes, mesh_surface_area

from deltarad.imaging.solid import Solid
from deltarad.imaging.surface.hull import measure_hull
from deltarad.imaging.surface.mesh import volume_and_area
from deltarad.settings.extraction import ExtractionSettings

NATIVE = ExtractionSettings(spacing_mm="native")
SPACING_ZYX = np.array([2.5, 0.8, 0.7])


def random_lesion(seed, shape):
    random = np.random.default_rng(seed)
    image, mask = random.integers(1, 400, shape), random.random(shape) < random.uniform(0.2, 1)
    mask[0, 0, :2], image[0, 0, :2] = True, (1, 2)
    return image, mask


lesions = st.builds(random_lesion, st.integers(0, 10**6), st.tuples(*[st.integers(n, 9) for n in (1, 1, 2)]))


def extracted(image, mask):
    found = features_of(image, mask, NATIVE, spacing_mm=tuple(SPACING_ZYX[::-1]))
    return {name.removeprefix("morph_"): value for name, value in found.items()}


def mesh(mask, spacing=SPACING_ZYX):
    vertices, faces, _, _ = marching_cubes(np.pad(mask, 1).astype(float), 0.5, method="lorensen")
    return vertices * spacing, faces


def test_every_cube_case_gives_the_classic_surface():
    for case in range(1, 256):
        mask = np.array([case >> bit & 1 for bit in range(8)], dtype=bool).reshape(2, 2, 2)
        vertices, faces = mesh(mask, spacing=np.ones(3))
        expected = abs(np.linalg.det(vertices[faces]).sum()) / 6, mesh_surface_area(vertices, faces)
        assert volume_and_area(Solid(mask), (1, 1, 1)) == pytest.approx(expected, rel=1e-12)


def test_shape_of_an_ellipsoid():
    mask = ball((15, 31, 41), (7, 15, 20), 6) | ball((15, 31, 41), (7, 17, 23), 6)
    found, (vertices, faces) = extracted(mask * 10, mask), mesh(mask)
    volume, area = abs(np.linalg.det(vertices[faces]).sum()) / 6, mesh_surface_area(vertices, faces)
    c, b, a = 2 * np.sqrt(np.linalg.eigvalsh(np.cov((np.argwhere(mask) * SPACING_ZYX).T)))
    alpha, beta, n = np.sqrt(1 - b**2 / a**2), np.sqrt(1 - c**2 / a**2), np.arange(21)
    series = (
        (alpha * beta) ** n / (1 - 4 * n**2) * eval_legendre(n, (alpha**2 + beta**2) / (2 * alpha * beta))
    )
    sides, sphere_area = np.ptp(vertices, axis=0), (36 * np.pi * volume**2) ** (1 / 3)
    expected = {
        "volume": volume,
        "vol_approx": mask.sum() * SPACING_ZYX.prod(),
        "area_mesh": area,
        "av": area / volume,
        "comp_1": volume / (np.pi**0.5 * area**1.5),
        "comp_2": 36 * np.pi * volume**2 / area**3,
        "sph_dispr": area / sphere_area,
        "sphericity": sphere_area / area,
        "asphericity": area / sphere_area - 1,
        "pca_maj_axis": 2 * a,
        "pca_min_axis": 2 * b,
        "pca_least_axis": 2 * c,
        "pca_elongation": b / a,
        "pca_flatness": c / a,
        "vol_dens_aabb": volume / sides.prod(),
        "area_dens_aabb": area / (2 * sides @ np.roll(sides, 1)),
        "vol_dens_aee": volume / (4 / 3 * np.pi * a * b * c),
        "area_dens_aee": area / (4 * np.pi * a * b * series.sum()),
        "integ_int": 10 * volume,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-6)


@given(lesions | st.builds(nodule, st.integers(0, 5)))
def test_hull_and_diameter_are_those_of_all_the_mesh_vertices(lesion):
    found, (vertices, _) = extracted(*lesion), mesh(lesion[1])
    hull = ConvexHull(vertices)
    assert found["diam"] == pytest.approx(pdist(vertices).max())
    assert found["volume"] / found["vol_dens_conv_hull"] == pytest.approx(hull.volume)
    assert found["area_mesh"] / found["area_dens_conv_hull"] == pytest.approx(hull.area)


@given(lesions)
def test_moran_geary_and_centre_of_mass_equal_their_direct_sums(lesion):
    assert_direct_sums(*lesion)


@pytest.mark.parametrize("shape", [(40, 51, 38), (70, 1, 33), (2, 96, 97), (47, 44, 1)])
def test_moran_and_geary_of_a_large_box_whose_spectrum_comes_in_chunks(shape):
    random = np.random.default_rng(0)
    mask = random.random(shape) < 500 / np.prod(shape)
    mask[0, 0, 0] = mask[-1, -1, -1] = True
    assert_direct_sums(random.integers(0, 30, shape) + np.indices(shape).sum(axis=0), mask)


@given(lesions)
def test_principal_axes_are_from_the_eigenvalues_of_the_covariance(lesion):
    image, mask = lesion
    variances = np.linalg.eigvalsh(np.cov((np.argwhere(mask) * SPACING_ZYX).T))
    found = extracted(image, mask)
    ours = [(found[f"pca_{axis}_axis"] / 4) ** 2 for axis in ("least", "min", "maj")]
    assert ours == pytest.approx(variances, rel=1e-12, abs=1e-12)


def assert_direct_sums(image, mask):
    points, x = np.argwhere(mask) * SPACING_ZYX, image[mask].astype(float)
    weights, deviations = squareform(1 / pdist(points)), x - x.mean()
    scale = weights.sum() * (deviations @ deviations)
    expected = {
        "moran_i": len(x) * deviations @ weights @ deviations / scale,
        "geary_c": (len(x) - 1) * (weights * (x[:, None] - x) ** 2).sum() / (2 * scale),
        "com": np.linalg.norm(points.mean(axis=0) - np.average(points, axis=0, weights=x)),
    }
    found = extracted(image, mask)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9)


def test_paper_shape_of_a_cube():
    n, mask = 6, np.ones((6, 6, 6))
    found = features_of(np.indices(mask.shape)[0], mask, PAPER, spacing_mm=(1.5, 1.5, 1.5))
    # The mesh bevels each edge and corner.
    volume = 1.5**3 * ((n - 1) ** 3 + 3 * (n - 1) ** 2 + 12 * (n - 1) / 8 + 8 / 48)
    area = 1.5**2 * (6 * (n - 1) ** 2 + 12 * (n - 1) / 2**0.5 + 3**0.5)
    axis = 4 * 1.5 * ((n**2 - 1) / 12 * n**3 / (n**3 - 1)) ** 0.5
    sphericity = (36 * np.pi * volume**2) ** (1 / 3) / area
    expected = [
        *(sphericity, area, volume / 1000, volume, area / volume, 1.5 * np.linalg.norm([n, n - 1, n - 1])),
        *(volume / (np.pi * area**3) ** 0.5, sphericity**3, 1 / sphericity, axis, axis, axis, 1, 1, 1.5**3),
    ]
    assert list(found.values())[376:391] == pytest.approx(expected)


@settings(max_examples=150)
@given(st.integers(0, 10**6))
def test_the_hull_of_any_mask_is_qhulls(seed):
    random = np.random.default_rng(seed)
    shape, spacing = random.integers(1, 14, 3), random.uniform(0.3, 4, 3)
    mask = random.random(shape) < random.choice([0.01, 0.1, 0.9, 1])
    mask[tuple(random.integers(shape))] = True
    points = (np.argwhere(mask)[:, None] + np.vstack([np.eye(3), -np.eye(3)]) / 2).reshape(-1, 3) * spacing
    theirs, ours = ConvexHull(points), measure_hull(Solid(mask), tuple(spacing))
    expected = theirs.volume, theirs.area, pdist(points[theirs.vertices]).max()
    assert (ours.volume_mm3, ours.area_mm2, ours.diameter_mm) == pytest.approx(expected, rel=1e-10)
