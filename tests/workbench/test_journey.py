"""In Chromium, from a study with faults to its report."""

import json

import pandas as pd
from faulty_studies import write_clinical_sheet, write_faulty_study
from playwright.sync_api import expect

import deltarad
from deltarad.files import digest
from deltarad.study.editing.log import read_decisions


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def save(page, name="Save"):
    page.get_by_role("dialog").get_by_role("button", name=name, exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def expect_heading(page, text):
    expect(page.locator("#panel h2")).to_have_text(text)


def mend_the_patients(page):
    expect(page.locator("#next")).to_contain_text("5 patients have a problem to mend. 5 patients are worth")
    expect(page.locator("#list strong").nth(4)).to_have_text("004")
    page.get_by_label("Working as").fill("Dr Øst")
    page.locator("#list a").first.click()
    expect(page.locator("#panel")).to_contain_text("Lesion 2 is not at follow-up")
    press(page, "Say what became of it")
    page.get_by_label("It has vanished").check()
    save(page)
    expect_heading(page, "Patient 000 Ready")

    press(page, "Next patient to look at")
    expect(page.locator("#panel")).to_contain_text("paired wrongly")
    press(page, "Pair the lesions")
    page.get_by_role("combobox", name="Outline 1").select_option("2")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Choose each lesion once")
    page.get_by_role("combobox", name="Outline 2").select_option("1")
    save(page)
    expect_heading(page, "Patient 001 Ready")

    press(page, "Next patient to look at")
    expect_heading(page, "Patient 002 Problem")
    press(page, "Edit this scan")
    page.get_by_label("Mask", exact=True).fill("002T1mask.nii.gz")
    save(page)
    expect_heading(page, "Patient 002 Ready")

    press(page, "Next patient to look at")
    press(page, "Choose the lesions")
    page.get_by_label("Label 1").check()
    page.get_by_label("Label 2").check()
    save(page)
    expect_heading(page, "Patient 003 Ready")

    press(page, "Next patient to look at")
    press(page, "Exclude the patient")
    page.get_by_label("Reason").fill("scan could not be read")
    save(page, "Exclude")
    expect_heading(page, "Patient 004 Excluded")


def set_up(page, sheet):
    page.get_by_role("link", name="Next: Set-up").click()
    expect(page.locator("#sheet button")).to_be_visible()
    page.locator("#sheet input").set_input_files(sheet)
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("25 of the study's 26 patients are in this sheet")
    expect(dialog.get_by_label("Column of patient ids")).to_have_value("Case ID")
    dialog.get_by_label("Patient for O10").select_option("010")
    expect(dialog).to_contain_text("26 of the study's 26 patients")
    save(page, "Add to the study")
    page.get_by_label("Column", exact=True).select_option("Best result")
    page.get_by_label("The value to predict").select_option("non-responder")
    press(page, "Save the outcome")
    expect(page.get_by_role("row", name="Best result")).to_contain_text("outcome")
    page.get_by_role("checkbox", name="Age").check()
    page.get_by_role("checkbox", name="Sex").check()
    expect(page.locator("#readiness")).to_contain_text("25 patients are ready")
    page.get_by_role("link", name="Next: Run").click()


def test_a_study_with_faults_reaches_the_report_that_the_command_gives(
    tmp_path, open_workbench, open_tab, undrawn
):
    people = write_faulty_study(folder := tmp_path / "study")
    images = {path: digest(path) for path in folder.glob("*.nii.gz")}
    page = open_tab(open_workbench(folder))
    mend_the_patients(page)
    set_up(page, write_clinical_sheet(tmp_path / "cohort.xlsx", people))
    expect(page.locator("#readiness")).to_contain_text("25 patients are ready")
    press(page, "Run the study")
    expect(page.locator("#job")).to_contain_text("Drawing the report")
    expect(page.get_by_role("link", name="Open the report")).to_be_visible()
    page.get_by_role("link", name="Open the report").click()
    expect(page.locator("body")).to_contain_text("scan could not be read")
    page.wait_for_function(
        "() => document.images.length && [...document.images].every(one => one.naturalWidth)"
    )

    deltarad.run(folder, tmp_path / "again", jobs=1)
    for name in ("results.json", "predictions.csv", "lesions.csv"):
        assert (folder / "results" / name).read_text() == (tmp_path / "again" / name).read_text()
    settings = json.loads((folder / "results" / "results.json").read_text())["settings"]
    assert settings["clinical"]["factors"] == ["Age", "Sex"]
    taken = pd.read_csv(folder / "patients.csv", dtype=str)
    assert taken["Age"].tolist() == people.age.tolist()
    scans = pd.read_csv(folder / "scans.csv", dtype=str, sep=";").dropna(subset="image")
    assert scans["our remark"].tolist() == ("seen, " + scans.patient).tolist()
    assert scans.query("patient == '001' and timepoint == 'T1'")[["label", "lesion"]].values.tolist() == [
        ["1", "2"],
        ["2", "1"],
    ]
    assert (
        (folder / "study.toml")
        .read_text()
        .startswith("# Our own remark.\n[validation]\nrepeats = 1  # to be")
    )
    assert images == {path: digest(path) for path in images}
    assert [(one.who, one.patient) for one in read_decisions(folder)[:5]] == [
        ("Dr Øst", f"00{n}") for n in range(5)
    ]
