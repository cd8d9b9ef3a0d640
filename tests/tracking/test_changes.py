"""A decision holds only for what it was made on, and a rejection is never overruled. Synthetic scans."""

import json
import shutil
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
    RIGHT_UPPER,
    codes,
    decide,
    line,
    loaded,
    proposals,
    write_tables,
    write_visit,
)
from imaging.dicom_builders import ct_slices, save_series

import deltarad
from deltarad import InputError
from deltarad.features.record import ScanRequest
from deltarad.features.scan import scan_checksum
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study
from deltarad.study.study import Requirements

BEFORE = {1: (RIGHT_UPPER, 30), 2: (LEFT_LOWER, 20), 3: (LEFT_UPPER, 22)}
MARKS = [{"patient": "A", "timepoint": "T0", "lesion": n, **line(BASELINE, *BEFORE[n])} for n in BEFORE]


def mark(folder, marks):
    pd.DataFrame(marks, columns=[*MARKS[0], "role"]).to_csv(folder / "marks.csv", index=False)


def edit(path, change):
    change(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False)


def response_codes(folder):
    needs = Requirements(visits=(), features="none", outcome="none", needs_assessments=True)
    study = load_study(open_study(folder, {"response": {"targets_only": True}}), needs)
    assert bool(study.problems.errors) == ("A" in study.assessments.without_label())
    return codes(study)


def assert_refused(folder, code):
    """By the checks before a model, and by the response, which gives no label."""
    assert code in codes(loaded(folder))
    assert code in response_codes(folder)


@pytest.fixture(scope="module")
def marked_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marked")
    rows = [
        write_visit(folder, "A", "T0", BASELINE, BEFORE, outlined=False) | {"date": 0},
        write_visit(folder, "A", "T1", FOLLOWUP, BEFORE, outlined=False) | {"date": 180},
    ]
    mark(write_tables(folder, rows), MARKS[:2])
    deltarad.track(folder, jobs=1)
    return folder


@pytest.fixture
def marked(marked_once, tmp_path):
    return shutil.copytree(marked_once, tmp_path / "study")


@pytest.fixture
def accepted(marked):
    decide(marked)
    assert not response_codes(marked)
    return marked


def test_a_lesion_whose_first_outline_was_deleted_does_not_become_a_new_one(accepted):
    mark(accepted, MARKS[:1])
    edit(accepted / "proposals.csv", lambda table: table.query("not (timepoint == 'T0' and lesion == '2')"))
    assert_refused(accepted, "proposal")


def test_a_rejected_outline_is_not_taken_for_a_vanished_lesion(accepted):
    decide(accepted, "rejected", "matches == '2'")
    with (accepted / "study.toml").open("a") as settings:
        settings.write("[visits]\nabsent_means_vanished = true\n")
    assert_refused(accepted, "lesion-missing")


@pytest.mark.parametrize("marks", [MARKS, [MARKS[0], MARKS[1] | {"role": "non-target"}]])
def test_a_new_or_changed_mark_holds_the_patient_until_it_is_decided(accepted, marks):
    mark(accepted, marks)
    assert_refused(accepted, "untracked")
    deltarad.track(accepted, jobs=1)
    assert_refused(accepted, "undecided")


def test_an_outline_is_not_carried_over_to_another_scan(accepted):
    other = write_visit(accepted, "A", "other", LATER, BEFORE)["image"]
    edit(accepted / "scans.csv", lambda table: table.assign(image=[table.image[0], other]))
    assert_refused(accepted, "other-scan")


def test_marking_another_lesion_under_a_name_reopens_its_followups(accepted):
    mark(accepted, [MARKS[2] | {"lesion": 1}, MARKS[1]])
    deltarad.track(accepted, jobs=1)
    assert list(proposals(accepted)["decision"]) == ["", "accepted", "", "accepted"]


