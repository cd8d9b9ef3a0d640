"""Which level of each scan's path is the person.

The tree is read from the top. A folder is either one person's or holds several people, and each is judged
by its own contents, so that no two patients need name their visits alike.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from deltarad.commands.init.finding import FoundScan
from deltarad.commands.init.layout.judging import Folder, Holds, judge
from deltarad.commands.init.layout.levels import Level, read_levels
from deltarad.commands.init.layout.stems import MOST_VISITS, without_series_words
from deltarad.commands.init.layout.tree import Children, Placed, children_of
from deltarad.commands.init.vocabulary import IdLikeness, id_likeness


@dataclass(frozen=True)
class Home:
    """The person that a scan's path shows."""

    above: tuple[str, ...]
    """The folders of several people that it lies in, less those of a visit or a kind of file."""
    name: str
    is_guess: bool = False
    """Whether the folder could as well hold several people."""


def find_homes(scans: Sequence[FoundScan]) -> dict[Home, list[Placed]]:
    """Group the scans by the person that their paths show."""
    paths = without_series_words(list(map(read_levels, scans)))
    return dict(_homes(list(map(Placed, scans, paths)), (), is_top=True))


def _homes(
    scans: list[Placed], above: tuple[str, ...], *, is_top: bool
) -> Iterator[tuple[Home, list[Placed]]]:
    """Yield the people in a folder that holds several."""
    children = children_of(_with_ids_like_visits(scans))
    is_top = is_top and len(children) == 1
    folders = _folders(children, is_top=is_top)
    verdicts = list(map(judge, folders))
    votes = Counter(verdicts)
    # A folder is like those beside it. In doubt it is one person, who cannot then be in two sets.
    are_people = votes[Holds.ONE] >= votes[Holds.SEVERAL] + votes[Holds.LIKELY_SEVERAL]
    for folder, verdict in zip(folders, verdicts, strict=True):
        is_likely_one = verdict is Holds.UNKNOWN and folder.is_id if is_top else are_people
        if verdict is Holds.ONE or (verdict is not Holds.SEVERAL and is_likely_one):
            is_guess = verdict is not Holds.ONE and len(folder.children) > 1
            yield Home(above, folder.name, is_guess), children[folder.name]
        else:
            yield from _homes(children[folder.name], (*above, folder.name), is_top=is_top)


def _folders(children: Children, *, is_top: bool) -> list[Folder]:
    contents = {name: children_of(own) for name, own in children.items()}
    uses = Counter(inner for content in contents.values() for inner in content)
    recurring = {name for name, count in uses.items() if count > 1}
    return [Folder(name, content, recurring, is_top) for name, content in contents.items()]


def _with_ids_like_visits(scans: list[Placed]) -> list[Placed]:
    """Take `scan12` or `20190101` for a patient where no patient is named below it."""
    telling = list(map(_telling_levels, scans))
    dates = {one.scan.names.date for one in scans} - {""}
    if all(len(levels) == 1 for levels in telling) and len(dates) == len(scans) <= MOST_VISITS:
        return scans
    pairs = list(map(_first_and_next_name, telling))
    held = defaultdict(set)
    for first, name in pairs:
        held[first].add(name)

    def has_patient(first: Level, name: str) -> bool:
        return id_likeness(name) >= IdLikeness.CODE or (len(held) <= MOST_VISITS and len(held[first]) > 1)

    return [
        _as_id(one, first) if first and first.may_be_id and not has_patient(first, name) else one
        for one, (first, name) in zip(scans, pairs, strict=True)
    ]


def _telling_levels(one: Placed) -> list[Level]:
    """The levels yet to be read that have a name or a visit."""
    return [level for level in one.below if level.name or level.visit]


def _first_and_next_name(levels: list[Level]) -> tuple[Level | None, str]:
    return levels[0] if levels else None, levels[1].name if len(levels) > 1 else ""


def _as_id(one: Placed, chosen: Level) -> Placed:
    """The scan with one level of its path read as a name, and not as a visit."""
    as_id = Level(chosen.typed, chosen.typed)
    return replace(one, levels=tuple(as_id if level is chosen else level for level in one.levels))
