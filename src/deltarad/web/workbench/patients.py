"""The Patients screen."""

from fastapi import APIRouter
from fastapi.responses import Response

from deltarad.web.workbench.context import Bench
from deltarad.web.workbench.pages import page

router = APIRouter(prefix="/patients")


@router.get("")
def screen(bench: Bench) -> Response:
    return page("workbench/frame.html", bench, step="patients")
