"""The texture families of both sets against brute force and scikit-image."""

from collections import Counter

import numpy as np
import pytest
from features import brute_force as brute
from hypothesis import given, settings
from hypothesis import strategies as st
from imaging.builders import features_of
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops

from deltarad.settings.extraction import ExtractionSettings

AS_THEY_ARE = {"spacing_mm": "native", "grey_levels": "1 HU", "lowest_hu": 1}
ANGLES = {0: (0, 0, 1), 45: (0, 1, 1), 90: (0, 1, 0), 135: (0, 1, -1)}
PAPER_STEMS = "energy joint_entr contrast corr inv_diff_mom clust_shade clust_prom auto_corr"


def random_levels(seed, shape, top, fill):
    random = np.random.default_rng(seed)
    levels = random.integers(1, top + 1, shape) * (random.random(shape) < fill)
    levels[0, 0, :3] = 1, top, top
    return levels


lesions = st.builds(
    random_levels,
    st.integers(0, 10**6),
    st.tuples(st.integers(1, 5), st.integers(1, 6), st.integers(3, 7)),
    st.sampled_from([3, 5, 11]),
    st.sampled_from([0.3, 0.8, 1.0]),
)


def extracted(levels, mask=None, **overrides):
    chosen = ExtractionSettings(**AS_THEY_ARE | overrides)
    return features_of(levels, levels > 0 if mask is None else mask, chosen, spacing_mm=(1, 1, 1))


def assert_block(found, start, end, expected):
    ours = [value for name, value in found.items() if name.startswith(start) and name.endswith(end)]
    assert len(ours) in (len(expected), len(expected) - 1)  # only NGLDM has the last, energy
    np.testing.assert_allclose(ours, expected[: len(ours)], rtol=1e-9, atol=1e-10, err_msg=start + end)


@given(lesions)
def test_cooccurrence_is_averaged_and_merged_over_13_directions(levels):
    found, matrices = extracted(levels), [brute.pairs(levels, step) for step in brute.DIRECTIONS]
    each = [brute.cooccurrence(matrix, levels.max()) for matrix in matrices if matrix]
    for stem, merged in brute.cooccurrence(sum(matrices, Counter()), levels.max()).items():
        # A square root turns a rounding error of 1e-16 about zero into 1e-8.
        close = {"rel": 1e-9, "abs": 1e-7 if stem == "info_corr2" else 1e-10}
        assert found[f"cm_{stem}_3D_comb"] == pytest.approx(merged, **close), stem
        assert found[f"cm_{stem}_3D_avg"] == pytest.approx(
            np.nanmean([one[stem] for one in each]), **close
        ), stem


@given(lesions)
def test_runs_are_averaged_and_merged_over_13_directions(levels):
    found, matrices = extracted(levels), [brute.runs(levels, step) for step in brute.DIRECTIONS]
    voxels = np.count_nonzero(levels)
    assert_block(
        found, "rlm", "avg", np.mean([brute.emphasis(matrix, voxels) for matrix in matrices], axis=0)
    )
    assert_block(found, "rlm", "comb", brute.emphasis(sum(matrices, Counter()), 13 * voxels))


@given(lesions)
def test_zones_and_neighbourhoods(levels):
    found, voxels = extracted(levels), np.count_nonzero(levels)
    dependence = Counter((level, 1 + around.count(level)) for level, around in brute.neighbourhoods(levels))
    assert_block(found, "szm", "", brute.emphasis(brute.zones(levels, np.sum), voxels))
    assert_block(found, "ngl", "", brute.emphasis(dependence, voxels))
    assert_block(found, "ngt", "", brute.tone_difference(levels))


