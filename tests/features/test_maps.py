"""Voxel maps against brute force in every window, and against the whole lesion's features."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
import SimpleITK as sitk
from features import brute_force as brute
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats
from scipy.spatial.transform import Rotation

import deltarad
from deltarad import InputError
from deltarad.features.names.emphasis import DEPENDENCE, DISTANCE_ZONE, RUN_LENGTH, SIZE_ZONE
from deltarad.features.names.terms import COOCCURRENCE, NEIGHBOURHOOD_TONE

SPACING_MM = (3, 4, 5)
EVERYTHING = {"families": ["all"], "aggregations": ["all"]}


def lesion(seed, shape=(4, 5, 6), filled=0.75):
    """Whole HU in about five levels of 25 HU, under a mask with holes."""
    random = np.random.default_rng(seed)
    mask = random.random(shape) < filled
    mask[0, 0, 0] = mask[-1, -1, -1] = True
    return random.integers(-20, 90, shape).astype(np.int16), mask


def options(preset=None, **extraction):
    plain = {"spacing_mm": "native", "check_hu": False}
    return {"spacing_mm": SPACING_MM, "preset": preset, "settings": {"extraction": plain | extraction}}


def mapped(hu, mask, features, radius, /, **chosen):
    (found,) = deltarad.feature_maps(hu, mask, features, radius=radius, **options(**chosen)).values()
    return {name: sitk.GetArrayFromImage(image) for name, image in found.items()}


def extracted(hu, mask, **chosen):
    return deltarad.extract(hu, mask, **options(**chosen)).iloc[0]


def window(mask, voxel, reach):
    distances = np.abs(np.indices(mask.shape).T - voxel)
    return mask & (distances <= reach).all(axis=-1).T


def approx(expected, **tolerances):
    return pytest.approx(expected, **{"rel": 1e-9, "abs": 1e-9, "nan_ok": True} | tolerances)


def mean_of(rows, stems):
    columns = {stem: [row[stem] for row in rows if not np.isnan(row.get(stem, np.nan))] for stem in stems}
    return {stem: np.mean(column) if column else np.nan for stem, column in columns.items()}


def texture_by_brute_force(levels, top, depths):
    def named(family, counts, voxels=None):
        voxels = voxels or np.count_nonzero(levels)
        return dict(zip(family.formulas, brute.emphasis(counts, voxels), strict=False))

    pairs, runs = ([count(levels, step) for step in brute.DIRECTIONS] for count in (brute.pairs, brute.runs))
    around = list(brute.neighbourhoods(levels))
    families = {
        "cm_{}_3D_avg": mean_of([brute.cooccurrence(one, top) for one in pairs], COOCCURRENCE),
        "cm_{}_3D_comb": mean_of([brute.cooccurrence(sum(pairs, Counter()), top)], COOCCURRENCE),
        "rlm_{}_3D_avg": mean_of([named(RUN_LENGTH, one) for one in runs], RUN_LENGTH.formulas),
        "rlm_{}_3D_comb": named(RUN_LENGTH, sum(runs, Counter()), 13 * np.count_nonzero(levels)),
        "szm_{}_3D": named(SIZE_ZONE, brute.zones(levels, np.sum)),
        "dzm_{}_3D": named(DISTANCE_ZONE, brute.zones(levels, lambda zone: depths[zone].min())),
        "ngl_{}_3D": named(DEPENDENCE, Counter((own, 1 + others.count(own)) for own, others in around)),
    }
    if len({level for level, others in around if others}) > 1:
        families["ngt_{}_3D"] = dict(zip(NEIGHBOURHOOD_TONE, brute.tone_difference(levels), strict=True))
    return {tag.format(stem): value for tag, own in families.items() for stem, value in own.items()}


@pytest.mark.parametrize(("radius", "filled", "every"), [(1, 0.7, 1), (2, 0.97, 7)])
def test_texture_maps_are_brute_force(radius, filled, every):
    hu, mask = lesion(radius, (5, 6, 7) if radius > 1 else (4, 5, 6), filled)
    levels = np.where(mask, (hu + 1024) // 25 + 1, 0)
    depths = ndimage.distance_transform_cdt(np.pad(mask, 1), "taxicab")[1:-1, 1:-1, 1:-1]
    found = mapped(hu, mask, ["glcm", "glrlm", "glszm", "gldzm", "ngtdm", "ngldm"], radius)
    for voxel in map(tuple, np.argwhere(mask)[::every]):
        expected = texture_by_brute_force(levels * window(mask, voxel, radius), int(levels.max()), depths)
        assert expected.keys() == found.keys()
        for name, value in expected.items():
            # The square root makes 1e-8 of the brute force's rounding error at 0.
            assert found[name][voxel] == approx(value, abs=1e-7 if "info_corr2" in name else 1e-9), name
    assert all(np.isnan(values[~mask]).all() for values in found.values())


def statistics_by_brute_force(values):
    p10, p25, median, p75, p90 = np.percentile(values, (10, 25, 50, 75, 90))
    middle = values[(values >= p10 - 1e-9) & (values <= p90 + 1e-9)]
    return {
        "mean": values.mean(),
        "var": values.var(),
        "skew": stats.skew(values),
        "kurt": stats.kurtosis(values),
        "median": median,
        "min": values.min(),
        "p10": p10,
        "p90": p90,
        "max": values.max(),
        "iqr": p75 - p25,
        "range": np.ptp(values),
        "mad": np.abs(values - values.mean()).mean(),
        "rmad": np.abs(middle - middle.mean()).mean(),
        "medad": np.abs(values - median).mean(),
        "cov": values.std() / values.mean(),
        "qcod": (p75 - p25) / (p75 + p25),
    }


def histogram_by_brute_force(levels, top):
    counts = np.bincount(levels, minlength=top + 1)[1:]
    modes, gradient = np.flatnonzero(counts == counts.max()) + 1, np.gradient(counts)
    return statistics_by_brute_force(levels) | {
        "mode": modes[np.abs(modes - levels.mean()).argmin()],
        "entropy": stats.entropy(counts, base=2),
        "uniformity": ((counts / len(levels)) ** 2).sum(),
        "max_grad": gradient.max(),
        "max_grad_g": gradient.argmax() + 1,
        "min_grad": gradient.min(),
        "min_grad_g": gradient.argmin() + 1,
    }


def intensity_volume_by_brute_force(values, low, high):
    v10, v90 = ((10 * (values - low) >= tenths * (high - low)).mean() for tenths in (1, 9))
    reaching = {hu: (values >= hu).sum() for hu in range(low, high + 1)}
    i10, i90 = (
        next((hu for hu, count in reaching.items() if 10 * count <= tenths * len(values)), high)
        for tenths in (1, 9)
    )
    return {
        "v10": v10,
        "v90": v90,
        "i10": i10,
        "i90": i90,
        "diff_v10_v90": v10 - v90,
        "diff_i10_i90": i10 - i90,
    }


@pytest.mark.parametrize("radius", [1, 2])
def test_intensity_maps_are_brute_force(radius):
    hu, mask = lesion(3)
    low, high = int(hu[mask].min()), int(hu[mask].max())
    levels = np.minimum(8 * (hu - low) // (high - low) + 1, 8)
    places_mm = np.argwhere(np.ones(hu.shape)) * SPACING_MM[::-1]
    in_sphere = 4 / 3 * np.pi * np.linalg.norm(places_mm[:, None] - places_mm, axis=2) ** 3 <= 1000
    means = (in_sphere @ hu.ravel().astype(float) / in_sphere.sum(axis=1)).reshape(hu.shape)
    families = ["local-intensity", "statistics", "histogram", "intensity-volume"]
    found = mapped(hu, mask, families, radius, grey_levels=8)
    for voxel in map(tuple, np.argwhere(mask)):
        own = window(mask, voxel, radius)
        values = hu[own].astype(float)
        squares = {"energy": (values**2).sum(), "rms": np.sqrt((values**2).mean())}
        expected = {
            "loc": {"peak_loc": means[own][values == values.max()].max(), "peak_glob": means[own].max()},
            "stat": statistics_by_brute_force(values) | squares,
            "ih": histogram_by_brute_force(levels[own], 8),
            "ivh": intensity_volume_by_brute_force(values, low, high),
        }
        flat = {f"{tag}_{stem}": value for tag, one in expected.items() for stem, value in one.items()}
        assert {name: values[voxel] for name, values in found.items()} == approx(flat)


def test_a_filtered_map_is_of_the_response_binned_over_the_lesion():
    (hu, mask), log = lesion(4), {"type": "log", "sigma_mm": 4, "name": "log"}
    response = deltarad.filter_image(hu, log, spacing_mm=SPACING_MM)
    levels = np.minimum(np.floor(32 * (response - response[mask].min()) / np.ptp(response[mask])) + 1, 32)
    found = mapped(hu, mask, ["log_stat_var", "log_cm_contrast_3D_comb"], 1, filters=[log])
    for voxel in map(tuple, np.argwhere(mask)[::3]):
        own = window(mask, voxel, 1)
        pairs = sum((brute.pairs(levels * own, step) for step in brute.DIRECTIONS), Counter())
        assert found["log_stat_var"][voxel] == pytest.approx(response[own].var(), rel=1e-7)
        assert found["log_cm_contrast_3D_comb"][voxel] == approx(brute.cooccurrence(pairs, 32)["contrast"])


@pytest.mark.parametrize(
    ("pattern", "reach", "chosen"),
    [
        ("*_2D*", (0, 1, 1), EVERYTHING),
        ("*_2_5D*", (1, 1, 1), EVERYTHING),
        ("*offset1*", (1, 1, 1), {"features": "paper"}),
        ("*offset4*", (1, 3, 3), {"features": "paper"}),
        ("*offset7*", (1, 4, 4), {"features": "paper"}),
    ],
)
def test_other_windows_have_the_features_of_a_lesion_of_their_shape(pattern, reach, chosen):
    hu, mask = lesion(5, (4, 11, 12))
    found = mapped(hu, mask, pattern, 1, **chosen)
    # These take their top level, or their distances, from the whole lesion.
    names = [name for name in found if not name.startswith(("dzm", "cm_inv_diff_norm", "cm_inv_diff_mom_n"))]
    assert len(names) > 100
    for voxel in map(tuple, np.argwhere(mask)[::23]):
        expected = extracted(hu, window(mask, voxel, reach), **chosen)[names].tolist()
        assert [found[name][voxel] for name in names] == approx(expected)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(*[st.integers(1, 4)] * 3),
    chosen=st.sampled_from(
        [
            {"families": ["all"], "aggregations": ["2.5D", "3D"]},
            {"grey_levels": 5, "ivh_levels": "7 HU", "range_hu": [0, 70], "outlier_sd": 1.5},
            {"grey_levels": 16, "intensities": "z-score", "families": ["all"]},
            {"filters": [{"type": "mean", "side_voxels": 3}], "families": ["histogram", "glcm", "glszm"]},
            {"rings_mm": [[0, 4]]},
            {"preset": "paper"},
        ]
    ),
)
def test_a_window_that_holds_the_whole_lesion_has_its_features(seed, shape, chosen):
    hu, mask = lesion(seed, shape)
    hu, mask = np.pad(hu, 1, constant_values=33), np.pad(mask, 1)
    expected = extracted(hu, mask, **chosen)
    for name, values in mapped(hu, mask, "*", 5, **chosen).items():
        own = values[~np.isnan(values)]
        assert np.isnan(expected[name]) if not len(own) else own == approx(expected[name]), name


@cache
def ramp():
    """An oblique, mirrored scan whose value is linear in the patient's coordinates, with two lesions."""
    grid = sitk.Image(30, 24, 16, sitk.sitkFloat32)
    grid.SetSpacing((0.8, 0.9, 2.1))
    grid.SetOrigin((-12, 31, 7))
    grid.SetDirection((Rotation.from_rotvec((0.2, 1.4, -0.1)).as_matrix() * (1, -1, 1)).ravel())
    labels = np.zeros((16, 24, 30), dtype=np.uint8)
    labels[4:11, 5:18, 4:15], labels[6:12, 8:19, 18:27] = 1, 2
    image, mask = sitk.GetImageFromArray(ramp_on(grid).astype(np.float32)), sitk.GetImageFromArray(labels)
    image.CopyInformation(grid)
    mask.CopyInformation(grid)
    return image, mask