def test_a_name_that_moves_is_sought_afresh_but_an_edited_outline_stays(accepted):
    def sides():
        return list(proposals(accepted).query("timepoint == 'T1'")["x"].astype(float) > 0)

    assert sides() == [False, True]
    edited = accepted / proposals(accepted)["mask"][3]
    sitk.WriteImage(sitk.BinaryDilate(sitk.ReadImage(edited)), edited)
    content = edited.read_bytes()
    mark(accepted, [MARKS[2] | {"lesion": 1}, MARKS[0] | {"lesion": 2}])
    deltarad.track(accepted, jobs=1)
    assert sides() == [True, True] and edited.read_bytes() == content
    assert set(proposals(accepted)["decision"]) == {""} and proposals(accepted)["doubt"][3] == "1.00"
    decide(accepted)
    assert "other-lesion" not in response_codes(accepted)


@pytest.mark.parametrize("timepoint", ["T0", "T1"])
@pytest.mark.parametrize("finding", ["proposed", "vanished"])
def test_a_decision_does_not_pass_to_a_scan_that_takes_the_same_name(accepted, timepoint, finding):
    edit(
        accepted / "proposals.csv", lambda table: table.assign(finding=[*table.finding[:2], finding, finding])
    )
    assert not response_codes(accepted)
    grown = {n: (place, diameter + 8) for n, (place, diameter) in BEFORE.items()}
    write_visit(accepted, "A", timepoint, {"T0": BASELINE, "T1": FOLLOWUP}[timepoint], grown)
    assert_refused(accepted, "replaced-scan")
    for command in (deltarad.extract, deltarad.track):
        with pytest.raises(InputError, match=f"the scan at {timepoint} has changed since"):
            command(accepted, jobs=1)
    edit(accepted / "proposals.csv", lambda table: table.assign(checksum=""))
    deltarad.track(accepted, jobs=1)
    assert not response_codes(accepted)
    write_visit(accepted, "A", timepoint, {"T0": BASELINE, "T1": FOLLOWUP}[timepoint], BEFORE)
    assert_refused(accepted, "replaced-scan")


def test_tracking_fills_in_the_grounds_that_a_table_lacks(accepted):
    whole = proposals(accepted)
    edit(accepted / "proposals.csv", lambda table: table.drop(columns=["checksum", "follows"]))
    deltarad.track(accepted, jobs=1)
    pd.testing.assert_frame_equal(proposals(accepted), whole)


def test_a_renumbered_lesion_does_not_merge_into_its_own_outdated_outline(tmp_path):
    rows = [
        write_visit(tmp_path, "A", "T0", BASELINE, {n: BEFORE[n] for n in (1, 2)}) | {"date": 0},
        write_visit(tmp_path, "A", "T1", FOLLOWUP, BEFORE, outlined=False) | {"date": 180},
    ]
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    decide(tmp_path)
    mask = tmp_path / rows[0]["mask"]
    sitk.WriteImage(sitk.ChangeLabel(sitk.ReadImage(mask), {1: 0, 2: 1}), mask)
    deltarad.track(tmp_path, jobs=1)
    assert list(proposals(tmp_path)["finding"]) == ["proposed"] * 2
    decide(tmp_path)
    assert_refused(tmp_path, "proposal")
    edit(tmp_path / "proposals.csv", lambda table: table.query("matches == '1'"))
    assert not response_codes(tmp_path)


@pytest.mark.parametrize("label", [0, 7])
def test_a_new_lesion_that_loses_its_label_is_not_new_again_at_the_next_visit(tmp_path, label):
    rows = [
        write_visit(tmp_path, "A", "T0", BASELINE, {n: BEFORE[n] for n in (1, 2)}) | {"date": 0},
        write_visit(tmp_path, "A", "T1", FOLLOWUP, BEFORE) | {"date": 60},
        write_visit(tmp_path, "A", "T2", LATER, BEFORE, outlined=False) | {"date": 100},
    ]
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    decide(tmp_path)
    assert not response_codes(tmp_path)
    assert list(deltarad.extract(tmp_path, jobs=1).query("lesion == '3'")["role"]) == ["new", "new"]
    mask = tmp_path / rows[1]["mask"]
    sitk.WriteImage(sitk.ChangeLabel(sitk.ReadImage(mask), {3: label}), mask)
    assert response_codes(tmp_path) == ["proposal"]


