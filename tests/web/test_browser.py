"""A running `deltarad serve`, as a clinician uses it in Chromium."""

import re

import pytest
import SimpleITK as sitk
from playwright.sync_api import expect
from web.sending import as_dicom, relabelled

MARKUP = "<img src=x onerror=\"document.title='ran'\"></title><script>x</script>&amp;"


def fill(tab, server, person):
    tab.goto(server.url)
    for name, value in person.data.items():
        (tab.fill if name == "patient" else tab.select_option)(f"[name={name}]", value)
    for name, path in person.files.items():
        tab.set_input_files(f"[name={name}]", path)


def scored(tab):
    tab.get_by_role("button", name="Score this patient").click()
    tab.get_by_role("button", name="Next patient").wait_for()
    return float(tab.get_attribute("#probability", "data-value"))


def test_from_upload_to_the_patients_page(tab, server, patients):
    person, requests = patients[2], []
    tab.on("request", lambda request: requests.append(request.url))
    fill(tab, server, person)
    expect(tab.get_by_text(person.files["followup_mask"].name)).to_be_visible()
    tab.evaluate(
        """line => new MutationObserver(() => (window.said ??= []).push(line.textContent))
            .observe(line, {childList: true})""",
        tab.query_selector("#status"),
    )
    assert scored(tab) == pytest.approx(person.probability, abs=1e-9)
    assert re.search("Uploading.*Measuring", " ".join(tab.evaluate("said")))
    assert all(url.startswith((server.url, "data:")) for url in requests)
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Save").click()
    assert "Patient 002" in download.value.path().read_text(encoding="utf-8")
    tab.get_by_role("button", name="Change the entries").click()
    expect(tab.locator("[name=sex]")).to_have_value(person.data["sex"])
    tab.select_option("[name=sex]", "male" if person.data["sex"] == "female" else "female")
    assert scored(tab) != pytest.approx(person.probability)
    tab.get_by_role("button", name="Next patient").click()
    expect(tab.locator("[name=sex]")).to_have_value("")


def test_a_bad_mask_is_named_and_can_be_replaced(tab, server, patients):
    person = patients[3]
    mask = sitk.ReadImage(str(person.files["followup_mask"]))
    mask.SetOrigin((900, 0, 0))
    sitk.WriteImage(mask, str(moved := person.files["followup_mask"].with_name("moved.nrrd")))
    fill(tab, server, person)
    wrong = {"name": "<b>other patient.nrrd", "mimeType": "", "buffer": moved.read_bytes()}
    tab.set_input_files("[name=followup_mask]", wrong)
    tab.get_by_role("button", name="Score this patient").click()
    message = tab.get_by_role("alert").inner_text()
    assert "<b>other patient.nrrd" in message
    assert str(server.scratch) not in message
    tab.set_input_files("[name=followup_mask]", person.files["followup_mask"])
    assert scored(tab) == pytest.approx(person.probability, abs=1e-9)


def test_a_patient_id_full_of_html_stays_text(tab, server, patients):
    fill(tab, server, patients[4])
    tab.fill("[name=patient]", MARKUP)
    scored(tab)
    assert tab.inner_text("h1") == tab.title() == f"Patient {MARKUP}"
    assert tab.locator("body script, img[src=x]").count() == 0


def test_a_renamed_lesion_is_paired_and_a_node_marked_in_the_table(tab, server, patients, tmp_path):
    person = patients[5]
    fill(tab, server, person)
    tab.get_by_label("1 is a lymph node").check()
    tab.set_input_files("[name=followup_mask]", relabelled(person.files["followup_mask"], tmp_path, {2: 7}))
    expect(tab.get_by_label("Follow-up outline 7")).to_be_visible()
    expect(tab.get_by_label("2 at follow-up")).to_have_value("")
    expect(tab.get_by_label("1 is a lymph node")).to_be_checked()
    tab.get_by_label("2 at follow-up").select_option(label="Outline 7")
    expect(tab.get_by_label("Follow-up outline 7")).to_be_hidden()
    assert scored(tab) == pytest.approx(person.probability, abs=1e-9)
    assert tab.inner_text("main").count("short axis") == 1


