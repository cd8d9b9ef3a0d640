"""The session behind the Outlines screen, on synthetic chests whose lesions are known."""

import math
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from chest_studies import (
    BASELINE,
    FOLLOWUP,
    LATER,
    LEFT_LOWER,
    LEFT_UPPER,
    RIGHT_UPPER,
    loaded,
    proposals,
    write_tables,
    write_visit,
)
from hypothesis import given
from hypothesis import strategies as st
from imaging.dicom_builders import ct_slices, save_series

from deltarad import InputError
from deltarad.cohort.lesion_table import State, Visit
from deltarad.commands.outlining import reading
from deltarad.commands.outlining.brush import spread, stroke
from deltarad.commands.outlining.edits import Click, Describe, Draw, Pair, Step, Stroke, Verdict
from deltarad.commands.outlining.holding import Held
from deltarad.commands.outlining.reading import Reader
from deltarad.commands.outlining.session import OutliningSession
from deltarad.files import digest
from deltarad.imaging.box import Box
from deltarad.imaging.geometry import Grid
from deltarad.imaging.whole_scan import read_whole
from deltarad.study.editing.log import read_decisions
from deltarad.tables.rewriting.changes import Outdated

BEFORE = {1: (RIGHT_UPPER, 40), 2: (LEFT_LOWER, 24)}
AFTER = {1: (RIGHT_UPPER, 24), 2: (LEFT_LOWER, 14)}
SESSIONS = {"baseline": BASELINE, "followup": FOLLOWUP, "T2": LATER}


class Tab:
    """Makes each edit on what it last saw, as a page does."""

    def __init__(self, folder, patient="A"):
        self.folder, self.patient, self.session = folder, patient, OutliningSession(folder)
        self.seen = self.session.overview(patient)

    def do(self, edit):
        self.seen = self.session.edit(self.patient, edit, revision=self.seen.revision, who="Dr Rao")
        return self.seen

    def say(self, action, lesion, visit="followup"):
        return self.do(Verdict(action=action, lesion=lesion, visit=visit))

    def scan(self, visit):
        return next(one.scans[0] for one in self.seen.visits if one.name == visit)

    def at(self, lesion, visit="followup"):
        sightings = next(one.sightings for one in self.seen.lesions if one.name == lesion)
        return next(one for one in sightings if one.visit == visit)

    def line(self, visit, place, diameter, lesion=None):
        ends = [beside(visit, place, side * diameter / 2) for side in (-1, 1)]
        return self.do(Draw(scan=self.scan(visit), lesion=lesion, points_mm=ends))

    def paint(self, lesion, visit, place, offsets, action="paint"):
        path = [beside(visit, place, mm) for mm in offsets]
        return self.do(
            Stroke(action=action, scan=self.scan(visit), lesion=lesion, points_mm=path, radius_mm=3)
        )

    def statuses(self, visit="followup"):
        return {
            one.name: seen.status
            for one in self.seen.lesions
            for seen in one.sightings
            if seen.visit == visit
        }

    def holds(self, lesion, visit, point):
        voxels, grid = self.at(lesion, visit).voxels, self.session.scan(self.patient, self.scan(visit)).grid
        inside = np.repeat(np.arange(len(voxels.runs)) % 2, voxels.runs)
        inside = np.pad(inside, (0, math.prod(voxels.shape) - len(inside))).reshape(voxels.shape)
        index = (np.subtract(point, grid.origin_mm) @ grid.indices_per_mm).round().astype(int) - voxels.start
        return bool((index >= 0).all() and (index < voxels.shape).all() and inside[tuple(index)])


def beside(visit, place, mm):
    x, y, z = SESSIONS[visit].where(place)
    return x + mm, y, z


@pytest.fixture
def tab_on(tmp_path):
    """`tab_on(baseline, followup, ...)` takes each visit's lesions, and `bare` the visits without a mask."""
    tabs = []

    def start(*visits, bare=()):
        rows = [
            write_visit(tmp_path, "A", name, SESSIONS[name], lesions, outlined=name not in bare)
            for name, lesions in zip(SESSIONS, visits, strict=False)
        ]
        tabs.append(Tab(write_tables(tmp_path, rows) if rows else tmp_path))
        return tabs[-1]

    yield start
    for tab in tabs:
        tab.session.close()


