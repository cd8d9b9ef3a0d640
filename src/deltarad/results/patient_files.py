"""Each patient's page, and their index, as files."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path

from deltarad.execution.progress import progress
from deltarad.report.blocks import Link
from deltarad.report.listings import INDEX_PAGE, ScoredStudy, links_by_patient, render_index
from deltarad.report.patient_page import ScoredPatient, render_patient, render_refusal

PAGES = "patients"
LONGEST_NAME = 60
PAGES_A_TASK = 50
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


def page_names(patients: Sequence[str]) -> dict[str, str]:
    """Return each patient's page name: their id, and a digest too if some file system could not hold it."""
    alike = Counter(patient.casefold() for patient in patients)
    names = {}
    for patient in patients:
        stem = re.sub(r"^-|[^A-Za-z0-9_-]+", "_", patient)[:LONGEST_NAME]
        if stem != patient or alike[patient.casefold()] > 1 or _RESERVED_ON_WINDOWS.fullmatch(stem):
            stem += "+" + sha256(patient.encode()).hexdigest()[:12]
        names[patient] = f"{PAGES}/{stem}.html"
    return names


@contextmanager
def writing_patient_pages(study: ScoredStudy, folder: Path, executor: Executor) -> Iterator[None]:
    """Have the workers write the scored patients' pages while the block runs, then write the others."""
    links = links_by_patient(study)
    render = partial(render_patient, model=study.model, settings=study.settings)
    written = executor.map(
        partial(_write, render),
        [folder / study.pages[patient] for patient in study.scored],
        study.scored.values(),
        [links[patient] for patient in study.scored],
        chunksize=PAGES_A_TASK,
    )
    yield
    for patient, reasons in study.refused.items():
        page = render_refusal(patient, reasons, study.settings, links[patient])
        (folder / study.pages[patient]).write_text(page, encoding="utf-8")
    (folder / INDEX_PAGE).write_text(render_index(study), encoding="utf-8")
    list(progress(written, total=len(study.scored), doing="Writing the patients' pages"))


def _write(render: Callable[..., str], path: Path, scored: ScoredPatient, links: Sequence[Link]) -> None:
    path.write_text(render(scored, links=links), encoding="utf-8")
