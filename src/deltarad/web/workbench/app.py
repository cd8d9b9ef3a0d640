"""The workbench as an application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import RedirectResponse, Response
from fastapi.staticfiles import StaticFiles

from deltarad.web.workbench import mending, patients, running, setup
from deltarad.web.workbench.background.work import Work
from deltarad.web.workbench.gate import Gate
from deltarad.web.workbench.outlines import routes as outlines
from deltarad.web.workbench.refusals import REFUSED, refusal


def create_app(folder: Path, token: str, ticket: str = "") -> FastAPI:
    app = FastAPI(
        lifespan=_ending_work,
        # FastAPI's pages of documentation load from the network, and its telemetry can send to it.
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys(REFUSED, refusal),
    )
    app.state.folder, app.state.work, app.state.undoable = folder, Work(folder), mending.Undoable()
    app.add_middleware(Gate, token=token, ticket=ticket)
    app.mount("/static", StaticFiles(packages=[("deltarad.web", "static")]))
    for router in (patients.router, mending.router, outlines.router, setup.router, running.router):
        app.include_router(router)

    @app.get("/")
    async def first_step() -> Response:
        return RedirectResponse("/patients")

    return app


@asynccontextmanager
async def _ending_work(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.work.close()
