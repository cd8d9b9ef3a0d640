"""Which level of each scan's path is the person.

The tree is read from the top. A folder is either one person's or holds several people, and each is judged
by its own contents, so that no two patients need name their visits alike.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from deltarad.commands.init.finding import FoundScan
from deltarad.commands.init.levels import Level, read_levels
from deltarad.commands.init.stems import MOST_VISITS, person_stems, without_series_words
from deltarad.commands.init.vocabulary import (
    IdLikeness,
    id_likeness,
    is_batch,
    is_full_name,
    is_group,
    is_site,
)


class Holds(Enum):
    """How many people a folder holds."""

    ONE = auto()
    UNKNOWN = auto()
    LIKELY_SEVERAL = auto()
    SEVERAL = auto()


@dataclass(frozen=True)
class Home:
    """The person that a scan's path shows."""

    above: tuple[str, ...]
    """The folders of several people that it lies in, less those of a visit or a kind of file."""
    name: str
    is_guess: bool = False
    """Whether the folder could as well hold several people."""


@dataclass(frozen=True)
class Placed:
    """A scan whose path has been read down to `depth`."""

    scan: FoundScan
    levels: tuple[Level, ...]
    depth: int = 0
    visit_folder: str = ""
    """The folder of a visit that was passed on the way to the last name read."""

    @property
    def below(self) -> tuple[Level, ...]:
        return self.levels[self.depth :]

    @property
    def visit(self) -> str:
        return "/".join(level.visit for level in self.levels[self.scan.shared_folders :] if level.visit)

    @property
    def folder(self) -> str:
        """The path as far as it has been read."""
        return "/".join(self.scan.path.split("/")[: self.depth]) or "."


Children = dict[str, list[Placed]]


def find_homes(scans: Sequence[FoundScan]) -> dict[Home, list[Placed]]:
    """Group the scans by the person that their paths show."""
    paths = without_series_words(list(map(read_levels, scans)))
    return dict(_homes(list(map(Placed, scans, paths)), (), is_top=True))


def _homes(
    scans: list[Placed], above: tuple[str, ...], *, is_top: bool
) -> Iterator[tuple[Home, list[Placed]]]:
    """Yield the people in a folder that holds several."""
    children = _children(_with_ids_like_visits(scans))
    is_top = is_top and len(children) == 1
    contents = {name: _children(own) for name, own in children.items()}
    uses = Counter(inner for content in contents.values() for inner in content)
    recurring = {name for name, count in uses.items() if count > 1}
    verdicts = {name: _judge(name, contents[name], recurring, is_top=is_top) for name in children}
    votes = Counter(verdicts.values())
    # A folder is like those beside it. In doubt it is one person, who cannot then be in two sets.
    are_people = votes[Holds.ONE] >= votes[Holds.SEVERAL] + votes[Holds.LIKELY_SEVERAL]
    for name, own in children.items():
        verdict = verdicts[name]
        is_likely_one = (
            verdict is Holds.UNKNOWN and id_likeness(name) >= IdLikeness.CODE if is_top else are_people
        )
        if verdict is Holds.ONE or (verdict is not Holds.SEVERAL and is_likely_one):
            yield Home(above, name, is_guess=verdict is not Holds.ONE and len(contents[name]) > 1), own
        else:
            yield from _homes(own, (*above, name), is_top=is_top)


def _children(scans: list[Placed]) -> Children:
    """Group the scans by the next name in their paths, which is empty for those with none."""
    nexts = [next((at for at, level in enumerate(one.below) if level.name), None) for one in scans]
    stems = person_stems({one.below[at] for one, at in zip(scans, nexts, strict=True) if at is not None})
    children = defaultdict(list)
    for one, at in zip(scans, nexts, strict=True):
        if at is None:
            children[""].append(one)
        else:
            passed = "/".join(level.typed for level in one.below[:at] if level.visit)
            children[stems[one.below[at]]].append(replace(one, depth=one.depth + at + 1, visit_folder=passed))
    return dict(children)


def _with_ids_like_visits(scans: list[Placed]) -> list[Placed]:
    """Take `scan12` or `20190101` for a patient where no patient is named below it."""
    telling = [[level for level in one.below if level.name or level.visit] for one in scans]
    firsts = [levels[0] if levels else None for levels in telling]
    names = [levels[1].name if len(levels) > 1 else "" for levels in telling]
    dates = {one.scan.names.date for one in scans} - {""}
    if all(len(levels) == 1 for levels in telling) and len(dates) == len(scans) <= MOST_VISITS:
        return scans
    held = defaultdict(set)
    for first, name in zip(firsts, names, strict=True):
        held[first].add(name)
    is_few = len(held) <= MOST_VISITS
    renamed = []
    for one, first, name in zip(scans, firsts, names, strict=True):
        has_patient = id_likeness(name) >= IdLikeness.CODE or (is_few and len(held[first]) > 1)
        if first and first.may_be_id and not has_patient:
            as_id = Level(first.typed, first.typed)
            one = replace(one, levels=tuple(as_id if level is first else level for level in one.levels))
        renamed.append(one)
    return renamed


