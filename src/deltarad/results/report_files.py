"""A report with its figures and tables, and each patient's page, as files."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory

from deltarad.execution.progress import log, progress
from deltarad.report.blocks import Answer, Figure, Section, Table, numbered
from deltarad.report.export import write_tables
from deltarad.report.figures.fonts import undrawn_warning
from deltarad.report.figures.style import save_figure
from deltarad.report.page import render_page
from deltarad.report.patient_page import ScoredPatient
from deltarad.settings.study import Settings

PAGES = "patients"
LONGEST_NAME = 60
PAGES_A_TASK = 50
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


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
    blocks = [block for section in sections for block in section.blocks]
    tables = [block for block in blocks if isinstance(block, Table)]
    figures = [block for block in blocks if isinstance(block, Figure)]
    banner = "Synthetic data: not evidence about patients" if settings.report.synthetic else ""
    tasks: list[Callable[[], frozenset[str] | None]] = [
        partial(write_tables, tables, numbered(sections, Table), folder / "tables", banner=banner)
    ]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        tasks += [
            partial(save_figure, figure.draw, folder / "figures" / figure.name, Path(scratch))
            for figure in figures
        ]
        drawn = executor.map(call, tasks)
        yield
        done = list(progress(drawn, total=len(tasks), doing="Drawing the report"))
    # Said here, since what a worker logs does not reach the user.
    if undrawn := set[str]().union(*filter(None, done)):
        log.warning(undrawn_warning(undrawn))
    (folder / "report.html").write_text(
        render_page(answer, sections, settings, folder / "figures"), encoding="utf-8"
    )


def page_names(patients: Sequence[str]) -> dict[str, str]:
    """An id that any file system can hold as it is names its page. Any other gets a digest as well."""
    alike = Counter(patient.casefold() for patient in patients)
    names = {}
    for patient in patients:
        stem = re.sub(r"^-|[^A-Za-z0-9_-]+", "_", patient)[:LONGEST_NAME]
        if stem != patient or alike[patient.casefold()] > 1 or _RESERVED_ON_WINDOWS.fullmatch(stem):
            stem += "+" + sha256(patient.encode()).hexdigest()[:12]
        names[patient] = f"{PAGES}/{stem}.html"
    return names


def write_patient_pages(
    pages: Mapping[Path, ScoredPatient], render: Callable[[ScoredPatient], str], executor: Executor
) -> None:
    written = executor.map(partial(_write, render), pages, pages.values(), chunksize=PAGES_A_TASK)
    list(progress(written, total=len(pages), doing="Writing the patients' pages"))


def _write(render: Callable[[ScoredPatient], str], path: Path, scored: ScoredPatient) -> None:
    path.write_text(render(scored), encoding="utf-8")
