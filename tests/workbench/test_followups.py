"""Mending a study with several follow-ups, and decisions that no longer fit their scans."""

import shutil
import tomllib
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from scan_studies import balls, write_image

from deltarad.commands.outlining.session import OutliningSession
from deltarad.errors import InputError
from deltarad.execution.workers import InThisProcess
from deltarad.study.editing import decided, mends
from deltarad.study.editing.entries import change_entry, undo
from deltarad.study.overview.checking import check_patients
from deltarad.study.overview.roster import read_roster

RADII = {
    "gone": [(9, 6), (8, 0), (7, 0)],
    "crossed": [(9, 6), (8, 5), (7, 4.5)],
    "late": [(9, 6), (7, 4.5), (8, 5)],
    "marked": [(9, 6), (8, 5)],
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("visits"), np.random.default_rng(0), []
    for patient, visits in RADII.items():
        for number, radii in enumerate(visits):
            mask, paths = balls(*radii), {kind: f"{patient}{number}{kind}.nii" for kind in ("image", "mask")}
            image = np.where(mask, 30, -800) + random.normal(0, 30, mask.shape)
            write_image(folder / paths["image"], image.astype(np.int16))
            is_crossed = (patient, number) == ("crossed", 1)
            write_image(folder / paths["mask"], np.uint8([0, 2, 1])[mask] if is_crossed else mask)
            month = [1, 5, 3][number] if patient == "late" else 1 + 2 * number
            rows.append({"patient": patient, "timepoint": f"T{number}", "date": f"2020-0{month}-15", **paths})
    pd.DataFrame(rows).to_csv(folder / "scans.csv", index=False)
    (folder / "study.toml").write_text(
        '[visits]\nfollowup = ["T1", "T2"]\n[extraction]\nfamilies = ["morphology"]\n'
    )
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


def found(folder, patient):
    return next(check_patients(read_roster(folder), [patient], InThisProcess(), lambda *_: ("", "")))


def errors(folder, patient):
    return [note for note in found(folder, patient).notes if note.severity == "error"]


def mend(folder, patient, change):
    version = read_roster(folder).entries[patient].version
    return change_entry(folder, "Dr A", patient, version=version, action="mended", change=change)


def on_outlines_screen(folder, patient):
    with closing(OutliningSession(folder)) as session:
        return session.overview(patient)


def accept_outlines(folder, *rows):
    """In place of the patient's own masks. Each row is a time point, a lesion, what it matches and a scan."""
    scans = pd.read_csv(folder / "scans.csv")
    scans.loc[scans.patient == "marked", "mask"] = ""
    scans.to_csv(folder / "scans.csv", index=False)
    table = pd.DataFrame(rows, columns=["timepoint", "lesion", "matches", "scan"])
    for row in table.itertuples():
        write_image(folder / f"{row.timepoint}.nii", balls(9 - row.Index))
    table["mask"] = table.timepoint + ".nii"
    table.assign(patient="marked", finding="proposed", decision="accepted").to_csv(
        folder / "proposals.csv", index=False
    )


def test_each_follow_up_is_mended_and_chosen_in_the_page(folder, open_workbench, open_tab):
    (folder / "marks.csv").write_text("patient,timepoint,lesion,x1,y1,z1\nmarked,T0,3,45,15,14\n")
    page = open_tab(open_workbench(folder), "/patients?patient=gone")

    def save():
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator("#panel h2")).to_contain_text("Ready")

    page.get_by_role("button", name="Say what became of it").click()
    page.get_by_role("group", name="Lesion 2 at T1").get_by_label("It could not be evaluated").check()
    page.get_by_role("group", name="Lesion 2 at T2").get_by_label("It has vanished").check()
    save()
    page.locator("#list a", has_text="crossed").click()
    page.get_by_role("button", name="Pair the lesions at T1").click()
    page.get_by_role("combobox", name="Outline 1").select_option("2")
    page.get_by_role("combobox", name="Outline 2").select_option("1")
    save()
    page.locator("#list a", has_text="late").first.click()
    page.get_by_role("button", name="Swap two visits").click()
    save()
    scans = pd.read_csv(folder / "scans.csv", dtype=str)
    stated = scans.dropna(subset="state")[["timepoint", "date", "state"]].to_numpy().tolist()
    assert stated == [["T1", "2020-03-15", "not evaluated"], ["T2", "2020-05-15", "vanished"]]
    assert set(scans.dropna(subset="label").timepoint) == {"T1"}
    assert scans[scans.patient == "late"].sort_values("date").timepoint.tolist() == ["T0", "T1", "T2"]

    page.locator("#list a", has_text="marked").click()
    expect(page.get_by_role("button", name="Outline the marks")).to_be_visible()
    expect(page.locator("#panel")).not_to_contain_text("deltarad track")

    page.get_by_role("link", name="Set-up").first.click()
    page.get_by_role("group", name="Follow-ups").get_by_label("T1").uncheck()
    expect(page.get_by_role("group", name="Follow-ups").get_by_label("T2")).to_be_disabled()
    assert tomllib.loads((folder / "study.toml").read_text())["visits"] == {"followup": "T2"}