def _judge(name: str, children: Children, recurring: set[str], *, is_top: bool) -> Holds:
    """Say how many people a folder holds, by the first sign that tells."""
    inner = {child: own for child, own in children.items() if child}
    likeness = id_likeness(name)
    is_id = likeness >= IdLikeness.CODE
    ids = [child for child in inner if id_likeness(child) == IdLikeness.PATIENT]
    others = [child for child in ids if name not in child and re.search(r"\d\d", child)]
    if len(others) > 1 or (ids and not is_id and len(inner) == len(children)):
        return Holds.SEVERAL
    if not inner or likeness == IdLikeness.PATIENT:
        return Holds.ONE
    if is_site(name):
        return Holds.SEVERAL
    if _is_one_scan_a_visit(children):
        may_be_patient = len(children) == 1 and not is_id and re.fullmatch(r"\w*\d", next(iter(inner)))
        return Holds.UNKNOWN if may_be_patient else Holds.ONE
    if is_group(name) and not re.search(r"\d", name):
        return Holds.SEVERAL
    if len(children) == 1 and not is_id:
        # A folder that holds only another, as `Leeds/train` does, has as many people as that one.
        deeper = _children(next(iter(inner.values())))
        if len(deeper) > 1 and _judge(name, deeper, set(), is_top=False) is Holds.SEVERAL:
            return Holds.SEVERAL

    scans = [one for own in children.values() for one in own]
    are_visits = all(one.visit for one in scans) and len({one.visit for one in scans}) == len(scans)
    is_long_id = _digits(name) > 2 and not is_top
    if is_long_id and (are_visits or all(id_likeness(child) < IdLikeness.CODE for child in inner)):
        return Holds.ONE
    if len(inner) > 1 and _have_own_visits(inner) and not _are_kinds_of_scan(name, inner, recurring):
        return Holds.SEVERAL
    if not is_long_id and len({one.scan.header.person for one in scans if one.scan.header} - {None}) > 1:
        return Holds.UNKNOWN if inner.keys() <= recurring and len(inner) == 2 else Holds.SEVERAL
    if len(inner) > MOST_VISITS and not are_visits:
        return Holds.SEVERAL
    if all(_is_likelier_patient(child, name) for child in children) or is_batch(name):
        return Holds.LIKELY_SEVERAL
    if inner.keys() <= recurring:
        return Holds.ONE if is_id else Holds.UNKNOWN
    if are_visits and len(scans) > 1 and (len(inner) == 1 or is_top):
        return Holds.ONE
    hold_several = sum(len(own) > 1 for own in inner.values()) > 1
    return Holds.LIKELY_SEVERAL if hold_several and not is_id else Holds.UNKNOWN


def _is_likelier_patient(child: str, folder: str) -> bool:
    """Whether a name is more like a patient's than that of the folder it is in."""
    if _digits(child):
        # Two digits may count visits, and a long number may be an examination's.
        is_count = re.fullmatch(r"(?:[^\W\d_]{4,}[-_ ]?)?\d\d", child)
        is_longer = _digits(folder) < _digits(child) or child.startswith(folder)
        return is_longer and _digits(child) < 6 and not is_count
    return is_full_name(child) and not (is_full_name(folder) or _digits(folder))


def _is_one_scan_a_visit(children: Children) -> bool:
    """Whether the folder holds only visits, with one scan in each."""
    folders = [one.visit_folder for child, own in children.items() if child for one in own]
    return all(folders) and len(set(folders)) == len(folders)


def _have_own_visits(children: Children) -> bool:
    """Whether one child has several visits, or a visit has several children that are no mere series."""
    visits = [{one.visit for one in own} - {""} for own in children.values()]
    lie_in_visits = any(one.visit_folder for own in children.values() for one in own)
    if lie_in_visits and not any(re.fullmatch(r"[\w-]*\d", child) for child in children):
        # `pre/arterial` and `pre/venous`, unless there are too many to be series.
        return len(children) > MOST_VISITS and sum(map(len, visits)) > len(set().union(*visits))
    return max(map(len, visits)) > 1 or sum(map(len, visits)) > len(set().union(*visits))


def _are_kinds_of_scan(folder: str, children: Children, recurring: set[str]) -> bool:
    """Whether a folder that is named like a person holds only words that other folders have too."""
    is_person = is_full_name(folder) or id_likeness(folder) >= IdLikeness.CODE
    return is_person and all(child in recurring and len(child) > 1 and child.isalpha() for child in children)


def _digits(name: str) -> int:
    """The length of the longest number in an id."""
    is_id = id_likeness(name) >= IdLikeness.CODE
    return max(map(len, re.findall(r"\d+", name))) if is_id else 0
