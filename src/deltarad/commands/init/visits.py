"""Which visit each of a patient's scans is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath

from deltarad.commands.init.finding import FoundScan
from deltarad.commands.init.layout.levels import scan_number
from deltarad.commands.init.layout.tree import Placed
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.vocabulary import other_words
from deltarad.study.lesions.path_names import (
    PathNames,
    first_count,
    natural_key,
    read_path,
    without_roles,
    without_suffix,
)

Visits = dict[FoundScan, int | None]
# The chest and the abdomen are often scanned a few days apart.
_VISIT_DAYS = 7
_MONTHS = re.compile(r"[1-9]\d?[-_ ]?(?:m|mos?|months?|个月)|(?:m|month)[-_ ]?0?[1-9]\d?", re.IGNORECASE)


class Numbering:
    """How the patients of one export count their visits."""

    def __init__(self, patients: Sequence[Patient]) -> None:
        self._first_ranks = _first_ranks(patients)
        numbers = [{_scan_number(one) for one in patient.placed} for patient in patients]
        series = [{number or 0 for number in own} for own in numbers if len(own) > 1 and None not in own]
        # Only where others go from `CT1` to `CT2` is a lone `CT2` a follow-up.
        self._later: set[int] = set().union(*series) - {min(own) for own in series}

    def number(self, patient: Patient, placed: list[Placed]) -> Visits:
        """Number some of the patient's scans from 0 at baseline; None where nothing says which came first."""
        own = _first_ranks([patient])
        first_rank = min(self._first_ranks.get(counter, first) for counter, first in own.items())
        return _number(placed, first_rank, self._later)


def group_visits(placed: Sequence[Placed], *, are_dated: bool) -> list[list[Placed]]:
    """Group one patient's scans by visit. Dates count only if `are_dated`: an anonymiser may make all one."""
    folders = {one: visit_place(one.scan.path.rpartition("/")[0]) for one in placed}
    has_visit_folders = len(set(folders.values())) > 1

    def are_one(first: Placed, other: Placed) -> bool:
        scans = first.scan, other.scan
        numbers = {_scan_number(first), _scan_number(other)} - {None}
        if are_one_examination(*scans, are_dated=are_dated and len(numbers) < 2):
            return True
        if all(scan.header for scan in scans) or first.scan.names.visit != other.scan.names.visit:
            return False
        is_one_folder = has_visit_folders and folders[first] == folders[other]
        return is_one_folder or visit_place(first.scan.path) == visit_place(other.scan.path)

    visits: list[list[Placed]] = []
    for one in placed:
        if visit := next((visit for visit in visits if any(are_one(other, one) for other in visit)), None):
            visit.append(one)
        else:
            visits.append([one])
    return visits


def are_one_examination(first: FoundScan, other: FoundScan, *, are_dated: bool) -> bool:
    """Whether two scans of one patient are of one visit, by their headers, dates and words for a visit."""
    studies = [scan.header and scan.header.study for scan in (first, other)]
    if studies[0] and studies[0] == studies[1] and first.date == other.date:
        return True
    ranks = {first.names.rank, other.names.rank}
    if len(ranks - {None}) > 1:
        return False
    if are_dated and first.date and other.date:
        with suppress(ValueError):
            return abs((date.fromisoformat(first.date) - date.fromisoformat(other.date)).days) < _VISIT_DAYS
    return None not in ranks


def visit_place(path: str) -> tuple[str, ...]:
    """The words of a path but those for a technique or a kind of file, so the same for a visit's series."""
    words = other_words(without_suffix(path).casefold())
    sequences = () if read_path(path).counter == "t" else ("t1", "t2")
    return tuple(word for word in words if without_roles(word) and word not in sequences)


