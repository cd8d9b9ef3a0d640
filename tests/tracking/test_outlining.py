"""Outlines from a line or a click, on synthetic lesions of known shape and on real held-out ones."""

import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from outline_training import prompts
from scipy import ndimage

from deltarad.commands.outline import outline
from deltarad.errors import InputError
from deltarad.imaging.whole_scan import load_scan
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.proposing import DOUBTFUL, propose_outline

CENTRE = np.array([-40.0, 25.0, -310.0])
ACROSS = np.array([0.8, 0.6, 0.0])


def phantom(diameter_mm=20.0, *, spacing=(0.8, 0.8, 2.0), around=-820, lesion=35, side_mm=None):
    """A noisy, blurred ball at `CENTRE`, and its true mask."""
    counts = np.ceil((side_mm or max(50, 2.2 * diameter_mm)) / np.array(spacing)).astype(int)
    x, y, z = ((np.arange(count) - count // 2) * step for count, step in zip(counts, spacing, strict=True))
    truth = z[:, None, None] ** 2 + y[:, None] ** 2 + x**2 <= diameter_mm**2 / 4
    hu = around + (lesion - around) * ndimage.gaussian_filter(truth.astype(np.float32), (0.3, 0.6, 0.6))
    image = sitk.GetImageFromArray((hu + np.random.default_rng(0).normal(0, 12, hu.shape)).astype(np.int16))
    image.SetSpacing(spacing)
    image.SetOrigin(CENTRE + np.array([x[0], y[0], z[0]]))
    return image, truth


def line(diameter_mm=20.0, direction=ACROSS):
    return CENTRE + np.outer([-0.5, 0.5], direction) * diameter_mm


def array(mask):
    return sitk.GetArrayFromImage(mask) > 0


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def holds(mask, point):
    return bool(mask[mask.TransformPhysicalPointToIndex(list(point))])


def is_solid(inside):
    return ndimage.label(inside)[1] == 1 and np.array_equal(ndimage.binary_fill_holes(inside), inside)


@pytest.fixture(scope="module")
def ball():
    return phantom()


@pytest.mark.parametrize(
    ("diameter_mm", "spacing"),
    [(6, (0.6, 0.6, 1)), (20, (0.8, 0.8, 5)), (70, (1.5, 1.5, 3)), (200, (4, 4, 5))],
)
@pytest.mark.parametrize(
    ("around", "lesion"), [(-820, 35), (110, 55), (-100, 45)], ids=["lung", "liver", "fat"]
)
def test_a_ball_is_outlined_from_a_line_or_a_click(diameter_mm, spacing, around, lesion):
    image, truth = phantom(diameter_mm, spacing=spacing, around=around, lesion=lesion)
    assert dice(array(outline(image, line=line(diameter_mm))), truth) > 0.85
    assert dice(array(outline(image, point=CENTRE + ACROSS * diameter_mm / 5)), truth) > 0.8


@pytest.mark.parametrize("direction", [(0, 0, 1), (0.6, 0, 0.8), (0.48, 0.64, 0.6)])
def test_a_line_may_lie_in_any_plane(ball, direction):
    assert dice(array(outline(ball[0], line=line(direction=direction))), ball[1]) > 0.85


@pytest.mark.parametrize("orientation", ["RAI", "SLP", "AIR"])
@pytest.mark.parametrize("prompt", [{"line": line(), "add": [CENTRE + 13 * ACROSS]}, {"point": CENTRE}])
def test_the_order_of_the_files_axes_changes_nothing(ball, tmp_path, orientation, prompt):
    turned = sitk.DICOMOrient(ball[0], orientation)
    sitk.WriteImage(turned, tmp_path / "ct.nii.gz")
    mask, expected = outline(tmp_path / "ct.nii.gz", **prompt), outline(ball[0], **prompt)
    assert mask.GetSize() == turned.GetSize()
    for place in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert getattr(mask, place)() == pytest.approx(getattr(turned, place)(), abs=1e-4)
    assert np.array_equal(array(sitk.DICOMOrient(mask, "LPS")), array(expected))
    assert mask.GetMetaData("deltarad_doubt") == expected.GetMetaData("deltarad_doubt")


def test_a_scan_may_be_oblique():
    image, truth = phantom()
    turn = sitk.Euler3DTransform(CENTRE, 0.3, -0.2, 0.5)
    image.SetOrigin(turn.TransformPoint(image.GetOrigin()))
    image.SetDirection(turn.GetMatrix())
    assert dice(array(outline(image, line=line())), truth) > 0.85


@pytest.mark.parametrize("slices", [slice(12, None), slice(12, 13)], ids=["half", "one slice"])
def test_a_scan_may_end_in_the_lesion(ball, slices):
    image, truth = ball
    for prompt in ({"line": line()}, {"point": CENTRE}):
        assert dice(array(outline(image[:, :, slices], **prompt)), truth[slices]) > 0.8


@given(st.integers(0, 2**32 - 1), st.integers(0, 5), st.integers(0, 5), st.booleans())
@settings(max_examples=25)
def test_every_click_is_obeyed_by_one_solid_piece(ball, seed, adding, removing, has_line):
    clicks = CENTRE + np.random.default_rng(seed).normal(0, 7, (adding + removing, 3)).clip(-22, 22)
    prompt = {"line": line()} if has_line else {"point": CENTRE}
    mask = outline(ball[0], **prompt, add=clicks[:adding], remove=clicks[adding:])
    assert [holds(mask, click) for click in clicks] == [True] * adding + [False] * removing
    assert is_solid(array(mask))


def test_a_click_to_remove_in_the_very_middle_leaves_most_of_the_lesion(ball):
    mask = outline(ball[0], line=line(), remove=CENTRE)
    assert not holds(mask, CENTRE)
    assert is_solid(array(mask))
    assert dice(array(mask), ball[1]) > 0.5


@pytest.mark.parametrize("diameter_mm", [8, 20, 38])
def test_a_follow_up_is_outlined_at_its_new_size(diameter_mm):
    image, truth = phantom(diameter_mm, spacing=(0.8, 0.8, 1.25))
    scan = load_scan(image)
    proposal = propose_outline(scan, Prompt(point=tuple(CENTRE + np.array([2, -2, 1.5])), size_hint_mm=20))
    assert dice(array(scan.mask_image(proposal.outline)), truth) > 0.85
    assert proposal.presence > 0.5
    assert proposal.doubt < DOUBTFUL


@pytest.mark.parametrize("hu", [-820, 110])
def test_where_there_is_nothing_the_outline_is_doubtful_but_not_empty(hu):
    scan = load_scan(phantom(around=hu, lesion=hu)[0])
    proposal = propose_outline(scan, Prompt(point=tuple(CENTRE), size_hint_mm=20))
    assert proposal.presence < 0.5
    for one in (proposal, propose_outline(scan, Prompt(point=tuple(CENTRE)))):
        assert DOUBTFUL <= one.doubt <= 1
        assert is_solid(one.outline.inside)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({}, "either a line"),
        ({"line": line(), "point": CENTRE}, "not both"),
        ({"point": CENTRE * (-1, -1, 1)}, r"\(40, -25, -310\) lies outside the scan.*RAS"),
        ({"line": (CENTRE, CENTRE + 100)}, "line's end .* outside the scan"),
        ({"line": (CENTRE, CENTRE)}, "0 mm long"),
        ({"line": CENTRE}, "two points"),
        ({"line": (CENTRE, CENTRE[:2])}, "two points"),
        ({"point": (1, 2)}, "x, y and z"),
        ({"point": "liver"}, "x, y and z"),
        ({"point": (np.nan, 25, -310)}, "finite"),
        ({"point": CENTRE, "add": [(0, np.inf, 0)]}, "`add` must be .* finite"),
        ({"point": CENTRE, "remove": [CENTRE + 100]}, "click to remove .* outside the scan"),
        ({"point": CENTRE, "add": [CENTRE] * 101}, "limit of 100"),
        ({"point": CENTRE, "remove": [CENTRE + 0.1]}, "too close together"),
    ],
)
def test_a_prompt_that_cannot_be_followed_is_refused(ball, prompt, message):
    with pytest.raises(InputError, match=message):
        outline(ball[0], **prompt)


