"""Editing a table keeps all that was not edited."""

import gzip
import re
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deltarad.errors import InputError
from deltarad.tables.editing import editing
from deltarad.tables.reading import read_table
from deltarad.tables.rewriting.changes import Outdated

BEFORE = 'Our trial\n\nPatient;Größe; note\n007;"1,50";"two\nlines"\n008;1,6;b\n009;1,7;c'
AFTER = 'Our trial\n\nPatient;Größe;note;excluded\n007;"1,50";"two\nlines";\n008;1,6;b;"a;b"\n010;;\'=1+1;\n'


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_csv_file_keeps_its_dialect_and_its_untouched_rows(tmp_path, encoding, ending):
    path = tmp_path / "patients.csv"
    path.write_bytes(BEFORE.replace("\n", ending).encode(encoding))
    with editing(path) as sheet:
        sheet.where({"patient": "008"})[0]["excluded"] = "a;b"
        sheet.remove(*sheet.where({"patient": "009"}))
        sheet.add({"patient": "010", "note": "=1+1"})
    assert path.read_bytes() == AFTER.replace("\n", ending).encode(encoding)


@given(st.lists(st.text('ab ,;"\t=-1é男', max_size=6).map(lambda text: " ".join(text.split())), max_size=4))
def test_what_is_written_is_what_the_commands_read(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("table") / "patients.csv.gz"
    path.write_bytes(gzip.compress("patient,note\nP,caf\xe9\n".encode("cp1252")))
    with editing(path) as sheet:
        for number, text in enumerate(texts):
            sheet.add({"patient": number, "note": text.replace("é", "aé")})
    assert read_table(path, ["patient"]).text("note") == ["café", *(t.replace("é", "aé") for t in texts)]


def test_a_workbook_keeps_its_other_sheets_formats_and_the_values_of_its_formulas(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    table = book.create_sheet("Data")
    for row in (["Our trial"], ["patient", "age", "twice"], ["007", 60, "=B3*2"], ["008", 70, 140]):
        table.append(row)
    table["B3"].font = openpyxl.styles.Font(bold=True)
    book.save(tmp_path / "plain.xlsx")
    path = tmp_path / "patients.xlsx"
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>120</v>", old.read(name)))
    with editing(path) as sheet:
        sheet.rows[0].update({"age": 61, "excluded": "=<b>&"})
        sheet.remove(sheet.rows[1])
        sheet.add({"patient": "009"})
    saved = openpyxl.load_workbook(path)
    assert saved.sheetnames == ["Sheet", "Data"] and saved["Data"]["B3"].font.bold
    assert [cell.value for cell in saved["Data"][3]] == ["007", 61, "=B3*2", "=<b>&"]
    read = read_table(path, ["patient"])
    assert (read.ids, read.text("twice")) == (["007", "009"], ["120", ""])
    with pytest.raises(InputError, match="C3 holds a formula"), editing(path) as sheet:
        sheet.rows[0]["twice"] = 1


def test_a_file_that_changes_during_the_edit_is_not_overwritten(tmp_path):
    path = tmp_path / "marks.csv"
    with editing(path, columns=["patient", "lesion"]) as sheet:
        sheet.add({"patient": "P1"})
    assert path.read_text() == "patient,lesion\nP1,\n"
    with pytest.raises(Outdated), editing(path) as sheet:
        sheet.rows[0]["lesion"] = "mine"
        path.write_text("patient,lesion\nP1,theirs\n")
    assert path.read_text() == "patient,lesion\nP1,theirs\n"
    assert [file.name for file in tmp_path.iterdir()] == ["marks.csv"]
