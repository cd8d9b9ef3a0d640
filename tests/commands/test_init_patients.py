"""Who `init` takes for one patient, what it calls them, and where they are from."""

import logging
import re
import tomllib

import pandas as pd
import pytest
from imaging.builders import nodule, write
from imaging.dicom_builders import contours_of, ct_slices, save, save_series, structure_set
from typer.testing import CliRunner

import deltarad
from deltarad.cli.commands import app

IMAGE, MASK = nodule()


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    return [write(array, folder / "one.nrrd").read_bytes() for array in (IMAGE, MASK)]


@pytest.fixture
def put(tmp_path, contents):
    def put(stem, *, is_mask=False):
        path = tmp_path / f"{stem}.nrrd"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents[is_mask])

    return put


@pytest.fixture
def drafted(tmp_path, put):
    """Drafts a study from folders that each hold a scan and its mask."""

    def drafted(folders, **options):
        for number, folder in enumerate(folders.split() if isinstance(folders, str) else folders):
            put(f"{folder}/{number % 3 + 2} Thorax 1.25 STD")
            put(f"{folder}/Segmentation-label", is_mask=True)
        return deltarad.init(tmp_path, **options)

    return drafted


def dicom_visit(folder, date, **header):
    slices = ct_slices(IMAGE[3:12], StudyDate=date, **header)
    save_series(slices, folder / "CT")
    save(structure_set({"GTV": contours_of(MASK[3:12])}, slices[0]), folder / "rs.dcm")


def visits(draft):
    return {name: list(rows.timepoint) for name, rows in draft.scans.groupby("patient")}


def is_noted(draft, *words):
    return any(all(word in note for word in words) for note in draft.notes)


def centres(folder):
    people = pd.read_csv(folder / "patients.csv", dtype=str, index_col="patient")
    setting = tomllib.loads((folder / "study.toml").read_text(encoding="utf-8"))["clinical"].get("centre")
    return (people["centre"].to_dict() if "centre" in people else None), setting


BOTH = ["baseline", "followup"]
OWN_WAYS = [
    (["BL", "FU1"], BOTH),
    (["CT1", "CT2"], BOTH),
    (["visit1", "visit2"], BOTH),
    (["T0", "T1", "T2"], [*BOTH, "T2"]),
    (["2020-01-01 Thorax", "2020-03-01 Abdomen"], BOTH),
    (["baseline chest", "followup abdomen"], BOTH),
    (["01", "02"], BOTH),
    (["Termin 1", "Termin 2"], BOTH),
    (["第1次", "第2次"], BOTH),
    (["vorher", "nachher"], BOTH),
    (["BL", "3 months"], BOTH),
    (["alt", "neu"], ["", ""]),
    (["Thorax"], ["baseline"]),
    (["CT2"], ["followup"]),
]


@pytest.mark.parametrize("person", ["Pt{:02}", "LUNG1-{:03}", "{}", "Wang_{letter}ang"])
@pytest.mark.parametrize("hospitals", [[""], ["Leeds/", "York/"]])
def test_each_patient_may_name_visits_in_their_own_way(drafted, person, hospitals):
    homes = [
        hospitals[number % len(hospitals)] + person.format(number + 1, letter=chr(65 + number))
        for number in range(len(OWN_WAYS))
    ]
    ways = dict(zip(homes, OWN_WAYS, strict=True))
    scans = drafted([f"{home}/{name}" for home, (names, _) in ways.items() for name in names]).scans
    assert scans.patient.nunique() == len(homes)
    for home, (names, timepoints) in ways.items():
        rows = pd.concat(scans[scans.image.str.startswith(f"{home}/{name}/")] for name in names)
        assert (rows.patient.nunique(), list(rows.timepoint)) == (1, timepoints), home


def test_visits_may_be_named_in_any_way_in_the_files_of_one_folder(tmp_path, put):
    for stem in ("P01_pre", "P01_post", "P02_CT1", "P02_CT2", "P03_alt", "P03_neu", "P04"):
        put(stem)
        put(f"{stem}_mask", is_mask=True)
    draft = deltarad.init(tmp_path)
    assert visits(draft) == {"P01": BOTH, "P02": BOTH, "P03": ["", ""], "P04": ["baseline"]}
    assert is_noted(draft, "for one patient", "P03_alt.nrrd, P03_neu.nrrd")


def test_a_plain_tree_gets_no_note(drafted):
    assert drafted("Pt05/BL Pt05/FU1 Pt08/CT1 Pt08/CT2 Pt09/BL").notes == []


