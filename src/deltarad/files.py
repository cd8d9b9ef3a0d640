"""Reading a user's file, with errors that name it."""

import zlib
from gzip import open as open_gzip
from pathlib import Path

from charset_normalizer import from_bytes

from deltarad.errors import InputError

MAX_BYTES = 500_000_000
# Left to choose among a hundred code pages, the library misreads short Western text.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]


def read_bytes(path: Path) -> bytes:
    try:
        with open_gzip(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}). Check the path, or copy it again.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Leave out unused columns.")
    return content


def read_text(path: Path) -> str:
    text = from_bytes(read_bytes(path), cp_isolation=ENCODINGS, threshold=1.0).best()
    if text is None:
        raise InputError(f"{path} is not text in a known encoding. Save it again as UTF-8.")
    return str(text)
