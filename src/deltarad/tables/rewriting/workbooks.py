"""Changing cells of an Excel workbook in its XML (ECMA-376).

A library that loads and saves the workbook drops the values of its formulas, and its drawings.
"""

import io
import posixpath
import re
import zipfile
from pathlib import Path

from lxml import etree

from deltarad.errors import Place
from deltarad.tables.grids import Grid
from deltarad.tables.rewriting.changes import Changes
from deltarad.tables.workbooks import read_sheets

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,9})(\.\d{0,4}[1-9])?")
_LETTERS = 26


def rewrite_workbook(path: Path, before: bytes, grid: Grid, changes: Changes) -> bytes:
    """The workbook's new content. A removed row is left empty, so that no formula's references move."""
    name = path.name
    if not name.lower().endswith((".xlsx", ".xlsm")):
        remedy = "Save it as .xlsx or CSV in its place, and try again."
        raise Place(name).error(
            "not-editable", "a workbook of this kind can be read but not changed.", remedy
        )
    title = next(title for title, rows in read_sheets(path).items() if rows == grid.rows)
    after = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(before)) as old, zipfile.ZipFile(after, "w") as new:
        member = _member_of(old, title)
        sheet = etree.fromstring(old.read(member))
        _change(name, sheet, changes)
        changed = etree.tostring(sheet, xml_declaration=True, encoding="UTF-8", standalone=True)
        for entry in old.infolist():
            new.writestr(entry, changed if entry.filename == member else old.read(entry))
    return after.getvalue()


def _member_of(archive: zipfile.ZipFile, sheet_name: str) -> str:
    """The path of a sheet's XML inside the workbook's archive."""
    sheets = etree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(one for one in sheets if one.get("name") == sheet_name)
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = etree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target: str = next(link.get("Target") for link in links if link.get("Id") == key)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _change(name: str, sheet: etree._Element, changes: Changes) -> None:
    # The sheet's extent is optional, and would be out of date.
    for extent in sheet.findall("{*}dimension"):
        sheet.remove(extent)
    data = sheet.find("{*}sheetData")
    rows = _numbered(data)
    for position in sorted({*changes.cells, *changes.removed}):
        row = rows.setdefault(position + 1, _element(data, "row", r=str(position + 1)))
        row.attrib.pop("spans", None)
        cells = _numbered(row)
        if position in changes.removed:
            texts = dict.fromkeys(cells, "")
        else:
            texts = {at + 1: text for at, text in changes.cells[position].items()}
        for column, text in texts.items():
            cell = cells.setdefault(column, _element(row, "c", r=f"{_letters(column)}{position + 1}"))
            _fill(name, cell, text)
        row[:] = [cells[column] for column in sorted(cells)]
    data[:] = [rows[number] for number in sorted(rows)]


def _numbered(parent: etree._Element) -> dict[int, etree._Element]:
    """Index rows or cells by their number from 1. One without an `r` follows the one before."""
    found, number = {}, 0
    for child in parent:
        place = child.get("r", str(number + 1))
        letters = reversed(place.rstrip("0123456789").encode())
        number = sum((letter - 64) * _LETTERS**at for at, letter in enumerate(letters)) or int(place)
        found[number] = child
    return found


def _letters(column: int) -> str:
    rest, last = divmod(column - 1, _LETTERS)
    return (_letters(rest) if rest else "") + chr(ord("A") + last)


def _element(beside: etree._Element, tag: str, text: str | None = None, **attributes: str) -> etree._Element:
    element = beside.makeelement(etree.QName(beside, tag), attributes)
    element.text = text
    return element


def _fill(name: str, cell: etree._Element, text: str) -> None:
    """Write a number or text into a cell. Refuse to overwrite a formula."""
    if cell.find("{*}f") is not None:
        message = f"cell {cell.get('r')} holds a formula, which would be lost."
        raise Place(name).error("not-editable", message, "Change it in your spreadsheet program.")
    cell[:] = []
    cell.attrib.pop("t", None)
    if _NUMBER.fullmatch(text):
        cell.append(_element(cell, "v", text))
    elif text:
        cell.set("t", "inlineStr")
        cell.append(_element(cell, "is"))
        cell[0].append(_element(cell, "t", text))
