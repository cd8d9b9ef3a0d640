"""Refusing requests from other sites, since any site open in the browser can send one to loopback."""

from fastapi import HTTPException, Request, status

LOOPBACK = "127.0.0.1"


def check_request(request: Request, *, most_bytes: int, too_large: str) -> None:
    """Refuse one from another site, or one that is too long, before any of its body is read."""
    headers = request.headers
    host = headers.get("host", "").lower()
    # Any port, so that a tunnel works. A site that points its own name at loopback sends that name.
    if host.partition(":")[0] not in (LOOPBACK, "localhost"):
        raise HTTPException(status.HTTP_403_FORBIDDEN, f"Open this page as {LOOPBACK} or localhost.")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        raise HTTPException(status.HTTP_403_FORBIDDEN, "Another site sent this. Use the server's own page.")
    if "transfer-encoding" in headers:
        raise HTTPException(status.HTTP_411_LENGTH_REQUIRED, "Send the upload with a Content-Length.")
    if int(headers.get("content-length", 0)) > most_bytes:
        raise HTTPException(status.HTTP_413_CONTENT_TOO_LARGE, too_large)
