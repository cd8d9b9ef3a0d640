"""Names for the code that computes the numbers. A release's number does not change with every commit."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
READING_CODE = (
    *("imaging/**/*.py", "features/**/*.py", "execution/cache*.py"),
    *("settings/extraction.py", "settings/filters.py", "settings/modality.py", "settings/section.py"),
    *("arrays.py", "compiled.py", "errors.py", "files.py", "process_wide.py"),
    *("study/checks/anatomy.py", "tracking/places.py", "tracking/registration/*.py"),
)
"""All that a cached record can depend on."""
_READING_LIBRARIES = ("numpy", "scipy", "numba", "simpleitk", "pydicom", "imagecodecs", "pywavelets")


@cache
def code_version() -> str:
    """Of the whole package, which a cluster's workers must share."""
    return _digest(["**/*.py"], (*_READING_LIBRARIES, "scikit-learn"))


@cache
def reading_version() -> str:
    """Of the code that reads and measures scans, so that a change elsewhere leaves the cache alone."""
    return _digest(READING_CODE, _READING_LIBRARIES)


def _digest(patterns: Iterable[str], libraries: Iterable[str]) -> str:
    sources = sorted((path for pattern in patterns for path in PACKAGE.glob(pattern)), key=Path.as_posix)
    parts = [*(path.read_text(encoding="utf-8") for path in sources), *map(version, libraries)]
    return sha256("\0".join(parts).encode()).hexdigest()
