"""Set-up through its routes: sheets as hospitals save them, and choices that keep the file's comments."""

import json
import tomllib
from contextlib import closing

import openpyxl
import pandas as pd
import pytest
from studies import two_visit_tables, write_feature_study

from deltarad.commands.outlining.session import OutliningSession
from deltarad.settings.loading import load_settings
from deltarad.study.editing.sheets.identifiers import identifies_patients
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study
from deltarad.study.overview.columns import describe_tables
from deltarad.study.overview.roster import read_roster

SCANS = (
    "patient,timepoint,image,mask\nP001,baseline,Smith_7741023/ct.nii,\nP002,baseline,Jones_8812345/ct.nii,\n"
    "P003,baseline,Brown_9900111/ct.nii,\n"
)
PATIENTS = "patient,note,excluded\nP001,ours,\nP002,,motion blur\nP003,,\n"
SETTINGS = (
    '# Ours.\r\n[Outcome]\r\nColumn = "response"  # agreed in May\r\n\r\n[visits]\r\n# followup = "T2"\r\n'
)


@pytest.fixture
def client(tmp_path, client_of):
    for name, text in [("scans.csv", SCANS), ("patients.csv", PATIENTS), ("study.toml", SETTINGS)]:
        (tmp_path / name).write_bytes(text.encode())
    return client_of(tmp_path)


def send(client, path, content, name="sheet.csv", version="", **choices):
    data = {"choices": json.dumps(choices), "version": version}
    return client.post(path, data=data, files={"file": (name, content)})


def take(client, content, **options):
    preview = send(client, "/setup/sheet/preview", content, **options)
    assert preview.status_code == 200, preview.text
    send(client, "/setup/sheet", content, version=preview.json()["version"], **options).raise_for_status()
    return preview.json()


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("list")


def choose(client, **changes):
    state = client.get("/setup/state").json()
    return client.post(
        "/setup/choices", json={"version": state["version"], "setup": state["setup"] | changes}
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_european_sheet_is_matched_by_record_number(client, tmp_path, encoding, separator):
    text = "Studie Lunge;;\r\nGröße;Fallnummer;note\r\n1,5;8812345;\r\n1,750;7741023;\r\n3,25;Summe;\r\n"
    preview = take(client, text.replace(";", separator).encode(encoding))
    assert (preview["id_column"], preview["lacking"]) == ("Fallnummer", ["P003"])
    assert [one["typed"] for one in preview["ids"] if not one["patient"]] == ["Summe"]
    saved = table(tmp_path / "patients.csv")
    assert (saved["Größe"], saved["note"]) == (["1.75", "1.5", ""], ["ours", "", ""])


def test_another_script_is_refused_until_it_is_named(client, tmp_path):
    content = "编号,性别\nP001,男\nP002,女\n".encode("gbk")
    assert "encoding" in send(client, "/setup/sheet/preview", content).text
    take(client, content, encoding="gbk")
    assert table(tmp_path / "patients.csv")["性别"] == ["男", "女", ""]


def test_a_workbook_in_the_folder_is_read_from_the_sheet_that_has_the_patients(client, tmp_path):
    book = openpyxl.Workbook()
    for row in (["variable", "meaning"], ["age", "in years"]):
        book.active.append(row)
    sheet = book.create_sheet("Data")
    for row in ([None, "Clinical"], ["Study no", "age", "ID", "age"], ["p 1", 61, 3, 1], ["p-2", 72.5, 1, 2]):
        sheet.append(row)
    book.save(tmp_path / "from the ward.xlsx")
    assert client.get("/setup/state").json()["sheets"] == ["from the ward.xlsx"]
    form = {"name": "from the ward.xlsx", "choices": "{}"}
    version = client.post("/setup/sheet/preview", data=form).json()["version"]
    client.post("/setup/sheet", data=form | {"version": version}).raise_for_status()
    saved = table(tmp_path / "patients.csv")
    assert list(saved)[3:] == ["age", "ID in the sheet", "age (2)"]
    assert saved["age"] == ["61", "72.5", ""]


def test_a_sheet_overwrites_no_exclusion_takes_no_repeated_id_and_keeps_what_it_replaces(client, tmp_path):
    preview = take(client, b"id,excluded,note\nP001,no,theirs\nP002,no,\nP003,no,a\np3,no,b\n")
    assert (preview["replaced"], preview["lacking"]) == (1, ["P003"])
    saved = table(tmp_path / "patients.csv")
    assert (saved["excluded"], saved["note"]) == (["no", "motion blur", ""], ["theirs", "", ""])
    assert [path.read_text() for path in (tmp_path / "earlier").iterdir()] == [PATIENTS]


def test_measurements_become_the_assessments_under_the_studys_ids(client, tmp_path):
    take(client, b"MRN,day,lesion,diameter\n7741023,0,a,20\n7741023,60,a,10\n", part="assessments")
    assert table(tmp_path / "assessments.csv") == {
        "patient": ["P001"] * 2,
        "day": ["0", "60"],
        "lesion": ["a", "a"],
        "diameter": ["20", "10"],
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pdf", b"%PDF"),
        ("a.xlsx", b"PK no"),
        ("a.csv", b""),
        ("a.csv", bytes(range(256))),
        ("..", b"a,b\n1,2"),
    ],
)
def test_what_is_no_sheet_gets_a_message(client, name, content):
    assert send(client, "/setup/sheet/preview", content, name).status_code == 422


