"""Filters, rings, peaks, slices and perturbed copies, against the whole image and brute force."""

from collections import Counter

import numpy as np
import pytest
import pywt
import SimpleITK as sitk
from features import brute_force as brute
from features.test_texture import ANGLES, assert_block, extracted, lesions
from hypothesis import given
from imaging.builders import assert_identical, ball, features_of, lesion_of, nodule, request, volume
from scipy import ndimage
from scipy.spatial.distance import cdist

import deltarad
from deltarad import InputError
from deltarad.features.catalogue import catalogue, find_feature, narrowed
from deltarad.features.scan import extract_scan
from deltarad.settings.extraction import ExtractionSettings, Perturbation
from deltarad.settings.loading import load_settings

NOISE = (
    ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 600, (44, 46, 48)), 1).round().astype(np.int16)
)
MM = {"spacing_mm": (1, 1, 1)}
FINITE = [
    {"type": "mean", "side_voxels": 5},
    {"type": "log", "sigma_mm": 2.2},
    {"type": "log", "sigma_mm": 1.5, "in_slice": True, "boundary": "zero"},
    {"type": "laws", "kernels": "L5E3W5", "rotation_invariant": True, "energy_voxels": 3},
    {
        "type": "gabor",
        "sigma_mm": 1.5,
        "wavelength_mm": 3,
        "gamma": 0.6,
        "step_deg": 45,
        "three_planes": True,
    },
    {"type": "wavelet", "wavelet": "db3", "band": "LHH", "level": 2, "rotation_invariant": True},
    {"type": "wavelet", "band": "HL", "boundary": "periodic"},
]
EVERYTHING = ExtractionSettings(
    families=["all"],
    aggregations=["all"],
    rings_mm=[(0, 3)],
    filters=[{"type": "log", "sigma_mm": 2}, {"type": "wavelet", "band": "HLH"}],
)


def native(**changes):
    return ExtractionSettings(spacing_mm="native", **changes)


@pytest.mark.parametrize("centre", [(22, 23, 24), (3, 42, 24)], ids=["inside", "at the edge"])
@pytest.mark.parametrize("table", FINITE, ids=lambda table: table["type"])
def test_a_margin_gives_what_filtering_the_whole_image_does(table, centre):
    mask = ball(NOISE.shape, centre, 3)
    expected = deltarad.filter_image(NOISE, table, **MM)[mask]
    found = features_of(NOISE, mask, native(filters=[table | {"name": "f"}]), **MM)
    ours = [found[f"f_stat_{name}"] for name in ("mean", "min", "max", "var")]
    assert ours == pytest.approx([expected.mean(), expected.min(), expected.max(), expected.var()], abs=1e-7)


def test_filters_are_scipys_and_pywavelets():
    def ours(**table):
        return deltarad.filter_image(NOISE, table, **MM)

    image = NOISE.astype(float)
    np.testing.assert_allclose(ours(type="mean", side_voxels=3), ndimage.uniform_filter(image, 3), atol=1e-9)
    theirs = ndimage.gaussian_laplace(image, 2, truncate=8)
    np.testing.assert_allclose(ours(type="log", sigma_mm=2, cutoff_sigmas=8), theirs, atol=1e-9)
    theirs = pywt.swtn(image, "db2", 1)[0]["daa"]
    np.testing.assert_allclose(
        ours(type="wavelet", wavelet="db2", band="LLH", boundary="periodic"), theirs, atol=1e-9
    )


def test_a_filter_follows_the_patients_axes_and_not_the_files():
    image, table = volume(NOISE), {"type": "laws", "kernels": "E5L5S5"}
    expected = sitk.DICOMOrient(volume(deltarad.filter_image(image, table)), "SRA")
    assert np.array_equal(
        deltarad.filter_image(sitk.DICOMOrient(image, "SRA"), table), sitk.GetArrayFromImage(expected)
    )


@pytest.mark.parametrize("order", [(1, 0, 0), (0, 2, 0)])
def test_a_steered_riesz_filter_turns_with_the_image(order):
    image, table = (
        NOISE[:25, :25, :25],
        {"type": "log", "sigma_mm": 2, "riesz": order, "rotation_invariant": True},
    )
    turned = deltarad.filter_image(np.rot90(image), table, **MM)
    np.testing.assert_allclose(turned, np.rot90(deltarad.filter_image(image, table, **MM)), atol=1e-6)
    assert turned.std() > 0.5


