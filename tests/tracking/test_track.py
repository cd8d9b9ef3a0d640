"""`track`, and what a study makes of its proposals. The scans are synthetic."""

import json
import shutil
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from chest_studies import (
    BASELINE,
    FOLLOWUP,
    LATER,
    LEFT_LOWER,
    LEFT_UPPER,
    RIGHT_LOWER,
    RIGHT_UPPER,
    codes,
    decide,
    line,
    loaded,
    proposals,
    write_tables,
    write_visit,
)
from manual import blocks, commands, follow
from scan_studies import balls, write_image

import deltarad
from deltarad import InputError
from deltarad.cohort.lesion_table import State, Visit
from deltarad.commands.demo.chest import Session
from deltarad.commands.track import command
from deltarad.commands.track.patient import PatientProposals, PatientWork
from deltarad.commands.track.saver import Saver
from deltarad.commands.track.storing import Basis
from deltarad.criteria.readings import Role
from deltarad.errors import Problems
from deltarad.report.sections.outlines import outline_methods
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study
from deltarad.study.proposals.counting import count_outlines
from deltarad.study.proposals.proposal import Finding, Proposal
from deltarad.study.study import Requirements

BEFORE = {1: (RIGHT_UPPER, 30), 2: (LEFT_LOWER, 20)}
AFTER = {1: (RIGHT_UPPER, 22)}


def findings(folder):
    return {(row.lesion, row.finding, row.matches) for row in proposals(folder).itertuples()}


def dice(first, second):
    one, other = (sitk.GetArrayFromImage(sitk.ReadImage(path)) > 0 for path in (first, second))
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def grow(path):
    sitk.WriteImage(sitk.BinaryDilate(sitk.ReadImage(path), (1, 1, 0)), path)


@pytest.fixture(scope="module")
def tracked_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracked")
    rows = [
        write_visit(folder, "007", "baseline", BASELINE, BEFORE),
        write_visit(folder, "007", "followup", FOLLOWUP, AFTER, outlined=False),
    ]
    assert codes(loaded(write_tables(folder, rows))) == ["no-outline"]
    own = {path: sha256(path.read_bytes()).digest() for path in folder.glob("*.*") if path.is_file()}
    deltarad.track(folder, jobs=1)
    assert all(sha256(path.read_bytes()).digest() == before for path, before in own.items())
    return folder


@pytest.fixture
def study(tracked_once, tmp_path):
    return shutil.copytree(tracked_once, tmp_path / "moved")


def test_a_followup_without_a_mask_gets_an_outline_on_its_own_grid(study):
    assert findings(study) == {("1", "proposed", "1"), ("2", "vanished", "2")}
    table = proposals(study).set_index("lesion")
    assert dice(study / table["mask"]["1"], study / "007-followup-mask.nii.gz") > 0.8
    for lesion, place in (("1", RIGHT_UPPER), ("2", LEFT_LOWER)):
        found = table.loc[lesion, ["x", "y", "z"]].to_numpy(float)
        assert np.linalg.norm(found - FOLLOWUP.where(place)) < 4
    page = (study / "proposals" / "review.html").read_text(encoding="utf-8")
    assert "lesion 1 at followup: proposed" in page and "centred on where it should be" in page


@pytest.mark.parametrize("decided", ["lesion == '1'", "lesion == '2'", "lesion == 'none'"])
def test_nothing_enters_a_study_while_a_proposal_is_undecided(study, decided):
    decide(study, where=decided)
    found = loaded(study)
    assert codes(found) == ["undecided"]
    assert not any(lesion.at(Visit.FOLLOWUP) for lesion in found.lesions)
    assert set(deltarad.extract(study, jobs=1)["timepoint"]) == {"baseline"}


def test_accepted_proposals_enter_and_edits_are_counted(study):
    decide(study)
    found = loaded(study)
    assert not codes(found)
    assert {one.name: one.state for one in found.lesions} == {"1": State.MEASURED, "2": State.VANISHED}
    counts = count_outlines(found.lesions)
    assert (counts.drawn, counts.accepted, counts.edited) == (2, 1, 0)
    grow(study / proposals(study)["mask"][0])
    counts = count_outlines(loaded(study).lesions)
    assert (counts.drawn, counts.accepted, counts.edited) == (2, 0, 1)
    assert "proposed 1 of the 3 outlines" in outline_methods(counts)


