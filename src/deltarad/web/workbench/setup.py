"""The Set-up screen: the clinical sheet, the outcome, the factors and the centre."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from fastapi.responses import Response
from pydantic import Json

from deltarad.errors import InputError
from deltarad.record import Record
from deltarad.study.editing.settings_file import replace_settings, settings_text, settings_version
from deltarad.study.editing.setup import Setup, read_setup, save_setup
from deltarad.study.editing.sheets.taking import SheetChoices, SheetPreview, preview_sheet, take_sheet
from deltarad.study.overview.columns import describe_tables
from deltarad.study.overview.roster import current_roster, table_states
from deltarad.web.workbench.context import Bench, file_inside
from deltarad.web.workbench.pages import page

router = APIRouter(prefix="/setup")


class SetupEdit(Record):
    version: str
    setup: Setup


class SettingsEdit(Record):
    version: str
    text: str


class SheetForm(Record):
    """A file that is sent, or else the name of one in the study's folder."""

    choices: Json[SheetChoices]
    file: UploadFile | None = None
    name: str = ""
    version: str = ""


@router.get("")
def screen(bench: Bench) -> Response:
    return page("workbench/setup.html", bench, step="setup")


@router.get("/state")
def state(bench: Bench) -> dict[str, Any]:
    # The version comes first, so that a change in between makes the next edit stale, and not this answer.
    version, roster = settings_version(bench.folder), current_roster(bench.folder)
    own = {Path(str(source)).name for source in roster.files.sources.values()} if roster.files else set()
    return {
        "version": version,
        "stamp": roster.stamp,
        "text": settings_text(bench.folder),
        "faults": [] if roster.files else [str(problem) for problem in roster.problems],
        "setup": read_setup(roster),
        "timepoints": [] if roster.settings.visits.days else roster.later_timepoints,
        "tables": describe_tables(roster),
        "has_assessments": roster.files is not None and roster.files.has_assessments,
        "sheets": sorted(
            name for name in table_states(bench.folder).keys() - own if name.lower()[-5:] != ".toml"
        ),
    }


@router.post("/choices")
def save_choices(bench: Bench, edit: SetupEdit) -> None:
    save_setup(bench.folder, bench.who, edit.setup, version=edit.version)


@router.post("/settings")
def save_settings(bench: Bench, edit: SettingsEdit) -> None:
    replace_settings(bench.folder, bench.who, edit.text, version=edit.version)


@router.post("/sheet/preview")
def preview(bench: Bench, form: Annotated[SheetForm, Form()]) -> SheetPreview:
    with _as_file(bench.folder, form) as path:
        return preview_sheet(bench.folder, path, form.choices)


@router.post("/sheet")
def take(bench: Bench, form: Annotated[SheetForm, Form()]) -> None:
    with _as_file(bench.folder, form) as path:
        take_sheet(bench.folder, bench.who, path, form.choices, version=form.version)


@contextmanager
def _as_file(folder: Path, form: SheetForm) -> Iterator[Path]:
    """A sheet that is sent may hold names, and so is not kept."""
    if form.file is None:
        yield file_inside(folder, form.name)
        return
    name = PureWindowsPath(form.file.filename or "").name.replace("\0", "")[-60:]
    if not name.strip("."):
        raise InputError("The file has no name. Give an Excel workbook or a CSV file.")
    with TemporaryDirectory(prefix="deltarad-") as scratch:
        with (path := Path(scratch, name)).open("wb") as copy:
            shutil.copyfileobj(form.file.file, copy)
        yield path