def study_has(folder):
    """Each lesion's role, and its long axes or state, as the commands read them."""
    study = loaded(folder)
    assert not study.problems.errors

    def at(one):
        return one and (round(one.record.long_axis_mm, 1) if one.record else one.state)

    return {one.name: (one.role, *(at(one.at(visit)) for visit in Visit)) for one in study.lesions}


def screen_has(tab):
    states = {state.word: state for state in State}

    def at(lesion, visit):
        one = next((one for one in lesion.sightings if one.visit == visit), None)
        return one and (one.long_mm or states[one.status])

    return {one.name: (one.role, at(one, "baseline"), at(one, "followup")) for one in tab.seen.lesions}


def test_sums_and_recist_follow_the_roles_and_states_over_three_visits(tab_on):
    tab = tab_on(BEFORE, AFTER, {1: (RIGHT_UPPER, 36), 2: (LEFT_LOWER, 20)})

    def totals():
        return [(one.response, one.sum_mm and float(one.sum_mm)) for one in tab.seen.totals]

    def near(mm):
        return pytest.approx(mm, abs=3)

    # The last sum is 12% below the baseline's, but 47% above the nadir.
    assert totals() == [("", near(64)), ("PR", near(38)), ("PD", near(56))]
    tab.do(Describe(lesion="1", is_target=True, is_node=True))
    assert totals()[0] == ("", near(0.85 * 40 + 24))
    tab.do(Describe(lesion="2", is_target=False, is_node=False))
    assert totals()[0] == ("", near(0.85 * 40))
    tab.say("vanished", "1")
    assert totals()[1] == ("PR", 0)
    tab.say("vanished", "2")
    assert totals()[1] == ("CR", 0)
    tab.say("not evaluated", "1")
    assert totals()[1] == ("NE", None)
    assert not any(one.is_provisional for one in tab.seen.totals)
    assert [one.organ for one in loaded(tab.folder).lesions] == ["lymph node", ""]


def test_an_edit_of_a_users_mask_stands_in_for_it_once_accepted(tab_on):
    tab = tab_on(BEFORE, AFTER)
    files = {path: digest(path) for path in tab.folder.iterdir()}
    before = study_has(tab.folder)
    tab.paint("1", "followup", RIGHT_UPPER, (8, 19))
    assert tab.at("1").long_mm == pytest.approx(12 + 19 + 3, abs=2)
    assert tab.seen.totals[1].is_provisional
    assert [problem.code for problem in loaded(tab.folder).problems.errors] == ["undecided"]
    tab.say("accept", "1")
    assert study_has(tab.folder) == screen_has(tab) != before
    tab.say("reject", "1")
    assert study_has(tab.folder) == screen_has(tab) == before
    assert {path: digest(path) for path in files} == files
    logged = [(one.who, one.patient, one.action) for one in read_decisions(tab.folder)]
    assert logged == [("Dr Rao", "A", action) for action in ("edited outline", "accepted", "rejected")]


def test_pairing_merging_and_new_lesions_reach_the_study_as_the_screen_shows_them(tab_on):
    tab = tab_on(BEFORE, {1: AFTER[2], 2: AFTER[1], 3: (LEFT_UPPER, 18)})
    small, large = tab.at("1").long_mm, tab.at("2").long_mm
    tab.do(Pair(visit="followup", lesion="2", other="1"))
    assert (tab.at("1").long_mm, tab.at("2").long_mm) == (large, small)
    assert tab.statuses() == {"1": "drawn", "2": "paired", "3": "drawn"}
    tab.say("accept", "2")
    assert study_has(tab.folder) == screen_has(tab)
    assert tab.seen.totals[1].response == "PD"

    assert tab.say("new", "2").edited == "new 1"
    assert tab.statuses()["2"] == "missing" and not tab.seen.can_search
    tab.say("merged", "2")
    assert study_has(tab.folder) == screen_has(tab)
    assert screen_has(tab)["new 1"] == ("new", None, small)

    tab.do(Pair(visit="followup", lesion="3", other="2"))
    assert [problem.code for problem in loaded(tab.folder).problems.errors] == ["pairing"]
    with (tab.folder / "study.toml").open("a") as settings:
        settings.write('[visits]\nconfirmed_pairing = ["A"]\n')
    assert study_has(tab.folder) == screen_has(tab)
    assert set(tab.statuses()) == {"1", "2", "new 1"}


