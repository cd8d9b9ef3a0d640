"""ITK hands its paths to the system as UTF-8 bytes, which Windows by default takes for another encoding."""

import locale
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deltarad.errors import InputError
from deltarad.process_wide import process_wide


@contextmanager
def reaching(path: Path) -> Iterator[None]:
    """Around a call in which ITK opens `path`."""
    if os.name != "nt" or str(path).isascii():
        yield
        return
    try:
        with _utf8_locale():
            yield
    except RuntimeError:
        if path.suffix.lower() not in (".mha", ".mhd"):
            raise
        raise InputError(
            f"{path}: on Windows a MetaImage file needs a path of plain English letters. Rename it or its "
            "folder, or turn on UTF-8 in Windows' region settings."
        ) from None


@process_wide
@contextmanager
def _utf8_locale() -> Iterator[None]:
    before = locale.setlocale(locale.LC_CTYPE)
    locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    try:
        yield
    finally:
        locale.setlocale(locale.LC_CTYPE, before)