def test_a_follow_up_chosen_by_its_day_counts_from_the_start_of_treatment(folder):
    (folder / "study.toml").write_text('[visits]\ndays = 60\n[extraction]\nfamilies = ["morphology"]\n')
    rows = "".join(f"{patient},2020-03-14\n" for patient in RADII)
    (folder / "patients.csv").write_text(f"patient,treatment_start\n{rows}")
    assert {(one.visit, one.timepoint) for one in found(folder, "gone").lesions} == {("day 60", "T2")}
    mend(folder, "gone", lambda entry, _: mends.give_states(entry, {"T2": {"2": "vanished"}}))
    assert errors(folder, "gone") == []


def test_a_corrected_date_goes_to_all_the_rows_of_its_visit(folder):
    mend(folder, "gone", lambda entry, _: mends.give_states(entry, {"T1": {"2": "vanished"}}))
    mend(folder, "gone", lambda entry, roster: mends.change_row(entry, roster, 1, {"date": "2020-03-20"}))
    dates = [row["date"] for row in read_roster(folder).entries["gone"].rows]
    assert dates == ["2020-01-15", "2020-03-20", "2020-03-20", "2020-05-15"]


def test_a_state_cannot_contradict_what_was_decided_on_the_outlines(folder):
    (folder / "proposals.csv").write_text(
        "patient,timepoint,lesion,finding,matches,mask,decision\ngone,T1,2,vanished,2,,accepted\n"
    )
    assert [one.is_decided for one in found(folder, "gone").lesions if one.visit == "T1"] == [False, True]
    with pytest.raises(InputError, match="Outlines screen"):
        mend(folder, "gone", lambda entry, _: mends.give_states(entry, {"T1": {"2": "merged"}}))


def test_a_mark_is_outlined_though_a_later_mask_has_a_lesion_of_its_name(folder):
    (scans := folder / "scans.csv").write_text(scans.read_text().replace("marked0mask.nii", ""))
    assert not on_outlines_screen(folder, "marked").can_search
    (folder / "marks.csv").write_text("patient,timepoint,lesion,x1,y1,z1\nmarked,T0,1,15,15,14\n")
    assert on_outlines_screen(folder, "marked").can_search


def test_outlines_are_kept_on_a_scan_that_was_only_moved(folder, client_of):
    accept_outlines(folder, ("T0", "1", "", ""), ("T1", "1", "1", "s000000"))
    (note,) = errors(folder, "marked")
    assert note.code == "other-scan"
    assert "On the Patients screen" in on_outlines_screen(folder, "marked").visits[1].faults[0]
    client, asked = client_of(folder), {"patient": "marked"}
    shown = client.get("/patients/one", params=asked).json()
    assert [row["is_outlined"] for row in shown["rows"]] == [True, True]
    asked |= {"version": shown["version"], "proposal": note.proposal}
    client.post("/patients/same-scan", json=asked).raise_for_status()
    assert errors(folder, "marked") == []
    assert read_roster(folder).entries["marked"].proposals[1].scan not in ("", "s000000")


def test_a_reopened_baseline_takes_its_lesions_later_outlines_with_it_until_undone(folder):
    accept_outlines(folder, ("T0", "1", "", "s000000"), ("T1", "1", "1", ""))
    before, note = read_roster(folder).entries["marked"], errors(folder, "marked")[0]
    mended = mend(folder, "marked", lambda entry, _: decided.reopen_visit(entry, note.proposal))
    assert read_roster(folder).entries["marked"].proposals == ()
    assert {note.code for note in errors(folder, "marked")} == {"no-outline"}
    undo(folder, "Dr A", mended)
    assert read_roster(folder).entries["marked"].version == before.version
    assert (folder / "T0.nii").exists()
