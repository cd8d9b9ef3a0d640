"""Whether a folder is one person's or holds several people, judged by its name and its contents."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from deltarad.commands.init.layout.stems import MOST_VISITS
from deltarad.commands.init.layout.tree import Children, Placed, children_of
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
class Folder:
    """`recurring` has the names found in more than one of the folders at this level."""

    name: str
    children: Children
    recurring: set[str]
    is_top: bool
    """Whether every scan of the export lies in it."""

    @cached_property
    def named(self) -> Children:
        """Its children, without the scans whose paths have no further name."""
        return {child: own for child, own in self.children.items() if child}

    @cached_property
    def scans(self) -> list[Placed]:
        return [one for own in self.children.values() for one in own]

    @property
    def is_id(self) -> bool:
        return id_likeness(self.name) >= IdLikeness.CODE

    @property
    def is_long_id(self) -> bool:
        return _digits(self.name) > 2 and not self.is_top

    @property
    def has_one_scan_a_visit(self) -> bool:
        """Whether each scan's path names a visit, and no two name the same."""
        visits = [one.visit for one in self.scans]
        return all(visits) and len(set(visits)) == len(visits)


def judge(folder: Folder) -> Holds:
    """Say how many people a folder holds, by the first of these signs that tells. The surest come first."""
    signs = (_by_patient_ids, _by_name, _by_only_child, _by_visits, _by_headers, _by_children_names)
    return next(filter(None, (sign(folder) for sign in signs)), None) or _by_shape(folder)


def _by_patient_ids(folder: Folder) -> Holds | None:
    ids = [child for child in folder.named if id_likeness(child) == IdLikeness.PATIENT]
    others = [child for child in ids if folder.name not in child and re.search(r"\d\d", child)]
    are_all_named = len(folder.named) == len(folder.children)
    return Holds.SEVERAL if len(others) > 1 or (ids and not folder.is_id and are_all_named) else None


def _by_name(folder: Folder) -> Holds | None:
    """A patient's id, a hospital or a group. Holding only visits outweighs a name like a group's."""
    if not folder.named or id_likeness(folder.name) == IdLikeness.PATIENT:
        return Holds.ONE
    if is_site(folder.name):
        return Holds.SEVERAL
    if _holds_only_visits(folder.children):
        may_be_patient = _only_child(folder) and re.fullmatch(r"\w*\d", _only_child(folder))
        return Holds.UNKNOWN if may_be_patient else Holds.ONE
    return Holds.SEVERAL if is_group(folder.name) and not re.search(r"\d", folder.name) else None


def _by_only_child(folder: Folder) -> Holds | None:
    """A folder that holds only another, as `Leeds/train` does, has as many people as that one."""
    if not (child := _only_child(folder)):
        return None
    deeper = Folder(folder.name, children_of(folder.named[child]), set(), is_top=False)
    return Holds.SEVERAL if len(deeper.children) > 1 and judge(deeper) is Holds.SEVERAL else None


def _by_visits(folder: Folder) -> Holds | None:
    named = folder.named
    holds_no_id = all(id_likeness(child) < IdLikeness.CODE for child in named)
    if folder.is_long_id and (folder.has_one_scan_a_visit or holds_no_id):
        return Holds.ONE
    are_people = len(named) > 1 and _have_own_visits(named)
    return (
        Holds.SEVERAL if are_people and not _are_kinds_of_scan(folder.name, named, folder.recurring) else None
    )


def _by_headers(folder: Folder) -> Holds | None:
    """Some anonymisers give each of a patient's two visits an id of its own."""
    people = {one.scan.header.person for one in folder.scans if one.scan.header} - {None}
    if folder.is_long_id or len(people) < 2:
        return None
    may_be_visits = folder.named.keys() <= folder.recurring and len(folder.named) == 2
    return Holds.UNKNOWN if may_be_visits else Holds.SEVERAL


def _by_children_names(folder: Folder) -> Holds | None:
    if len(folder.named) > MOST_VISITS and not folder.has_one_scan_a_visit:
        return Holds.SEVERAL
    if all(_is_likelier_patient(child, folder.name) for child in folder.children) or is_batch(folder.name):
        return Holds.LIKELY_SEVERAL
    if folder.named.keys() <= folder.recurring:
        return Holds.ONE if folder.is_id else Holds.UNKNOWN
    return None


def _by_shape(folder: Folder) -> Holds:
    """The last resort: how the scans are spread over the children."""
    if folder.has_one_scan_a_visit and len(folder.scans) > 1 and (len(folder.named) == 1 or folder.is_top):
        return Holds.ONE
    hold_several = sum(len(own) > 1 for own in folder.named.values()) > 1
    return Holds.LIKELY_SEVERAL if hold_several and not folder.is_id else Holds.UNKNOWN


def _only_child(folder: Folder) -> str:
    """The name of the one thing in a folder that is not named like an id; otherwise empty."""
    return next(iter(folder.children)) if len(folder.children) == 1 and not folder.is_id else ""


def _is_likelier_patient(child: str, folder: str) -> bool:
    """Whether a name is more like a patient's than that of the folder it is in."""
    if _digits(child):
        # Two digits may count visits, and a long number may be an examination's.
        is_count = re.fullmatch(r"(?:[^\W\d_]{4,}[-_ ]?)?\d\d", child)
        is_longer = _digits(folder) < _digits(child) or child.startswith(folder)
        return is_longer and _digits(child) < 6 and not is_count
    return is_full_name(child) and not (is_full_name(folder) or _digits(folder))


def _holds_only_visits(children: Children) -> bool:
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
