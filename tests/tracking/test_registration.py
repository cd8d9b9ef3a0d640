"""Registration, against known motions of a synthetic body and the landmarks of a real pair."""

import pickle

import numpy as np
import pytest
import SimpleITK as sitk
from bodies import body_scan, inner_points, moved, scan_of
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from deltarad.commands.register import register
from deltarad.errors import InputError
from deltarad.imaging.whole_scan import itk_image, load_scan
from deltarad.tracking.registration import kernels
from deltarad.tracking.registration.registering import register_roughly, register_scans

POINTS = inner_points()


def errors(registration, points=POINTS):
    return np.linalg.norm(registration.map_points(points) - moved(points), axis=1)


def changed(scan, values):
    return scan_of(values, scan.grid.origin_mm, scan.grid.steps_mm)


@pytest.fixture(scope="module")
def pair():
    return body_scan(), body_scan(is_moved=True, spacing_mm=(4.0, 2.2, 2.2))


@pytest.fixture(scope="module")
def registration(pair):
    return register_scans(*pair)


def test_a_known_motion_is_found_to_a_fraction_of_a_voxel(registration):
    assert registration.failure is None
    assert errors(registration).mean() < 0.6
    assert errors(registration).max() < 2
    assert registration.is_reliable_at(POINTS).all()


def test_the_rough_stage_is_good_to_half_its_voxel(pair):
    assert errors(register_roughly(*pair)).max() < 3


@given(st.tuples(*[st.floats(-400, 400)] * 3))
def test_mapping_back_undoes_mapping_anywhere(registration, point):
    assert np.allclose(registration.map_back(registration.map_points([point])), point, atol=0.01)


def test_it_is_small_and_the_same_on_any_number_of_threads(pair, registration):
    threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads + 2)
    try:
        stored = pickle.dumps(register_scans(*pair))
    finally:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    assert len(stored) < 500_000
    assert np.array_equal(pickle.loads(stored).map_points(POINTS), registration.map_points(POINTS))


def test_contrast_padding_and_a_couch_do_not_matter(pair):
    values = pair[1].values + np.clip(pair[1].values - 40, 0, 200)
    values[:, -3] = 300
    values[:, :6, :6] = values[:, :6, -6:] = -3024
    assert errors(register_scans(pair[0], changed(pair[1], values))).mean() < 0.7


def test_scans_without_hounsfield_units_are_registered_whatever_their_scale_and_shading(pair):
    first, second = (np.maximum(scan.values + 300.0, 0).astype(np.float32) for scan in pair)
    shading = np.linspace(0.7, 1.3, second.shape[2], dtype=np.float32)
    found = register_scans(changed(pair[0], first / 1e4), changed(pair[1], 40 * second * shading))
    assert errors(found).mean() < 0.7


def test_an_oblique_scan_is_registered(pair):
    oblique = body_scan(is_moved=True, tilt_degrees=20)
    assert errors(register_scans(pair[0], oblique)).mean() < 0.7


def test_what_only_one_scan_shows_is_not_reliable_and_does_not_stretch_the_rest():
    found = register_scans(body_scan(z_mm=(-90, 45)), body_scan(is_moved=True, z_mm=(-45, 90)))
    shared, below, above = POINTS[abs(POINTS[:, 2]) < 25], [0, 0, -75], [0, 0, 70]
    assert errors(found, shared).max() < 2
    assert found.is_reliable_at([shared[0], below, above]).tolist() == [True, False, False]


def test_a_region_that_was_replaced_is_not_reliable(pair):
    grid, values = pair[1].grid, pair[1].values.copy()
    places = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
    near = np.linalg.norm(places - moved(np.array([[35.0, 0, 30]])), axis=-1) < 42
    values[near] = body_scan(is_moved=True, spacing_mm=(4.0, 2.2, 2.2), person=1).values[near]
    found = register_scans(pair[0], changed(pair[1], values))
    assert found.is_reliable_at([[35, 0, 30], [-40, 0, -30]]).tolist() == [False, True]


@pytest.mark.parametrize("function", [register_scans, register_roughly])
def test_it_says_why_it_failed(pair, function):
    baseline, followup = pair
    grid = followup.grid
    for other, words in [
        (body_scan(is_moved=True, person=1), "same patient"),
        (changed(followup, np.full(grid.shape, 40, np.int16)), "same anatomy"),
        (changed(followup, np.full(grid.shape, -1000, np.int16)), "too little"),
        (changed(followup, followup.values[20:30, 30:50, 30:50]), "too little"),
        (changed(followup, followup.values[20:21]), "too little"),
        (scan_of(followup.values, grid.origin_mm, grid.steps_mm * 10), "voxel size"),
    ]:
        for found in (function(baseline, other), function(other, baseline)):
            assert words in found.failure
            assert not found.is_reliable_at(POINTS).any()
            with pytest.raises(InputError, match=words):
                found.map_points(POINTS)


@pytest.mark.parametrize("points", [[1, 2], [[1, 2, np.nan]], "liver", [[1, 2, 3], [4, 5]], None])
def test_points_must_be_rows_of_three_numbers(registration, points):
    with pytest.raises(InputError, match="three finite numbers"):
        registration.map_points(points)


def test_no_points_give_no_points(registration):
    assert registration.map_points([]).shape == registration.map_back([]).shape == (0, 3)
    assert registration.is_reliable_at([]).shape == (0,)


def test_files_and_images_in_any_orientation_agree(pair, registration, tmp_path):
    first, second = (itk_image(scan.values, scan.grid) for scan in pair)
    sitk.WriteImage(sitk.DICOMOrient(first, "PIR"), tmp_path / "baseline.nrrd")
    found = register(tmp_path / "baseline.nrrd", sitk.DICOMOrient(second, "RAI"))
    assert np.allclose(found.map_points(POINTS), registration.map_points(POINTS), atol=0.01)


def test_warping_is_linear_interpolation():
    rng = np.random.default_rng(0)
    moving, warped = rng.random((9, 10, 11), np.float32), np.empty((6, 6, 6), np.float32)
    matrix = np.eye(3) + rng.uniform(0, 0.1, (3, 3))
    nodes, voxels = np.indices((2, 2, 2)).T * 3 + 1, np.indices(warped.shape).T
    kernels.warp(
        moving, np.ascontiguousarray((nodes @ matrix + 1).transpose(2, 1, 0, 3), np.float32), 3, warped
    )
    assert np.allclose(warped, ndimage.map_coordinates(moving, (voxels @ matrix + 1).T, order=1), atol=1e-5)


def test_the_real_lung_pair_is_within_one_and_a_half_millimetres(reference_data):
    folder = reference_data / "pairs" / "lung"
    starts, ends = np.hsplit(np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1), 2)
    found = register(folder / "baseline.nii.gz", folder / "followup.nii.gz")
    assert np.linalg.norm(found.map_points(starts) - ends, axis=1).mean() <= 1.5
    assert found.is_reliable_at(starts).all()


def test_real_scans_fit_their_own_patient_alone(reference_data):
    names = [
        "pairs/liver/baseline.nii.gz",
        "pairs/liver/followup_arterial.nii.gz",
        "pairs/lung/baseline.nii.gz",
    ]
    liver, arterial, lung = (load_scan(reference_data / name) for name in names)
    chest = load_scan(reference_data / "images/pyradiomics_lung/lung2_image.nrrd")
    assert register_roughly(liver, arterial).failure is None
    assert register_roughly(liver, lung).failure
    assert register_roughly(lung, chest).failure
    assert register_scans(lung, chest).failure
