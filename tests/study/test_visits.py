"""A patient's two scans side by side, and PET from DICOM to a lesion's SUV."""

import zipfile
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

import deltarad
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study
from deltarad.study.study import Requirements

BALL = np.linalg.norm(np.indices((20, 32, 32)) - np.reshape([10, 16, 16], (3, 1, 1, 1)), axis=0) < 6


def write(folder, visit, spacing=(0.8, 0.8, 2.5), origin=(-30, -40, -300), *, pad=0, values=None):
    scan = np.where(BALL, 40, -800) + np.random.default_rng(len(visit) + ord(visit[0])).normal(
        0, 20, BALL.shape
    )
    for kind, array in (
        ("image", scan.astype(np.int16) if values is None else values),
        ("mask", BALL.astype(np.uint8)),
    ):
        image = sitk.GetImageFromArray(np.pad(array, pad, mode="edge"))
        image.SetSpacing(spacing)
        image.SetOrigin(origin)
        sitk.WriteImage(image, folder / f"{visit}_{kind}.nii.gz")


def loaded(folder, settings=None):
    rows = [
        ("A", visit, f"{visit}_image.nii.gz", f"{visit}_mask.nii.gz") for visit in ("baseline", "followup")
    ]
    pd.DataFrame(rows, columns=["patient", "timepoint", "image", "mask"]).to_csv(
        folder / "scans.csv", index=False
    )
    return load_study(open_study(folder, settings), Requirements(outcome="none"), cache=False)


def codes(study):
    return [problem.code for problem in study.problems.errors]


@pytest.mark.parametrize("visit", ["baseline", "followup"])
@pytest.mark.parametrize(
    ("saved", "is_lost"),
    [({"origin": (0, 0, 0)}, True), ({}, True), ({"origin": (0, 0, 0), "pad": 2}, True), ({"pad": 2}, False)],
)
def test_a_visit_that_lost_its_spacing(tmp_path, visit, saved, is_lost):
    for other in ("baseline", "followup"):
        write(tmp_path, other)
    write(tmp_path, visit, (1, 1, 1), **saved)
    assert codes(loaded(tmp_path)) == ["spacing-lost"] * is_lost
    assert codes(loaded(tmp_path, {"visits": {"confirmed_spacing": "A"}})) == []


def test_a_visit_on_another_scale(tmp_path):
    uptake = np.where(BALL, 6, 1) * np.random.default_rng(0).uniform(0.8, 1.2, BALL.shape)
    write(tmp_path, "baseline", values=uptake)
    for factor, expected in ((0.5, []), (0.02, ["other-scale"])):
        write(tmp_path, "followup", values=uptake * factor)
        assert codes(loaded(tmp_path, {"extraction": {"modality": "pet"}})) == expected


def test_a_picture_stretched_to_a_byte_is_no_ct(tmp_path):
    values = np.random.default_rng(0).normal(100, 8, BALL.shape)
    values[0, 0, 1], values[10, 0, 1] = 0, 255
    write(tmp_path, "baseline", values=values)
    with pytest.raises(deltarad.InputError, match="held to 0 to 255"):
        deltarad.extract(tmp_path / "baseline_image.nii.gz", tmp_path / "baseline_mask.nii.gz")


@pytest.mark.parametrize(
    ("lesion", "around", "is_ct"), [(60, 190, True), (190, 60, True), (60, 320, True), (-960, -1800, False)]
)
def test_an_enhanced_crop_is_a_ct_and_one_offset_twice_is_not(tmp_path, lesion, around, is_ct):
    values = np.where(BALL, lesion, around) + np.random.default_rng(0).normal(0, 12, BALL.shape)
    write(tmp_path, "baseline", values=values.astype(np.int16))
    with nullcontext() if is_ct else pytest.raises(deltarad.InputError, match="applied twice"):
        found = deltarad.extract(tmp_path / "baseline_image.nii.gz", tmp_path / "baseline_mask.nii.gz")
        assert found.mean_hu[0] == pytest.approx(lesion, abs=2)


def test_each_step_is_recorded_for_its_lesion(tmp_path):
    for visit in ("baseline", "followup"):
        write(tmp_path, visit)
    mask = sitk.ReadImage(tmp_path / "followup_mask.nii.gz")
    finer = sitk.Resample(
        mask, (51, 51, 50), sitk.Transform(), sitk.sitkNearestNeighbor, mask.GetOrigin(), (0.5, 0.5, 1)
    )
    sitk.WriteImage(finer, tmp_path / "followup_mask.nii.gz")
    (note,) = loaded(tmp_path).problems.remarks
    assert "resampled" in note and note.endswith("(1): A lesion 1 at followup.")


def test_the_reference_objects_give_their_suv_through_extract(reference_data):
    for path in sorted((reference_data / "pet_suv").glob("*.zip")):
        with zipfile.ZipFile(path) as archive:
            folders = {
                name.split("/")[-2]: name.rpartition("/")[0] for name in archive.namelist() if "/" in name
            }
        found = deltarad.extract(
            path / folders["PT"], path / folders["RS"], settings={"extraction": {"modality": "pet"}}
        )
        # One object stores its SUV by surface area to two decimals, which is 0.04 by weight.
        assert found.suv_max[0] == pytest.approx(3.98 if path.stem == "DRO_2_3" else 4, abs=0.005), path.name


@pytest.mark.parametrize(("side", "is_lost"), [(512, True), (360, False)])
def test_a_scanners_matrix_without_a_voxel_size_at_both_visits(tmp_path, side, is_lost):
    for visit in ("baseline", "followup"):
        write(tmp_path, visit, (1, 1, 1), (0, 0, 0), pad=((0, 0), (0, side - 32), (0, side - 32)))
    assert codes(loaded(tmp_path)) == ["spacing-lost"] * 2 * is_lost
    assert codes(loaded(tmp_path, {"visits": {"confirmed_spacing": "A"}})) == []
