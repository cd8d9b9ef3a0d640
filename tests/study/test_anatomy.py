"""The checks that look at the scans: a lesion's place in the body, and the image under its outline."""

import numpy as np
import pytest
import SimpleITK as sitk
from chest_studies import (
    BASELINE,
    FOLLOWUP,
    LEFT_UPPER,
    RIGHT_LOWER,
    RIGHT_UPPER,
    loaded,
    write_tables,
    write_visit,
)

from deltarad.imaging.coarse_copy import CoarseCopier
from deltarad.imaging.opening import open_image
from deltarad.report.review import write_review


def pair(folder, later):
    rows = [
        write_visit(folder, "A", "baseline", BASELINE, {1: (RIGHT_UPPER, 24)}),
        write_visit(folder, "A", "followup", FOLLOWUP, later),
    ]
    return write_tables(folder, rows)


@pytest.mark.parametrize("diameter", [10, 44])
def test_a_right_pair_passes_wherever_the_table_stood(tmp_path, diameter):
    study = loaded(pair(tmp_path, {1: (RIGHT_UPPER, diameter)}))
    assert not study.problems.errors and not study.review[0].doubts
    assert not study.review[0].lesions[0].doubts


@pytest.mark.parametrize("place", [LEFT_UPPER, RIGHT_LOWER])
def test_a_patients_only_lesion_is_verified(tmp_path, place):
    (problem,) = loaded(pair(tmp_path, {1: (place, 24)})).problems.errors
    assert problem.code == "pairing" and "from its baseline place in the body" in problem.message
    with (tmp_path / "study.toml").open("a") as settings:
        settings.write('[visits]\nconfirmed_pairing = ["A"]\n')
    assert not loaded(tmp_path).problems.errors


def test_another_patients_mask_is_a_doubt(tmp_path):
    write_visit(tmp_path, "B", "baseline", BASELINE, {1: (LEFT_UPPER, 24)})
    row = write_visit(tmp_path, "A", "baseline", BASELINE, {1: (RIGHT_UPPER, 24)})
    study = loaded(write_tables(tmp_path, [row | {"mask": "B-baseline-mask.nii.gz"}]))
    assert not study.problems.errors
    assert "shows no lesion that fits this outline" in study.review[0].lesions[0].doubts[0]


def test_the_review_page_has_an_index_and_shows_where_a_lesion_lies(tmp_path):
    study = loaded(pair(tmp_path, {1: (RIGHT_UPPER, 20)}))
    write_review(study.review, study.settings, tmp_path)
    page = (tmp_path / "review.html").read_text(encoding="utf-8")
    assert 'href="#patient-1"' in page and 'id="patient-1"' in page and page.count("Where in the body") == 2
    located = study.review[0].lesions[0].baseline.locator.inside
    row, column = np.argwhere(located).mean(axis=0) / located.shape
    assert row < 0.4 and column < 0.4  # the head is up, and the patient's right is on the left


@pytest.mark.parametrize("orientation", ["LPS", "RAI", "ASL"])
def test_a_coarse_copy_of_a_ramp_has_the_ramps_value_at_each_of_its_places(orientation):
    z, y, x = np.indices((31, 50, 47)) * np.array([2.5, 1.0, 1.5])[:, None, None, None]
    image = sitk.GetImageFromArray((x + 2 * y + 3 * z).astype(np.float32))
    image.SetSpacing((1.5, 1, 2.5))
    scan = open_image(sitk.DICOMOrient(image, orientation), None)
    copier = CoarseCopier(scan.grid)
    for first, slab in scan.slabs(copier.slices_needed()):
        copier.add(first, slab)
    copy = copier.copy()
    places = copy.grid.to_world(np.moveaxis(np.indices(copy.shape), 0, -1))
    expected = np.minimum(places @ (1, 2, 3), copy.lowest + 255 * copy.level)
    np.testing.assert_allclose(copy.values(), expected, atol=copy.level / 2 + 1e-3)