def test_an_accepted_outline_is_not_called_a_missing_mask(study):
    decide(study)
    (scans,) = (one for one in loaded(study).tables if one.table == "scans")
    assert {one.name: one.missing for one in scans.columns}["mask"] == 0


def test_a_rejected_outline_leaves_its_lesion_unexplained_and_is_not_proposed_again(study):
    decide(study)
    decide(study, "rejected", "lesion == '1'")
    assert codes(loaded(study)) == ["lesion-missing"]
    deltarad.track(study, jobs=1)
    assert list(proposals(study)["decision"]) == ["rejected", "accepted"]
    decide(study, "rejected")
    assert codes(loaded(study)) == ["no-outline"]


def test_the_table_may_be_saved_as_a_spreadsheet_saves_it(study):
    table = proposals(study).assign(patient="7", decision=["Yes", " ACCEPTED"], comment="ours")
    for column in ("x", "y", "z", "doubt"):
        table[column] = table[column].str.replace(".", ",")
    table.rename(columns=str.title).to_csv(
        study / "proposals.csv", sep=";", index=False, encoding="utf-8-sig"
    )
    found = loaded(study)
    assert not codes(found) and count_outlines(found.lesions).accepted == 1
    table.assign(decision="maybe").to_csv(study / "proposals.csv", index=False)
    assert "proposals.csv, row 2 (patient 007): decision 'maybe'" in str(loaded(study).problems.errors[0])


def test_a_moved_study_is_not_tracked_again(study, monkeypatch):
    monkeypatch.setattr(command, "track_patient", lambda *_: pytest.fail("tracked again"))
    decide(study, where="lesion == '1'")
    assert len(deltarad.track(study, jobs=1).waiting) == 1


def test_patients_who_wait_to_be_saved_survive_an_interruption_unless_changed_meanwhile(study):
    (work,) = command.plan_work(open_study(study), None, Problems())

    def answer(patient):
        own = PatientWork([replace(visit, patient=patient) for visit in work.visits], [], [])
        row = Proposal(patient, "followup", "9", Finding.VANISHED, "9")
        return Basis(study, own), PatientProposals([(row, None)])

    answers = [answer(patient) for patient in ("A", "B", "007", "C")]
    with pytest.raises(KeyboardInterrupt), Saver(study, None) as saver:
        for basis, found in answers:
            saver.add(basis, found)
        raise KeyboardInterrupt
    # 007 has rows that its basis did not know of.
    assert saver.refused == ["007"]
    assert list(proposals(study).patient) == ["007", "007", "A", "B", "C"]


def test_a_changed_mask_renews_the_proposals_but_spares_edits_and_own_columns(study):
    proposals(study).assign(comment=["mine", "also mine"]).to_csv(study / "proposals.csv", index=False)
    grow(edited := study / proposals(study)["mask"][0])
    content = edited.read_bytes()
    write_visit(study, "007", "followup", FOLLOWUP, AFTER | {2: (LEFT_LOWER, 24)}, outlined=False)
    deltarad.track(study, jobs=1)
    assert findings(study) == {("1", "proposed", "1"), ("2", "proposed", "2")}
    assert edited.read_bytes() == content
    assert list(proposals(study)["comment"]) == ["mine", "also mine"]


def test_without_a_registration_the_labels_settle_a_close_call_and_a_new_lesion_is_doubtful(tmp_path):
    rows = []
    for timepoint, mask in {"T0": balls(9), "T1": balls(7.5, 9)}.items():
        paths = {kind: f"{timepoint}-{kind}.nii.gz" for kind in ("image", "mask")}
        noise = np.random.default_rng(len(rows)).normal(0, 30, mask.shape)
        write_image(tmp_path / paths["image"], (np.where(mask, 30, -800) + noise).astype(np.int16))
        write_image(tmp_path / paths["mask"], mask)
        rows.append({"patient": "A", "timepoint": timepoint, **paths})
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    assert findings(tmp_path) == {("1", "matched", "1"), ("2", "new", "")}
    new = proposals(tmp_path).set_index("lesion").loc["2"]
    assert float(new.doubt) >= 0.5
    assert "could not be registered" in new.reason


