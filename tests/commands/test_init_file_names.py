"""`init` on synthetic image files whose names tell of series, people and 3D Slicer's marks."""

import json
from pathlib import Path

import pandas as pd
import pytest
from imaging.builders import nodule, write

import deltarad
from deltarad.commands.init.series import other_series

LINE = {"type": "Line", "controlPoints": [{"position": [0, 0, 5]}, {"position": [4, 0, 5]}]}


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    return [write(array, folder / "one.nrrd").read_bytes() for array in nodule()]


@pytest.fixture
def drafted(tmp_path, contents):
    def drafted(stems, **options):
        for stem in stems.split() if isinstance(stems, str) else stems:
            (tmp_path / stem).parent.mkdir(parents=True, exist_ok=True)
            if stem.endswith(".json"):
                (tmp_path / stem).write_text(json.dumps({"markups": [LINE, LINE]}))
            else:
                (tmp_path / f"{stem}.nrrd").write_bytes(contents["mask" in stem])
        return deltarad.init(tmp_path, **options)

    return drafted


def images(draft):
    return sorted(list(rows.image.str.removesuffix(".nrrd")) for _, rows in draft.scans.groupby("patient"))


def unplaced(draft):
    return sorted(line.partition(":")[0].removesuffix(".nrrd") for line in draft.unplaced)


def centres(folder):
    return list(pd.read_csv(folder / "patients.csv").get("centre", []))


PEOPLE = [("Smith_John", "Wang_Fang"), ("HCC5", "HCC6"), ("HCC5",)]
VISITS = ("baseline", "followup")


@pytest.mark.parametrize("people", PEOPLE)
def test_phases_beside_an_outlined_baseline_are_one_visit(tmp_path, drafted, people):
    names = ("baseline_ct", "baseline_mask", "followup_venous", "followup_arterial", "followup_native")
    draft = drafted([f"{person}/{name}" for person in people for name in names])
    assert images(draft) == [[f"{one}/baseline_ct", f"{one}/followup_venous"] for one in people]
    assert unplaced(draft) == [f"{one}/followup_{name}" for one in people for name in ("arterial", "native")]
    assert centres(tmp_path) == []
    choices = other_series(Path(draft.scans.image[1]), study=tmp_path, like=Path(draft.scans.image[0]))
    assert [Path(one.image).stem for one in choices] == list(names[2:])


@pytest.mark.parametrize("people", PEOPLE[:2])
@pytest.mark.parametrize(
    "pattern",
    [
        *("{p}/{v}_{s}", "{p}/{s}_{v}", "{p}/{v}/{s}", "{p}/{s}/{v}", "{p}/{v}_{s}/ct", "{p}/{p}_{v}_{s}"),
        *("{p}_{v}_{s}", "{p}_{s}_{v}", "{s}_{p}_{v}", "{v}/{p}_{s}", "{s}/{p}/{v}", "all/{p}/{v}_{s}"),
    ],
)
def test_a_phase_is_no_person_wherever_it_stands(tmp_path, drafted, people, pattern):
    draft = drafted(
        [pattern.format(p=p, v=v, s=s) for p in people for v in VISITS for s in ("arterial", "venous")]
    )
    assert images(draft) == [[pattern.format(p=p, v=v, s="venous") for v in VISITS] for p in people]
    assert (len(draft.unplaced), centres(tmp_path)) == (4, [])
    assert len(other_series(Path(draft.scans.image[0]), study=tmp_path)) == 2


@pytest.mark.parametrize(
    ("names", "kept"), [(("arterial", "venous"), ["venous"]), (("abdomen", "chest"), ["abdomen", "chest"])]
)
def test_a_lesion_outlined_on_two_phases_is_listed_once(drafted, names, kept):
    draft = drafted([f"HCC5/{v}_{name}{end}" for v in VISITS for name in names for end in ("", "_mask")])
    assert images(draft) == [[f"HCC5/{visit}_{name}" for visit in VISITS for name in kept]]
    assert len(draft.unplaced) == 4 * (len(names) - len(kept))


@pytest.mark.parametrize(
    ("chosen", "spare"),
    [
        ("portal_venous_phase", "late_arterial"),
        ("arterial", "non-contrast"),
        ("soft_tissue", "lung_window"),
        ("B30f_1.25mm", "B70f_5mm"),
        ("chest", "abdomen"),
        ("adc", "flair"),
        ("t1ce", "t2w"),
        ("静脉期", "动脉期"),
    ],
)
def test_nor_is_a_kernel_window_sequence_or_region(tmp_path, drafted, chosen, spare):
    draft = drafted([f"Wang_Fang/{visit}_{name}" for visit in VISITS for name in (chosen, spare)])
    assert images(draft) == [[f"Wang_Fang/{visit}_{chosen}" for visit in VISITS]]
    assert unplaced(draft) == [f"Wang_Fang/{visit}_{spare}" for visit in VISITS]
    assert len(other_series(Path(draft.scans.image[0]), study=tmp_path)) == 2


