"""The Outlines screen in Chromium, on synthetic chests whose lesions are known."""

import re
from io import BytesIO
from urllib.parse import urlencode

import numpy as np
import pytest
import SimpleITK as sitk
from chest_studies import (
    BASELINE,
    FOLLOWUP,
    LATER,
    LEFT_LOWER,
    RIGHT_UPPER,
    loaded,
    proposals,
    write_tables,
    write_visit,
)
from imaging.dicom_builders import NAME, RECORD_NUMBER, ct_slices, save_series
from PIL import Image
from playwright.sync_api import expect
from scipy import ndimage

import deltarad
from deltarad.cohort.lesion_table import State, Visit
from deltarad.commands.demo.chest import Ball, scan_chest
from deltarad.files import digest
from deltarad.study.editing.log import read_decisions

BEFORE = {1: (RIGHT_UPPER, 40), 2: (LEFT_LOWER, 24)}
AFTER = {1: (RIGHT_UPPER, 26)}
WIDTH_MM, SLICE_MM = 320, 3
MARKUP = '<img src=x onerror="window.hit=1">&amp;\'</script>'


def settle(page):
    expect(page.locator("#reading")).to_have_attribute("aria-busy", "false")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def opened(open_tab, workbench, patient):
    page = open_tab(workbench, f"/outlines?{urlencode({'patient': patient})}")
    expect(page.locator(".pane[data-slice]")).to_have_count(6)
    settle(page)
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def asks(page, text):
    expect(page.locator("#question")).to_contain_text(text)
    settle(page)


def large(page, side):
    return page.locator(".pane.main").nth(side)


