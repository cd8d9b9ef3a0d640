"""The Outlines screen of the workbench."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from urllib.parse import urlencode

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import RedirectResponse, Response

from deltarad.commands.outlining.session import OutliningSession
from deltarad.web.workbench.context import Bench
from deltarad.web.workbench.outlines.api import Desk, viewer_routes
from deltarad.web.workbench.pages import page


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(OutliningSession(app.state.folder)) as app.state.outlining:
        yield


async def _desk(request: Request, bench: Bench) -> Desk:
    return Desk(request.app.state.outlining, bench.who)


router = APIRouter(prefix="/outlines", lifespan=_lifespan)
router.include_router(viewer_routes(_desk), prefix="/api")


@router.get("")
def screen(request: Request, bench: Bench, patient: str | None = None) -> Response:
    if patient is None:
        return RedirectResponse(
            f"/outlines?{urlencode({'patient': request.app.state.outlining.first_patient()})}"
        )
    request.app.state.outlining.start_reading(patient)
    return page("workbench/outlines.html", bench, step="outlines", patient=patient)