@pytest.mark.parametrize("size_mm", [0, -5, np.nan, 5000])
def test_an_impossible_earlier_size_is_refused(ball, size_mm):
    with pytest.raises(InputError, match="earlier size"):
        propose_outline(load_scan(ball[0]), Prompt(point=tuple(CENTRE), size_hint_mm=size_mm))


@pytest.mark.parametrize(
    "change",
    [
        lambda hu: hu + 1024,
        lambda hu: (hu - hu.mean()) / hu.std(),
        lambda hu: np.interp(hu, (-850, 50), (0, 255)).astype(np.uint8),
        lambda hu: (hu + 900) / 110,
        lambda hu: (hu > -400).astype(np.uint8),
    ],
    ids=["offset", "z-scores", "picture", "SUV", "mask"],
)
def test_a_scan_that_is_not_in_hu_is_refused(ball, change):
    image = sitk.GetImageFromArray(change(sitk.GetArrayFromImage(ball[0])))
    image.CopyInformation(ball[0])
    with pytest.raises(InputError, match="only on CT") as refusal:
        outline(image, line=line())
    assert "check_hu" not in str(refusal.value)


@pytest.mark.parametrize("name", ["R01-001", "LUNG1-002", "STS_006", "STS_043"])
def test_real_lesions_of_held_out_patients_are_outlined(reference_data, name):
    path = reference_data / "outlines" / f"{name}_image.nii.gz"
    drawn = sitk.ReadImage(path.with_name(f"{name}_mask.nii.gz"))
    places = np.argwhere(array(drawn)) * drawn.GetSpacing()[::-1]
    ends = prompts.longest_chord(places)[:, ::-1] + drawn.GetOrigin()
    assert dice(array(outline(path, line=ends.tolist())), array(drawn)) > 0.75


def test_a_prompt_is_made_without_heavy_imports():
    code = "import sys, deltarad.tracking.outlining.prompt; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
