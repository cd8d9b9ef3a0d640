"""Mending a patient through the API: what is written, what is kept, and what is refused."""

import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from faulty_studies import write_faulty_study

from deltarad.errors import InputError
from deltarad.execution.workers import InThisProcess
from deltarad.study.editing import mends
from deltarad.study.editing.agreeing import agree_with_doubt
from deltarad.study.editing.entries import change_entry, undo
from deltarad.study.editing.ids import adopt_clinical_row, move_scan
from deltarad.study.editing.log import read_decisions
from deltarad.study.overview.checking import check_patients, check_study
from deltarad.study.overview.roster import read_roster
from deltarad.study.overview.standing import Standings
from deltarad.study.overview.watching import watch_patients
from deltarad.tables.rewriting.changes import Outdated


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    write_faulty_study(folder := tmp_path_factory.mktemp("faulty"))
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


def no_pictures(*_):
    return "", ""


def standings(folder, *patients, whole=None):
    roster = read_roster(folder)
    found = {one.patient: one for one in check_patients(roster, patients, InThisProcess(), no_pictures)}
    return Standings(roster, found, whole, read_decisions(folder))


def standing(folder, patient):
    return standings(folder, patient).of(patient)


def mend(folder, patient, change, version=None):
    version = version or read_roster(folder).entries[patient].version
    return change_entry(folder, "Dr A", patient, version=version, action="mended", change=change)


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def lines_of(folder):
    return sorted(line.rstrip(";") for line in (folder / "scans.csv").read_text().splitlines()[1:])


MENDS = {
    "000": lambda entry, *_: mends.give_states(entry, {"T1": {"2": "vanished"}}),
    "001": lambda entry, _, lesions: mends.pair_lesions(entry, lesions, "T1", ["2", "1"]),
    "002": lambda entry, roster, _: mends.change_row(entry, roster, 1, {"mask": "002T1mask.nii.gz"}),
    "003": lambda entry, *_: mends.choose_labels(entry, 0, ["1", "2"]),
}


@pytest.mark.parametrize("patient", MENDS)
def test_a_mend_ends_the_problem_touches_nobody_else_and_can_be_undone(folder, patient):
    before, lines, roster = standing(folder, patient), lines_of(folder), read_roster(folder)
    assert before.status == "problem"
    mended = mend(folder, patient, lambda entry, roster: MENDS[patient](entry, roster, before.lesions))
    assert standing(folder, patient).status == "ready"
    changed = [
        one
        for one, entry in read_roster(folder).entries.items()
        if entry.version != roster.entries[one].version
    ]
    assert changed == [patient]
    undo(folder, "Dr A", mended)
    assert lines_of(folder) == lines
    assert [one.action for one in read_decisions(folder)] == ["mended", "undid: mended"]


def test_an_outline_called_new_is_no_longer_its_namesakes(folder):
    lesions = standing(folder, "005").lesions
    mend(folder, "005", lambda entry, _: mends.pair_lesions(entry, lesions, "T1", ["1", ""]))
    after = standing(folder, "005")
    assert [(one.name, one.role) for one in after.lesions] == [
        ("1", "target"),
        ("2", "target"),
        ("new 1", "new"),
    ]
    assert "lesion-missing" in [note.code for note in after.notes]


def test_a_confirmed_pairing_ends_the_problem_and_does_not_outlive_its_files(folder):
    mend(folder, "001", lambda entry, _: mends.confirm(entry, mends.PAIRING, is_confirmed=True))
    assert tomllib.loads((folder / "study.toml").read_text())["visits"] == {"confirmed_pairing": ["001"]}
    assert standing(folder, "001").status != "problem"
    mend(
        folder, "001", lambda entry, roster: mends.change_row(entry, roster, 1, {"mask": "005T1mask.nii.gz"})
    )
    assert read_roster(folder).settings.visits.confirmed_pairing == ()


@pytest.mark.parametrize("reason", ["", "no", "ok", "abc", "N/A", "not excluded"])
def test_a_reason_that_the_commands_would_not_take_for_one_is_refused(folder, reason):
    with pytest.raises(InputError, match="reason"):
        mend(folder, "004", lambda entry, _: mends.exclude(entry, reason))


def test_most_patients_may_be_excluded_for_one_reason(folder):
    for number in range(15):
        mend(folder, f"{number:03}", lambda entry, _: mends.exclude(entry, "no contrast"))
    roster = read_roster(folder)
    assert (roster.problems, list(roster.excluded.values())) == ([], ["no contrast"] * 15)


def test_a_path_outside_the_folder_is_refused_even_through_a_link(folder, original):
    (folder / "link.nii.gz").symlink_to(original / "002T1mask.nii.gz")
    for path in ("link.nii.gz", "../other.nii.gz", str(original / "002T1mask.nii.gz")):
        with pytest.raises(InputError, match="outside"):
            mend(
                folder,
                "002",
                lambda entry, roster, path=path: mends.change_row(entry, roster, 1, {"mask": path}),
            )


def test_a_change_outside_is_kept_and_makes_only_that_patient_stale(folder):
    entries = read_roster(folder).entries
    header, *rows = (folder / "scans.csv").read_text().replace("seen, 002", "look again").splitlines()
    (folder / "scans.csv").write_text("\n".join([header, *reversed(rows)]))
    with pytest.raises(Outdated):
        mend(folder, "002", lambda entry, _: mends.remove_row(entry, 1), entries["002"].version)
    mend(folder, "005", lambda entry, _: mends.remove_row(entry, 1), entries["005"].version)
    assert lines_of(folder) == sorted(row.rstrip(";") for row in rows if not row.startswith("005;T1"))