def test_lesions_are_sought_at_every_later_visit_and_the_doubtful_come_first(tab_on):
    tab = tab_on(BEFORE, AFTER, {1: AFTER[1]}, bare=("followup", "T2"))
    assert tab.seen.can_search
    tab.do(Step(action="search"))
    assert not tab.seen.can_search
    for visit in ("followup", "T2"):
        assert tab.holds("1", visit, beside(visit, RIGHT_UPPER, 0))
    assert tab.at("2", "T2").status == "vanished" or tab.at("2", "T2").is_doubtful
    table = proposals(tab.folder).assign(doubt="0.1", reason="")
    table.loc[table.matches == "2", ["doubt", "reason"]] = "0.9", "It is faint."
    table.to_csv(tab.folder / "proposals.csv", index=False)
    first = tab.session.overview("A").lesions[0]
    assert (first.name, first.sightings[1].is_doubtful, first.sightings[1].reason) == (
        "2",
        True,
        "It is faint.",
    )
    tab.seen = tab.session.overview("A")
    for verdict, visit in (("accept", "followup"), ("reject", "T2")):
        assert [one.name for one in tab.say(verdict, "2", visit).lesions] == ["2", "1"]


def test_a_click_changes_the_outline_only_near_it(tab_on):
    tab = tab_on(BEFORE, AFTER)
    inner, outer, spur = (beside("baseline", RIGHT_UPPER, mm) for mm in (-16, -23, 27))
    tab.paint("1", "baseline", RIGHT_UPPER, (15, 27))
    for action, point in (("include", outer), ("exclude", inner)):
        assert tab.holds("1", "baseline", point) == (action == "exclude")
        tab.do(Click(action=action, scan=tab.scan("baseline"), lesion="1", points_mm=[point]))
        assert tab.holds("1", "baseline", point) == (action == "include")
        assert tab.holds("1", "baseline", spur) and tab.holds(
            "1", "baseline", beside("baseline", RIGHT_UPPER, 0)
        )


def script(tab):
    return [
        lambda: tab.line("baseline", LEFT_UPPER, 20),
        lambda: tab.say("accept", "3", "baseline"),
        lambda: tab.paint("3", "baseline", LEFT_UPPER, (5, 20)),
        lambda: tab.paint("1", "followup", RIGHT_UPPER, (10, 14), "erase"),
        lambda: tab.do(Pair(visit="followup", lesion="1", other="2")),
        lambda: tab.do(Describe(lesion="2", is_target=False, is_node=True)),
        lambda: tab.say("new", "2"),
        lambda: tab.say("vanished", "3"),
        lambda: tab.say("reject", "3", "baseline"),
    ]


def test_every_edit_is_undone_and_redone_exactly(tab_on):
    tab = tab_on(BEFORE, AFTER)
    states = [tab.seen, *(edit() for edit in script(tab))]
    assert all(one.lesions != other.lesions for one, other in pairwise(states))
    for action, expected in (("undo", states[-2::-1]), ("redo", states[1:]), ("undo", states[-2::-1])):
        for state in expected:
            now = tab.do(Step(action=action))
            assert (now.lesions, now.revision) == (state.lesions, state.revision)
            assert tab_on().seen.lesions == state.lesions
    assert not tab.seen.can_undo and not list(tab.folder.glob("proposals/**/*.gz"))


class Killed(BaseException):
    pass


