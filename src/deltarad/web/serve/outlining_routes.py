"""The routes by which the form's user outlines the lesions."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import to_thread
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import HTMLResponse, Response

from deltarad.modelling.model import Model
from deltarad.web.serve.form import form_fields, read_entries, visits_needed
from deltarad.web.serve.outlining import IDLE_SECONDS, Workspaces, masks_for_form
from deltarad.web.workbench.gate import HEADERS as WORKBENCH_HEADERS
from deltarad.web.workbench.outlines.api import NOT_STORED, Desk, never_stored, viewer_routes
from deltarad.web.workbench.pages import TEMPLATES

_SWEEP_SECONDS = 60
# The form shows the viewer in a frame.
_POLICY = WORKBENCH_HEADERS["Content-Security-Policy"].replace("ancestors 'none'", "ancestors 'self'")


def outlining_routes(model: Model) -> APIRouter:
    workspaces = Workspaces(model)
    fields = [one for one in form_fields(model) if one.name == "patient" or one.group in visits_needed(model)]

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            await to_thread.run_sync(workspaces.close_idle, IDLE_SECONDS)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeping = asyncio.create_task(sweep())
        try:
            yield
        finally:
            sweeping.cancel()
            workspaces.close_idle(0)

    async def desk(key: str) -> Desk:
        return Desk(workspaces.get(key).session, "")

    router = APIRouter(prefix="/outlining", lifespan=lifespan, dependencies=[Depends(never_stored)])
    router.include_router(viewer_routes(desk), prefix="/{key}/api")

    @router.post("")
    async def start(request: Request) -> dict[str, str]:
        async with request.form() as sent:
            asked = [one for one in fields if one.name in sent or not one.name.endswith("_mask")]
            return {"key": await to_thread.run_sync(workspaces.open, read_entries(asked, sent))}

    @router.get("/{key}")
    def screen(key: str) -> Response:
        page = TEMPLATES.get_template("serve/outlining.html").render(
            key=key, patient=workspaces.get(key).patient
        )
        return HTMLResponse(page, headers=NOT_STORED | {"Content-Security-Policy": _POLICY})

    @router.get("/{key}/masks")
    def masks(key: str) -> dict[str, object]:
        return masks_for_form(workspaces.get(key))

    @router.post("/{key}/close")
    def close(key: str) -> None:
        workspaces.close(key)

    return router