def test_a_mistyped_label_is_named_and_offers_no_vanishing(tab, server, patients):
    fill(tab, server, patients[5])
    tab.get_by_text("Label and acquisition").last.click()
    tab.fill("[name=followup_label]", "GVT")
    tab.get_by_role("button", name="Score this patient").click()
    expect(tab.get_by_role("alert")).to_contain_text("has no label GVT")
    assert "Vanished" not in tab.inner_text("main")


def test_what_was_vouched_for_is_unticked_by_a_change_of_files(tab, server, patients):
    fill(tab, server, patients[5])
    for field, path in patients[6].files.items():
        for box in tab.locator("#checks input").all():
            box.check()
        tab.set_input_files(f"[name={field}]", path)
        expect(tab.locator("#checks input:checked")).to_have_count(0)


def reload(tab):
    expect(tab.locator("html")).to_have_attribute("data-kept", "true")
    tab.reload()


def test_back_and_reload_lose_nothing_until_the_next_patient(tab, server, patients):
    person = patients[6]
    fill(tab, server, person)
    tab.get_by_label("2 is a lymph node").check()
    tab.check("[name=pairing_checked]")
    reload(tab)
    expect(tab.get_by_label("2 is a lymph node")).to_be_checked()
    expect(tab.locator("[name=pairing_checked]")).to_be_checked()
    assert scored(tab) == pytest.approx(person.probability, abs=1e-9)
    reload(tab)
    expect(tab.locator("#probability")).to_be_visible()
    tab.go_back()
    expect(tab.get_by_text(person.files["followup_mask"].name)).to_be_visible()
    expect(tab.locator("[name=patient]")).to_have_value("006")
    tab.go_forward()
    tab.get_by_role("button", name="Next patient").click()
    expect(tab.locator("[name=patient]")).to_have_value("")
    stored = """() => new Promise(done => indexedDB.open("deltarad-serve").onsuccess = ({target}) => {
        const files = target.result.transaction("files").objectStore("files");
        files.count().onsuccess = event => done(event.target.result);
    })"""
    assert (tab.evaluate(stored), tab.locator(".chosen:not(:empty)").count()) == (0, 0)


def test_a_filled_file_box_shows_the_keyboards_focus(tab, server, patients):
    fill(tab, server, patients[6])
    box = tab.locator(".file").first
    expect(box).to_have_css("outline-style", "none")
    tab.focus("[name=baseline_mask]")
    tab.keyboard.press("Shift+Tab")
    tab.keyboard.press("Shift+Tab")
    expect(box).to_have_css("outline-style", "solid")


def drop(tab, selector, path):
    """As from a file manager."""
    tab.locator(selector).scroll_into_view_if_needed()
    box, session = tab.locator(selector).bounding_box(), tab.context.new_cdp_session(tab)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send(
            "Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
        )


def test_dicom_folders_are_dropped_or_chosen_and_their_dates_are_not_saved(tab, server, patients, tmp_path):
    person = patients[7]
    fill(tab, server, person)
    as_dicom(person.files["baseline_image"], tmp_path / "Früher" / "CT")
    later = as_dicom(person.files["followup_image"], tmp_path / "later", StudyDate="20200301")
    drop(tab, "[name=baseline_image]", tmp_path / "Früher")
    with tab.expect_file_chooser() as chooser:
        tab.get_by_role("button", name="Choose a DICOM folder").last.click()
    chooser.value.set_files(later)
    for name in ("Früher (20 files)", "later (20 files)"):
        expect(tab.get_by_text(name)).to_be_visible()
    assert scored(tab) == pytest.approx(person.probability, abs=1e-9)
    assert re.search(r"Baseline scan\s*2020-01-01\s*Follow-up scan\s*2020-03-01", tab.inner_text("main"))
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Save").click()
    assert "2020-0" not in download.value.path().read_text(encoding="utf-8")


def test_a_script_can_give_a_mask_that_is_missing(tab, server, patients):
    person = patients[8]
    fill(tab, server, person)
    tab.set_input_files("[name=followup_mask]", [])
    expect(tab.locator("[data-mask=missing]")).to_have_attribute("data-visit", "followup")
    tab.evaluate(
        """bytes => import("/static/serve/form.js")
            .then(({setMask}) => setMask("followup", new Blob([Uint8Array.from(bytes)])))""",
        list(person.files["followup_mask"].read_bytes()),
    )
    assert scored(tab) == pytest.approx(person.probability, abs=1e-9)
