"""Keeping what an earlier command wrote, where doing the work again would give the same files.

A key is a digest of everything that the work depends on: its inputs, the settings, the fonts, our own
files and the versions of Python and of the installed libraries. A file is reused only if its key is
unchanged and its content is as it was written.
"""

import pickle
import re
import shutil
import sys
from base64 import b64decode
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

from pydantic_core import to_json

from deltarad.execution.code_version import PACKAGE
from deltarad.files import digest
from deltarad.report.figures.fonts import font_files
from deltarad.results.folder import REPORT, are_untouched, is_whole, note_keys, stored_keys
from deltarad.settings.figures import FigureSettings

if TYPE_CHECKING:
    from deltarad.report.blocks import Figure
    from deltarad.study.study import Study

_STUDY, _LACKS_CHARACTERS = "study", "lacks characters"
_SETS = (set, frozenset)
_EMBEDDED_PICTURE = re.compile(rb'src="data:image/png;base64,([^"]*)"')


def installation_key() -> str:
    """Return a digest of every file of this package, and of the versions of Python and of each library."""
    own = sorted(path for path in PACKAGE.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    # An installed library's metadata folder is named with its version.
    libraries = sorted({path.name for folder in sys.path for path in Path(folder).glob("*-info")})
    files = [(path.relative_to(PACKAGE).as_posix(), digest(path)) for path in own]
    return sha256(to_json([sys.version, libraries, files])).hexdigest()


# Taken now, since a notebook that is open during an upgrade goes on running the code that it imported.
_INSTALLATION = installation_key()


def study_key(study: "Study") -> str:
    """Return the key of all the results of a loaded study, which holds every value that was read."""
    key = sha256()
    parts = _INSTALLATION, font_files(study.settings.figures.font), study
    _ValuePickler(SimpleNamespace(write=key.update)).dump(parts)
    return key.hexdigest()


class _ValuePickler(pickle.Pickler):
    """Writes equal values alike, in any process. Nothing reads what it writes."""

    def __init__(self, file: SimpleNamespace) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # or it would note which equal objects are the same object

    def persistent_id(self, obj: object) -> object:
        return sorted(obj, key=repr) if isinstance(obj, _SETS) else None


def has_results_for(key: str, folder: Path) -> bool:
    """Return whether `folder` holds every file that a study with this key would give."""
    keys = stored_keys(folder)
    return keys.get(_STUDY) == key and _LACKS_CHARACTERS not in keys and is_whole(folder)


def note_study_key(key: str | None, staging: Path) -> None:
    """Store the study's key with its new results. With none, they are never reused as a whole."""
    note_keys(staging, {_STUDY: key} if key else {})


class FigureReuse:
    """Copies unchanged figures from `earlier` results to `staging`, and notes the keys for the next time."""

    def __init__(self, earlier: Path | None, staging: Path, settings: FigureSettings) -> None:
        self._earlier, self._staging = earlier, staging
        self._shared = [_INSTALLATION, font_files(settings.font), settings]
        self._stored = stored_keys(earlier) if earlier else {}
        self._keys: dict[str, str] = {}

    def copy_if_unchanged(self, figure: "Figure", page_picture: Path) -> bool:
        """Copy a figure's files and its picture for the page, if they are up to date. Return whether so."""
        draw = figure.draw
        inputs = [self._shared, draw.func.__module__, draw.func.__qualname__, draw.args, draw.keywords]
        key = self._keys[figure.name] = sha256(to_json(inputs, fallback=lambda one: one.tolist())).hexdigest()
        stored_key, _, picture = self._stored.get(f"figure {figure.name}", "").partition("-")
        files = [name for kind, name in figure.files.items() if kind != "CSV"]
        if not (self._earlier and stored_key == key and are_untouched(self._earlier, files)):
            return False
        if picture not in self._earlier_pictures:
            return False
        page_picture.write_bytes(self._earlier_pictures[picture])
        for name in files:
            shutil.copyfile(self._earlier / name, self._staging / name)
        return True

    def note(self, name: str, page_picture: Path, *, lacks_characters: bool) -> None:
        """Note a figure's key. One that lacks a character gets none, since a font may be installed for it."""
        key = f"{self._keys[name]}-{digest(page_picture)}"
        note_keys(self._staging, {_LACKS_CHARACTERS: "yes"} if lacks_characters else {f"figure {name}": key})

    @cached_property
    def _earlier_pictures(self) -> dict[str, bytes]:
        """The pictures in the earlier page, by their digests."""
        if not (self._earlier and are_untouched(self._earlier, [REPORT])):
            return {}
        pictures = map(b64decode, _EMBEDDED_PICTURE.findall((self._earlier / REPORT).read_bytes()))
        return {sha256(picture).hexdigest(): picture for picture in pictures}
