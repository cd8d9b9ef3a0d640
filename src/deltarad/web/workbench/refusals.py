"""How a request is refused: with a page for a person, or `{"problems": [...]}` for a script."""

from fastapi import Request, status
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from starlette.exceptions import HTTPException

from deltarad.errors import InputError
from deltarad.tables.rewriting.changes import Outdated
from deltarad.web.workbench.pages import TEMPLATES

REFUSED = (InputError, HTTPException, RequestValidationError, OSError, Exception)


async def refusal(request: Request, error: Exception) -> Response:
    code, problems = _explain(error)
    if "text/html" in request.headers.get("accept", ""):
        is_let_in = code not in (status.HTTP_401_UNAUTHORIZED, status.HTTP_403_FORBIDDEN)
        template = TEMPLATES.get_template("workbench/refusal.html")
        return HTMLResponse(template.render(problems=problems, is_let_in=is_let_in), code)
    return JSONResponse({"problems": problems}, code)


def _explain(error: Exception) -> tuple[int, list[str]]:
    match error:
        case Outdated():
            return status.HTTP_409_CONFLICT, list(error.problems)
        case InputError():
            return status.HTTP_422_UNPROCESSABLE_CONTENT, list(error.problems)
        case HTTPException():
            return error.status_code, [error.detail]
        case RequestValidationError():
            faults = [f"{one['loc'][-1]}: {one['msg']}." for one in error.errors()]
            return status.HTTP_422_UNPROCESSABLE_CONTENT, faults
        case PermissionError():
            remedy = "If it is open in Excel, close it there and try again."
            return status.HTTP_423_LOCKED, [f"A file of the study cannot be used ({error}). {remedy}"]
        case OSError():
            return status.HTTP_500_INTERNAL_SERVER_ERROR, [str(error)]
    return status.HTTP_500_INTERNAL_SERVER_ERROR, [
        "deltarad failed at this. The terminal in which it was started says why."
    ]
