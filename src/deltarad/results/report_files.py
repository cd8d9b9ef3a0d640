"""A report with its figures and tables, as files."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory

from deltarad.execution.progress import log, progress
from deltarad.report.blocks import Answer, Figure, Section, Table, blocks_of, in_formats, numbered
from deltarad.report.export import write_contents, write_figure_numbers, write_tables
from deltarad.report.figures.fonts import undrawn_warning
from deltarad.report.figures.saving import page_picture, save_figure
from deltarad.report.page import render_page
from deltarad.report.word import write_word_tables, write_word_text
from deltarad.results.folder import REPORT
from deltarad.results.reuse import FigureReuse
from deltarad.settings.study import Settings


def write_report(
    answer: Answer,
    sections: Sequence[Section],
    settings: Settings,
    folder: Path,
    executor: Executor,
    *,
    earlier: Path | None = None,
) -> None:
    with drawing_report(answer, sections, settings, folder, executor, earlier=earlier):
        pass


@contextmanager
def drawing_report(
    answer: Answer,
    sections: Sequence[Section],
    settings: Settings,
    folder: Path,
    executor: Executor,
    *,
    earlier: Path | None = None,
) -> Iterator[None]:
    """Have the workers draw the figures while the block runs, and write the page after it.

    A figure that the results in `earlier` have already, with nothing changed, is copied from there.
    """
    chosen = settings.figures
    reuse = FigureReuse(earlier, folder, chosen)  # which refuses a missing font
    sections = [in_formats(section, chosen.formats) for section in sections]
    figures = blocks_of(sections, Figure)
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        stems = {figure.name: folder / "figures" / figure.name for figure in figures}
        pictures = {name: page_picture(stem, scratch, chosen) for name, stem in stems.items()}
        tasks = {
            figure.name: partial(save_figure, figure.draw, stems[figure.name], scratch, chosen)
            for figure in figures
            if not reuse.copy_if_unchanged(figure, pictures[figure.name])
        }
        drawn = executor.map(call, tasks.values())
        yield
        _write_tables_and_text(answer, sections, settings, folder)
        undrawn = dict(zip(tasks, progress(drawn, total=len(tasks), doing="Drawing the report"), strict=True))
        for name, picture in pictures.items():
            reuse.note(name, picture, lacks_characters=bool(undrawn.get(name)))
        page = render_page(answer, sections, settings, pictures)
    # Said here, since what a worker logs does not reach the user.
    if characters := set[str]().union(*filter(None, undrawn.values())):
        log.warning(undrawn_warning(characters))
    (folder / REPORT).write_text(page, encoding="utf-8")


def _write_tables_and_text(
    answer: Answer, sections: Sequence[Section], settings: Settings, folder: Path
) -> None:
    banner = "Synthetic data: not evidence about patients" if settings.report.synthetic else ""
    study, tables = settings.report.title, blocks_of(sections, Table)
    write_tables(tables, folder)
    write_word_tables(tables, numbered(sections, Table), folder, study=study, banner=banner)
    for section in sections:
        if section.word_file:
            write_word_text(section, folder, study=study, banner=banner)
    write_figure_numbers(blocks_of(sections, Figure), folder)
    write_contents(answer, sections, folder)
