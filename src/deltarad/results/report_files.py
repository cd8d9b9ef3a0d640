"""A report with its figures and tables, as files."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory

from deltarad.execution.progress import log, progress
from deltarad.report.blocks import Answer, Figure, Section, Table, in_formats, numbered
from deltarad.report.export import write_contents, write_figure_numbers, write_tables, write_text
from deltarad.report.figures.fonts import installed_families, undrawn_warning
from deltarad.report.figures.saving import page_picture, save_figure
from deltarad.report.page import render_page
from deltarad.settings.study import Settings


def write_report(
    answer: Answer, sections: Sequence[Section], settings: Settings, folder: Path, executor: Executor
) -> None:
    with drawing_report(answer, sections, settings, folder, executor):
        pass


@contextmanager
def drawing_report(
    answer: Answer, sections: Sequence[Section], settings: Settings, folder: Path, executor: Executor
) -> Iterator[None]:
    """The workers draw while the block runs, and the page is written after it."""
    chosen = settings.figures
    installed_families(chosen.font)  # which refuses a missing font
    sections = [in_formats(section, chosen.formats) for section in sections]
    blocks = [block for section in sections for block in section.blocks]
    tables = [block for block in blocks if isinstance(block, Table)]
    figures = [block for block in blocks if isinstance(block, Figure)]
    banner = "Synthetic data: not evidence about patients" if settings.report.synthetic else ""
    tasks: list[Callable[[], frozenset[str] | None]] = [
        partial(write_tables, tables, numbered(sections, Table), folder, banner=banner),
        *(partial(write_text, one, folder, banner=banner) for one in sections if one.word_file),
    ]
    stems = {figure.name: folder / "figures" / figure.name for figure in figures}
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        tasks += [partial(save_figure, one.draw, stems[one.name], scratch, chosen) for one in figures]
        drawn = executor.map(call, tasks)
        yield
        write_figure_numbers(figures, folder)
        write_contents(answer, sections, folder)
        done = list(progress(drawn, total=len(tasks), doing="Drawing the report"))
        pictures = {name: page_picture(stem, scratch, chosen) for name, stem in stems.items()}
        page = render_page(answer, sections, settings, pictures)
    # Said here, since what a worker logs does not reach the user.
    if undrawn := set[str]().union(*filter(None, done)):
        log.warning(undrawn_warning(undrawn))
    (folder / "report.html").write_text(page, encoding="utf-8")