@pytest.mark.parametrize("last", ["stroke", "undo"])
def test_a_kill_between_any_two_writes_never_leaves_an_unseen_outline_accepted(tab_on, monkeypatch, last):
    tab_on(BEFORE, AFTER)
    for allowed in count():
        tab = tab_on()
        tab.paint("1", "followup", RIGHT_UPPER, (8, 14))
        accepted = tab.say("accept", "1")
        if last == "undo":
            tab.paint("1", "followup", RIGHT_UPPER, (8, 24))
        voxels, writes, move = tab.at("1").voxels, count(), Path.replace

        def dying(self, target, allowed=allowed, writes=writes, move=move):
            if next(writes) >= allowed:
                raise Killed
            return move(self, target)

        is_done = False
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "replace", dying)
            tab.do(Step(action="undo")) if last == "undo" else tab.paint(
                "1", "followup", RIGHT_UPPER, (8, 24)
            )
            is_done = True
        after = tab_on()
        assert not after.seen.visits[1].faults
        assert after.at("1").is_waiting or after.seen.lesions == accepted.lesions
        if is_done:
            assert allowed >= 2 and after.at("1").voxels != voxels
            break
        shutil.rmtree(tab.folder / "proposals")
        (tab.folder / "proposals.csv").unlink()


def test_a_change_from_outside_is_shown_and_is_neither_overwritten_nor_undone(tab_on):
    tab = tab_on(BEFORE, AFTER)
    tab.paint("1", "followup", RIGHT_UPPER, (8, 14))
    seen, table = tab.at("1").long_mm, proposals(tab.folder).assign(comment="ask Ann")
    table.to_csv(tab.folder / "proposals.csv", index=False)
    path = tab.folder / table["mask"][0]
    sitk.WriteImage(sitk.BinaryDilate(sitk.ReadImage(path), (2, 2, 0)), path)
    with pytest.raises(Outdated):
        tab.say("accept", "1")
    tab.seen = tab.session.overview("A")
    assert tab.at("1").long_mm == pytest.approx(seen + 8, abs=1)
    with pytest.raises(InputError, match="nothing to undo"):
        tab.do(Step(action="undo"))
    tab.say("accept", "1")
    assert proposals(tab.folder)[["decision", "comment"]].to_numpy().tolist() == [["accepted", "ask Ann"]]


def test_what_cannot_be_done_is_refused_with_the_remedy_and_saves_nothing(tab_on):
    tab = tab_on({1: BEFORE[1]}, AFTER, bare=("followup",))
    for attempt, message in [
        (lambda: tab.say("accept", "1"), "Draw a line across it first"),
        (lambda: tab.say("vanished", "1", "baseline"), "only after the visit"),
        (lambda: tab.say("merged", "1"), "First outline the merged mass"),
        (lambda: tab.say("new", "1", "baseline"), "only at a follow-up"),
        (lambda: tab.say("reject", "1", "baseline"), "never changed"),
        (lambda: tab.say("accept", "9"), "no lesion 9"),
        (lambda: tab.paint("1", "followup", RIGHT_UPPER, [0], "erase"), "no outline on this scan"),
        (lambda: tab.paint("1", "baseline", RIGHT_UPPER, [900]), "outside the scan"),
        (lambda: tab.line("baseline", (0, 0, 900), 20), "outside"),
    ]:
        with pytest.raises(InputError, match=message):
            attempt()
    assert not (tab.folder / "proposals.csv").exists()


def test_a_damaged_file_is_told_without_its_path_and_a_masks_scan_still_shows(tab_on):
    tab = tab_on(BEFORE, AFTER)
    (tab.folder / "A-followup-mask.nii.gz").write_bytes(b"not an image")
    tab.seen = tab.session.overview("A")
    (fault,) = tab.seen.visits[1].faults
    assert fault.startswith("At followup: The mask") and "nii" not in fault.split(". ")[0]
    assert tab.seen.totals[1].is_provisional and tab.session.slice("A", tab.scan("followup"), 0, 3)
    (tab.folder / "A-baseline-image.nii.gz").unlink()
    with pytest.raises(InputError, match=r"^At baseline: The image does not exist"):
        tab.session.scan("A", tab.scan("baseline"))


