"""A table as people save it reads like a clean one, or the message names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deltarad import InputError
from deltarad.settings.columns import ColumnSettings
from deltarad.study.biomarker import read_biomarker
from deltarad.study.columns import USUAL_ID_NAMES
from deltarad.study.factors import read_factor
from deltarad.tables.numbers import read_numbers
from deltarad.tables.reading import read_table
from deltarad.tables.writing import write_csv

CLEAN = "patient,size,site\n007,1.5,Zürich\nB2,1234.25,Orléans\nNA,,Zürich\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content, name="t.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, USUAL_ID_NAMES)


def column_of(*cells):
    return read_table(pd.DataFrame({"patient": range(len(cells)), "x": cells}), USUAL_ID_NAMES)


def assert_clean(table):
    assert table.ids == ["007", "B2", "NA"]
    np.testing.assert_array_equal(read_numbers(table, table.find("size")), [1.5, 1234.25, np.nan])
    assert table.text(table.find("site")) == ["Zürich", "Orléans", "Zürich"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        SEMICOLONS,
        SEMICOLONS.replace("1234", "1.234"),
        "sep=;\n" + SEMICOLONS,
        CLEAN.replace("1234.25", '"1,234.25"'),
        "Lung study, 2021\n\n" + CLEAN.replace("\nB2", "\n,,\n\nB2") + "\n\n",
        "Patient\n" + CLEAN,
        CLEAN.replace("patient,size", "Patient ID,SIZE"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("NA,,", "NA,n/a,"),
        "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_dialects(tmp_path, content):
    assert_clean(read(tmp_path, content))


@pytest.mark.parametrize("name", ["潮掘喘疚潮掘喘疚潮", "77 ℃, 99 µm", "Łódź", "Москва", "≥"])
def test_utf_8_is_never_taken_for_a_code_page(tmp_path, name):
    assert read(tmp_path, "patient;site\n" + f"1;{name}\n" * 30).text("site") == [name] * 30


def test_gzip_and_excel(tmp_path):
    assert_clean(read(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz"))
    frame = pd.DataFrame(
        {
            "patient": ["007", "B2", "NA"],
            "size": [1.5, 1234.25, None],
            "site": ["Zürich", "Orléans", "Zürich"],
        }
    )
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        pd.DataFrame({"notes": ["read me"]}).to_excel(workbook, sheet_name="About", index=False)
        frame.to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)
    table = read_table(tmp_path / "t.xlsx", USUAL_ID_NAMES)
    assert_clean(table)
    assert str(table.place(0)) == "t.xlsx, row 4 (patient 007)"


@given(st.permutations([("1,5", 1.5), ("2.5", 2.5), ("1.234,5", 1234.5), ("1,234.5", 1234.5), ("7", 7)]))
def test_cells_that_read_one_way_only_do_so_in_any_order(pairs):
    cells, values = zip(*pairs, strict=True)
    table = read_table(pd.DataFrame({"patient": list("abcde"), "size": cells}), USUAL_ID_NAMES)
    assert tuple(read_numbers(table, "size")) == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('patient,size\na,"1,234"\nb,17\n', r"row 2 \(patient a\).*decimals or thousands"),
        ("patient,size\na,1\nb,6o\n", r"row 3 \(patient b\): size = '6o' is not a number"),
        ("patient;other;size\na;1,5;41.848\n", "size = '41.848' could stand for decimals or thousands"),
        ("patient;other;size\na;0.53;990.188\nb;7;4300,5\n", "size = '990.188' could stand for"),
        ("patient;size\na;1,5\nb;2.5\nc;990.188\n", "size = '990.188' could stand for"),
        ("patient;size\nb;2.5\na;1,5\nc;990.188\n", "size = '990.188' could stand for"),
        ("patient,,size\na,7,1\n", "column 2 has values but no name"),
        ("patient,size\na,1,5\n", "row 2: more cells"),
        ("patient,size,size\na,1,2\n", "2 columns named 'size'"),
        ("patient,size\na,1\n,2\n", "row 3: no patient id"),
        ("name,size\na,1\n", "no header row with a 'patient' column"),
        ("patient,size\n", "no rows"),
        ("", "no header row"),
        ('patient,size\na,"1\nb,2\nc,3\n', "row 2"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_numbers(read(tmp_path, content), "size")


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv.gz"])
def test_a_damaged_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path, b"not what it claims", name)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6), st.sampled_from(".,")
)
def test_numbers_survive_either_decimal_mark(values, mark):
    cells = [repr(value).replace(".", mark) for value in [*values, 0.5]]
    assert read_numbers(column_of(*cells), "x").tolist() == [*values, 0.5]


def test_levels_ignore_case_and_spacing():
    table = column_of("Male", "male ", "MALE.", "Male", "female", "NA", "n/a", "-", "none")
    assert read_factor(table, "x", categorical=False).tolist() == [
        *["Male"] * 4,
        "female",
        "",
        "",
        "",
        "none",
    ]
    assert read_factor(column_of("1", "2", "3a", "1.0"), "x", categorical=False).tolist() == [
        "1",
        "2",
        "3a",
        "1",
    ]
    with pytest.raises(InputError, match="'6o' is not a number"):
        read_factor(column_of(*map(str, range(50, 70)), "6o"), "x", categorical=False)


def test_a_minus_among_pluses_and_none_among_counts_are_answers():
    assert read_factor(column_of("+", "-", "++", ""), "x", categorical=False).tolist() == [
        "+",
        "(-)",
        "++",
        "",
    ]
    assert read_factor(column_of("none", "1", "2"), "x", categorical=False).tolist() == ["none", "1", "2"]
    assert read_biomarker(column_of("+", "-"), "x", 1, ColumnSettings()).tolist() == [1, 0]


def test_rows_on_a_second_sheet_are_not_left_unread(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        for sheet in ("train", "validation"):
            pd.DataFrame({"patient": [sheet], "size": [1]}).to_excel(workbook, sheet_name=sheet, index=False)
    with pytest.raises(InputError, match="both look like tables of patients"):
        read_table(tmp_path / "t.xlsx", USUAL_ID_NAMES)


def test_pd_l1_is_read_against_the_threshold():
    table = column_of(
        "<1%", "50%", ">=50", "≥ 1 %", "1-49%", "0", "0,5%", "Negative", "positive", "", "not done"
    )
    np.testing.assert_array_equal(
        read_biomarker(table, "x", 1, ColumnSettings()), [0, 1, 1, 1, 1, 0, 0, 0, 1, np.nan, np.nan]
    )
    with pytest.raises(InputError, match=r"'<50%' does not say"):
        read_biomarker(column_of("<50%", "80"), "x", 1, ColumnSettings())
    with pytest.raises(InputError, match="fractions"):
        read_biomarker(column_of(0.5, 0.01, 0.0, 1.0, "1-49%"), "x", 1, ColumnSettings())


def test_text_that_looks_like_a_formula_is_guarded_and_read_back(tmp_path):
    ids = ["=1+1", "@x", "-2", "plain"]
    write_csv(pd.DataFrame({"patient": ids, "=x": [-1.5, 0, 1, 2]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == ["patient,'=x", "'=1+1,-1.5"]
    assert read_table(tmp_path / "t.csv", USUAL_ID_NAMES).ids == ids


@pytest.mark.parametrize(
    "content",
    ["patient\na\nb\n", "patient;\r\na;\r\nb;", "Our patients\n\nPatient\na\nb\n", '"patient"\n"a"\nb'],
)
def test_a_table_may_hold_nothing_but_ids(tmp_path, content):
    assert read(tmp_path, content).ids == ["a", "b"]


def test_a_workbook_or_a_frame_may_hold_nothing_but_ids(tmp_path):
    frame = pd.DataFrame({"patient": ["a", "b"]})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    assert [read_table(one, ["patient"]).ids for one in (frame, tmp_path / "t.xlsx")] == [["a", "b"]] * 2


def test_a_title_that_is_called_like_the_ids_is_no_header(tmp_path):
    assert read(tmp_path, "Patient\npatient;size\na;1\n").ids == ["a"]
    with pytest.raises(InputError, match="no header row"):
        read(tmp_path, "Patient\nname,size\na,1\n")