def test_a_fourier_filter_sees_only_its_fixed_margin():
    mask, settings = (
        ball(NOISE.shape, (22, 23, 24), 4),
        native(filters=[{"type": "simoncelli"}], fourier_margin_mm=10),
    )
    assert_identical(
        lesion_of(NOISE, mask, settings, **MM), lesion_of(NOISE[7:, :-7], mask[7:, :-7], settings, **MM)
    )
    whole = deltarad.filter_image(NOISE, {"type": "simoncelli"}, **MM)[mask].var()
    assert features_of(NOISE, mask, settings, **MM)["simoncelli-1_stat_var"] == pytest.approx(whole, rel=0.15)


@pytest.mark.parametrize(
    "shape", [(1, 20, 21), (2, 9, 9), (46, 46, 46), (47, 47, 47), (64, 64, 64), (65, 66, 1)]
)
def test_simoncelli_passes_no_mean(shape):
    for level in range(1, 5):
        found = deltarad.filter_image(np.full(shape, -800), {"type": "simoncelli", "level": level}, **MM)
        np.testing.assert_allclose(found, 0, atol=1e-9)


@pytest.mark.parametrize("slices", [1, 2, 3, 8])
def test_simoncelli_passes_the_middle_of_its_band_whole(slices):
    wave = np.broadcast_to(np.cos(np.arange(32) * np.pi / 2), (slices, 20, 32))
    np.testing.assert_allclose(
        deltarad.filter_image(wave + 40, {"type": "simoncelli"}, **MM), wave, atol=1e-9
    )


@pytest.mark.parametrize("spacing", [(1.5, 1.5, 1.5), (0.7, 0.7, 5), (20, 20, 20)])
@pytest.mark.parametrize("sigma", [0.1, 0.5, 1, 1.5])
def test_log_is_the_laplacian_however_coarse_the_voxels(sigma, spacing):
    def ours(image):
        table = {"type": "log", "sigma_mm": sigma, "cutoff_sigmas": 8}
        return deltarad.filter_image(image, table, spacing_mm=spacing)

    np.testing.assert_allclose(ours(np.full((9, 9, 9), 100)), 0, atol=1e-9)
    bowl = sum(np.ix_(*((np.arange(-20, 21) * step) ** 2 for step in spacing[::-1])))
    assert ours(bowl + 100)[20, 20, 20] == pytest.approx(6 * spacing[0] ** 2, rel=1e-5)


def test_a_uniform_image_has_no_texture_after_a_filter():
    found = features_of(np.full(NOISE.shape, 40), ball(NOISE.shape, (22, 23, 24), 5), EVERYTHING, **MM)
    assert found["wavelet-coif1-HLH_ih_entropy"] == found["log-2mm_cm_contrast_3D_avg"] == 0


def test_every_view_is_the_same_however_the_scan_is_stored():
    image, mask = (volume(array) for array in (NOISE, ball(NOISE.shape, (22, 23, 24), 4).astype(np.uint8)))
    expected = lesion_of(image, mask, EVERYTHING)
    assert not np.isnan(expected.features).any()
    assert_identical(lesion_of(sitk.DICOMOrient(image[:, :, 5:-4], "IRA"), mask, EVERYTHING), expected)


def test_further_views_leave_the_lesions_own_features_alone():
    image, mask = nodule()
    plain, every = (features_of(volume(image), mask, chosen) for chosen in (ExtractionSettings(), EVERYTHING))
    assert plain == {name: every[name] for name in plain}
    names = ["ring0to3mm_log-2mm_ngt_busyness_2D", "stat_mean"]
    few = features_of(volume(image), mask, narrowed(EVERYTHING, names))
    assert [few[name] for name in names] == [every[name] for name in names]
    assert len(few) < len(every) / 10


def test_rings_are_the_voxels_at_those_distances():
    mask, spacing = ball(NOISE.shape, (22, 23, 24), 5), np.array([2, 0.8, 0.7])
    points = np.argwhere(np.ones(NOISE.shape)) * spacing
    outside = cdist(points, points[mask.ravel()]).min(axis=1).reshape(mask.shape).round(6)
    within = cdist(points[mask.ravel()], points[((outside > 0) & (outside < 3)).ravel()]).min(axis=1).round(6)
    found = features_of(NOISE, mask, native(rings_mm=[(0, 2), (2, 6), (-2, 0)]), spacing_mm=spacing[::-1])
    for name, values in {
        "0to2": NOISE[(outside > 0) & (outside <= 2)],
        "2to6": NOISE[(outside > 2) & (outside <= 6)],
        "-2to0": NOISE[mask][within <= 2],
    }.items():
        assert found[f"ring{name}mm_stat_energy"] == pytest.approx((values.astype(float) ** 2).sum())