def test_the_next_patient_is_the_most_doubtful_who_waits(tmp_path):
    visits = ("baseline", "followup")
    rows = [
        write_visit(tmp_path, name, visit, SESSIONS[visit], BEFORE) for name in "ABCDE" for visit in visits
    ]
    rows[3]["mask"] = ""
    lines = [
        f"{name},followup,1,vanished,1,,{rest}"
        for name, rest in (("C", "0.2,"), ("D", "0.8,"), ("E", "1,yes"))
    ]
    header = "patient,timepoint,lesion,finding,matches,mask,doubt,decision"
    (write_tables(tmp_path, rows) / "proposals.csv").write_text("\n".join([header, *lines]))
    with closing(OutliningSession(tmp_path)) as session:
        assert session.first_patient() == "D"
        place = session.overview("D").place
        assert (place.previous, place.next, place.next_waiting, place.others_waiting) == ("C", "E", "C", 2)


@pytest.mark.parametrize(("memory_bytes", "expected"), [(10**8, 4), (6 * 10**6, 2)])
def test_the_next_patient_is_read_ahead_only_if_there_is_room(tmp_path, monkeypatch, memory_bytes, expected):
    visits = ("baseline", "followup")
    rows = [write_visit(tmp_path, name, one, SESSIONS[one], BEFORE) for name in "AB" for one in visits]
    read, is_registered = [], threading.Event()
    monkeypatch.setattr(reading, "read_whole", lambda image: read.append(image.name) or read_whole(image))
    monkeypatch.setattr(reading, "register_scans", lambda *_: is_registered.set())
    with closing(OutliningSession(write_tables(tmp_path, rows), memory_bytes)) as session:
        session.prefetch("B", beside="A")
        assert expected == 2 or is_registered.wait(120)
    assert len(read) == len(set(read)) == expected


@pytest.mark.parametrize(
    "cosines", [(1, 0, 0, 0, 1, 0), (-1, 0, 0, 0, 1, 0), (0, 1, 0, 0, 0, -1), (0, -1, 0, -1, 0, 0)]
)
def test_a_slice_is_the_same_before_and_after_its_series_is_read_and_lies_as_itk_has_it(tmp_path, cosines):
    slices = ct_slices(np.random.default_rng(0).integers(-1000, 1000, (5, 6, 7)), intercept=-1024)
    for index, one in enumerate(slices):
        one.ImageOrientationPatient = list(cosines)
        one.ImagePositionPatient = (2.5 * index * np.cross(cosines[:3], cosines[3:])).tolist()
    names = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(save_series(slices, tmp_path / "ct")))
    expected = sitk.GetArrayFromImage(sitk.DICOMOrient(sitk.ReadImage(names), "LPS"))
    (tmp_path / "scans.csv").write_text("patient,timepoint,image,mask\nA,baseline,ct,")
    reader = Reader(tmp_path, 10**6)
    scan, own_axis = reader.listing().visits["A"][0].scans[0], expected.shape.index(5)
    assert np.array_equal(reader.slice(scan, own_axis, 1), expected.take(1, own_axis))
    assert reader.scans.size == 0
    for axis in (2, 1, 0, own_axis):
        assert np.array_equal(reader.slice(scan, axis, 1), expected.take(1, axis))


@given(
    st.lists(st.tuples(*[st.floats(-4, 16)] * 3), min_size=1, max_size=4),
    st.integers(0, 2),
    st.floats(1.5, 6),
)
def test_a_stroke_paints_what_lies_within_its_radius_in_one_slice(path, axis, radius):
    grid = Grid((6, 9, 12), np.zeros(3), np.diag([2.0, 1.5, 1.0])[:, ::-1])
    points = np.array(path)
    points[:, 2 - axis] = 2 * grid.spacing_mm[axis]
    dense = np.concatenate([np.linspace(start, end, 400) for start, end in pairwise([points[0], *points])])
    centres = grid.to_world(np.moveaxis(np.indices(grid.shape), 0, -1))
    distances = np.linalg.norm(centres[..., None, :] - dense, axis=-1).min(axis=-1)
    distances[np.indices(grid.shape)[axis] != 2] = np.inf
    outline = stroke(grid, axis, points, radius)
    painted = spread(outline, Box.whole(grid.shape)) if outline else np.zeros(grid.shape, bool)
    assert painted[distances < radius - 1e-6].all() and not painted[distances > radius + 0.01].any()


