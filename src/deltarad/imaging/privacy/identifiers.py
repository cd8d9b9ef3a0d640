"""Finding a patient's name, record numbers and dates in a short text, and taking them out."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import combining, normalize

from deltarad.imaging.privacy.vocabulary import is_ordinary_word, is_structure_word

RECORD_NUMBER_DIGITS = 6
# Anything shorter could as well be a lesion's own number, as in `lesion 1` or `L2`.
_LEAST_ID_CHARACTERS = 4
_LONGEST_ABBREVIATION = 3
_NEAREST_FOLDERS = 4

_LETTERS = re.compile(r"[^\W\d_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_ANONYMOUS = re.compile(r"anon\w*|unknown|removed|none|de|identified|deidentified", re.IGNORECASE)
_YEAR, _MONTH = r"(?:19|20)\d\d", r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CAPTION = r"(?:(?<![a-z])(?:mrn|p?id|dob|acc)[-_ :#]?)?"
# A record number, and then dates.
# In this order, so that `GTV-1-553311` and `GTV_01_2020-01-01` keep the lesion's own number.
_NUMBERS = [
    re.compile(rf"{_CAPTION}(?<!\d)(?:{form})(?!\d)", re.IGNORECASE)
    for form in (
        rf"\d{{{RECORD_NUMBER_DIGITS},}}(?:[-./]\d{{3,}})*",
        rf"{_YEAR}[-./_ 年]\d\d?[-./_ 月]\d\d?日?",
        rf"\d\d?[-./_ ]\d\d?[-./_ ]{_YEAR}|\d\d?/\d\d?/\d\d|\d\d?[-. ]?{_MONTH}[-. ]?(?:{_YEAR}|\d\d)",
        rf"(?<![a-z]){_MONTH}[-. ]\d\d?,?[-. ]{_YEAR}|[0-3]\d[-.][0-3]\d[-.]\d\d(?![-.]\d)",
    )
]
_GROUPED_DIGITS = re.compile(
    rf"{_CAPTION}(?<!\d)(?:\d{{2,}}(?:[-./]\d{{2,}})+|\d{{3}}(?:[ _]\d{{3,4}})+)(?!\d)", re.IGNORECASE
)
_GAP = "\0"
_SEPARATORS = "-_ ^,.:;#/"


@dataclass(frozen=True)
class Identifiers:
    """What is known to identify one patient. Words are folded to lower case without accents."""

    words: frozenset[str] = frozenset()
    ids: frozenset[str] = frozenset()
    mask_file_words: frozenset[str] = frozenset()
    """Less sure than `words`, since a mask's file is often named after what it outlines."""

    def __or__(self, other: "Identifiers") -> "Identifiers":
        return Identifiers(
            self.words | other.words, self.ids | other.ids, self.mask_file_words | other.mask_file_words
        )


NO_IDENTIFIERS = Identifiers()


def header_identifiers(name: str, ids: Iterable[str]) -> Identifiers:
    """From a DICOM header. A numbered name, such as `LUNG1-001`, is an anonymiser's and gives no words."""
    name = without_record_numbers(name)
    words = [] if re.search(r"\d", name) else name_words(name)
    return Identifiers(
        frozenset(folded(word) for word in words if not is_structure_word(word)),
        frozenset(filter(_is_distinctive, ids)),
    )


def name_words(name: str) -> list[str]:
    """The words of a header's patient name, without initials and what anonymisers put in its place."""
    return [
        word
        for word in words_of(name)
        if (len(word) > 1 or _UNSPACED_SCRIPT.match(word)) and not _ANONYMOUS.fullmatch(word)
    ]


def holds_date(text: str) -> bool:
    """Whether it has a date, in figures or with the month's name."""
    return any(pattern.search(text) for pattern in _NUMBERS[1:])


def path_identifiers(path: str | os.PathLike[str], *, is_mask: bool) -> Identifiers:
    """The unusual words of a file's name and of its nearest folders, and the folders' longer numbers."""
    *folders, file = Path(os.path.abspath(path)).parts[-_NEAREST_FOLDERS - 1 :]  # noqa: PTH100
    around, own = (frozenset(map(folded, unusual_words(text))) for text in (" ".join(folders), file))
    ids = frozenset(re.findall(r"(?<!\d)[1-9]\d{4}(?!\d)", " ".join(folders)))
    return Identifiers(around, ids, own) if is_mask else Identifiers(around | own, ids)


def words_of(text: str) -> list[str]:
    """Its runs of letters, and the parts of those that are in camel case."""
    runs = _LETTERS.findall(normalize("NFC", text))
    return list(dict.fromkeys(word for run in runs for word in (run, *_CAMEL_CASE.split(run))))


