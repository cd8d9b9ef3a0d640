"""The token, which keeps out other users of this computer, and the headers of every answer."""

import secrets
from hashlib import sha256

from fastapi import HTTPException, Request, status
from fastapi.responses import RedirectResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deltarad.files import MAX_BYTES
from deltarad.web.origin import check_request
from deltarad.web.workbench.refusals import refusal

HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
"""A route may set any of them otherwise."""
TOO_LARGE = f"The file is over the limit of {MAX_BYTES // 10**6} MB. Leave out unused columns."
NO_TOKEN = (
    "This page needs its key. Open the whole address that `deltarad open` printed in the terminal; "
    "it is new each time the workbench starts."
)


class Gate:
    """Middleware that admits only requests with the token, from the first address or its cookie.

    A `ticket` serves as the token does, but only once. It is for the command that starts the browser,
    whose arguments other users of the computer can read.
    """

    def __init__(self, app: ASGIApp, token: str, ticket: str) -> None:
        self._app, self._token, self._ticket = app, token, ticket

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        try:
            check_request(request, most_bytes=MAX_BYTES, too_large=TOO_LARGE)
            answer = self._admit(request)
        except HTTPException as error:
            answer = await refusal(request, error)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> Response | None:
        # A browser sends a cookie to every port, so each workbench names its own.
        cookie = f"deltarad-{sha256(self._token.encode()).hexdigest()[:8]}"
        given = request.query_params.get("token", "")
        if is_ticket := _is_same(given, self._ticket):
            self._ticket = ""
        if is_ticket or _is_same(given, self._token):
            rest = request.url.remove_query_params("token")
            answer = RedirectResponse(rest, status.HTTP_303_SEE_OTHER)
            answer.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return answer
        if not _is_same(request.cookies.get(cookie, ""), self._token):
            raise HTTPException(status.HTTP_401_UNAUTHORIZED, NO_TOKEN)
        return None


def _is_same(given: str, secret: str) -> bool:
    return bool(secret) and secrets.compare_digest(given.encode(errors="replace"), secret.encode())
