"""The routes that the viewer's scripts call, for any session on any study's folder."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends
from fastapi.responses import Response

from deltarad.commands.outlining.display import Link, ScanView
from deltarad.commands.outlining.edits import Edit
from deltarad.commands.outlining.overview import Overview
from deltarad.commands.outlining.session import OutliningSession
from deltarad.record import Record

NOT_STORED = {"Cache-Control": "no-store"}


async def never_stored(response: Response) -> None:
    """A dependency that keeps a patient's data out of the browser's cache."""
    response.headers.update(NOT_STORED)


class Desk(NamedTuple):
    session: OutliningSession
    who: str


class EditRequest(Record):
    patient: str
    revision: str
    edit: Edit


class PrefetchRequest(Record):
    patient: str
    beside: str


def viewer_routes(find_desk: Callable[..., Any]) -> APIRouter:
    """The viewer's routes. `find_desk` is a dependency that gives a request's session and user."""
    router, given = APIRouter(dependencies=[Depends(never_stored)]), Depends(find_desk)

    @router.get("/patient")
    def overview(desk: Annotated[Desk, given], patient: str) -> Overview:
        return desk.session.overview(patient)

    @router.get("/scan")
    def scan_view(desk: Annotated[Desk, given], patient: str, scan: str) -> ScanView:
        return desk.session.scan(patient, scan)

    @router.get("/slice")
    def slice_values(
        desk: Annotated[Desk, given], patient: str, scan: str, axis: int, index: int
    ) -> Response:
        values = desk.session.slice(patient, scan, axis, index)
        return Response(values, headers=NOT_STORED, media_type="application/octet-stream")

    @router.get("/link")
    def link(desk: Annotated[Desk, given], patient: str, baseline: str, followup: str, roughly: bool) -> Link:
        return desk.session.link(patient, baseline, followup, roughly=roughly)

    @router.post("/prefetch")
    def prefetch(desk: Annotated[Desk, given], asked: PrefetchRequest) -> None:
        desk.session.prefetch(asked.patient, beside=asked.beside)

    @router.post("/edit")
    def edit(desk: Annotated[Desk, given], asked: EditRequest) -> Overview:
        return desk.session.edit(asked.patient, asked.edit, revision=asked.revision, who=desk.who)

    return router