@pytest.mark.parametrize("names", [("T1", "T2"), ("venous", "arterial"), ("adc", "flair")])
def test_the_follow_up_is_like_the_outlined_file_where_its_name_says_so(tmp_path, drafted, names):
    stems = [f"Wang_Fang/{visit}_{name}" for visit in VISITS for name in names]
    draft = drafted([*stems, f"{stems[1]}_mask"])
    assert images(draft) == [stems[1::2]]
    assert len(other_series(Path(draft.scans.image[1]), study=tmp_path)) == 2


@pytest.mark.parametrize("names", [("arterial_2", "venous_3"), ("fein", "grob")])
def test_nor_is_a_numbered_series_or_a_word_that_every_folder_has(tmp_path, drafted, names):
    draft = drafted([f"{p}/{v}_{name}" for p in PEOPLE[0] for v in VISITS for name in names])
    assert ([len(own) for own in images(draft)], centres(tmp_path)) == ([2, 2], [])


@pytest.mark.parametrize("pattern", ["{p}/{v}", "Leeds/{p}_{v}"])
@pytest.mark.parametrize(
    "people",
    [
        "Sharp Crane Smith Jones Patel",
        "Sharp_John Crane_John",
        "Abdullah Abdi Ali_Abdullah Ali_Abdi",
        "ABD001 ABD002",
        "lung_01 liver_01",
        "PV_01 CE_01",
        "lung/P01 liver/P01",
        "north/Smith north/Jones south/Smith south/Jones",
    ],
)
def test_people_who_are_called_like_a_series_stay_apart(drafted, people, pattern):
    draft = drafted([pattern.format(p=p, v=v) for p in people.split() for v in VISITS])
    assert images(draft) == sorted([pattern.format(p=p, v=v) for v in VISITS] for p in people.split())


@pytest.mark.parametrize(
    ("folders", "inner", "expected"),
    [
        ("Leeds York", "P0{}/pre", "Leeds York"),
        ("Leeds York", "00{}/pre 00{}/post", "Leeds York"),
        ("St_James_Hospital York", "P0{}/pre", "St_James_Hospital York"),
        ("Dr_Smith York", "P0{}/pre", "York centre1"),
        ("smith_john WangFang 王芳", "P0{}/pre", "centre1 centre2 centre3"),
        ("Smith Wang", "pre_x{} post_x{}", "centre1 centre2"),
    ],
)
def test_a_centre_is_named_only_if_it_is_plainly_no_person(tmp_path, drafted, folders, inner, expected):
    draft = drafted(
        [f"{f}/{name.format(n)}" for f in folders.split() for name in inner.split() for n in "12"]
    )
    assert sorted(set(centres(tmp_path))) == expected.split()
    hidden = set(folders.split()) - set(expected.split())
    assert not any(name in patient for name in hidden for patient in draft.scans.patient)


def test_folder_ids_keeps_the_names_of_centres(tmp_path, drafted):
    drafted("St_James/P1/pre St_James/P2/pre York/P3/pre York/P4/pre", folder_ids=True)
    assert centres(tmp_path) == ["St_James", "St_James", "York", "York"]


@pytest.mark.parametrize(
    ("scan", "marks"),
    [
        ("Pt01/{}", "Pt01/baseline.mrk.json"),
        ("Pt01/{}", "Pt01/baseline_Wang_Fang_liver.mrk.json Pt01/baseline_Wang_Fang_lung.mrk.json"),
        ("Pt01/{}/venous", "Pt01/baseline/markups/L.mrk.json Pt01/baseline/markups/L_1.mrk.json"),
        ("images/Pt01_{}", "markups/Pt01_baseline.MRK.json"),
    ],
)
def test_each_markups_file_gets_a_row_and_names_no_lesion(drafted, scan, marks):
    draft = drafted([*map(scan.format, VISITS), *marks.split()])
    assert draft.scans[["patient", "timepoint", "mask", "lesion"]].to_numpy().tolist() == [
        *(["Pt01", "baseline", name, ""] for name in marks.split()),
        ["Pt01", "followup", "", ""],
    ]
    assert draft.unplaced == []


@pytest.mark.parametrize("text", ["", "[]", '{"markups": []}', '{"markups": [{"type": "ROI"}]}'])
def test_markups_that_fit_nowhere_are_named(tmp_path, drafted, text):
    (tmp_path / "P1_post.mrk.json").write_text(text)
    draft = drafted("P1_pre P1_pre_mask P1_post P1_pre.mrk.json P2/L.mrk.json")
    assert list(draft.scans["mask"]) == ["P1_pre_mask.nrrd", ""]
    assert unplaced(draft) == ["P1_post.mrk.json", "P1_pre.mrk.json", "P2/L.mrk.json"]
