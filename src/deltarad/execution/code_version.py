"""Digests of the code that computes the numbers, which a release number is too coarse to identify."""

import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_READING_CODE = (
    *("imaging/**/*.py", "features/**/*.py", "execution/cache*.py", "execution/scan_tasks.py"),
    *("settings/extraction.py", "settings/filters.py", "settings/modality.py", "settings/section.py"),
    *("arrays.py", "compiled.py", "errors.py", "files.py", "process_wide.py"),
    *("study/checks/anatomy.py", "tracking/places.py", "tracking/registration/*.py"),
)
_NOT_READING_CODE = ("features/maps/*.py",)
_READING_LIBRARIES = ("numpy", "scipy", "numba", "simpleitk")
DICOM_LIBRARIES, FILTER_LIBRARIES = ("pydicom", "imagecodecs"), ("pywavelets",)

# The standard library's tokenizer and parser take a quarter of a second over these files. This takes a tenth
# of that, and a test holds it to the tokenizer on all of them.
_LONG_STRING = r'"""(?:[^"\\]+|\\.|"(?!""))*+"""'
_STRING = rf"""{_LONG_STRING}|"(?:[^"\\\n]+|\\.)*+"|'(?:[^'\\\n]+|\\.)*+'"""
_PROSE = rf"\n[ ]*(?:r?{_LONG_STRING}|#[^\n]*)?(?=\n)|[ ]*#[^\n]*"
_PROSE_OR_CODE = re.compile(rf"""{_PROSE}|({_STRING}|\n?[^"'#\n]*[^"'#\n ]|.)""", re.DOTALL)


@cache
def code_version() -> str:
    """A digest of the whole package and its numerical libraries, which a cluster's workers must share."""
    libraries = (*_READING_LIBRARIES, *DICOM_LIBRARIES, *FILTER_LIBRARIES, "scikit-learn")
    return _digest([*map(_read, _files(["**/*.py"])), library_versions(libraries)])


@cache
def reading_version() -> str:
    """A digest of the code that reads and measures every scan. Comments and docstrings do not count."""
    code = (without_prose(_read(path)) for path in reading_code())
    return _digest([*code, library_versions(_READING_LIBRARIES)])


def reading_code() -> list[Path]:
    """The source files that a cached record can depend on."""
    left_out = set(_files(_NOT_READING_CODE))
    return [path for path in _files(_READING_CODE) if path not in left_out]


@cache
def library_versions(libraries: tuple[str, ...]) -> str:
    return " ".join(map(version, libraries))


def without_prose(source: str) -> str:
    """Remove the comments, docstrings and blank lines from Python source."""
    return "".join(_PROSE_OR_CODE.findall(f"\n{source}\n"))


def _files(patterns: Iterable[str]) -> list[Path]:
    return sorted((path for pattern in patterns for path in PACKAGE.glob(pattern)), key=Path.as_posix)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _digest(parts: Iterable[str]) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()