@pytest.mark.parametrize(
    ("folders", "count", "words"),
    [
        ("P01/pre P1/post P02/pre", 3, ["different patients", "P01 (P01)", "P1 (P1)"]),
        ("a/Pt_7/pre b/pt7/post", 2, ["different patients", "a/Pt_7", "b/pt7"]),
        ("train/P01/pre train/P02/pre test/P01/post", 3, ["train/P01", "test/P01"]),
        ("P01/P02/pre P01/P03/pre P04/pre", 3, ["several patients", "P01 (P02, P03)"]),
        ("P01_pre P01_post P02_pre", 2, ["for one patient", "P01_post, P01_pre"]),
        ("CT1/P01 CT2/P01 CT1/P02 CT2/P02", 2, ["for one patient", "CT1, CT2"]),
        ("Wang_Fang_01 Wang_Fang_02 Li_Na_01 Li_Na_02", 2, ["for one patient", "Li_Na_01, Li_Na_02"]),
        ("Li_Ge/alt Li_Ge/neu lung_1/x lung_1/y", 2, ["visits of one patient", "Li_Ge", "lung_1"]),
        ("A/x A/y B/u B/v", 2, ["visits of one patient", "A (A)", "B (B)"]),
    ],
)
def test_nobody_is_split_or_joined_in_silence(drafted, caplog, folders, count, words):
    caplog.set_level(logging.WARNING, "deltarad")
    draft = drafted(folders)
    assert draft.scans.patient.nunique() == count
    assert is_noted(draft, *words), draft.notes
    assert all(note in caplog.text for note in draft.notes)


def test_names_that_are_alike_once_shortened_stay_apart(drafted):
    assert list(visits(drafted("CT001/pre RS001/pre Study01/pre Study02/pre"))) == [
        "CT001",
        "RS001",
        "Study01",
        "Study02",
    ]


def test_headers_that_disagree_with_the_folders_are_named(tmp_path):
    for folder, date, patient_id, birth in [
        ("Pt01/CT1", "20200101", "a1", "19500101"),
        ("Pt01/CT2", "20200301", "a2", "19500101"),
        ("Pt02/CT1", "20200101", "b1", "19500101"),
        ("Pt02/CT2", "20200301", "b2", "19610101"),
        ("Pt03/x", "20200101", "c1", "19700101"),
        ("Pt04/x", "20200301", "c1", "19700101"),
    ]:
        dicom_visit(tmp_path / folder, date, PatientID=patient_id, PatientBirthDate=birth)
    draft = deltarad.init(tmp_path)
    assert draft.scans.patient.nunique() == 4
    assert visits(draft)["Pt01"] == BOTH
    assert is_noted(draft, "Several DICOM ids", "Pt01")
    assert is_noted(draft, "several patients", "Pt02")
    assert is_noted(draft, "for one patient", "Pt03, Pt04")


def test_two_hospitals_with_one_dicom_id_and_one_scan_each_are_two_people(tmp_path):
    for hospital in ("Leeds", "York"):
        for number in "12":
            dicom_visit(tmp_path / hospital / f"Pt0{number}" / "BL", "20200101", PatientID=f"X{number}")
    assert list(visits(deltarad.init(tmp_path))) == ["Leeds-Pt01", "Leeds-Pt02", "York-Pt01", "York-Pt02"]


@pytest.mark.parametrize(
    "pattern", ["{h}/{p}/{v}", "export/{h}/{p}/{v}", "{v}/{h}/{p}", "{h}/{v}/{p}", "{h}/train/{p}/{v}"]
)
@pytest.mark.parametrize("hospitals", [("Leeds", "York"), ("Site 1", "Site 2"), ("协和医院", "华西医院")])
def test_hospitals_become_centres_and_share_no_patient(tmp_path, drafted, pattern, hospitals):
    people = [(hospital, patient) for hospital in hospitals for patient in ("P01", "P02")]
    draft = drafted([pattern.format(h=h, p=p, v=v) for h, p in people for v in ("pre", "post")])
    assert centres(tmp_path) == ({f"{h}-{p}": h for h, p in people}, "centre")
    assert is_noted(draft, "centres", *hospitals)