def test_a_stale_page_overwrites_neither_the_table_nor_the_settings(client, tmp_path):
    content, state = b"id,age\nP001,60\n", client.get("/setup/state").json()
    version = send(client, "/setup/sheet/preview", content).json()["version"]
    (tmp_path / "patients.csv").write_text(newer := "patient,age\nP001,61\n")
    (tmp_path / "study.toml").write_text("seed = 1\n")
    assert send(client, "/setup/sheet", content, version=version).status_code == 409
    seen = {"version": state["version"]}
    assert (
        client.post("/setup/choices", json=seen | {"setup": state["setup"] | {"title": "A"}}).status_code
        == 409
    )
    assert client.post("/setup/settings", json=seen | {"text": "seed = 2"}).status_code == 409
    assert [(tmp_path / name).read_text() for name in ("patients.csv", "study.toml")] == [newer, "seed = 1\n"]


def test_each_kind_of_outcome_is_written_as_the_commands_read_it_and_comments_stay(client, tmp_path):
    path = tmp_path / "study.toml"
    outcomes = [
        {"kind": "survival", "time": "os", "status": "dead", "status_values": ["yes"], "unit": "days"},
        {"kind": "derived", "label": "recist", "landmark_days": 90, "targets_only": True},
        {"kind": "column", "column": "note", "event": "ours", "event_is_good": False},
    ]
    written = []
    for outcome in outcomes:
        choose(client, outcome=outcome).raise_for_status()
        assert client.get("/setup/state").json()["setup"]["outcome"].items() >= outcome.items()
        settings = load_settings(path)
        written.append((settings.outcome.column, settings.survival.is_outcome, settings.survival.time))
    assert written == [(None, True, "os"), (None, False, None), ("note", False, None)]
    assert all(
        comment in path.read_bytes() for comment in (b"# Ours.\r\n", b"# agreed in May", b'# followup = "T2"')
    )


def test_meanings_and_codes_are_written_and_taken_back(client, tmp_path):
    take(client, b"id,Begin.date,Age\nP001,2020-01-02,999\nP002,2020-03-04,50\n")
    choose(client, meanings={"Begin.date": "treatment_start"}, missing={"Age": ["999"]}).raise_for_status()
    columns = {one["name"]: one for one in client.get("/setup/state").json()["tables"][0]["columns"]}
    assert (columns["Begin.date"]["meaning"], columns["Age"]["missing"]) == ("treatment start", 2)
    choose(client, meanings={}, missing={"Age": [], "Begin.date": ["never"]}).raise_for_status()
    written = tomllib.loads((tmp_path / "study.toml").read_text())["columns"]
    assert (written.get("names", {}), written["missing"]) == ({}, {"Begin.date": ["never"]})


def test_unsound_settings_are_not_saved_and_broken_ones_can_be_mended(client, tmp_path):
    (tmp_path / "study.toml").write_text("sed = 1")
    state = client.get("/setup/state").json()
    assert "Did you mean 'seed'" in state["faults"][0]
    refused = client.post("/setup/settings", json={"version": state["version"], "text": "seed = "})
    assert refused.json()["problems"][0].startswith("study.toml is not valid TOML")
    client.post("/setup/settings", json={"version": state["version"], "text": "seed = 1"}).raise_for_status()
    assert client.get("/setup/state").json()["faults"] == []


def test_an_outcome_with_more_values_is_read_as_two_groups(client, tmp_path):
    take(client, b"id,Best response\nP001,PD\nP002,CR\nP003,SD\n")
    groups = {"PD": "PD or SD", "SD": "PD or SD", "CR": "CR"}
    outcome = {"kind": "column", "column": "Best response", "event": "PD or SD", "groups": groups}
    choose(client, outcome=outcome).raise_for_status()
    state = client.get("/setup/state").json()
    assert state["setup"]["outcome"].items() >= outcome.items()
    column = state["tables"][0]["columns"][-1]
    assert (dict(column["levels"]), len(column["written"])) == ({"PD or SD": 2, "CR": 1}, 3)


