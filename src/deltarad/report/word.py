"""The report's tables and its methods as Word files, for a manuscript."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from docx import Document
from docx.document import Document as WordDocument
from docx.enum.section import WD_ORIENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Pt

from deltarad.report.blocks import TABLES_IN_WORD, Row, Section, Table, plain_texts

PAGE_CM = (29.7, 21.0)
MARGIN_CM, INDENT_CM = 2.0, 0.4
_LEAST_COLUMN_CHARACTERS = 10
_MOST_TITLE_CHARACTERS = 255  # python-docx refuses a longer property
_BREAKS = {"\n": "<w:br/>", "\r": "<w:br/>", "\t": "<w:tab/>"}
_TABLE_PROPERTIES = (
    '<w:tblPr><w:tblW w:type="auto" w:w="0"/><w:tblLook w:firstColumn="1" w:firstRow="1" w:lastColumn="0" '
    'w:lastRow="0" w:noHBand="0" w:noVBand="1" w:val="04A0"/></w:tblPr>'
)


def write_word_tables(
    tables: Sequence[Table], numbers: Mapping[str, str], folder: Path, *, study: str, banner: str
) -> None:
    """Write the tables into one Word file, each on a page of its own with its number, title and note."""
    document = _document(f"Tables: {study}", banner, points=9, points_after=1)
    page = document.sections[0]
    page.orientation = WD_ORIENT.LANDSCAPE
    page.page_width, page.page_height = map(Cm, PAGE_CM)
    for position, table in enumerate(tables):
        title = document.add_paragraph()
        title.add_run(f"{numbers[table.name]}. {table.title}").bold = True
        title.paragraph_format.page_break_before = position > 0
        # As XML, since python-docx takes ten times as long to build a table cell by cell.
        document.element.body.sectPr.addprevious(parse_xml(_table_xml(table)))
        document.add_paragraph(table.note)
    _save(document, folder / TABLES_IN_WORD)


def write_word_text(section: Section, folder: Path, *, study: str, banner: str) -> None:
    """Write a section of paragraphs and lists as a Word file."""
    document = _document(f"{section.title}: {study}", banner, points=11, points_after=8)
    document.add_paragraph().add_run(section.title).bold = True
    for block in section.blocks:
        for text in plain_texts(block):
            document.add_paragraph(text)
    _save(document, folder / section.word_file)


def _save(document: WordDocument, path: Path) -> None:
    """Save without the time of writing, so that equal runs give equal files."""
    document.save(stamped := BytesIO())
    with ZipFile(stamped) as source, ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(ZipInfo(name), source.read(name), ZIP_DEFLATED)


def _document(title: str, banner: str, *, points: int, points_after: int) -> WordDocument:
    document = Document()
    printable = "".join(filter(str.isprintable, " ".join(title.split())))
    document.core_properties.title = printable[:_MOST_TITLE_CHARACTERS]
    document.core_properties.author = document.core_properties.comments = ""
    normal, page = document.styles["Normal"], document.sections[0]
    normal.font.name, normal.font.size = "Arial", Pt(points)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(points_after), 1
    page.page_height, page.page_width = map(Cm, PAGE_CM)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(MARGIN_CM)
    page.header.paragraphs[0].text = banner
    return document


def _table_xml(table: Table) -> str:
    """Return a journal's three-line table: ruled above and below the headings, and at its foot."""
    widths = _column_widths(table)
    rows = [_group_row(table, widths)] if table.groups else []
    body = [Row(table.columns, "heading"), *table.rows]
    for at, row in enumerate(body):
        edges = ["top"] if at == 1 or (at == 0 and not table.groups) else []
        edges += ["bottom"] if at == len(body) - 1 else []
        rows.append(_row(row, widths, edges, table.text_columns))
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return f"<w:tbl {nsdecls('w')}>{_TABLE_PROPERTIES}<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"


def _column_widths(table: Table) -> list[int]:
    """Return each column's width in twips, in proportion to its longest cell."""
    lengths = [
        max([_LEAST_COLUMN_CHARACTERS, *(len(row.cells[at]) for row in table.rows)])
        for at in range(len(table.columns))
    ]
    return [Cm((PAGE_CM[0] - 2 * MARGIN_CM) * length / sum(lengths)).twips for length in lengths]


def _group_row(table: Table, widths: Sequence[int]) -> str:
    cells, start = [], 0
    for group, span in table.groups:
        paragraph = _paragraph(group, is_bold=True, is_centred=True)
        cells.append(_cell(paragraph, widths[start : start + span], ["top"]))
        start += span
    return f"<w:tr>{''.join(cells)}</w:tr>"


def _row(row: Row, widths: Sequence[int], edges: Sequence[str], text_columns: int) -> str:
    cells = []
    for at, (text, width) in enumerate(zip(row.cells, widths, strict=True)):
        paragraph = _paragraph(
            text,
            is_bold=row.style in ("heading", "strong"),
            is_centred=at >= text_columns,
            is_indented=at == 0 and row.style == "indented",
        )
        cells.append(_cell(paragraph, [width], edges))
    return f"<w:tr>{''.join(cells)}</w:tr>"


def _cell(paragraph: str, widths: Sequence[int], edges: Sequence[str]) -> str:
    """Return a cell that spans columns of these widths, and is ruled along these edges."""
    properties = f'<w:tcW w:type="dxa" w:w="{sum(widths)}"/>'
    if len(widths) > 1:
        properties += f'<w:gridSpan w:val="{len(widths)}"/>'
    if edges:
        rules = "".join(f'<w:{edge} w:val="single" w:sz="6"/>' for edge in edges)
        properties += f"<w:tcBorders>{rules}</w:tcBorders>"
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{paragraph}</w:tc>"


def _paragraph(text: str, *, is_bold: bool, is_centred: bool, is_indented: bool = False) -> str:
    indent = f'<w:ind w:left="{Cm(INDENT_CM).twips}"/>' if is_indented else ""
    alignment = f'<w:jc w:val="{"center" if is_centred else "left"}"/>'
    weight = "<w:b/>" if is_bold else '<w:b w:val="0"/>'
    pieces = "".join(
        _BREAKS.get(piece) or f'<w:t xml:space="preserve">{escape(piece)}</w:t>'
        for piece in re.split(r"([\n\r\t])", text)
        if piece
    )
    return f"<w:p><w:pPr>{indent}{alignment}</w:pPr><w:r><w:rPr>{weight}</w:rPr>{pieces}</w:r></w:p>"