def test_undecided_outlines_are_made_again_on_a_replaced_scan(marked):
    before = proposals(marked)["voxels"].astype(int)
    write_visit(marked, "A", "T1", FOLLOWUP, {n: (place, size + 8) for n, (place, size) in BEFORE.items()})
    deltarad.track(marked, jobs=1)
    assert list(proposals(marked)["voxels"].astype(int) > 1.5 * before) == [False, False, True, True]
    decide(marked)
    assert not response_codes(marked)


def test_a_series_keeps_its_checksum_when_its_folder_gains_a_file_and_in_every_release(tmp_path):
    def checksum(name, uid, hu=0):
        slices = ct_slices(np.full((5, 6, 7), hu))
        for one in slices:
            one.SeriesInstanceUID = uid
        return scan_checksum(ScanRequest(save_series(slices, tmp_path / name), ()))

    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "notes.txt").write_text("added later")
    described = json.dumps([[sha256(one).hexdigest() for one in (b"1.2.3", bytes(4 * 6 * 7))], [5, 6, 7]])
    assert (
        checksum("a", "1.2.3") == checksum("b", "1.2.3") == "c" + sha256(described.encode()).hexdigest()[:8]
    )
    assert checksum("c", "1.2.4") != checksum("a", "1.2.3") != checksum("d", "1.2.3", hu=1)


@pytest.mark.parametrize("outlined", [True, False])
def test_relabelling_the_baseline_mask_reopens_what_followed_it(tmp_path, outlined):
    two = {n: BEFORE[n] for n in (1, 2)}
    rows = [
        write_visit(tmp_path, "A", "T0", BASELINE, two) | {"date": 0},
        write_visit(tmp_path, "A", "T1", FOLLOWUP, two, outlined=outlined) | {"date": 180},
    ]
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    decide(tmp_path)
    mask = tmp_path / rows[0]["mask"]
    sitk.WriteImage(sitk.ChangeLabel(sitk.ReadImage(mask), {1: 2, 2: 1}), mask)
    assert_refused(tmp_path, "other-lesion")
    with pytest.raises(InputError, match="no longer where it was first outlined"):
        deltarad.extract(tmp_path, jobs=1)
    deltarad.track(tmp_path, jobs=1)
    decide(tmp_path)
    later = deltarad.extract(tmp_path, jobs=1).query("timepoint == 'T1'").set_index("lesion")
    assert list(later["long_axis_mm"][["1", "2"]]) == pytest.approx([20, 30], abs=3)


def test_a_person_may_change_what_a_row_matches(accepted):
    edit(accepted / "proposals.csv", lambda table: table.assign(matches=["", "", "2", "1"]))
    assert not response_codes(accepted)


def test_a_second_mark_on_one_lesion_is_doubted_and_never_counted(marked):
    mark(marked, [*MARKS[:2], MARKS[0] | line(BASELINE, RIGHT_UPPER, 28) | {"lesion": 3}])
    deltarad.track(marked, jobs=1)
    (second,) = proposals(marked).query("timepoint == 'T0' and lesion == '3'").itertuples()
    assert second.doubt == "1.00" and "same lesion" in second.reason
    assert list(proposals(marked).query("timepoint == 'T1'")["finding"]) == ["proposed"] * 2
    decide(marked)
    assert_refused(marked, "lesion-twice")
    decide(marked, "rejected", "timepoint == 'T0' and lesion == '3'")
    assert not response_codes(marked)


def test_rows_are_added_with_the_decimal_comma_that_the_table_was_saved_with(accepted):
    table, path = proposals(accepted), accepted / "proposals.csv"
    numbers = ["x", "y", "z", "doubt"]
    table.astype(dict.fromkeys(numbers, float)).to_csv(path, index=False, sep=";", decimal=",")
    mark(accepted, MARKS)
    deltarad.track(accepted, jobs=1)
    saved = pd.read_csv(path, sep=";", decimal=",")
    assert len(saved) == 6 and set(saved[numbers].dtypes) == {np.dtype(float)}


def test_a_non_target_stays_one_in_the_table_of_features(marked):
    mark(marked, [MARKS[0], MARKS[1] | {"role": "non-target"}])
    deltarad.track(marked, jobs=1)
    decide(marked)
    table = deltarad.extract(marked, jobs=1)
    assert (
        sorted(zip(table["lesion"], table["role"], strict=True))
        == [("1", "target")] * 2 + [("2", "non-target")] * 2
    )


