"""Whose each scan is, by its path and its DICOM header together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from deltarad.commands.init.finding import FoundScan, Header
from deltarad.commands.init.identifiers import name_words
from deltarad.commands.init.layout.homes import Home, find_homes
from deltarad.commands.init.layout.tree import Placed
from deltarad.commands.init.vocabulary import IdLikeness, id_likeness, is_group
from deltarad.study.lesions.path_names import natural_key

Homes = dict[Home, list[Placed]]


@dataclass(frozen=True, eq=False)
class Patient:
    """One person's scans, by the folders that they lie in."""

    homes: Homes

    @property
    def placed(self) -> list[Placed]:
        return [one for own in self.homes.values() for one in own]

    @property
    def scans(self) -> list[FoundScan]:
        return [one.scan for one in self.placed]

    @property
    def headers(self) -> list[Header]:
        return _headers(self.placed)

    @property
    def header_ids(self) -> list[str]:
        return sorted({header.patient_id for header in self.headers if header.person})

    @property
    def folders(self) -> list[str]:
        return sorted({one.folder for one in self.placed}, key=natural_key)


def group_patients(scans: Sequence[FoundScan]) -> list[Patient]:
    """Return the patients in the order of their paths, whatever order the files were found in."""
    homes = find_homes(sorted(scans, key=_path_order))
    links = [link for home, own in homes.items() for link in _links_in_folder(home, own)]
    links += _links_by_header(homes)
    groups = {scan: {scan} for scan in scans}
    for link in links:
        joined = set().union(*(groups[one.scan] for one in link))
        groups |= dict.fromkeys(joined, joined)
    patients: dict[int, Homes] = defaultdict(dict)
    for home, own in homes.items():
        for one in own:
            patients[id(groups[one.scan])].setdefault(home, []).append(one)
    return list(map(Patient, patients.values()))


def _path_order(scan: FoundScan) -> list[tuple[list[str], str]]:
    return [(natural_key(part), part) for part in scan.alone.split("/")]


def _headers(scans: list[Placed]) -> list[Header]:
    return [one.scan.header for one in scans if one.scan.header]


def _links_by_header(homes: Homes) -> Iterator[list[Placed]]:
    """Yield the scans that are one person's for sharing the id and birth date in their headers."""
    by_person: dict[tuple[str, str], Homes] = defaultdict(lambda: defaultdict(list))
    for home, own in homes.items():
        for one in own:
            if one.scan.header and one.scan.header.person:
                by_person[one.scan.header.person][home].append(one)
    for parts in by_person.values():
        if _is_shared(parts, is_everybodys=len(by_person) == 1):
            yield from parts.values()
        else:
            yield [one for own in parts.values() for one in own]


def _links_in_folder(home: Home, scans: list[Placed]) -> Iterator[list[Placed]]:
    """Yield the scans that are one person's for sharing a folder."""
    by_person = defaultdict(list)
    for one in scans:
        by_person[one.scan.header and one.scan.header.person].append(one)
    unknown = by_person.pop(None, [])
    # Some anonymisers give each visit an id of its own.
    has_visits = all(one.visit for one in scans) or id_likeness(home.name) >= IdLikeness.CODE
    is_one = (
        has_visits and home.name and not any(_differ(*two) for two in combinations(by_person.values(), 2))
    )
    yield scans if len(by_person) < 2 or is_one else unknown


def _differ(first: list[Placed], second: list[Placed]) -> bool:
    """Whether two header ids have different birth dates or names, or both have the same visit."""
    one, other = _headers(first)[0], _headers(second)[0]
    names = [set(name_words(header)) for header in (one, other)]
    return (
        len({one.birth_date, other.birth_date} - {""}) > 1
        or (all(names) and names[0].isdisjoint(names[1]))
        or bool({scan.visit for scan in first} & {scan.visit for scan in second} - {""})
    )


def _is_shared(parts: Homes, *, is_everybodys: bool) -> bool:
    """Whether one header id is several people's: two hospitals may use it, or an export give it to all."""
    studies = [{header.study for header in _headers(own)} for own in parts.values()]
    if len(parts) == 1 or len(set().union(*studies)) == 1:
        return False
    if sum(len(own) > 1 for own in studies) > 1 or _repeat_a_visit(parts):
        return True
    return (is_everybodys and _have_several_ids(parts)) or _are_at_several_centres(parts)


def _repeat_a_visit(parts: Homes) -> bool:
    ranks = [rank for own in parts.values() for rank in {one.scan.names.rank for one in own} - {None}]
    return len(set(ranks)) < len(ranks)


def _have_several_ids(parts: Homes) -> bool:
    return len({home.name for home in parts if id_likeness(home.name) == IdLikeness.PATIENT}) > 1


def _are_at_several_centres(parts: Homes) -> bool:
    """Whether the folders lie in different places, unless a birth date shows one patient who moved."""
    headers = [_headers(own)[0] for own in parts.values()]
    places = {tuple(folder for folder in home.above if not is_group(folder)) for home in parts}
    is_followed = headers[0].birth_date and len({header.date for header in headers}) == len(headers)
    return len(places) > 1 and not is_followed
