"""Labels, tiny and uniform lesions, and what a record holds."""

import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imaging.builders import (
    PAPER,
    STANDARD,
    assert_identical,
    ball,
    features_of,
    lesion_of,
    nodule,
    request,
    volume,
    write,
)

from deltarad import InputError
from deltarad.features.catalogue import catalogue
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.scan import extract_scan, inspect_scan
from deltarad.settings.extraction import ExtractionSettings


def two_lesions():
    image, mask = nodule()
    return volume(image), mask * np.uint8(107) + ball(mask.shape, (4, 5, 5), 3) * np.uint8(4)


def missing(features):
    return {name for name, value in features.items() if np.isnan(value)}


@pytest.mark.parametrize("value", [np.uint8(255), np.float32(1 / 255), np.float64(1), np.int64(1), np.True_])
def test_a_mask_of_one_value_is_one_lesion_named_1(value):
    image, mask = nodule()
    lesion = lesion_of(volume(image), (mask > 0) * value)
    assert lesion.name == "1"
    assert_identical(lesion, lesion_of(volume(image), mask))


def test_labels_4_and_107_are_two_rows_that_differ():
    image, mask = two_lesions()
    small, large = extract_scan(request(image, mask), STANDARD).lesions
    assert (small.name, large.name) == ("4", "107")
    assert small.mean_hu < -700 < 0 < large.mean_hu
    assert_identical(small, lesion_of(image, mask == 4))
    assert_identical(large, lesion_of(image, mask == 107))


@pytest.mark.parametrize("function", [extract_scan, inspect_scan])
def test_labels_are_picked_and_renamed_and_a_missing_one_gives_no_lesion(function):
    image, mask = two_lesions()
    masks = (
        MaskRequest(mask, label="9"),
        MaskRequest(mask, label="107", lesion="liver"),
        MaskRequest(mask == 4, lesion="node"),
        MaskRequest(mask * 0),
    )
    found = function(ScanRequest(image, masks), STANDARD)
    assert [(lesion.name, lesion.mask_index) for lesion in found.lesions] == [("liver", 1), ("node", 2)]
    assert found.mask_labels == (("4", "107"), ("4", "107"), ("1",), ())


@pytest.mark.parametrize("settings", [STANDARD, PAPER, ExtractionSettings(grid="image")])
@pytest.mark.parametrize(
    "voxels",
    [
        [(5, 5, 5)],
        [(5, 5, 5), (5, 5, 6)],
        [(5, 5, 5), (6, 6, 6)],
        [(2, 2, 2), (9, 30, 30)],
        [(5, y, x) for y in range(5, 15) for x in range(5, 15)],
    ],
    ids=["one", "two", "diagonal", "far apart", "thin slice"],
)
def test_a_tiny_lesion_keeps_its_row_and_its_size(voxels, settings):
    image, mask = nodule()[0], np.zeros((17, 36, 41), dtype=bool)
    mask[tuple(np.transpose(voxels))] = True
    lesion = lesion_of(image, mask, settings, spacing_mm=(0.5, 0.5, 0.5))
    sizes = {
        f.name: value for f, value in zip(catalogue(settings), lesion.features, strict=True) if f.is_size
    }
    assert (lesion.voxels, lesion.volume_mm3) == (len(voxels), len(voxels) / 8)
    assert lesion.long_axis_mm >= lesion.short_axis_mm > 0
    assert not missing(sizes)
    assert sizes["morph_volume" if settings.features == "ibsi" else "VolumeMM"] > 0


def test_a_uniform_lesion_lacks_only_what_divides_by_its_variance():
    mask = ball((20, 20, 20), (10, 10, 10), 7)
    found = features_of(np.full(mask.shape, 40), mask, spacing_mm=(1, 1, 1))
    correlations = {f"cm_{stem}_3D_{way}" for stem in ("corr", "info_corr1") for way in ("avg", "comb")}
    assert missing(found) == correlations | {
        "morph_moran_i",
        "morph_geary_c",
        "ivh_v10",
        "ivh_v90",
        "ivh_diff_v10_v90",
    }
    assert (found["stat_skew"], found["cm_joint_entr_3D_avg"], found["ngt_coarseness_3D"]) == (0, 0, 1e6)


def test_a_lesion_too_small_for_offset_7_lacks_only_its_cooccurrence_there():
    image, mask = nodule()[0], ball((17, 36, 41), (8, 8, 8), 4.5)
    lacking = missing(features_of(image, mask, PAPER, spacing_mm=(1, 1, 1)))
    assert lacking == {f.name for f in catalogue(PAPER) if f.family == "glcm" and "offset7" in f.name} | {
        f.name
        for f in catalogue(PAPER)
        if f.family == "glcm" and f.name.endswith(("angle45_offset4", "angle135_offset4"))
    }


def test_a_lesion_outside_the_range_keeps_only_its_shape():
    found = features_of(
        *nodule(), ExtractionSettings(range_hu=(900, 1000), outlier_sd=3), spacing_mm=(1, 1, 1)
    )
    assert found["morph_sphericity"] > 0
    assert {name for name in found if not name.startswith("morph")} < missing(found)


@given(st.integers(0, 10**6), st.sampled_from([STANDARD, PAPER]), st.sampled_from([0.4, 1.5, 3]))
def test_any_small_lesion_is_never_infinite_nor_negative_where_the_catalogue_says_so(
    seed, settings, pixel_mm
):
    random = np.random.default_rng(seed)
    shape = random.integers(2, 5, 3)
    image, mask = random.integers(-2, 3, shape) * 30, random.random(shape) < random.random()
    mask[0, 0, 0], image[0, 0, 0] = True, 90
    values = lesion_of(image, mask, settings, spacing_mm=(pixel_mm,) * 3).features
    assert not np.isinf(values).any()
    assert not [
        f.name
        for f, value in zip(catalogue(settings), values, strict=True)
        if f.always_positive and value < 0
    ]


def test_a_record_is_small_and_its_thumbnail_shows_the_widest_slice():
    mask = ball((30, 150, 160), (12, 70, 90), 11) | (
        ball((30, 150, 160), (14, 70, 90), 60) & (np.arange(30) == 14)[:, None, None]
    )
    image = np.where(mask, np.arange(30)[:, None, None], -900)
    stored = pickle.dumps(
        extract_scan(request(image, mask, spacing_mm=(0.5, 0.6, 1)), STANDARD, pictures=True)
    )
    thumbnail, coronal, _ = pickle.loads(stored).lesions[0].thumbnails
    assert coronal.hu[coronal.inside][0] == 23  # the head is at the top
    assert len(stored) < 3 * 20_000
    assert np.array_equal(thumbnail.hu, np.where(thumbnail.inside, 14, -900))
    assert thumbnail.inside.sum() * np.prod(thumbnail.pixel_mm) == pytest.approx(
        mask[14].sum() * 0.3, rel=0.03
    )


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mhd"])
def test_a_folder_with_chinese_letters_and_a_space(tmp_path, suffix):
    (image, mask), plain = nodule(), tmp_path / "plain"
    plain.mkdir()
    write(image, plain / f"image{suffix}")
    folder = plain.rename(tmp_path / "患者 01")
    if os.name == "nt" and suffix == ".mhd":
        with pytest.raises(InputError, match="needs a path of plain English letters"):
            lesion_of(folder / "image.mhd", mask)
        return
    assert_identical(lesion_of(folder / f"image{suffix}", mask), lesion_of(volume(image), mask))