def test_outlined_visits_are_matched_whatever_their_labels(tmp_path):
    before = {1: (RIGHT_UPPER, 30), 2: (LEFT_LOWER, 20), 3: (LEFT_UPPER, 22)}
    after = {3: (RIGHT_UPPER, 24), 1: (LEFT_UPPER, 26), 2: (RIGHT_LOWER, 14)}
    rows = [
        write_visit(tmp_path, "A", "T0", BASELINE, before),
        write_visit(tmp_path, "A", "T1", FOLLOWUP, after),
        write_visit(tmp_path, "A", "T2", LATER, {7: (RIGHT_LOWER, 20), 8: after[3], 9: after[1]}),
    ]
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    assert findings(tmp_path) == {
        *[("3", "matched", "1"), ("1", "matched", "3"), ("2", "vanished", "2"), ("new 1", "new", "")],
        *[("8", "matched", "1"), ("9", "matched", "3"), ("7", "matched", "new 1")],
    }
    assert set(codes(loaded(tmp_path))) == {"pairing"}
    decide(tmp_path)
    found = loaded(tmp_path)
    assert not codes(found)
    lesions = {one.name: one for one in found.lesions}
    assert lesions["2"].state is State.VANISHED and lesions["new 1"].role is Role.NEW
    for name, place in (("1", RIGHT_UPPER), ("3", LEFT_UPPER)):
        assert lesions[name].at(Visit.FOLLOWUP).record.centroid_mm == pytest.approx(
            FOLLOWUP.where(place), abs=1
        )


def test_merged_and_split_lesions(tmp_path):
    before = {1: ((-66, -12, 20), 22), 2: ((-66, 12, 20), 16), 3: ((70, 10, 0), 40)}
    after = {5: ((-66, 0, 20), 46), 6: ((59, 10, 0), 16), 7: ((81, 10, 0), 14)}
    rows = [
        write_visit(tmp_path, "A", "T0", BASELINE, before),
        write_visit(tmp_path, "A", "T1", FOLLOWUP, after),
    ]
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    expected = {("5", "matched", "1"), ("2", "merged", "2"), ("6", "matched", "3"), ("7", "matched", "3")}
    assert findings(tmp_path) == expected
    decide(tmp_path)
    found = loaded(tmp_path)
    lesions = {one.name: one for one in found.lesions}
    assert not codes(found) and lesions["2"].state is State.MERGED
    assert lesions["3"].at(Visit.FOLLOWUP).record.fragments == 2
    assert not count_outlines(found.lesions).proposed
    decide(tmp_path, "rejected", "lesion == '7'")
    lesions = {one.name: one for one in loaded(tmp_path).lesions}
    assert lesions["3"].at(Visit.FOLLOWUP).record.fragments == 1 and lesions["7"].is_new


def test_marks_become_outlines_that_are_followed_at_once(tmp_path):
    rows = [
        write_visit(tmp_path, "A", "baseline", BASELINE, BEFORE, outlined=False),
        write_visit(tmp_path, "A", "followup", FOLLOWUP, BEFORE, outlined=False),
    ]
    x, y, z = BASELINE.where(LEFT_LOWER)
    marks = [
        {"lesion": "right", **line(BASELINE, *BEFORE[1])},
        {"lesion": "../left", "x1": x, "y1": y, "z1": z, "organ": "lymph node"},
    ]
    pd.DataFrame(marks).assign(patient="A", timepoint="T0").to_csv(tmp_path / "marks.csv", index=False)
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    table = proposals(tmp_path)
    assert list(table["method"]) == ["line", "click", "registration", "registration"]
    assert all((tmp_path / mask).resolve().parent == tmp_path / "proposals" / "A" for mask in table["mask"])
    decide(tmp_path)
    assert {one.name: one.organ for one in loaded(tmp_path).lesions} == {"right": "", "../left": "lymph node"}
    decide(tmp_path, "rejected", "method == 'click'")
    found = loaded(tmp_path)
    assert not codes(found) and [one.name for one in found.lesions] == ["right"]