@pytest.mark.parametrize(
    "groups",
    [
        "train test",
        "responders non-responders",
        "PD PR",
        "DCB NDB",
        "benefit no_benefit",
        "sensitive resistant",
        "long_survivors short_survivors",
        "batch1 batch2",
        "2019 2020",
        "baseline followup",
        "训练集 测试集",
        "training rest",
        "Leeds Leeds",
    ],
)
def test_other_groups_are_no_centres(tmp_path, drafted, groups):
    draft = drafted([f"{group}/P{at}{n}" for at, group in enumerate(groups.split()) for n in "12"])
    assert (draft.scans.patient.nunique(), centres(tmp_path)) == (4, (None, None))


@pytest.mark.parametrize(("kept", "text"), [("patients.csv", "patient\n"), ("study.toml", "[clinical]\n")])
def test_the_centre_is_set_only_if_both_files_are_new(tmp_path, drafted, kept, text):
    (tmp_path / kept).write_text(text)
    draft = drafted("Leeds/P1 Leeds/P2 York/P3 York/P4")
    assert (centres(tmp_path)[1], (tmp_path / kept).read_text()) == (None, text)
    assert is_noted(draft, "Leeds", "set [clinical] centre")


PSEUDONYMS = ["A", "case_12", "LIDC-IDRI-0001", "LUNG1-001", "Pt08"]
IDENTIFIERS = ["00482913", "Li_Na_20481234", "Smith", "Smith John", "Wang_Fang", "Zhou_Min_07", "王芳"]


def test_names_and_record_numbers_are_numbered_in_the_order_of_their_paths(drafted):
    draft = drafted([f"{name}/{visit}" for name in PSEUDONYMS + IDENTIFIERS for visit in ("pre", "post")])
    ids = dict(zip(draft.scans.image.str.split("/").str[0], draft.scans.patient, strict=True))
    assert [ids[name] for name in PSEUDONYMS] == PSEUDONYMS
    assert [ids[name] for name in IDENTIFIERS] == [f"P00{number}" for number in range(1, 8)]
    assert is_noted(draft, "numbered (7)", "--folder-ids")


def test_a_number_is_not_given_that_looks_like_another_id(drafted):
    assert set(drafted("p1 Wang_Fang").scans.patient) == {"p1", "P002"}


def test_folder_ids_keeps_the_names(tmp_path, drafted):
    drafted(IDENTIFIERS, output=tmp_path / "numbered")
    assert CliRunner().invoke(app, ["init", str(tmp_path), "--folder-ids"]).exit_code == 0
    assert pd.read_csv(tmp_path / "patients.csv", dtype=str).patient.tolist() == IDENTIFIERS


def test_a_dicom_id_beside_a_real_name_is_a_record_number(tmp_path):
    dicom_visit(tmp_path / "ct_K4711", "20200101", PatientID="K4711", PatientName="Doe^Jane")
    dicom_visit(tmp_path / "K4712", "20200101", PatientID="K4712", PatientName="K4712")
    assert list(visits(deltarad.init(tmp_path))) == ["K4712", "P001"]


def test_lesion_names_carry_no_name_or_number(tmp_path, put):
    masks = {
        "P1/pre": ["Wang_Fang_liver", "Wang_Fang_lung_2"],
        "P1/post": ["Wang_Fang_liver"],
        "P2/pre": ["20481234_Leber", "20481234_Milz"],
        "P3/pre": ["Wang_Leber", "Wang_Milz"],
        "P4/pre": ["9048123", "王芳"],
    }
    for folder, names in masks.items():
        put(f"{folder}/ct")
        for name in names:
            put(f"{folder}/{name}_mask", is_mask=True)
    assert deltarad.init(tmp_path).scans.groupby("patient").lesion.agg(sorted).to_dict() == {
        "P1": ["liver", "liver", "lung 2"],
        "P2": ["Leber", "Milz"],
        "P3": ["Leber", "Milz"],
        "P4": ["lesion 1", "lesion 2"],
    }


def test_the_hints_lead_to_a_checked_run_or_to_scores(drafted, caplog):
    caplog.set_level(logging.INFO, "deltarad")
    drafted("P01/baseline")
    assert "Found 1 patient, 0 with a follow-up." in caplog.text
    assert re.findall(r"deltarad (\w+) .* -o .*\b(\w+)\"?$", caplog.text, re.MULTILINE) == [
        ("check", "review"),
        ("run", "results"),
        ("predict", "scores"),
    ]


def test_the_hints_quote_a_folder_with_a_space(tmp_path, put, caplog):
    caplog.set_level(logging.INFO, "deltarad")
    put("my scans/P01/baseline/ct")
    deltarad.init(tmp_path / "my scans")
    assert f'deltarad check "{tmp_path / "my scans"}" -o' in caplog.text