def test_a_spreadsheet_that_stayed_open_cannot_accept_an_outline_that_it_never_saw(marked):
    stale = proposals(marked).assign(decision="accepted")
    mark(marked, [MARKS[0] | line(BASELINE, RIGHT_UPPER, 18), MARKS[1]])
    deltarad.track(marked, jobs=1)
    assert not (marked / stale["mask"][0]).exists()


def test_changed_cells_stay_and_a_deleted_mask_is_made_again(marked):
    edit(marked / "proposals.csv", lambda table: table.assign(finding=[*table.finding[:3], "vanished"]))
    (marked / proposals(marked)["mask"][2]).unlink()
    mark(marked, MARKS)
    deltarad.track(marked, jobs=1)
    table = proposals(marked)
    assert table["finding"][3] == "vanished" and (marked / table["mask"][2]).exists()


def test_the_users_own_mask_takes_over_from_accepted_outlines(accepted):
    edit(accepted / "scans.csv", lambda table: table.assign(mask=["", "A-T1-mask.nii.gz"]))
    assert_refused(accepted, "lesion-twice")
    deltarad.track(accepted, jobs=1)
    assert list(proposals(accepted).query("timepoint == 'T1'")["finding"]) == ["matched", "matched", "new"]


def test_a_state_in_the_scans_table_is_not_overruled(accepted):
    state = {"patient": "A", "timepoint": "T1", "lesion": "2", "state": "vanished", "date": "180"}
    edit(accepted / "scans.csv", lambda table: pd.concat([table, pd.DataFrame([state])]))
    assert_refused(accepted, "lesion-twice")


def test_an_unnamed_line_keeps_its_lesion_when_it_is_nudged(tmp_path):
    row = write_visit(tmp_path, "A", "T0", BASELINE, BEFORE) | {"mask": "L.mrk.json"}
    for shift, order in ((0, (1, 2)), (2, (2, 1))):
        ends = [list(line(BASELINE, *BEFORE[n]).values()) for n in order]
        points = [[{"position": [e[at] + shift, *e[at + 1 : at + 3]]} for at in (0, 3)] for e in ends]
        markups = [{"type": "Line", "controlPoints": one} for one in points]
        (tmp_path / "L.mrk.json").write_text(json.dumps({"markups": markups}))
        deltarad.track(write_tables(tmp_path, [row]), jobs=1)
        table = proposals(tmp_path)
        assert dict(zip(table["lesion"], table["x"].astype(float) < 0, strict=True)) == {
            "1": True,
            "2": False,
        }
        decide(tmp_path)


@pytest.fixture
def swapped(tmp_path):
    later = {1: BEFORE[2], 2: BEFORE[1], 7: BEFORE[3]}
    rows = [
        write_visit(tmp_path, "A", "T0", BASELINE, {n: BEFORE[n] for n in (1, 2)}) | {"date": 0},
        write_visit(tmp_path, "A", "T1", FOLLOWUP, later) | {"date": 180},
    ]
    deltarad.track(write_tables(tmp_path, rows), jobs=1)
    decide(tmp_path)
    return tmp_path


def test_a_mask_that_was_relabelled_is_paired_afresh(swapped):
    write_visit(swapped, "A", "T1", FOLLOWUP, BEFORE)
    assert_refused(swapped, "outdated")
    deltarad.track(swapped, jobs=1)
    assert not codes(loaded(swapped))


def test_a_pairing_of_the_users_own_masks_needs_no_scan_verified(swapped, caplog):
    with caplog.at_level("INFO", logger="deltarad"):
        assert not response_codes(swapped)
    assert "Reading the masks" in caplog.text and "Verifying" not in caplog.text


def test_a_lesion_that_is_rejected_as_new_gives_no_progression(swapped):
    decide(swapped, "rejected", "finding == 'new'")
    assert_refused(swapped, "proposal")


def test_half_of_an_exchange_of_names_is_refused_by_extract_too(swapped):
    decide(swapped, "", "lesion == '1'")
    with pytest.raises(InputError, match="lesion 1 at T1 is also on"):
        deltarad.extract(swapped, jobs=1)