def ramp_on(image):
    points = sitk.PhysicalPointSource(
        sitk.sitkVectorFloat64, image.GetSize(), image.GetOrigin(), image.GetSpacing(), image.GetDirection()
    )
    return sitk.GetArrayFromImage(points) @ (3, -5, 7)


@pytest.mark.parametrize(
    "chosen",
    [
        {},
        {"spacing_mm": "native"},
        {"spacing_mm": [1, 1.3], "grid": "image"},
        {"spacing_mm": "native", "rings_mm": [[0, 2]]},
    ],
)
def test_a_map_lies_where_its_voxels_do_in_the_patient(chosen):
    extraction = {"extraction": chosen | {"check_hu": False, "round_hu": False}}
    names = ["stat_mean", *["ring0to2mm_stat_mean"] * ("rings_mm" in chosen)]
    found = deltarad.feature_maps(*ramp(), names, radius=1, settings=extraction)
    assert list(found) == ["1", "2"]
    for image in (maps["stat_mean"] for maps in found.values()):
        values = sitk.GetArrayFromImage(image)
        has_whole_window = ndimage.binary_erosion(~np.isnan(values), np.ones((3, 3, 3)))
        assert has_whole_window.sum() > 20
        assert values[has_whole_window] == pytest.approx(ramp_on(image)[has_whole_window], abs=1e-3)