def test_what_is_held_stays_within_its_bound_and_is_made_once():
    held, made, go = Held(10, len), [], threading.Event()

    def get(text):
        return held.get(text, lambda: go.wait() and (made.append(text) or text))

    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(get, ["aaaa"] * 3)
        go.set()
    assert list(answers) == ["aaaa"] * 3
    for text in ("bbbb", "aaaa", "cccc", "aaaa", "bbbb"):
        get(text)
        assert held.size <= 10
    assert made == ["aaaa", "bbbb", "cccc", "bbbb"]
    with pytest.raises(ZeroDivisionError):
        held.get("mended", lambda: 1 / 0)
    assert get("mended") == "mended"


def test_no_answer_holds_an_outcome_or_a_clinical_fact(tab_on, client_of):
    tab = tab_on(BEFORE, AFTER)
    (tab.folder / "patients.csv").write_text("patient,response,ecog\nA,CANARY-outcome,CANARY-factor\n")
    (tab.folder / "assessments.csv").write_text("patient,date,lesion,diameter\nA,2020-01-01,CANARY,77.7\n")
    (tab.folder / "study.toml").write_text('[outcome]\ncolumn = "response"\nevent = "CANARY-outcome"\n')
    client, scans = client_of(tab.folder), {visit: tab.scan(visit) for visit in ("baseline", "followup")}
    answers = [client.get("/outlines"), client.get("/outlines/api/patient?patient=A")]
    edit = {"action": "vanished", "lesion": "1", "visit": "followup"}
    answers += [
        client.get("/outlines/api/scan", params={"patient": "A", "scan": scans["baseline"]}),
        client.get("/outlines/api/link", params={"patient": "A", "roughly": True} | scans),
        client.post("/outlines/api/edit", json={"patient": "A", "revision": tab.seen.revision, "edit": edit}),
    ]
    assert [answer.status_code for answer in answers] == [200] * 5
    assert not any(word in answer.text for answer in answers for word in ("CANARY", "ecog", "2020-01"))


def test_what_was_decided_on_the_screen_does_not_pass_to_a_replaced_scan(tab_on):
    tab = tab_on(BEFORE, AFTER, bare=["followup"])
    tab.line("followup", RIGHT_UPPER, 24, "1")
    tab.say("accept", "1")
    tab.say("vanished", "2")
    study_has(tab.folder)
    write_visit(tab.folder, "A", "followup", FOLLOWUP, BEFORE)
    assert [one.code for one in loaded(tab.folder).problems.errors] == ["replaced-scan"] * 2
    faults = tab.session.overview("A").visits[1].faults
    assert len(faults) == 2 and all("has changed since" in fault for fault in faults)


def test_a_new_line_on_another_lesion_holds_its_followup_until_that_is_decided_again(tab_on):
    tab = tab_on(BEFORE, AFTER, bare=["baseline", "followup"])
    for visit, lesion, diameter in (("baseline", None, 40), ("followup", "1", 24)):
        tab.line(visit, RIGHT_UPPER, diameter, lesion)
        tab.say("accept", "1", visit)
    tab.line("baseline", LEFT_LOWER, 24, "1")
    tab.say("accept", "1", "baseline")
    assert [one.code for one in loaded(tab.folder).problems.errors] == ["other-lesion", "pairing"]
    assert tab.statuses()["1"] != tab.statuses("baseline")["1"] == "accepted"
    tab.line("followup", LEFT_LOWER, 14, "1")
    tab.say("accept", "1")
    study_has(tab.folder)


def test_a_touched_up_lesion_does_not_stand_in_for_another_that_takes_its_label(tab_on):
    tab = tab_on(BEFORE, AFTER)
    tab.paint("1", "baseline", RIGHT_UPPER, [18, 22])
    tab.say("accept", "1", "baseline")
    study_has(tab.folder)
    write_visit(tab.folder, "A", "baseline", BASELINE, {1: BEFORE[2], 2: BEFORE[1]})
    assert "outdated" in [one.code for one in loaded(tab.folder).problems.errors]
