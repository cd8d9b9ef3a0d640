"""Which of the names in one folder are one person's: `P01_pre` and `P01_post`, or `P02_1` and `P02_2`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from deltarad.commands.init.layout.levels import Level
from deltarad.commands.init.vocabulary import (
    IdLikeness,
    id_likeness,
    is_full_name,
    is_group,
    is_site,
    other_words,
)
from deltarad.imaging.dicom.technique import technique_in
from deltarad.study.lesions.path_names import split_words

MOST_VISITS = 6
Levels = tuple[Level, ...]


def person_stems(levels: Collection[Level]) -> dict[Level, str]:
    """Return each name without its visit, whether or not that is a known word."""
    stems = _before_visits([level for level in levels if level.visit])
    names = {level.name for level in levels if not level.visit}
    cut = _before_endings(names, set(stems.values()))
    return {level: stems.get(level) or cut.get(level.name, level.name) for level in levels}


def _before_visits(levels: list[Level]) -> dict[Level, str]:
    """Drop what follows the visit, unless that tells people apart, as in `lung_pre_07`."""
    by_lead = defaultdict(list)
    for level in levels:
        by_lead[level.lead].append(level)
    stems: dict[Level, str] = {}
    for lead, own in by_lead.items():
        is_each_once = len({level.visit for level in own}) == len(own)
        rest = max(id_likeness(level.name.removeprefix(lead).strip("_")) for level in own)
        is_id = id_likeness(lead) >= IdLikeness.CODE and id_likeness(lead) > rest
        is_person = lead and (is_id or (is_each_once and rest < IdLikeness.CODE))
        stems |= {level: lead if is_person else level.name for level in own}
    return stems


def _before_endings(names: set[str], known: set[str]) -> dict[str, str]:
    """Cut the endings that seem to be visits: those after an id, or those that recur."""
    cuts = {name: cut for name in names if (cut := next(_cuts(name), None))}
    stems = Counter(stem for stem, _ in cuts.values())
    joined = _joined_stems(stems, Counter(ending for _, ending in cuts.values()), names, known)
    visits = {ending for stem, ending in cuts.values() if stem in joined}
    lone = {stem for stem, ending in cuts.values() if stems[stem] == 1 and ending in visits}
    return {name: stem for name, (stem, _) in cuts.items() if stem in joined or stem in lone}


def _joined_stems(stems: Counter[str], endings: Counter[str], names: set[str], known: set[str]) -> set[str]:
    """The stems that stand for one person with several visits. `known` are those seen before a visit."""
    do_recur = len(endings) <= MOST_VISITS and max(endings.values(), default=0) > 1
    are_few = max(stems.values(), default=0) <= MOST_VISITS

    def is_person(stem: str) -> bool:
        likeness = id_likeness(stem)
        has_visits = do_recur or stem in known or likeness >= IdLikeness.CODE
        return has_visits and (are_few or likeness == IdLikeness.PATIENT)

    return {stem for stem in stems if stems[stem] + (stem in known or stem in names) > 1 and is_person(stem)}


def _cuts(name: str) -> Iterator[tuple[str, str]]:
    """Yield the ways to read a name as a person and a visit, likeliest first."""
    gaps = re.finditer(r"[-_. ]+|(?<=\d)(?=[^\W\d_])", name)
    cuts = [(name[: gap.start()], name[gap.end() :]) for gap in gaps]
    for stem, ending in cuts:
        likeness = id_likeness(stem)
        if likeness == IdLikeness.PATIENT and not re.match(r"\d{3,5}$", ending):
            yield stem, ending
        if likeness == IdLikeness.CODE and not re.search(r"\d\d", ending):
            yield stem, ending
    if cuts and _may_be_visit(name, *cuts[-1]):
        yield cuts[-1]


def _may_be_visit(name: str, stem: str, ending: str) -> bool:
    """Whether the last word of a name may be a visit, though what comes before it is no sure id."""
    # A family name alone is no person, nor is `case` in `case_1`.
    is_whole = len(split_words(stem)) > 1 or id_likeness(stem) or ending.isdecimal()
    is_prefix = is_site(stem) or is_group(stem) or id_likeness(name) == IdLikeness.PATIENT
    # `02` counts the visits in `Wang_Fang_02` and `LUNG1-001_02`, but the patients in `01-02`.
    is_count = re.fullmatch(r"0\d", ending) and (is_full_name(stem) or re.search(r"\d{3}", stem))
    return bool(is_whole and not is_prefix and (is_count or not re.search(r"\d\d", ending)))


def without_series_words(paths: Sequence[Levels]) -> list[Levels]:
    """Return the paths with no word for a phase, kernel, window, sequence or region left as a name.

    `Sharp` is also a surname, and `lung_01` an id, so each name is judged beside the others.
    """
    names = {level.name for path in paths for level in path} - {""}
    rests = {name: other_words(name) for name in names}
    shorter = _shared_persons(names)
    folders = defaultdict(set)
    for path in paths:
        for at, level in enumerate(path):
            if level.name:
                folders[path[:at]].add(level)
    series = {folder: _series_among(own, rests) for folder, own in folders.items()}

    def read(path: Levels, at: int) -> Level:
        level = path[at]
        is_series = level.name in series.get(path[:at], ())
        if is_series and not _may_be_others(path, at, rests):
            return replace(level, name="", lead="")
        name = shorter.get(level.name, level.name)
        return replace(level, name=name, lead=level.lead if name == level.name else "")

    return [tuple(read(path, at) for at in range(len(path))) for path in paths]


def _shared_persons(names: set[str]) -> dict[str, str]:
    """For names that differ only in their words for a series, the person that they share."""
    spellings = defaultdict(set)
    for name in names:
        spellings[_person_in(name)].add(name)
    return {name: person for person, own in spellings.items() if len(own) > 1 for name in own}


def _series_among(levels: set[Level], rests: dict[str, list[str]]) -> set[str]:
    """The names in one folder that only describe a series; none if they are fewer than half."""
    names = {level.name for level in levels}
    series = {name for name in names if not rests[name]}
    numbered = {name for name in names if _is_numbered_series(name, rests[name])}
    # `2_arterial` and `3_venous` are series, but `1_venous` and `2_venous` are patients.
    kinds = [(re.sub(r"[\W\d_]", "", one.name), one.visit) for one in levels if one.name in numbered]
    numbers = {rests[name][0] for name in numbered}
    if len(set(kinds)) == len(kinds) and len(numbers) >= len({kind for kind, _ in kinds}) > 1:
        series |= numbered
    return series if 2 * len(series) >= len(names) else set()


def _is_numbered_series(name: str, rest: list[str]) -> bool:
    return len(rest) == 1 and rest[0].isdecimal() and bool(technique_in(name).phase)


def _may_be_others(path: Levels, at: int, rests: dict[str, list[str]]) -> bool:
    """`lung/P01` and `liver/P01` may be two people, as may `PV_1` and `CE_2`."""
    name = path[at].name
    if rests[name]:
        is_in_person = any(rests.get(level.name) for level in path[:at])
        return not is_in_person or any(level.name or level.visit for level in path[at + 1 :])
    return bool(technique_in(name).regions) and any(rests.get(level.name) for level in path[at + 1 :])


def _person_in(name: str) -> str:
    """The `Wang_Fang` of `Wang_Fang_venous`, and the `P01` of `venous_P01`."""
    for gap in re.finditer(r"[-_ ]+", name):
        start, end = name[: gap.start()], name[gap.end() :]
        if other_words(start) and not other_words(end):
            name = start
            break
    for gap in reversed(list(re.finditer(r"[-_ ]+", name))):
        start, end = name[: gap.start()], name[gap.end() :]
        # Not the `John` of `Sharp_John`, nor the number of `lung_01` or of a hospital's `PV_01`.
        is_whole = len(start) > 3 if end.isdecimal() else len(split_words(end)) > 1 or re.search(r"\d", end)
        if is_whole and other_words(end) and not (other_words(start) or technique_in(start).regions):
            return end
    return name
