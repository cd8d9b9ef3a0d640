"""What the names in a path say of the patient, the visit and the lesion."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

_SUFFIX = re.compile(r"(\.seg)?\.(nii|nrrd|nhdr|mha|mhd|gipl|hdr|dcm|zip)(\.gz)?$", re.IGNORECASE)
_ROLE = re.compile(
    r"(?<![^\W_])(images?(tr|ts)?|imgs?|ct|scans?|volumes?|dicom|dcm|nifti|(?<=_)0000(?!\d)|(se|st|series|study)\d+"
    r"|masks?|msk|seg|segs|segmentations?|labels?(tr|ts)?|labelmap|rois?|rtstruct|rs)(?![^\W\d_])",
    re.IGNORECASE,
)
_WHEN = r"(?:[-_ ]?(?:treat(?:ment)?|therapy|tx|op|ct|io))?"
_VISIT = re.compile(
    r"(?<![^\W_])(?:(?:pre[-_ ]?)?(?:tp|visit|time[-_ ]?point|ses|week|wk|cycle|day)[-_ ]?(?P<count>\d{1,2})"
    r"|[tv](?P<digit>\d)|c(?P<cycle>\d)d\d+|(?P<weeks>\d{1,2})[-_ ]?(?:weeks?|wks?))(?![^\W_])"
    rf"|(?<![a-z])(?:(?P<first>base-?line|bl|screening|pre{_WHEN}|before|vorher|avant|antes"
    r"|基线|(?:治疗|治療|化疗|放疗|术)前)"
    rf"|(?:follow[-_ ]?up|fu|post{_WHEN}|after|nachher|apr[eè]s|despu[eé]s"
    r"|随访|复查|(?:治疗|治療|化疗|放疗|术)[后後])(?:[-_ ]?(?P<nth>\d)(?!\d))?)"
    r"(?![a-z]|[-_ ]?(?:contrast|process))",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"(?<![^\W_])((?:19|20)\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-2]\d|3[01])(?:\d{6})?(?![^\W_])"
)
_Found = tuple[int, re.Match[str]]
"""A match, after the position of the part of the path that it is in."""


@dataclass(frozen=True)
class PathNames:
    """`parts` are the path's folders and file, less the words for the visit and the kind of file."""

    parts: tuple[str, ...]
    rank: int | None
    counter: str
    """The word that the rank is counted with, as in `visit1`. Such a count may start at 1."""
    date: str

    @property
    def visit(self) -> str:
        return self.date if self.rank is None else str(self.rank)

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word.casefold() for part in self.parts for word in split_words(part))


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def natural_key(text: str) -> list[str]:
    """A sort key that puts `scan2` before `scan10`."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text.casefold())]


def shared_folders(paths: Sequence[str]) -> int:
    """Count the folders that all the paths begin with, which tell nothing apart."""
    levels = zip(*(split_path(path)[:-1] for path in paths), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels))) if len(paths) > 2 else 0


def split_path(path: str) -> list[str]:
    return re.split(r"[\\/:]", path)


def without_suffix(name: str) -> str:
    return _SUFFIX.sub("", name)


def without_roles(name: str) -> str:
    """Remove the words for the kind of file, such as `ct` and `mask`."""
    return _ROLE.sub("", name).strip("-_. ")


def split_at_visits(name: str) -> list[str]:
    """Return the text around the name's dates and words for a visit: one piece if it has none."""
    return _DATE.sub("/", _VISIT.sub("/", name)).split("/")


def read_path(path: str, skip: int = 0) -> PathNames:
    """Read the visit and the date from a path, without its first `skip` folders."""
    typed = [without_suffix(part) for part in split_path(path)[skip:]]
    visit, date = _visit_and_date(typed)
    for at, found in filter(None, (visit, date)):
        typed[at] = typed[at].replace(found[0], "", 1)
    rank, counter = _rank_and_counter(visit[1]) if visit else (None, "")
    parts = tuple(filter(None, map(without_roles, typed)))
    return PathNames(parts, rank, counter, "-".join(date[1].groups()) if date else "")


def _visit_and_date(parts: Sequence[str]) -> tuple[_Found | None, _Found | None]:
    """The visit is a folder that is called only `baseline` or the like, or else the first word for one."""
    visits, dates = _matches(_VISIT, parts), _matches(_DATE, parts)
    plain = [(at, found) for at, found in visits if found[0] == parts[at] and not _count(found)]
    visit, date = next(iter(plain or visits), None), next(iter(dates), None)
    if visit and date and (date[0], visit[0]) == (0, 1) and date[1][0] == parts[0]:
        return visit, None  # an id that looks like a date
    return visit, date


def _matches(pattern: re.Pattern[str], parts: Sequence[str]) -> list[_Found]:
    return [(at, found) for at, part in enumerate(parts) for found in pattern.finditer(part)]


def _rank_and_counter(visit: re.Match[str]) -> tuple[int, str]:
    count = _count(visit)
    rank = 0 if visit["first"] else int(count or visit["nth"] or 1)
    return rank, re.sub(r"[\W\d_]", "", visit[0]).casefold() if count else ""


def _count(found: re.Match[str]) -> str | None:
    return found["count"] or found["digit"] or found["cycle"] or found["weeks"]


def first_count(paths: Sequence[PathNames]) -> int:
    """Return the baseline's number: the lowest, if all the visits are numbered, and otherwise 0."""
    ranks = [path.rank or 0 for path in paths if path.rank is not None]
    return min(ranks) if ranks and all(path.counter for path in paths if path.rank is not None) else 0