@pytest.mark.parametrize("rings", [[(0, 3), (3, 6)], [(3, 6)]])
@pytest.mark.parametrize(("range_hu", "kept"), [((-150, 400), ""), ((-900, -800), "ring3to6mm_")])
def test_a_region_that_the_range_empties_has_no_values_in_any_image(rings, range_hu, kept):
    image, mask = np.where(ball(NOISE.shape, (22, 23, 24), 8), 40, -850), ball(NOISE.shape, (22, 23, 24), 6)
    chosen = native(range_hu=range_hu, rings_mm=rings, filters=[{"type": "log", "sigma_mm": 2, "name": "f"}])
    found, emptied = features_of(image, mask, chosen, **MM), "" if kept else "ring3to6mm_"
    assert np.isnan([found[f"{emptied}stat_mean"], found[f"{emptied}f_stat_mean"]]).all()
    assert np.isfinite([found[f"{kept}stat_mean"], found[f"{kept}f_stat_mean"], found["morph_volume"]]).all()


def test_peaks_are_means_in_a_sphere_that_the_scan_cuts_off():
    mask, spacing = ball(NOISE.shape, (2, 23, 24), 3), np.array([2, 1.2, 0.7])
    near = cdist(np.argwhere(mask) * spacing, np.argwhere(np.ones(NOISE.shape)) * spacing) <= 6.2035
    means = near @ NOISE.ravel().astype(float) / near.sum(axis=1)
    found = features_of(NOISE, mask, native(families=["local-intensity"]), spacing_mm=spacing[::-1])
    assert list(found.values()) == pytest.approx([means[NOISE[mask].argmax()], means.max()])


@given(lesions)
def test_slices_are_averaged_or_merged(levels):
    found = extracted(levels, aggregations=["2D", "2.5D"])
    slices = [one[None] for one in levels if one.any()]
    runs = [[brute.runs(one, step) for step in ANGLES.values()] for one in slices]
    counts, zones = [np.count_nonzero(one) for one in slices], [brute.zones(one, np.sum) for one in slices]

    def mean(matrices, voxels):
        return np.mean([brute.emphasis(*pair) for pair in zip(matrices, voxels, strict=True)], axis=0)

    def merged(matrices):
        return sum(matrices, Counter())

    assert_block(found, "rlm", "_2D_avg", mean([one for four in runs for one in four], np.repeat(counts, 4)))
    assert_block(found, "rlm", "_2D_comb", mean(map(merged, runs), np.multiply(counts, 4)))
    assert_block(found, "rlm", "5D_avg", mean(map(merged, zip(*runs, strict=True)), [sum(counts)] * 4))
    assert_block(found, "rlm", "5D_comb", brute.emphasis(merged(map(merged, runs)), 4 * sum(counts)))
    assert_block(found, "szm", "_2D", mean(zones, counts))
    assert_block(found, "szm", "5D", brute.emphasis(merged(zones), sum(counts)))


def test_nearest_interpolation_makes_up_no_value():
    image = np.random.default_rng(0).choice([0, 100], NOISE.shape)
    chosen = ExtractionSettings(interpolation="nearest", spacing_mm=[0.7, 1.3])
    found = features_of(image, ball(NOISE.shape, (22, 23, 24), 6), chosen, **MM)
    assert found["stat_var"] == pytest.approx(found["stat_mean"] * (100 - found["stat_mean"]))


def copies_of(image, mask, *, pictures=False, scan_mm=(1, 1, 1), extraction=None, **changes):
    still = {"copies": 4, "shift_mm": 0, "noise_hu": 0, "grow_mm": 0, "shrink_mm": 0, "seed": 0}
    chosen, settings = Perturbation(**still | changes), ExtractionSettings(**extraction or {"spacing_mm": 1})
    (lesion,) = extract_scan(
        request(image, mask, spacing_mm=scan_mm), settings, perturbation=chosen, pictures=pictures
    ).lesions
    return dict(
        zip(
            (one.name for one in catalogue(settings)),
            np.transpose([lesion.features, *lesion.perturbed]),
            strict=True,
        )
    )