@pytest.mark.parametrize(("smoothing", "top"), [(0, 6), (1, 8), (2, 3)])
def test_long_runs_and_winding_zones_in_a_lesion_of_several_chunks(smoothing, top):
    random = np.random.default_rng(smoothing)
    field = ndimage.gaussian_filter(random.random((9, 16, 19)), smoothing)
    levels = np.digitize(field, np.quantile(field, np.arange(top) / top)) * (
        random.random(field.shape) < 0.97
    )
    found, voxels = extracted(levels), np.count_nonzero(levels)
    runs = [brute.emphasis(brute.runs(levels, step), voxels) for step in brute.DIRECTIONS]
    assert_block(found, "rlm", "avg", np.mean(runs, axis=0))
    assert_block(found, "szm", "", brute.emphasis(brute.zones(levels, np.sum), voxels))
    assert_block(found, "ngt", "", brute.tone_difference(levels))


@pytest.mark.parametrize("seed", range(4))
def test_zone_distances_are_to_the_edge_of_the_mask_as_drawn(seed):
    levels = random_levels(seed, (9, 10, 11), top=12, fill=0.99)
    kept = np.where(levels <= 9, levels, 0)
    depth = ndimage.distance_transform_cdt(np.pad(levels, 1), "taxicab")[1:-1, 1:-1, 1:-1]
    zones = brute.zones(kept, lambda zone: depth[zone].min())
    assert max(distance for _, distance in zones) > 2
    assert_block(extracted(levels, range_hu=(1, 9)), "dzm", "", brute.emphasis(zones, np.count_nonzero(kept)))


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_paper_texture_at_every_angle_and_offset(seed):
    levels = random_levels(seed, (2, 16, 17), top=3, fill=0.8)
    found, voxels = extracted(levels, features="paper"), np.count_nonzero(levels)
    names = [name.split("_")[0] for name in found if name.endswith("angle0_offset1")]
    for offset in (1, 4, 7):
        steps = [tuple(offset * move for move in step) for step in ANGLES.values()]
        pairs = [brute.cooccurrence(brute.pairs(levels, step), 3) for step in steps]
        runs = np.transpose([brute.emphasis(brute.runs(levels, step), voxels) for step in steps])
        expected = [
            *([one[stem] for one in pairs] for stem in PAPER_STEMS.split()),
            *runs[[0, 1, 8, 10, 2, 3, 4, 5, 6, 7]],
        ]
        for name, by_angle in zip(names, expected, strict=True):
            assert [found[f"{name}_angle{angle}_offset{offset}"] for angle in ANGLES] == pytest.approx(
                by_angle
            )
            assert found[f"{name}_AllDirection_offset{offset}"] == pytest.approx(np.mean(by_angle))
            assert found[f"{name}_AllDirection_offset{offset}_SD"] == pytest.approx(np.std(by_angle))


def test_paper_haralick_and_size_zone_blocks():
    levels = random_levels(1, (3, 8, 9), top=5, fill=0.8)
    found = list(extracted(levels, features="paper").values())
    merged = brute.cooccurrence(sum((brute.pairs(levels, step) for step in ANGLES.values()), Counter()), 5)
    stems = "joint_entr energy contrast joint_var sum_avg sum_var sum_entr diff_var diff_entr inv_diff_mom"
    zones = np.array(brute.emphasis(brute.zones(levels, np.sum), np.count_nonzero(levels)))
    assert found[186:196] == pytest.approx([merged[stem] for stem in stems.split()])
    assert found[-11:] == pytest.approx(zones[[10, 3, 7, 5, 8, 1, 2, 6, 4, 0, 12]])


def test_paper_angles_are_scikit_images():
    levels = random_levels(2, (1, 20, 21), top=6, fill=1)
    found = extracted(levels, features="paper")
    matrices = graycomatrix(levels[0].astype(np.uint8), [1], np.radians(list(ANGLES)), symmetric=True)
    for name, theirs in {"Inertia": "contrast", "Correlation": "correlation", "GLCMEnergy": "ASM"}.items():
        ours = [found[f"{name}_angle{angle}_offset1"] for angle in ANGLES]
        assert ours == pytest.approx(graycoprops(matrices, theirs)[0])
