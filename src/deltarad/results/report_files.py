"""A report with its figures and tables, as files."""

import shutil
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
from deltarad.results.folder import are_untouched
from deltarad.settings.figures import FigureSettings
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
    """The workers draw while the block runs, and the page is written after it.

    A figure that the results in `earlier` have already, with nothing changed, is copied from there.
    """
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
    wanted = [one for one in figures if not (earlier and _copy_if_same(one, earlier, folder, chosen))]
    stems = {figure.name: folder / "figures" / figure.name for figure in figures}
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        tasks += [partial(save_figure, one.draw, stems[one.name], scratch, chosen) for one in wanted]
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


def _copy_if_same(figure: Figure, earlier: Path, folder: Path, settings: FigureSettings) -> bool:
    """Return whether it was. Its PNG says what it was drawn from, and must serve for the page too."""
    files = {kind: name for kind, name in figure.files.items() if kind != "CSV"}
    if "PNG" not in files or settings.dpi != MOST_PAGE_DPI or not are_untouched(earlier, files.values()):
        return False
    if not is_drawn_in(earlier / files["PNG"], figure.draw, settings):
        return False
    for name in files.values():
        shutil.copyfile(earlier / name, folder / name)
    return True