def test_a_column_of_forty_sites_may_be_chosen_as_the_centre(tmp_path):
    rows = "".join(f"P{row},Site {row % 40},Note {row}\n" for row in range(80))
    (tmp_path / "patients.csv").write_text("patient,site,note\n" + rows)
    columns = describe_tables(read_roster(tmp_path))[0].columns
    assert [one.name for one in columns if one.could_be_centre] == ["site"]


def test_a_derived_outcome_keeps_its_event_when_its_landmark_changes(client, tmp_path):
    (path := tmp_path / "study.toml").write_text(
        'outcome.event = "responder"\nresponse.targets_only = true\n'
    )
    outcome = client.get("/setup/state").json()["setup"]["outcome"]
    choose(client, outcome=outcome | {"landmark_days": 90}).raise_for_status()
    assert (load_settings(path).outcome.event, load_settings(path).response.landmark_days) == (
        "responder",
        90,
    )


@pytest.mark.parametrize("part", ["patients", "assessments"])
def test_what_identifies_a_patient_is_not_copied_into_the_study(client, tmp_path, part):
    content = (
        "MRN,Name,Patient,Date of birth,Case ID,age\n"
        "7741023,Ada Quill,Quill,1950-02-03,55501234,70\n8812345,Bo Zhang,Zhang,1961-04-05,55509876,59\n"
    )
    preview = take(client, content.encode(), part=part)
    assert preview["taken"] == ["age"] and "'Name' seems to identify patients" in preview["unused"][0]
    assert table(tmp_path / f"{part}.csv")["age"][:2] == ["70", "59"]
    stored = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert [one for one in ("Quill", "Zhang", "1950", "5550") if one in stored] == []


NAMES = ["Quill, Ada", "Bo ZHANG", "Émile van Dam", "O'Neill^Sean", "J. Smith"]


@pytest.mark.parametrize(
    ("title", "cells", "is_withheld"),
    [
        *((title, ["Li"] * 5, True) for title in ["Patient's name", "Nachname", "Prénom", "患者姓名", "DOB"]),
        *((title, ["x"] * 5, True) for title in ["last_name", "Nom du patient", "ФИО", "E-mail", "NHS no."]),
        ("Spalte 3", NAMES, True),
        ("列", ["王小明", "李华", "张伟", "刘洋", "陈静"], True),
        ("Fallnummer", [f"20{at}4417" for at in range(5)], True),
        ("Study no", list("12345"), False),
        ("platelets", [f"2{at}1000" for at in range(5)], False),
        ("Name", ["Wang"] * 3 + ["Zhang"] * 2, True),
        ("Name", ["T1"] * 5, False),
        ("Drug name", ["Nivolumab", "Pembrolizumab", "Atezolizumab", "Durvalumab", "Ipilimumab"], False),
        ("Hospital", ["Royal Marsden", "Guy's Hospital"] * 2 + ["Royal Marsden"], False),
        ("note", ["moved away", "Lost to follow-up", "no contrast", "Had surgery", "second cancer"], False),
        ("Site", ["Left Lung", "Right Lung", "Left Adrenal", "Lymph Node", "Right Kidney"], False),
    ],
)
def test_identifiers_are_told_by_their_title_or_their_values(title, cells, is_withheld):
    assert identifies_patients(title, cells, list("abcde")) == is_withheld


def test_a_list_of_ids_alone_is_a_study_that_can_be_edited_and_outlined(tmp_path, client_of):
    (tmp_path / "scans.csv").write_text(SCANS)
    (tmp_path / "patients.csv").write_text("patient\nP001\nP002\nP003\n")
    roster = read_roster(tmp_path)
    assert (list(roster.entries), roster.problems) == (["P001", "P002", "P003"], [])
    with closing(OutliningSession(tmp_path)) as session:
        assert session.first_patient() == "P001"
    take(client_of(tmp_path), b"id,age\nP002,60\n")
    assert table(tmp_path / "patients.csv") == {"patient": ["P001", "P002", "P003"], "age": ["", "60", ""]}


@pytest.mark.parametrize("settings", ["", '[clinical]\nsubgroups = ["Hospital"]\n'])
def test_the_screen_shows_the_centre_that_a_run_takes(tmp_path, client_of, settings):
    people, features = two_visit_tables(40)
    write_feature_study(tmp_path, people.assign(Hospital=["Leeds", "York"] * 20), features)
    (tmp_path / "study.toml").write_text(f'[outcome]\ncolumn = "outcome"\n{settings}')
    client = client_of(tmp_path)

    def centres():
        state = client.get("/setup/state").json()
        described = [one["name"] for one in state["tables"][0]["columns"] if one["meaning"] == "centre"]
        return state["setup"]["centre"], described, load_study(open_study(tmp_path)).settings.clinical.centre

    assert centres() == ("Hospital", ["Hospital"], "Hospital")
    for centre in (None, "Hospital", None):
        choose(client, centre=centre).raise_for_status()
        assert centres() == (centre, [centre] if centre else [], centre)