def unusual_words(text: str) -> Iterator[str]:
    """The words that may be a person's name: neither ordinary ones, nor codes such as the `Th` of `Th12`."""
    for run in re.finditer(r"(\d?)([^\W\d_]+)(?=(\d?))", without_record_numbers(normalize("NFC", text))):
        word, parts = run[2], _CAMEL_CASE.split(run[2])
        is_code = (run[1] or run[3]) and word.isascii() and len(word) <= _LONGEST_ABBREVIATION
        if not (is_code or is_ordinary_word(word)):
            yield from (part for part in parts if not is_ordinary_word(part))


def without_record_numbers(text: str) -> str:
    """Without dates, and without numbers of six digits or more, whole or in groups."""
    return _closed_up(_numbers_cut(text), text)


def without_name(text: str, known: Identifiers) -> str:
    """Without the words of the patient's name."""
    return _closed_up(_words_cut(text, known), text)


def without_identifiers(text: str, known: Identifiers) -> str:
    """Without the patient's name and ids, and any record number or date. Other text comes back unchanged."""
    cut = text
    for one in sorted(known.ids, key=lambda one: (-len(one), one)):
        spelling = r"[\W_]?".join(re.findall(r"\d+|[^\W\d_]+", one))
        before = r"(?<!\d)" if spelling[0].isdigit() else r"(?<![^\W\d_])"
        after = r"(?!\d)" if spelling[-1].isdigit() else r"(?![^\W\d_])"
        cut = re.sub(f"{_CAPTION}{before}{spelling}{after}", _GAP, cut, flags=re.IGNORECASE)
    return _closed_up(_words_cut(_numbers_cut(cut), known), text)


def _is_distinctive(one: str) -> bool:
    characters = "".join(filter(str.isalnum, one)).lstrip("0")
    is_lesion_name = all(map(is_structure_word, words_of(one))) and sum(map(str.isdigit, characters)) < 3
    return len(characters) >= _LEAST_ID_CHARACTERS and not is_lesion_name


def _numbers_cut(text: str) -> str:
    def cut_if_long(found: re.Match[str]) -> str:
        # Without leading zeros, since `nodule_001_002` is counted and no record number.
        digits = "".join(filter(str.isdigit, found[0])).lstrip("0")
        return _GAP if len(digits) >= RECORD_NUMBER_DIGITS else found[0]

    for pattern in _NUMBERS:
        text = pattern.sub(_GAP, text)
    return _GROUPED_DIGITS.sub(cut_if_long, text)


def _words_cut(text: str, known: Identifiers) -> str:
    composed = normalize("NFC", text)
    # `Rundherd 1` in `Rundherd.seg.nrrd` has no other word to say what it outlines.
    is_one_word = len(words_of(composed)) == 1 and not _UNSPACED_SCRIPT.search(composed)
    words = known.words if is_one_word else known.words | known.mask_file_words
    joined = {first + second for first in words for second in words if first != second}

    def cut(run: re.Match[str]) -> str:
        whole = folded(run[0])
        if whole in words or (whole in joined and not is_ordinary_word(run[0])):
            return _GAP
        return "".join(_GAP if folded(part) in words else part for part in _CAMEL_CASE.split(run[0]))

    kept = composed
    for word in sorted(filter(_UNSPACED_SCRIPT.search, words), key=lambda word: (-len(word), word)):
        kept = kept.replace(word, _GAP)
    kept = _LETTERS.sub(cut, kept)
    return text if kept == composed else kept


def _closed_up(cut: str, original: str) -> str:
    """Each gap goes with the separators before it, and with brackets that it leaves empty."""
    if cut == original:
        return original
    separator = f"[{re.escape(_SEPARATORS)}]"
    cut = re.sub(rf"{_GAP}(?:{separator}*{_GAP})+", _GAP, cut)
    cut = re.sub(rf"[(\[]{separator}*{_GAP}{separator}*[)\]]", _GAP, cut)
    cut = re.sub(rf"(?<=[^\W_]){separator}*{_GAP}+(?=[^\W_])", " ", cut)
    return re.sub(rf"{separator}*{_GAP}", "", cut).strip(_SEPARATORS)


def folded(word: str) -> str:
    """The same for `Müller`, `Mueller` and `MULLER`."""
    if _UNSPACED_SCRIPT.search(word):
        return word
    plain = "".join(letter for letter in normalize("NFKD", word.casefold()) if not combining(letter))
    return re.sub("(?<=[aou])e", "", plain)
