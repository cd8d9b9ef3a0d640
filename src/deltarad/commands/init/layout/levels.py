"""A scan's path as levels: what each folder's name, and the file's, says of the person and the visit."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from deltarad.commands.init.finding import FoundScan
from deltarad.commands.init.vocabulary import PATIENT_WORDS
from deltarad.study.lesions.path_names import read_path, split_at_visits, without_roles, without_suffix

_NUMBERED_SCAN = re.compile(
    r"(?:ct|mri?|pet|scan|exam|study|st|series|se|img|image|v)[-_ ]?(\d{1,2})|(?:study|st|series|se)\d+",
    re.IGNORECASE,
)
# Whether the day or the month comes first is unknown, so such a date marks a visit and gives no order.
_YEAR_LAST = re.compile(r"(?<![^\W_])\d\d?[-_.]\d\d?[-_.](?:19|20)\d\d(?![^\W_])")


@dataclass(frozen=True)
class Level:
    typed: str
    name: str
    """What is left without the visit and the words for the kind of file."""
    lead: str = ""
    """The part of the name that comes before the visit."""
    visit: str = ""
    may_be_id: bool = False
    """Whether it is only a date or a numbered scan, as a patient's id can be too."""

    @property
    def is_visit(self) -> bool:
        return bool(self.visit) and not self.name


def read_levels(scan: FoundScan) -> tuple[Level, ...]:
    typed = [without_suffix(part) for part in PurePosixPath(scan.path).parts]
    levels = list(map(_read_level, typed))
    named_visits = [at for at, level in enumerate(levels) if level.is_visit and not level.may_be_id]
    # Above a folder called only `baseline`, what looks like a date or a visit is part of a name.
    literal = max(scan.shared_folders, min(named_visits, default=0))
    return tuple(
        Level(level.typed, level.typed) if at < literal and (level.name or level.may_be_id) else level
        for at, level in enumerate(levels)
    )


def scan_number(name: str) -> int | None:
    """Return the 2 of `CT2` or `scan_2`."""
    found = _NUMBERED_SCAN.fullmatch(name)
    return int(found[1]) if found and found[1] else None


def _read_level(typed: str) -> Level:
    if _NUMBERED_SCAN.fullmatch(typed):
        return Level(typed, "", visit=typed, may_be_id=True)
    pieces = split_at_visits(_YEAR_LAST.sub("/", typed))
    if len(pieces) == 1:
        return Level(typed, without_roles(typed))
    names, name = read_path(typed), "_".join(filter(None, map(without_roles, pieces)))
    if names.rank is None and re.fullmatch(PATIENT_WORDS, name, re.IGNORECASE):
        return Level(typed, typed)  # a birth date or a record number, as in `pt_19470923`
    is_date = not name and names.rank is None
    return Level(typed, name, without_roles(pieces[0]), names.visit or typed, may_be_id=is_date)
