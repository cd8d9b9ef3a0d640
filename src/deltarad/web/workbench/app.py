"""The workbench as an application."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import RedirectResponse, Response
from fastapi.staticfiles import StaticFiles

from deltarad.web.workbench import patients
from deltarad.web.workbench.gate import Gate
from deltarad.web.workbench.outlines import routes as outlines
from deltarad.web.workbench.refusals import REFUSED, refusal


def create_app(folder: Path, token: str) -> FastAPI:
    app = FastAPI(
        # FastAPI's pages of documentation load from the network, and its telemetry can send to it.
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys(REFUSED, refusal),
    )
    app.state.folder = folder
    app.add_middleware(Gate, token=token)
    app.mount("/static", StaticFiles(packages=[("deltarad.web", "static")]))
    for router in (patients.router, outlines.router):
        app.include_router(router)

    @app.get("/")
    async def first_step() -> Response:
        return RedirectResponse("/patients")

    return app
