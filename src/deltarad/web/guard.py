"""The guard of `serve`, with its limit on uploads."""

from fastapi import Request

from deltarad.web.origin import check_request
from deltarad.web.serve.uploads import MAX_UPLOAD_BYTES

TOO_LARGE = (
    f"The files are over the limit of {MAX_UPLOAD_BYTES / 1e9:g} GB in all. "
    "Give only the series that the lesions were outlined on, and compress them."
)


async def guard(request: Request) -> None:
    """Refuse a request from another site or over the upload limit, before its body is read."""
    check_request(request, most_bytes=MAX_UPLOAD_BYTES, too_large=TOO_LARGE)
