"""The report's tables, figures and text as CSV files, for programs and spreadsheets."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import pandas as pd

from deltarad.report.blocks import (
    CONTENTS,
    Answer,
    Block,
    Figure,
    Items,
    Link,
    Section,
    Table,
    numbered,
    plain_texts,
)
from deltarad.tables.writing import write_csv

# The byte-order mark makes Excel show dashes and Greek letters.
FOR_EXCEL = "utf-8-sig"


def table_frame(table: Table) -> pd.DataFrame:
    return pd.DataFrame([row.cells for row in table.rows], columns=table.headings)


def figure_numbers(figure: Figure) -> pd.DataFrame:
    """Return the numbers that a figure draws."""
    # Each package of figures has a `numbers` module, which is imported only if the report needs it.
    package = figure.draw.func.__module__.rpartition(".")[0]
    rows = import_module(f"{package}.numbers").ROWS[figure.draw.func](*figure.draw.args)
    # As objects, so that a count beside an empty cell stays a whole number.
    return pd.DataFrame(list(rows), dtype=object)


def write_tables(tables: Sequence[Table], folder: Path) -> None:
    for table in tables:
        write_csv(table_frame(table), folder / table.files["CSV"], encoding=FOR_EXCEL)


def write_figure_numbers(figures: Sequence[Figure], folder: Path) -> None:
    for figure in figures:
        write_csv(figure_numbers(figure), folder / figure.files["CSV"], encoding=FOR_EXCEL)


def write_contents(answer: Answer, sections: Sequence[Section], folder: Path) -> None:
    """Write the report in order: all its text, and the number, caption and files of each table and figure."""
    numbers = {Table: numbered(sections, Table), Figure: numbered(sections, Figure)}
    questions = [f"{question} {reply}" for question, reply in answer.questions]
    opening = [answer.sentence, *questions, *answer.cautions, answer.explanation, *answer.comparisons]
    rows = [(sections[0].title, "", "", text, "") for text in opening]
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Table | Figure):
                caption = block.note if isinstance(block, Table) else block.caption
                number, files = numbers[type(block)][block.name], "; ".join(block.files.values())
                rows.append((section.title, number, block.title, caption, files))
            else:
                rows += _text_rows(section, block)
    frame = pd.DataFrame(rows, columns=["section", "number", "title", "text", "files"])
    write_csv(frame, folder / CONTENTS, encoding=FOR_EXCEL)


def _text_rows(section: Section, block: Block) -> list[tuple[str, str, str, str, str]]:
    title = block.folded_under if isinstance(block, Items) else ""
    file = block.file if isinstance(block, Link) else section.word_file
    return [(section.title, "", title, text, file) for text in plain_texts(block)]