def test_slicer_lines_are_paired_by_place(tmp_path):
    rows = [
        write_visit(tmp_path, "A", "baseline", BASELINE, BEFORE),
        write_visit(tmp_path, "A", "followup", FOLLOWUP, BEFORE) | {"mask": "L.mrk.json"},
    ]
    x1, y1, z1, x2, y2, z2 = line(FOLLOWUP, *BEFORE[2]).values()
    points = [{"position": [-x1, -y1, z1]}, {"position": [-x2, -y2, z2], "positionStatus": "defined"}]
    markup = {"type": "Line", "coordinateSystem": "RAS", "controlPoints": points}
    (tmp_path / "L.mrk.json").write_text(json.dumps({"markups": [markup]}))
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    table = proposals(tmp_path)
    assert dict(zip(table["matches"], table["method"], strict=True)) == {"2": "line", "1": "registration"}
    assert set(table["finding"]) == {"proposed"}


@pytest.mark.parametrize(
    ("mark", "words"),
    [
        ({"x1": 900}, "marks.csv, row 2 (patient B)"),
        ({"z1": ""}, "a coordinate is missing"),
        ({"timepoint": "T4"}, "there is no scan at 'T4'"),
        ({"patient": "C"}, "this id has no scan"),
    ],
)
def test_a_bad_mark_is_named_and_holds_up_nobody_else(tmp_path, mark, words):
    rows = [write_visit(tmp_path, name, "baseline", BASELINE, BEFORE, outlined=False) for name in "AB"]
    good = {"patient": "A", "timepoint": "baseline", "lesion": 1, **line(BASELINE, *BEFORE[1])}
    pd.DataFrame([good | {"patient": "B"} | mark, good]).to_csv(tmp_path / "marks.csv", index=False)
    with pytest.raises(InputError) as refusal:
        deltarad.track(write_tables(tmp_path, rows), jobs=1)
    assert words in str(refusal.value)
    assert list(proposals(tmp_path)["patient"]) == ["A"]


def test_the_manuals_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    (study := tmp_path / "my-study").mkdir()
    session = Session((0, 16, -165), spacing_mm=BASELINE.spacing_mm)
    rows = [
        write_visit(study, "007", "baseline", session, BEFORE, outlined=False),
        write_visit(study, "007", "followup", FOLLOWUP, BEFORE, outlined=False),
    ]
    write_tables(study, rows)
    (study / "marks.csv").write_text(*blocks("tracking.md", "csv"))
    for row in rows:
        shutil.copy(study / row["image"], f"{row['timepoint']}.nii.gz")
    follow(*commands("tracking.md"))
    assert len(proposals(study)) == 4
    exec(*blocks("tracking.md", "python"))
    assert "Waiting for a decision: 4" in capsys.readouterr().out


@pytest.mark.parametrize("is_measured", [True, False])
def test_a_label_waits_for_a_decision_only_if_it_rests_on_the_masks(study, is_measured):
    pd.read_csv(study / "scans.csv", dtype=str).assign(date=[0, 180]).to_csv(study / "scans.csv", index=False)
    rows = {"patient": "007", "date": [0, 0, 180, 180], "lesion": [1, 2, 1, 2], "role": "target"}
    if is_measured:
        pd.DataFrame(rows | {"diameter_mm": [30, 20, 22, 0]}).to_csv(study / "assessments.csv", index=False)
    needs = Requirements(visits=(), features="none", outcome="none", needs_assessments=True)
    found = load_study(open_study(study, {"response": {"targets_only": True}}), needs)
    assert codes(found) == ([] if is_measured else ["undecided"])
    assert ("007" in found.assessments.without_label()) != is_measured
