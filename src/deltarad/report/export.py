"""The report's parts as files: CSV for programs and spreadsheets, and Word for a manuscript."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from docx import Document
from docx.document import Document as WordDocument
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Pt
from docx.table import Table as WordTable
from docx.table import _Cell

from deltarad.report.blocks import (
    CONTENTS,
    TABLES_IN_WORD,
    Answer,
    Block,
    Equation,
    Figure,
    Items,
    Link,
    Paragraph,
    Section,
    Table,
    numbered,
)
from deltarad.report.figures.numbers import ROWS
from deltarad.report.paper.numbers import ROWS as PAPER_ROWS
from deltarad.tables.writing import write_csv

WORD_PAGE_CM = (29.7, 21.0)
WORD_MARGIN_CM = 2.0
# The byte-order mark makes Excel show dashes and Greek letters.
FOR_EXCEL = "utf-8-sig"


def table_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame([row.cells for row in table.rows], columns=table.headings)


def figure_numbers(figure: Figure) -> pd.DataFrame:
    rows = (ROWS | PAPER_ROWS)[figure.draw.func](*figure.draw.args)
    # As objects, so that a count beside an empty cell stays a whole number.
    return pd.DataFrame(list(rows), dtype=object)


def write_tables(tables: Sequence[Table], numbers: Mapping[str, str], folder: Path, *, banner: str) -> None:
    document = _document(banner, points=9, points_after=1)
    page = document.sections[0]
    page.orientation = WD_ORIENT.LANDSCAPE
    page.page_width, page.page_height = map(Cm, WORD_PAGE_CM)
    for position, table in enumerate(tables):
        write_csv(table_frame(table), folder / table.files["CSV"], encoding=FOR_EXCEL)
        title = document.add_paragraph()
        title.add_run(f"{numbers[table.name]}. {table.title}").bold = True
        title.paragraph_format.page_break_before = position > 0
        _fill(document.add_table(0, len(table.columns)), table)
        document.add_paragraph(table.note)
    document.save(str(folder / TABLES_IN_WORD))


def write_text(section: Section, folder: Path, *, banner: str) -> None:
    """Write a section of paragraphs and lists as a Word file."""
    document = _document(banner, points=11, points_after=8)
    document.add_paragraph().add_run(section.title).bold = True
    for block in section.blocks:
        for text in _texts(block):
            document.add_paragraph(text)
    document.save(str(folder / section.word_file))


def write_figure_numbers(figures: Sequence[Figure], folder: Path) -> None:
    for figure in figures:
        write_csv(figure_numbers(figure), folder / figure.files["CSV"], encoding=FOR_EXCEL)


def write_contents(answer: Answer, sections: Sequence[Section], folder: Path) -> None:
    """Write the report in order: all its text, and the number, caption and files of each table and figure."""
    tables, figures = numbered(sections, Table), numbered(sections, Figure)
    questions = [f"{question} {reply}" for question, reply in answer.questions]
    opening = [answer.sentence, *questions, *answer.cautions, answer.explanation, *answer.comparisons]
    rows = [(sections[0].title, "", "", text, "") for text in opening]
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Table | Figure):
                number = (tables if isinstance(block, Table) else figures)[block.name]
                caption = block.note if isinstance(block, Table) else block.caption
                rows.append((section.title, number, block.title, caption, "; ".join(block.files.values())))
            else:
                title = block.folded_under if isinstance(block, Items) else ""
                file = block.file if isinstance(block, Link) else section.word_file
                rows += [(section.title, "", title, text, file) for text in _texts(block)]
    frame = pd.DataFrame(rows, columns=["section", "number", "title", "text", "files"])
    write_csv(frame, folder / CONTENTS, encoding=FOR_EXCEL)


def _texts(block: Block) -> Sequence[str]:
    if isinstance(block, Equation):
        return [" ".join([block.left, "=", *block.terms])]
    if isinstance(block, Paragraph | Link):
        return [block.text]
    return block.items if isinstance(block, Items) else []


def _document(banner: str, *, points: int, points_after: int) -> WordDocument:
    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    normal, page = document.styles["Normal"], document.sections[0]
    normal.font.name, normal.font.size = "Arial", Pt(points)
    normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(points_after), 1
    page.page_height, page.page_width = map(Cm, WORD_PAGE_CM)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(WORD_MARGIN_CM)
    page.header.paragraphs[0].text = banner
    return document


def _fill(grid: WordTable, table: Table) -> None:
    """A journal's three-line table."""
    lengths = [
        max(10, *(len(row.cells[position]) for row in table.rows)) for position in range(len(table.columns))
    ]
    for column, length in zip(grid.columns, lengths, strict=True):
        column.width = Cm((WORD_PAGE_CM[0] - 2 * WORD_MARGIN_CM) * length / sum(lengths))
    if table.groups:
        cells, start = grid.add_row().cells, 0
        for group, span in table.groups:
            _write(cells[start].merge(cells[start + span - 1]), group, bold=True, centred=True)
            start += span
    body = [(table.columns, "heading"), *((row.cells, row.style) for row in table.rows)]
    for texts, style in body:
        cells = grid.add_row().cells
        for position, (cell, text) in enumerate(zip(cells, texts, strict=True)):
            _write(cell, text, bold=style in ("heading", "strong"), centred=position >= table.text_columns)
        if style == "indented":
            cells[0].paragraphs[0].paragraph_format.left_indent = Cm(0.4)
    header = 1 if table.groups else 0
    for row, edge in ((0, "top"), (header + 1, "top"), (-1, "bottom")):
        for cell in dict.fromkeys(cell._tc for cell in grid.rows[row].cells):
            properties = cell.get_or_add_tcPr()
            if not properties.xpath("w:tcBorders"):
                properties.append(parse_xml(f"<w:tcBorders {nsdecls('w')}/>"))
            properties.xpath("w:tcBorders")[0].append(
                parse_xml(f'<w:{edge} {nsdecls("w")} w:val="single" w:sz="6"/>')
            )


def _write(cell: _Cell, text: str, *, bold: bool, centred: bool) -> None:
    paragraph = cell.paragraphs[0]
    paragraph.add_run(text).bold = bold
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if centred else WD_ALIGN_PARAGRAPH.LEFT