@pytest.mark.parametrize(
    ("features", "radius", "chosen", "message"),
    [
        (["morph_volume"], 1, {}, "morph_volume is of a lesion's shape or size as a whole"),
        (["stat_mean", "morph_*"], 1, {}, r"morph_\* is of a lesion's shape"),
        (["VolumeCount"], 1, {"preset": "paper"}, "VolumeCount is of a lesion's shape or size"),
        (["Sphericity"], 1, {}, "Sphericity is of a lesion's shape"),
        (["stat_men"], 1, {}, "feature is called 'stat_men'. Did you mean 'stat_mean'"),
        (["log_2mm_stat_mean"], 1, {}, "Give the settings that have its filter"),
        ([], 1, {}, "Name a feature"),
        (["stat_mean"], 0, {}, "from 1 to 10, not 0"),
        (["stat_mean"], 10**9, {}, "from 1 to 10"),
        (["stat_mean"], 1.5, {}, "whole number"),
        (["*"], 1, EVERYTHING | {"rings_mm": [[0, 4]]}, "over the limit of 500 maps"),
        (["stat_mean"], 10, {"spacing_mm": 0.15}, "would read .* Lower the radius"),
        (["*"], 1, {"spacing_mm": 0.15}, "would hold .* values"),
        (["glcm"], 1, {"spacing_mm": 0.5, "grey_levels": 2048}, "2,048 grey levels, which is too many"),
    ],
)
def test_what_cannot_be_mapped_is_refused(features, radius, chosen, message):
    with pytest.raises(InputError, match=message):
        mapped(*lesion(6), features, radius, **chosen)


def test_a_lesion_that_keeps_no_voxel_has_empty_maps_and_a_warning(caplog):
    hu, mask = lesion(8)
    corners = np.zeros_like(mask)
    corners[0, 0, 0] = corners[-1, -1, -1] = True
    for own, chosen in ((mask, {"range_hu": [500, 600]}), (corners, {"spacing_mm": 20})):
        caplog.clear()
        assert np.isnan(mapped(hu, own, "stat_mean", 1, **chosen)["stat_mean"]).all()
        assert "no voxel is left" in caplog.text


def test_an_empty_mask_and_a_missing_label_are_refused():
    hu, mask = lesion(7)
    with pytest.raises(InputError, match="is empty"):
        mapped(hu, mask & False, "stat_mean", 1)
    with pytest.raises(InputError, match="has no label 3"):
        deltarad.feature_maps(hu, mask, "stat_mean", labels=[1, 3], **options())
