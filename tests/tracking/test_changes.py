"""A decision holds only for what it was made on, and a rejection is never overruled. Synthetic scans."""

import json
import shutil

import pandas as pd
import pytest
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

import deltarad
from deltarad import InputError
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


def test_a_lesion_that_is_rejected_as_new_gives_no_progression(swapped):
    decide(swapped, "rejected", "finding == 'new'")
    assert_refused(swapped, "proposal")


def test_half_of_an_exchange_of_names_is_refused_by_extract_too(swapped):
    decide(swapped, "", "lesion == '1'")
    with pytest.raises(InputError, match="lesion 1 at T1 is also on"):
        deltarad.extract(swapped, jobs=1)