def drag(page, side, points_mm, field_mm):
    """Each point is to the right of and below the middle of a large view, which spans `field_mm`."""
    box = large(page, side).bounding_box()
    scale = min(box["width"], box["height"]) / field_mm
    pixels = np.multiply(points_mm, scale) + np.array(
        [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    )
    page.mouse.move(*pixels[0])
    page.mouse.down()
    page.mouse.move(*pixels[-1], steps=3)
    page.mouse.up()


def scroll_to(page, z_mm):
    """With the wheel, in the baseline, whose middle slice is at 0."""
    wanted, now = 30 + round(z_mm / SLICE_MM), int(large(page, 0).get_attribute("data-slice"))
    large(page, 0).hover()
    for _ in range(abs(wanted - now)):
        page.mouse.wheel(0, 100 if wanted < now else -100)
    expect(large(page, 0)).to_have_attribute("data-slice", str(wanted))


def draw_across(page, place, diameter):
    """In the whole view as a radiologist hangs it: the patient's left is on the right, and the back below."""
    x, y, z = place
    press(page, "w")
    scroll_to(page, z)
    drag(page, 0, [(x - diameter / 2, y), (x + diameter / 2, y)], WIDTH_MM)


def long_axes(page, lesion):
    return [
        float(text.split()[0])
        for text in page.locator(f"[data-lesion='{lesion}'] .size").all_inner_texts()
        if text
    ]


def write_export(folder):
    for patient in ("P1", "P2"):
        for date, session, lesions in (("20200101", BASELINE, BEFORE), ("20200401", FOLLOWUP, AFTER)):
            image, _ = scan_chest(0, session, {label: Ball(*ball) for label, ball in lesions.items()})
            place = {"spacing": image.GetSpacing(), "origin": image.GetOrigin()}
            names = {"StudyDate": date, "PatientID": RECORD_NUMBER + patient, "PatientName": NAME + patient}
            slices = ct_slices(sitk.GetArrayFromImage(image), intercept=-1024, **place, **names)
            save_series(slices, folder / patient / date)


def write_study(folder, patient="A"):
    both = AFTER | {2: (LEFT_LOWER, 20)}
    visits = (("baseline", BASELINE, BEFORE), ("followup", FOLLOWUP, both), ("T2", LATER, both))
    return [write_visit(folder, "A", *visit) | {"patient": patient} for visit in visits]


def test_from_a_dicom_export_without_masks_to_accepted_outlines(tmp_path, open_workbench, open_tab):
    write_export(tmp_path)
    scans = {path: digest(path) for path in tmp_path.rglob("IM*")}
    deltarad.init(tmp_path)
    page = opened(open_tab, open_workbench(tmp_path), "P1")
    asks(page, "Drag a line across a lesion")

    draw_across(page, *BEFORE[1])
    asks(page, "Lesion 1 at baseline: is this outline right?")
    press(page, "Enter")
    asks(page, "Lesion 1 at followup: is this outline right?")
    expect(page.locator("#totals")).to_contain_text("so far")
    press(page, "Enter")
    asks(page, "All is decided")

    draw_across(page, *BEFORE[2])
    asks(page, "Lesion 2 at baseline")
    press(page, "Enter")
    asks(page, "Lesion 2 at followup")
    press(page, "v")
    asks(page, "All is decided")
    expect(page.locator("#totals .badge")).to_have_text("PR")
    shown = long_axes(page, 1) + long_axes(page, 2)
    assert shown == pytest.approx([40, 26, 24], abs=4)
    assert NAME.split("^")[0] not in page.content()

    press(page, "Enter")
    expect(page.locator("#patient")).to_have_text("P2")
    asks(page, "Drag a line across a lesion")
    assert page.url.endswith("patient=P2")
    page.go_back()
    asks(page, "All is decided")

    table = proposals(tmp_path)
    assert list(table.decision) == ["accepted"] * 4
    centres = table[table.finding == "proposed"][["x", "y", "z"]].astype(float)
    truth = [BASELINE.where(RIGHT_UPPER), FOLLOWUP.where(RIGHT_UPPER), BASELINE.where(LEFT_LOWER)]
    assert np.abs(centres.to_numpy() - truth).max() < 3
    (tmp_path / "study.toml").write_text('[extraction]\nfamilies = ["morphology"]\n')
    (tmp_path / "patients.csv").write_text("patient,excluded\nP1,\nP2,not read yet\n")
    study = loaded(tmp_path)
    first, second = study.lesions
    assert not study.problems.errors and second.state is State.VANISHED
    measured = [first.at(Visit.BASELINE), first.at(Visit.FOLLOWUP), second.at(Visit.BASELINE)]
    assert [round(one.record.long_axis_mm, 1) for one in measured] == shown
    assert {path: digest(path) for path in scans} == scans


def write_block(folder):
    """A block in air, stored in sagittal slices from the head down, and where it is along x, y and z."""
    hu = np.full((40, 100, 120), -1000, dtype=np.int16)
    hu[22:34, 20:48, 60:100] = 200
    image = sitk.GetImageFromArray(hu)
    image.SetSpacing((1, 1, 3))
    sitk.WriteImage(sitk.DICOMOrient(image, "PIR"), folder / "block.nii.gz")
    row = {"patient": "B", "timepoint": "baseline", "image": "block.nii.gz", "mask": ""}
    # From the middle of the scan, to the patient's left, back and head.
    return row, {"L": (0, 40), "P": (-30, -2), "S": (6, 42)}


def bright_extent(view, field_mm):
    """To the right of and below the middle of a view, in mm."""
    greys = np.array(Image.open(BytesIO(view.screenshot())).convert("L"))
    rows, columns = np.nonzero(ndimage.binary_opening(greys > 128, np.ones((7, 7))))
    ends = [(columns.min(), columns.max() + 1), (rows.min(), rows.max() + 1)]
    return (ends - np.divide(greys.shape[::-1], 2)[:, None]) * field_mm / min(greys.shape)


def test_each_plane_hangs_as_its_letters_say_and_is_true_to_scale(tmp_path, open_workbench, open_tab):
    row, extents = write_block(tmp_path)
    extents["I"] = tuple(-mm for mm in extents["S"][::-1])
    page = open_tab(open_workbench(write_tables(tmp_path, [row])), "/outlines")
    # A scan stops at the edges of its view. In a view that is not wide, it has room to move sideways.
    page.set_viewport_size({"width": 1366, "height": 900})
    expect(page.locator(".message").last).to_have_text("This patient has no follow-up scan.")
    expect(large(page, 0)).to_have_attribute("data-slice", "20")
    press(page, "Escape", "2", "o", "PageUp")
    drag(page, 0, [(20, -16)], 120)
    for letters in ("ALPR", "SLIR", "SPIA"):
        expect(page.locator(".pane[data-slice]")).to_have_count(3)
        settle(page)
        assert "".join(large(page, 0).locator(".letter").all_inner_texts()) == letters
        expected = [extents[letter] for letter in letters[1:3]]
        assert np.abs(bright_extent(large(page, 0), 120) - expected).max() < 0.75
        press(page, "p")
    drag(page, 0, [(20, -16)], 120)
    expect(page.locator(".value").first).to_have_text("200 HU")

    # Zooming keeps what is under the mouse in its place, and a drag with Shift pans with any tool.
    before = bright_extent(large(page, 0), 120)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(large(page, 0)).to_have_attribute("aria-busy", "false")
    press(page, "b")
    zoomed, under_mouse = bright_extent(large(page, 0), 120), np.array([[20], [-16]])
    assert np.abs(zoomed[0] - (under_mouse + (before - under_mouse) * 1.01**20)[0]).max() < 0.75
    page.keyboard.down("Shift")
    drag(page, 0, [(0, 0), (3, 0)], 120)
    page.keyboard.up("Shift")
    settle(page)
    assert np.abs(bright_extent(large(page, 0), 120)[0] - zoomed[0] - 3).max() < 0.75
    assert not (tmp_path / "proposals.csv").exists()


def await_fine_registration(page, count=1):
    """The page is ready with a rough one. `count` is how many pairs of scans it has shown."""
    answers = "performance.getEntriesByType('resource').filter((one) => one.name.includes('roughly=false'))"
    for _ in range(1200):
        if page.evaluate(f"{answers}.length") >= count:
            return settle(page)
        page.wait_for_timeout(100)
    raise AssertionError("The fine registration did not arrive.")


def test_the_visits_scroll_together(tmp_path, open_workbench, open_tab):
    page = opened(open_tab, open_workbench(write_tables(tmp_path, write_study(tmp_path))), "A")
    await_fine_registration(page)
    expect(page.locator(".window").first).to_have_text("W 1400  L -400")

    # In the coronal view the head is at the top, so a click above the middle goes towards it.
    press(page, "w")
    coronal = page.locator(".pane.small").first
    size = coronal.bounding_box()
    coronal.click(position={"x": size["width"] / 2, "y": size["height"] / 2 - 0.1 * size["width"]})
    expect(large(page, 0)).to_have_attribute("data-slice", re.compile("^4[01]$"))

    # The table moved by 210 mm, and a deeper breath made the chest 5% longer.
    scroll_to(page, -60)
    expect(large(page, 1)).to_have_attribute("data-slice", re.compile("^(8|9|10)$"))
    press(page, "t", "PageUp", "t")
    before = int(large(page, 1).get_attribute("data-slice"))
    assert before <= 10
    press(page, "ArrowUp")
    expect(large(page, 1)).to_have_attribute("data-slice", str(before + 1))

    page.get_by_label("Follow-up shown").select_option("T2")
    expect(page.locator("[aria-current=true]")).to_contain_text("T2")
    await_fine_registration(page, count=2)
    expect(large(page, 1)).to_have_attribute("data-slice", re.compile("^4[012]$"))
    assert not (tmp_path / "proposals.csv").exists()


def stroke(page, side=0, reach_mm=30):
    press(page, "b")
    drag(page, side, [(0, 0), (0, reach_mm)], 160)


def test_a_second_tab_and_a_kill_in_mid_edit_lose_nothing(tmp_path, open_workbench, open_tab):
    workbench = open_workbench(write_tables(tmp_path, write_study(tmp_path)))
    first, second = (opened(open_tab, workbench, "A") for _ in range(2))
    drawn = long_axes(first, 1)
    stroke(first)
    asks(first, "Lesion 1 at baseline: is this outline right?")
    painted = long_axes(first, 1)
    assert painted[0] == pytest.approx(17 + 30 + 4, abs=3) and painted[1:] == drawn[1:]

    stroke(second, reach_mm=-40)
    expect(second.locator("#failed")).to_contain_text("changed in another tab")
    settle(second)
    assert long_axes(second, 1) == painted
    press(second, "Control+z")
    assert long_axes(second, 1) == drawn
    press(second, "Control+y", "Enter")
    asks(second, "All is decided")

    with second.expect_request("**/edit"):
        stroke(second, side=1)
    workbench.process.kill()
    workbench.process.wait()
    settle(second)
    stroke(second, side=1, reach_mm=-40)
    expect(second.locator("#failed")).to_contain_text("does not answer")

    page = opened(open_tab, open_workbench(tmp_path), "A")
    assert long_axes(page, 1)[0] == painted[0]
    expect(page.locator("[data-lesion='1'] .badge").first).to_have_text("accepted")
    # The stroke in flight is there whole and waits for a decision, or is not there at all.
    status = page.locator("[data-lesion='1'] .badge").nth(1).inner_text()
    expected = {"your mask": drawn[1], "to accept": 11 + 30 + 4}[status]
    assert long_axes(page, 1)[1] == pytest.approx(expected, abs=3)
    actions = [one.action for one in read_decisions(tmp_path)]
    assert actions[:4] == ["edited outline", "undo", "redo", "accepted"]


def test_names_full_of_html_stay_text(tmp_path, open_workbench, open_tab):
    patient, lesion, visit = (f"{kind}{MARKUP}" for kind in ("../p", "l", "v"))
    rows = write_study(tmp_path, patient)
    rows[2]["timepoint"] = visit
    write_tables(tmp_path, [row | {"label": "1", "lesion": lesion} for row in rows])
    page = opened(open_tab, open_workbench(tmp_path), patient)
    page.get_by_label("Follow-up shown").select_option(index=1)
    settle(page)
    stroke(page, side=1)
    asks(page, f"Lesion {lesion} at {visit}: is this outline right?")
    press(page, "Enter", "m")
    expect(page.locator("#failed")).to_contain_text("First outline the merged mass")
    expect(page.locator("#patient")).to_have_text(patient)
    expect(page.locator("#lesions h2")).to_have_text(lesion)
    expect(page.locator("#totals")).to_contain_text(visit)
    assert page.locator("img").count() == 0 and page.evaluate("window.hit") is None
    (row,) = proposals(tmp_path).itertuples()
    assert (row.patient, row.timepoint, row.matches, row.decision) == (patient, visit, lesion, "accepted")
    assert re.fullmatch(r"proposals/[\w-]+/[\w-]+\.nii\.gz", row.mask)


def test_the_lesions_keep_their_places_while_the_patient_is_open(tmp_path, open_workbench, open_tab):
    page = opened(open_tab, open_workbench(write_tables(tmp_path, write_study(tmp_path))), "A")
    header = "patient,timepoint,lesion,finding,matches,mask,doubt,decision\n"
    (tmp_path / "proposals.csv").write_text(f"{header}A,T2,2,not found,2,,0.9,\n")
    stroke(page)
    expect(page.locator("#failed")).to_contain_text("changed in another tab")
    settle(page)
    assert page.locator("#lesions h2").all_inner_texts() == ["1", "2"]
    page.reload()
    expect(page.locator("#lesions h2")).to_have_text(["2", "1"])