def test_edits_at_once_are_all_kept(folder):
    entries = read_roster(folder).entries

    def exclude(patient):
        mend(
            folder,
            patient,
            lambda entry, _: mends.exclude(entry, f"case {patient}"),
            entries[patient].version,
        )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(exclude, list(entries)[:8]))
    assert read_roster(folder).excluded == {patient: f"case {patient}" for patient in list(entries)[:8]}


KILLED_WHILE_SAVING = """
import os, signal, sys
from pathlib import Path
from deltarad.study.editing.lock import locked
from deltarad.tables.editing import editing
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
with locked(Path(sys.argv[1])), editing(Path(sys.argv[1], "scans.csv")) as sheet:
    sheet.remove(*sheet.rows[1:])
"""


def test_a_kill_in_the_middle_of_a_save_leaves_the_table_whole_and_the_lock_free(folder):
    before = (folder / "scans.csv").read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, folder]).returncode == -9
    assert (folder / "scans.csv").read_bytes() == before
    mend(folder, "004", lambda entry, _: mends.exclude(entry, "damaged scan"))
    assert read_roster(folder).excluded == {"004": "damaged scan"}


def test_a_row_that_cannot_be_understood_hides_no_other_patients_problem(folder):
    mend(folder, "005", lambda entry, roster: mends.change_row(entry, roster, 1, {"state": "gone?"}))
    found = standings(folder, "000", "005", "006")
    codes = [[(note.code, note.row) for note in found.of(one).notes] for one in ("000", "005", "006")]
    assert codes == [[("lesion-missing", 0)], [("state", 1)], []]


def test_a_misspelt_id_shows_at_once_and_is_matched(folder):
    replace_text(folder / "patients.csv", "006,", "6,yes")
    listed = standings(folder)
    assert [one.entry.patient for one in listed.listed() if one.status == "problem"] == ["006", "6"]
    adopt_clinical_row(folder, "Dr A", "006", "6", version=listed.of("006").entry.version)
    assert read_roster(folder).problems == []
    assert "006,yes" in (folder / "patients.csv").read_text()


def test_a_doubt_that_someone_agreed_with_is_settled_until_the_patient_changes(folder):
    before = standing(folder, "015")
    assert before.status == "doubt"
    agree_with_doubt(folder, "Dr A", before, before.notes[0].message)
    assert standing(folder, "015").status == "ready"
    mend(folder, "015", lambda entry, _: mends.swap_visits(entry, "T0", "T1"))
    assert standing(folder, "015").status == "doubt"


def test_only_the_mended_patient_or_the_changed_mask_is_checked_again(folder, monkeypatch):
    monkeypatch.setattr("deltarad.study.overview.watching.cpu_count", lambda: 1)
    watch = watch_patients(folder, no_pictures)
    assert len({next(watch).patient for _ in range(26)}) == 26
    mend(folder, "000", lambda entry, roster: MENDS["000"](entry, roster, []))
    found = next(watch)
    assert (found.patient, found.notes) == ("000", [])
    shutil.copy(folder / "002T1mask.nii.gz", folder / "002T1maks.nii.gz")
    found = next(watch)
    assert (found.patient, found.notes) == ("002", [])
    watch.close()


def test_the_whole_study_adds_faults_between_patients_and_tells_no_outcome(folder):
    shutil.copy(folder / "006T0image.nii.gz", folder / "007T0image.nii.gz")
    rows = [f"{number:03},{number % 2},{'-7.25' if number == 8 else 9}" for number in range(26)]
    (folder / "patients.csv").write_text("\n".join(["patient,died,months", *rows]))
    (folder / "study.toml").write_text('[survival]\ntime = "months"\nevent = "died"\n')
    found = standings(folder, "007", "008", whole=check_study(read_roster(folder), InThisProcess()))
    assert [note.code for note in found.of("007").notes] == ["copied"]
    assert [note.code for note in found.of("008").notes] == ["clinical"]
    assert "months" not in repr(found.listed())


def test_a_scan_is_given_to_another_patient_or_added(folder):
    move_scan(folder, "Dr A", "024", 1, "025", version=read_roster(folder).entries["024"].version)
    cells = {"timepoint": "T1", "image": "023T1image.nii.gz"}
    mend(folder, "024", lambda entry, roster: mends.change_row(entry, roster, 1, cells))
    entries = read_roster(folder).entries
    assert [entries[one].rows[1]["image"] for one in ("024", "025")] == [
        "023T1image.nii.gz",
        "024T1image.nii.gz",
    ]


def test_accepted_outlines_do_not_pass_to_another_scan(folder):
    (folder / "proposals.csv").write_text(
        "patient,timepoint,lesion,finding,matches,mask,decision\n005,T1,3,new,,006T1mask.nii.gz,accepted\n"
    )
    with pytest.raises(InputError, match="Outlines were accepted"):
        mend(folder, "005", lambda entry, _: mends.swap_visits(entry, "T0", "T1"))
    (folder / "005T1image.nii.gz").rename(folder / "moved.nii.gz")
    mend(folder, "005", lambda entry, roster: mends.change_row(entry, roster, 1, {"image": "moved.nii.gz"}))
