"""The steps of a proposal, each against SciPy or a closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from outline_training import prompts, split
from scipy import ndimage, signal
from scipy.spatial.distance import pdist

from deltarad.tracking.outlining import network
from deltarad.tracking.outlining.connectivity import main_piece, without_holes
from deltarad.tracking.outlining.window import CELLS, Window

seeds = st.integers(0, 2**32 - 1)


def random_mask(seed, share):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(1, 14, 3)) < share
    mask.flat[0] |= not mask.any()
    return mask


@given(seeds, st.floats(0.1, 0.95))
def test_holes_are_filled_as_scipy_fills_them(seed, share):
    mask = random_mask(seed, share)
    assert np.array_equal(without_holes(mask), ndimage.binary_fill_holes(mask))


@given(seeds, st.floats(0.1, 0.6))
def test_the_main_piece_is_the_seeds_unless_that_is_a_speck(seed, share):
    mask = random_mask(seed, share)
    labels = ndimage.label(mask)[0]
    sizes = np.bincount(labels[mask])
    voxel = np.random.default_rng(seed).integers(mask.shape)
    own = labels[tuple(voxel)]
    expected = own if sizes[own] >= sizes.max() / 10 else sizes.argmax()
    assert np.array_equal(main_piece(mask, voxel), labels == expected)


@pytest.mark.parametrize("side_mm", [16, 40, 75, 170])
def test_a_window_of_a_ramp_holds_the_ramp_at_its_cells(side_mm):
    spacing, slopes = np.array([2.5, 0.7, 0.8]), np.array([1.0, -2.0, 1.5])
    z, y, x = np.ogrid[:90, :300, :280]
    ramp = z * spacing[0] * slopes[0] + y * spacing[1] * slopes[1] + x * spacing[2] * slopes[2]
    window = Window(np.array([110.3, 104.1, 111.7]), side_mm)
    z, y, x = window.cell_centres_mm * slopes[:, None]
    assert window.sample(ramp, spacing) == pytest.approx(z[:, None, None] + y[:, None] + x, abs=0.3)


def test_a_coarse_window_averages_noise_away():
    noise = np.random.default_rng(0).normal(0, 20, (140, 140, 140))
    cube = Window(np.full(3, 69.5), 4 * CELLS).sample(noise, np.ones(3))
    assert cube.std() == pytest.approx(20 / np.sqrt(4**3), rel=0.03)


def test_a_cube_is_interpolated_as_scipy_does_it():
    rng = np.random.default_rng(0)
    cube, window = rng.random((CELLS,) * 3, dtype=np.float32), Window(np.array([5.0, -3.0, 40.0]), 64)
    indices = rng.uniform(-2, CELLS + 2, (3, 9))
    expected = ndimage.map_coordinates(cube, np.meshgrid(*indices, indexing="ij"), order=1, mode="nearest")
    found = window.interpolate(cube, window.cell_centres_mm[:, :1] + indices * 2)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", ["stem", "fine_in", "to_middle", "logits"])
def test_a_layer_is_a_strided_correlation(name):
    layer, weights = network.LAYERS[name], network._load_weights(network.WEIGHTS_FILE)
    values = np.random.default_rng(0).standard_normal((6, 6, 6, layer.inputs), dtype=np.float32)
    padded = np.pad(values, [(layer.padding,) * 2] * 3 + [(0, 0)])
    kernels = np.moveaxis(weights[f"{name}.weight"], -1, 0)
    sums = np.concatenate([signal.correlate(padded, kernel, "valid") for kernel in kernels], axis=-1)
    expected = sums[:: layer.stride, :: layer.stride, :: layer.stride] + weights[f"{name}.bias"]
    expected = expected if layer.is_linear else expected.clip(0)
    assert network._convolve(weights, name, values[None])[0] == pytest.approx(expected, abs=1e-3)


def test_the_weights_are_small_and_fit_the_layers():
    assert network.WEIGHTS_FILE.stat().st_size < 5e6
    with np.load(network.WEIGHTS_FILE, allow_pickle=False) as stored:
        for name, layer in network.LAYERS.items():
            assert stored[f"{name}.weight"].shape == (*[layer.kernel] * 3, layer.inputs, layer.outputs)


@given(seeds)
def test_the_line_that_is_scored_is_the_longest_axial_chord(seed):
    places = np.argwhere(random_mask(seed, 0.3)) * (2.5, 0.7, 0.7)
    longest = max(pdist(places[places[:, 0] == z]).max(initial=0) for z in np.unique(places[:, 0]))
    start, end = prompts.longest_chord(places)
    assert start[0] == end[0]
    assert np.linalg.norm(end - start) == pytest.approx(longest, rel=1e-3)


def test_the_held_out_patients_are_those_of_the_published_figures():
    assert split.HELD_OUT_SARCOMAS == ("STS_003", "STS_006", "STS_012", "STS_025", "STS_035", "STS_043")
    assert not set(split.HELD_OUT_SARCOMAS) & set(split.TRAINING_SARCOMAS)