def test_each_perturbation_does_what_it_says():
    mask = ball(NOISE.shape, (22, 23, 24), 9)
    assert np.ptp(list(copies_of(NOISE, mask).values()), axis=1).max() == 0
    noisy = copies_of(NOISE * 0, mask, noise_hu=20)
    assert np.sqrt(noisy["stat_var"][1:]) == pytest.approx(20, rel=0.05)
    radii = np.cbrt(copies_of(NOISE, mask, grow_mm=3, shrink_mm=2)["morph_vol_approx"] * 3 / (4 * np.pi))
    assert (radii[1::2] - radii[0]) == pytest.approx(2.25, abs=1)
    assert (radii[2::2] - radii[0]) == pytest.approx(-1.5, abs=0.75)
    ramp = np.broadcast_to(np.arange(48) * 10, NOISE.shape)
    moves = np.diff(copies_of(ramp, mask, shift_mm=2)["stat_mean"][1:]) / 10
    assert 0.1 < np.abs(moves).max() < 4
    assert (copies_of(NOISE, ball(NOISE.shape, (9, 9, 9), 1.5), shrink_mm=9)["morph_vol_approx"] > 0).all()


def thick_lesion(slices):
    mask = np.zeros(NOISE.shape, dtype=bool)
    mask[20 : 20 + slices] = ball(NOISE.shape[1:], (23, 24), 7)
    return mask


GRIDS = [
    {"spacing_mm": 1.5},
    {"spacing_mm": [1, 1], "grid": "image"},
    {"spacing_mm": "native"},
    {"spacing_mm": "native", "interpolation": "cubic"},
]


@pytest.mark.parametrize("slices", [1, 2, 3])
@pytest.mark.parametrize("extraction", GRIDS, ids=str)
def test_an_unperturbed_copy_is_the_lesion(extraction, slices):
    chosen = extraction | {"rings_mm": [(0, 3)], "filters": [{"type": "simoncelli"}], "fourier_margin_mm": 5}
    found = copies_of(NOISE / 7, thick_lesion(slices), scan_mm=(0.7, 0.7, 5), extraction=chosen, copies=2)
    lesion, *copies = np.transpose(list(found.values()))
    np.testing.assert_array_equal(copies, [lesion, lesion])


@pytest.mark.parametrize("slices", [1, 2, 3])
@pytest.mark.parametrize("extraction", GRIDS[:3], ids=str)
def test_copies_on_thick_slices_grow_and_shrink(extraction, slices):
    usual = {"copies": 20, "shift_mm": 0.5, "grow_mm": 1, "shrink_mm": 1}
    found = copies_of(NOISE, thick_lesion(slices), scan_mm=(0.7, 0.7, 5), extraction=extraction, **usual)
    volumes = found["morph_vol_approx"]
    assert 0 < volumes[2::2].min() <= volumes[2::2].max() < volumes[0] < volumes[1::2].min()


def test_a_copys_noise_does_not_depend_on_the_margin():
    mask, usual = ball(NOISE.shape, (22, 23, 24), 5), {"noise_hu": 10, "shift_mm": 1, "grow_mm": 1}
    further = {"spacing_mm": 1, "rings_mm": [(0, 6)], "filters": [{"type": "log", "sigma_mm": 3}]}
    plain, every = copies_of(NOISE, mask, **usual), copies_of(NOISE, mask, extraction=further, **usual)
    np.testing.assert_array_equal(list(plain.values()), [every[name] for name in plain])


def test_perturbed_copies_follow_the_seed_alone():
    mask, usual = ball(NOISE.shape, (22, 23, 24), 5), {"noise_hu": 10, "shift_mm": 1, "grow_mm": 1}
    first, other = (copies_of(NOISE, mask, **usual, seed=seed)["stat_var"] for seed in (0, 1))
    assert np.array_equal(first, copies_of(NOISE[3:], mask[3:], **usual, pictures=True)["stat_var"])
    assert first[0] == other[0]
    assert len({*first, *other}) == 9


