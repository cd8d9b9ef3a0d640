"""Reading a user's file, with errors that name it, and writing one whole."""

import errno
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import open as open_gzip
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryDirectory

from charset_normalizer import from_bytes

from deltarad.errors import InputError

MAX_BYTES = 500_000_000
ENCODING_EXAMPLES = "Usual ones are gbk, big5, cp932, cp949, cp1250, cp1251 and cp1252"
ENCODING_REMEDY = (
    f"Save it again as UTF-8, or name a table's encoding as [columns] encoding. {ENCODING_EXAMPLES}."
)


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


def read_text(path: Path, encoding: str | None = None) -> str:
    """`encoding` is that of a file which is not Unicode."""
    allowed = ["utf_8", "utf_16", "utf_32", encoding or "cp1252"]
    # A sample of one byte leaves validity alone to decide. Judging by looks garbles some good UTF-8.
    text = from_bytes(read_bytes(path), cp_isolation=allowed, steps=1, chunk_size=1).best()
    if text is None:
        raise InputError(f"{path} is not text in a known encoding. {ENCODING_REMEDY}")
    return str(text)


def digest(path: Path) -> str:
    """Empty if there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def is_out_of_room(error: OSError) -> bool:
    """Whether a write failed on a full disk, a quota, or a limit on a file's size."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def out_of_room(name: object, cause: OSError) -> OSError:
    """The error to raise in place of `cause`, which seldom names the file."""
    error = OSError(
        f"Cannot write {name} ({os.strerror(cause.errno or errno.ENOSPC)}). Earlier results are untouched. "
        "Free some space or raise the quota, or choose a folder on another disk, and run the command again."
    )
    error.errno = cause.errno
    return error


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Where to write a file that becomes `path` only once it is whole."""
    try:
        with TemporaryDirectory(prefix=".deltarad-", dir=path.parent) as scratch:
            yield (aside := Path(scratch, path.name))
            aside.replace(path)
    except OSError as error:
        if is_out_of_room(error):
            raise out_of_room(path, error) from None
        raise
