"""A scan's refusal as it may be written into a result: without paths, which often hold a patient's name."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from deltarad.errors import InputError
from deltarad.features.record import ScanRequest
from deltarad.imaging.masks.label_maps import snap_files
from deltarad.imaging.privacy.identifiers import without_record_numbers, words_of
from deltarad.imaging.privacy.vocabulary import is_ordinary_word
from deltarad.imaging.readers.archive import list_members, split_archive
from deltarad.imaging.readers.layout import data_file
from deltarad.imaging.readers.sources import ITK_READERS, image_stem, image_suffix

_FOLDER, _FILE = "a folder", "a file"
# The rest of a path that could not be listed. It may hold spaces, so it runs up to the sentence's verb.
_BELOW = (
    r"(?:[/\\]|(?<=\.[zZ][iI][pP]):(?=\S))"
    r"(?:[^\n]*?(?= cannot be read \()|[^\n]*?(?= (?:is|has|holds|does) |['\")](?:\W|$)|[,.:] |\.?$))"
)
_OTHER_PATH = r"(?:[A-Za-z]:\\|/)[^\s/\\]+"


def without_paths(message: str, request: ScanRequest) -> str:
    """Replace the paths and file names in an error from reading `request` by words such as "the image".

    Call it while the files are still there: it lists them, to tell where a name with spaces ends.
    """
    for mask in request.masks:
        if mask.label and not _is_ordinary(mask.label):
            message = message.replace(f"label {mask.label},", "label of the name asked for,")
    words = {text: said for text, said in reversed(list(_spellings(request))) if text and text in message}
    known = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"

    def replaced(found: re.Match[str]) -> str:
        said, before = words.get(found["known"], _FILE), message[: found.start()]
        if found["below"]:
            said = f"a file of {said}" if said.startswith("the ") else _FILE if said == _FOLDER else said
        elif _could_be_prose(found[0]) and (found.start() or said == _FOLDER):
            return found[0]
        elif before.lower().endswith("lesion ") and not re.search(r"[/\\]", found[0]):
            return found[0]  # a lesion's name, which is clean, and which its file or folder may share
        elif re.fullmatch(r"lesion[ _-]?\d{1,3}", found[0], re.IGNORECASE):
            return found[0]  # such a name has no "lesion" before it
        starts_sentence = re.search(r"(^|\n(- )?|\. )$", before)
        return said.capitalize() if starts_sentence else said

    pattern = rf"(?<![\w/\\])(?:(?P<known>{known})(?!\w)(?P<below>{_BELOW})?|{_OTHER_PATH}{_BELOW})"
    return re.sub(pattern, replaced, message, flags=re.MULTILINE)


def _spellings(request: ScanRequest) -> Iterator[tuple[str, str]]:
    """Each text that may stand for a file or folder, with the words for it. The first for a text counts."""
    given = [(request.image, "the image"), *((mask.source, "the mask") for mask in request.masks)]
    sources = dict.fromkeys((os.fspath(one), said) for one, said in given if isinstance(one, str | Path))
    for typed, said in sources:
        yield from ((text, said) for text in (typed, *_forms(Path(typed))))
        if not _is_ordinary(stem := image_stem(Path(typed))):
            yield stem, said
    for typed, said in sources:
        for part in _parts(Path(typed), is_mask=said == "the mask"):
            yield from ((text, f"a file of {said}") for text in part)
    for typed, _ in sources:
        yield from ((text, _FOLDER) for text in _folders_above(Path(typed)))


def _folders_above(path: Path) -> Iterator[str]:
    """The spellings of each folder that holds `path`."""
    for folder in (*path.parents, *path.absolute().parents):
        if folder.name.strip("."):
            # No message quotes a folder's bare name, and a plain word is more likely the message's own.
            yield from (text for text in _forms(folder) if not re.fullmatch("[a-z]+", text))


def _forms(path: Path) -> list[str]:
    """A path's spellings: as typed, from the root, and by name alone; each also as an OSError quotes it."""
    texts = [str(path), path.as_posix(), str(path.absolute()), os.path.realpath(path), path.name]
    return [form for text in texts if text.strip("./") for form in (text, repr(text)[1:-1])]


def _parts(path: Path, *, is_mask: bool) -> Iterator[list[str]]:
    """The spellings of each file that reading `path` may touch."""
    with suppress(OSError, InputError):  # then the message is about that, and `_BELOW` serves
        if inside := split_archive(path):
            yield [*_forms(inside[0]), inside[1]]
        if (suffix := image_suffix(path)) and not path.is_dir():
            yield from map(_forms, snap_files(path) if is_mask else ())
            if (kind := ITK_READERS.get(suffix)) in ("NrrdImageIO", "MetaImageIO"):
                yield _forms(data_file(path, nrrd=kind == "NrrdImageIO"))
            return
        members = list_members(path)
        if len(members) == 1 and not is_mask:  # one slice stands for the series around it
            members = list_members(Path(members[0].folder))
        for member in members:
            yield [str(member), member.inner, Path(member.inner or member.path).name]


def _is_ordinary(text: str) -> bool:
    return without_record_numbers(text) == text and all(map(is_ordinary_word, words_of(text)))


def _could_be_prose(text: str) -> bool:
    """Whether a folder's name, such as `CT`, `export` or `2`, could also be a word of the message."""
    return is_ordinary_word(text) or bool(re.fullmatch(r"\d{1,4}", text))
