"""Following simulated lesions, painted at the landmarks of a real pair of lung scans."""

import numpy as np
import pytest
import SimpleITK as sitk
from bodies import ball, body_scan, moved, scan_of

from deltarad.imaging.whole_scan import load_scan
from deltarad.tracking.following import follow_outlines
from deltarad.tracking.places import dice, outline_of, radius_mm, volume_mm3
from deltarad.tracking.registration.registering import Registration, register_scans

# A landmark's row, and the lesion's radius in mm at each visit.
COURSES = {"shrunk": (2, 13, 8), "grown": (1, 8, 12), "vanished": (3, 10, 0)}


def painted(scan, outlines):
    values = scan.values.copy()
    for outline in outlines:
        noise = np.random.default_rng(0).normal(30, 15, outline.inside.sum())
        values[outline.box.slices][outline.inside] = noise
    return scan_of(values, scan.grid.origin_mm, scan.grid.steps_mm)


@pytest.fixture(scope="module")
def lung(reference_data):
    folder = reference_data / "pairs" / "lung"
    starts, ends = np.hsplit(np.loadtxt(folder / "landmarks.csv", delimiter=",", skiprows=1), 2)
    return load_scan(folder / "baseline.nii.gz"), load_scan(folder / "followup.nii.gz"), starts, ends


@pytest.fixture(scope="module")
def courses(lung):
    """By name: what was found, the true later outline, and a way to follow a mask of that lesion again."""
    first, second, starts, ends = lung
    earlier = [ball(first.grid, starts[row], radius) for row, radius, _ in COURSES.values()]
    later = [ball(second.grid, ends[row], radius) if radius else None for row, _, radius in COURSES.values()]
    baseline, followup = painted(first, earlier), painted(second, filter(None, later))
    registration = register_scans(baseline, followup)

    def follow(outlines):
        return follow_outlines(registration, baseline, outlines, followup)

    return dict(zip(COURSES, zip(follow(earlier), later, strict=True), strict=True)), follow


@pytest.mark.parametrize("name", ["shrunk", "grown"])
def test_a_lesion_is_outlined_at_its_new_size(courses, name):
    found, true = courses[0][name]
    assert found.finding == "proposed"
    assert dice(found.outline, true) > 0.85
    assert volume_mm3(found.outline) == pytest.approx(volume_mm3(true), rel=0.15)


def test_a_vanished_lesion_gets_its_place_and_no_outline(courses, lung):
    found, _ = courses[0]["vanished"]
    assert (found.finding, found.outline) == ("vanished", None)
    assert np.linalg.norm(found.centre_mm - lung[3][3]) < 4


def test_a_generous_reader_has_the_same_margin_at_follow_up(courses, lung):
    (found,) = courses[1]([ball(lung[0].grid, lung[2][2], 13 + 1.3)])
    assert radius_mm(found.outline) == pytest.approx(8 + 1.3, abs=0.5)


def test_a_real_lesion_that_has_not_changed_keeps_its_features(reference_data):
    folder = reference_data / "images" / "pyradiomics_lung"
    baseline = load_scan(folder / "lung2_image.nrrd")
    mask = sitk.Resample(*(sitk.ReadImage(folder / f"lung2_{part}.nrrd") for part in ("label", "image")))
    drawn = outline_of(np.argwhere(load_scan(mask).values), baseline.grid)
    noisy = (baseline.values + np.random.default_rng(0).normal(0, 3, baseline.values.shape)).astype(
        np.float32
    )
    followup = scan_of(noisy, np.add(baseline.grid.origin_mm, (5, -3, 8)), baseline.grid.steps_mm)
    (found,) = follow_outlines(register_scans(baseline, followup), baseline, [drawn], followup)
    before, after = baseline.values[drawn.box.slices][drawn.inside], noisy[found.outline.box.slices]
    after = after[found.outline.inside]
    assert len(after) == pytest.approx(len(before), rel=0.02)
    assert after.mean() == pytest.approx(before.mean(), abs=3)
    assert after.var() == pytest.approx(before.var(), rel=0.05)


def test_lesions_that_merged_share_the_mass_and_are_doubtful(lung):
    first, second, starts, ends = lung
    earlier = [ball(first.grid, starts[2] + [0, offset, 0], 7) for offset in (-9, 9)]
    mass = ball(second.grid, ends[2], 18)
    baseline, followup = painted(first, earlier), painted(second, [mass])
    one, other = follow_outlines(register_scans(baseline, followup), baseline, earlier, followup)
    assert one.outline.overlap(other.outline) == 0
    assert volume_mm3(one.outline) + volume_mm3(other.outline) == pytest.approx(volume_mm3(mass), rel=0.25)
    assert all(each.doubt >= 0.5 and "merged" in each.reason for each in (one, other))


def test_a_lesion_beyond_the_scan_is_not_found():
    baseline, followup = body_scan(z_mm=(-90, 45)), body_scan(is_moved=True, z_mm=(-45, 90))
    lesion = ball(baseline.grid, (0, 0, -78), 6)
    (found,) = follow_outlines(register_scans(baseline, followup), baseline, [lesion], followup)
    assert (found.finding, found.outline) == ("not found", None)
    assert "outside" in found.reason


def test_a_failed_registration_finds_nothing_and_says_why():
    scan = body_scan()
    (found,) = follow_outlines(Registration("It failed."), scan, [ball(scan.grid, (0, 0, 0), 6)], scan)
    assert (found.finding, found.centre_mm, found.reason) == ("not found", None, "It failed.")


def test_another_modality_gets_the_place_but_no_outline():
    baseline, followup = (
        scan_of(np.maximum(scan.values + 300, 0), scan.grid.origin_mm, scan.grid.steps_mm)
        for scan in (body_scan(), body_scan(is_moved=True))
    )
    lesion = ball(baseline.grid, (0, 0, 0), 6)
    (found,) = follow_outlines(register_scans(baseline, followup), baseline, [lesion], followup)
    assert (found.finding, found.outline) == ("not found", None)
    assert "only on CT" in found.reason
    assert np.allclose(found.centre_mm, moved(np.zeros(3)), atol=1.5)
