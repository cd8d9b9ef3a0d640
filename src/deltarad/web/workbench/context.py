"""What every route of the workbench is given: the study's folder, and who is deciding."""

import getpass
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request, status

NAME_COOKIE = "deltarad-name"
LONGEST_NAME = 80


@dataclass(frozen=True)
class Workbench:
    folder: Path
    who: str
    """The name given at the top of the page, or else the computer's user."""


async def _workbench(request: Request) -> Workbench:
    given = " ".join(unquote(request.cookies.get(NAME_COOKIE, "")).split())[:LONGEST_NAME]
    return Workbench(request.app.state.folder, given or getpass.getuser())


Bench = Annotated[Workbench, Depends(_workbench)]
"""Annotate a route's parameter with this to be given the `Workbench`."""


def file_inside(folder: Path, relative: str) -> Path:
    """A file that may be served. One that lies outside the folder, by `..` or by a link, is not found."""
    try:
        path = (folder / relative).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            return path
    except (OSError, RuntimeError, ValueError):
        pass  # A name that no file can have, or a loop of links.
    raise HTTPException(status.HTTP_404_NOT_FOUND, "There is no such file in the study's folder.")
