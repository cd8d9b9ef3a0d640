"""What the names in a path say of the patient, the visit and the lesion."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

_EDGE = r"(?<![^\W_]){}(?![^\W_])"
_SUFFIX = re.compile(r"(\.seg)?\.(nii|nrrd|nhdr|mha|mhd|gipl|hdr|dcm|zip)(\.gz)?$", re.IGNORECASE)
_ROLE = re.compile(
    _EDGE.format(
        r"(images?(tr|ts)?|imgs?|ct|scans?|volumes?|dicom|dcm|nifti|(?<=_)0000"
        r"|masks?|msk|seg|segs|segmentations?|labels?(tr|ts)?|labelmap|rois?|rtstruct|rs)"
    ),
    re.IGNORECASE,
)
_VISIT = re.compile(
    _EDGE.format(
        r"(?:(?P<first>base-?line|bl|pre(?:[-_ ]?(?:treatment|therapy|tx))?|before|基线|治疗前)"
        r"|(?P<later>follow[-_ ]?up|fu|post(?:[-_ ]?(?:treatment|therapy|tx))?|after|随访|治疗后)"
        r"(?:[-_ ]?(?P<nth>\d)(?!\d))?"
        r"|(?:tp|t|v|visit|time[-_ ]?point|ses|week|wk|cycle|day)[-_ ]?(?P<count>\d{1,2})"
        r"|(?P<date>(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?(?:[0-2]\d|3[01])))"
    ),
    re.IGNORECASE,
)
_MOST_VISITS = 6


@dataclass(frozen=True)
class PathNames:
    """`parts` are the path's folders and file, less the words for the visit and the kind of file."""

    parts: tuple[str, ...]
    before_visit: int
    """How many of them lead up to the visit's."""
    rank: int | None
    is_counted: bool
    """Whether the rank is a number as in `visit1`, which may count from 1."""
    date: str

    @property
    def words(self) -> frozenset[str]:
        visit = [f"<{self.date or self.rank}>"] if self.date or self.rank is not None else []
        return frozenset([*visit, *(word.casefold() for part in self.parts for word in split_words(part))])


def split_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)


def natural_key(text: str) -> list[str]:
    """`scan2` before `scan10`."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", text.casefold())]


def read_path(path: str) -> PathNames:
    parts: list[str] = []
    before_visit, rank, is_counted, date = 0, None, False, ""
    for typed in re.split(r"[\\/:]", path):
        part = _SUFFIX.sub("", typed)
        visits = list(_VISIT.finditer(part))
        rest = _ROLE.sub("", _VISIT.sub("", part)).strip("-_. ")
        parts += [rest] if rest else []
        for found in visits:
            before_visit = before_visit or len(parts)
            if found["date"]:
                date = "{}-{}-{}".format(
                    *re.split(r"(?<=^....)|(?<=^......)", re.sub(r"\D", "", found["date"]))
                )
            elif rank is None or is_counted:
                is_counted = bool(found["count"])
                rank = 0 if found["first"] else int(found["count"] or found["nth"] or 1)
    return PathNames(tuple(parts), before_visit, rank, is_counted, date)


def name_patients(paths: Sequence[PathNames]) -> list[str]:
    """The shortest names that tell the patients of these scans apart."""
    keys = [path.parts[: path.before_visit or None] for path in paths]
    visits = [(key, path.rank, path.date) for key, path in zip(keys, paths, strict=True)]
    if len(set(keys)) == 1 and len(set(visits)) < len(visits):
        keys = [path.parts for path in paths]  # as in `scans/baseline/P01.nii`
    if all(path.rank is None and not path.date for path in paths):
        keys = _by_folder(keys)
    distinct = set(keys)
    for names in ({key: key[at] for key in distinct if key} for at in (-1, 0)):
        if len(set(names.values())) == len(distinct):
            return [names[key] for key in keys]
    return ["-".join(dict.fromkeys(key)) or "1" for key in keys]


def _by_folder(keys: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """With no word for the visit, a few scans that differ only at the end are one patient's."""
    shortened = [
        [key[:-1] for key in keys],
        [(*key[:-1], *(re.sub(r"[-_. ][^\W_]+$", "", part) for part in key[-1:])) for key in keys],
    ]
    for shorter in shortened:
        counts = Counter(shorter)
        if len(counts) > 1 and 1 < max(counts.values()) <= _MOST_VISITS:
            return shorter
    return keys