def _first_ranks(patients: Sequence[Patient]) -> dict[str, int]:
    """The baseline's number under each way of counting: some count from `T0`, and others from `visit1`."""
    paths: dict[str, list[PathNames]] = defaultdict(list)
    for patient in patients:
        for counter in {scan.names.counter for scan in patient.scans}:
            paths[counter] += [scan.names for scan in patient.scans]
    overall = first_count([scan.names for patient in patients for scan in patient.scans])
    firsts = {counter: first_count(own) for counter, own in paths.items()}
    # A count that starts as late as `week6` starts at the baseline only if nobody has an earlier visit.
    return {counter: first if first <= 1 else overall for counter, first in firsts.items()}


def _number(placed: list[Placed], first_rank: int, later: set[int]) -> Visits:
    """Number the visits by their words, else by their dates, else by the numbers in their names.

    A word such as `baseline` outranks a date, so that if the two disagree `check` will say so.
    """
    scans = [one.scan for one in placed]
    keys: list[str] | None
    if ranks := _telling_ranks(scans):
        keys, lacks_baseline = [f"{rank:03}" for rank in ranks], min(ranks) > first_rank
    else:
        keys = _telling_dates(scans) or _by_name(scans) or _after_baseline(placed)
        lacks_baseline = len(set(keys or ())) == 1 and _scan_number(placed[0]) in later
    if keys is None:
        return dict.fromkeys(scans)
    return {
        scan: sorted(set(keys)).index(key) + lacks_baseline for scan, key in zip(scans, keys, strict=True)
    }


def _telling_ranks(scans: list[FoundScan]) -> list[int]:
    """The rank of each path's word for a visit; nothing if one lacks it, or if only the dates differ."""
    ranks = [scan.names.rank for scan in scans if scan.names.rank is not None]
    do_tell = len(set(ranks)) > 1 or len({scan.date for scan in scans}) == 1
    return ranks if do_tell and len(ranks) == len(scans) else []


def _telling_dates(scans: list[FoundScan]) -> list[str]:
    """Each scan's date; nothing if one lacks it, or if all are the same."""
    dates = [scan.date for scan in scans]
    return dates if all(dates) and len(set(dates)) > 1 else []


def _visit_name(one: Placed) -> str:
    """The folder or file that stands where a visit's would."""
    return one.visit_folder or next((level.typed for level in one.below if level.name or level.visit), "")


def _scan_number(one: Placed) -> int | None:
    name = _visit_name(one)
    # A scanner numbers the series within a visit.
    return None if name.casefold().startswith("se") else scan_number(name)


def _after_baseline(placed: list[Placed]) -> list[str] | None:
    """Order `baseline` before `CT2` or `3 months`."""
    rest = [one for one in placed if one.scan.names.rank != 0]
    are_later = all((_scan_number(one) or 0) > 1 or _MONTHS.fullmatch(_visit_name(one)) for one in rest)
    keys = _by_name([one.scan for one in rest]) if are_later and 0 < len(rest) < len(placed) else None
    if keys is None:
        return None
    by_scan = {one.scan: f"1{key}" for one, key in zip(rest, keys, strict=True)}
    return [by_scan.get(one.scan, "0") for one in placed]


def _by_name(scans: Sequence[FoundScan]) -> list[str] | None:
    """Order by the first level at which the paths part, if the names there differ only in one number."""
    firsts: dict[object, tuple[str, ...]] = {}
    visits = [scan.header.study if scan.header else scan for scan in scans]
    for visit, scan in zip(visits, scans, strict=True):
        firsts.setdefault(visit, PurePosixPath(without_suffix(scan.path)).parts)
    if len(firsts) == 1:
        return ["0"] * len(scans)
    names = next((level for level in zip(*firsts.values(), strict=False) if len(set(level)) > 1), ())
    parts = list(map(natural_key, names))
    if not _differ_in_one_number(parts):
        return None
    keys = dict(zip(firsts, map("".join, parts), strict=True))
    return [keys[visit] for visit in visits]


def _differ_in_one_number(names: list[list[str]]) -> bool:
    """Whether names, split into words and numbers, differ only in a number, which may stand in them twice."""
    differing = {frozenset(column) for column in zip(*names, strict=False) if len(set(column)) > 1}
    return len(differing) == 1 and all(map(str.isdecimal, differing.pop()))