def test_lists_stand_for_several_filters_whose_columns_are_known_by_name():
    filters = [{"type": "LoG", "sigma_mm": [1, 2.5]}, {"Type": "wavelet", "band": "all"}]
    settings = load_settings({"extraction": {"filters": filters, "rings_mm": [[0, 3]]}}).extraction
    assert [one.title for one in settings.filters][:3] == ["log-1mm", "log-2.5mm", "wavelet-coif1-LLL"]
    features = catalogue(settings)
    assert len({one.name for one in features}) == 25 + 183 * 11 * 2
    assert all(find_feature(one.name).is_size == one.is_size for one in features)
    assert ExtractionSettings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"filters": [{"type": "blur"}]}, "needs a type, one of mean, log"),
        ({"filters": [{"type": "log"}]}, "type log: sigma_mm is needed"),
        ({"filters": [{"type": "log", "sigma_mm": 1, "cutoff_sigma": 3}]}, "Did you mean 'cutoff_sigmas'"),
        ({"filters": [{"type": "laws", "kernels": "L4"}]}, "expected two or three of L3"),
        ({"filters": [{"type": "mean", "side_voxels": 4}]}, "must be odd"),
        ({"filters": [{"type": "log", "sigma_mm": [1, 1]}]}, "log-1mm is there twice"),
        (
            {"rings_mm": [[0, 3]], "filters": [FINITE[0] | {"name": "ring0to3mm"}]},
            "ring0to3mm is there twice",
        ),
        ({"rings_mm": [[0, 3], [0, 3.0000001]]}, "ring0to3mm is there twice"),
        ({"filters": [FINITE[0] | {1: 2}]}, "1 is not a setting"),
        ({1: 2}, "1 is not a setting"),
        ({"lowest_hu": 1e300}, "from -1e9 to 1e9"),
        ({"range_hu": [-1e300, 0]}, "from -1e9 to 1e9"),
        ({"grey_levels": f"0.{'0' * 320}1 HU"}, "a width such as"),
        ({"rings_mm": [3, 6]}, r"such as \[\[0, 3\]"),
        ({"families": ["glcm", "haralick"]}, "haralick"),
    ],
)
def test_a_wrong_setting_is_explained(changes, words):
    with pytest.raises(InputError, match=words):
        load_settings({"extraction": changes})


GABOR = {"type": "gabor", "sigma_mm": 50, "wavelength_mm": 2, "gamma": 0.2}
STEERED = {"type": "simoncelli", "riesz": [4, 4, 4], "rotation_invariant": True}


@pytest.mark.parametrize(
    ("extraction", "perturbation", "words"),
    [
        ({"spacing_mm": 0.15, "families": "all"}, {}, "sums for its intensity peaks.*Raise spacing_mm"),
        ({"spacing_mm": 0.6, "filters": [STEERED]}, {}, "values to steer.*lower riesz order"),
        ({"filters": [GABOR]}, {}, "with its padding.*higher gamma"),
        ({"spacing_mm": 0.25, "filters": [{"type": "log", "sigma_mm": 50}]}, {}, "multiplications"),
        ({"spacing_mm": 0.15}, {"copies": 1, "grow_mm": 10, "shift_mm": 5}, "would span.*perturbation"),
    ],
)
def test_runaway_work_is_refused(extraction, perturbation, words):
    mask, settings = (
        ball(NOISE.shape, (22, 23, 24), 8),
        {"extraction": extraction, "perturbation": perturbation},
    )
    with pytest.raises(InputError, match=words):
        deltarad.extract(NOISE, mask, spacing_mm=(1.6, 1.6, 1.6), settings=settings)


def test_filter_image_refuses_what_it_cannot_filter():
    with pytest.raises(InputError, match="too much for the filter gabor"):
        deltarad.filter_image(NOISE, GABOR, **MM)
    with pytest.raises(InputError, match=r"NaN or infinite.*Replace them"):
        deltarad.filter_image(np.where(NOISE.max() == NOISE, np.nan, NOISE), {"type": "simoncelli"}, **MM)


@pytest.mark.parametrize("spacing", [1, 1.0, "native", (1, None, 1), ("a", "b", "c"), (1, 1), {"x": 1}])
def test_an_arrays_spacing_is_three_numbers(spacing):
    with pytest.raises(InputError, match="three positive numbers"):
        deltarad.extract(NOISE, NOISE > 0, spacing_mm=spacing)
    with pytest.raises(InputError, match="three positive numbers"):
        deltarad.filter_image(NOISE, FINITE[0], spacing_mm=spacing)
