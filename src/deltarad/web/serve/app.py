"""The routes."""

from dataclasses import asdict
from hashlib import sha256
from importlib.metadata import version

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, FastAPI, Request, status
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from deltarad.errors import InputError, TooLarge
from deltarad.modelling.model import Model
from deltarad.web.guard import TOO_LARGE, guard
from deltarad.web.serve.form import VISIT_TITLES, form_fields, read_entries, visits_needed
from deltarad.web.serve.outlining_routes import outlining_routes
from deltarad.web.serve.scoring import Scored, list_outlines, score
from deltarad.web.serve.uploads import MAX_UPLOAD_BYTES

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
# The patient's page takes the form's place, and brings its own styles and pictures.
FORM_POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
)


def create_app(model: Model) -> FastAPI:
    app = FastAPI(
        dependencies=[Depends(guard)],
        # FastAPI's pages of documentation load from the network, and its telemetry can send to it.
        openapi_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        exception_handlers=dict.fromkeys([InputError, HTTPException, ClientDisconnect, Exception], _refusal),
    )
    app.mount("/static", StaticFiles(packages=[("deltarad.web", "static")]))
    if visits_needed(model):
        app.include_router(outlining_routes(model))
    fields, form_page = form_fields(model), _form_page(model)
    # Patients queue, so that memory is that of one whatever the number of requests.
    one_at_a_time = CapacityLimiter(1)

    async def scored(request: Request) -> Scored:
        async with request.form() as sent:
            return await to_thread.run_sync(score, model, read_entries(fields, sent), limiter=one_at_a_time)

    @app.get("/")
    async def form() -> Response:
        return HTMLResponse(form_page, headers=HEADERS | {"Content-Security-Policy": FORM_POLICY})

    @app.get("/model")
    async def described() -> Response:
        about = {"name": model.name, "outcome": model.outcome.model_dump(), "threshold": model.threshold}
        return JSONResponse(about | {"fields": [asdict(field) for field in fields]}, headers=HEADERS)

    @app.post("/predict")
    async def prediction(request: Request) -> Response:
        return JSONResponse((await scored(request)).row, headers=HEADERS)

    @app.post("/page")
    async def patient_page(request: Request) -> Response:
        return HTMLResponse((await scored(request)).page, headers=HEADERS)

    @app.post("/result")
    async def both_pages(request: Request) -> Response:
        found = await scored(request)
        return JSONResponse({"page": found.page, "dated_page": found.dated_page}, headers=HEADERS)

    @app.post("/outlines/{visit}")
    async def outlines(visit: str, request: Request) -> Response:
        if visit not in visits_needed(model):
            raise HTTPException(status.HTTP_404_NOT_FOUND, "This model takes no such visit.")
        asked = [one for one in fields if one.name in (f"{visit}_mask", f"{visit}_label", "baseline_label")]
        async with request.form() as sent:
            entries = read_entries(asked, sent)
            found = await to_thread.run_sync(list_outlines, visit, entries, limiter=one_at_a_time)
        return JSONResponse({"outlines": found}, headers=HEADERS)

    return app


def _form_page(model: Model) -> str:
    templates = Environment(loader=PackageLoader("deltarad.web"), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("serve/form.html").render(
        version=version("deltarad"),
        fingerprint=sha256(model.model_dump_json().encode()).hexdigest()[:16],
        model=model,
        fields=form_fields(model),
        visits={visit: VISIT_TITLES[visit] for visit in visits_needed(model)},
        most_bytes=MAX_UPLOAD_BYTES,
        too_large=TOO_LARGE,
    )


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, InputError):
        is_size = isinstance(error, TooLarge)
        code = status.HTTP_413_CONTENT_TOO_LARGE if is_size else status.HTTP_422_UNPROCESSABLE_CONTENT
        problems = list(error.problems)
    elif isinstance(error, HTTPException):
        code, problems = error.status_code, [error.detail]
    elif isinstance(error, ClientDisconnect):
        code, problems = status.HTTP_400_BAD_REQUEST, ["The upload broke off. Send it again."]
    else:
        code = status.HTTP_500_INTERNAL_SERVER_ERROR
        problems = ["deltarad failed on this patient. The terminal that runs the server says why."]
    return JSONResponse({"problems": problems}, code, HEADERS)
