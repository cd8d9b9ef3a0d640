"""Taking the folders that patients lie in for their hospitals."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

from deltarad.commands.init.identifiers import RECORD_NUMBER, shows_header
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.vocabulary import IdLikeness, id_likeness, is_full_name, is_group, is_site

NUMBERED_CENTRE = re.compile(r"centre\d+")


def find_centres(patients: Sequence[Patient], *, folder_ids: bool) -> dict[Patient, str]:
    """Return the centre of each patient who has one; or nothing, if the folders are not of hospitals."""
    by_path = _centres_in({home.above for patient in patients for home in patient.homes})
    centres = {}
    for patient in patients:
        name, *others = {by_path[home.above] for home in patient.homes}
        if name and not others and (is_site(name) or not shows_header(name, patient.headers)):
            centres[patient] = name
    if _may_all_be_people(centres) or not _are_centres(centres, len(patients)):
        return {}
    return centres if folder_ids else _without_peoples_names(centres)


def _centres_in(paths: set[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """For each chain of folders above a patient, the folder that is likeliest to be a hospital, if any."""
    starts = Counter(path[: depth + 1] for path in paths for depth in range(len(path)))
    siblings = defaultdict(set)
    for start in starts:
        siblings[start[:-1]].add(start[-1])

    def centre(path: tuple[str, ...]) -> str:
        names = [
            name
            for depth, name in enumerate(path)
            if starts[path[: depth + 1]] < len(paths)
            and (is_site(name) or _may_be_site(name, siblings[path[:depth]]))
        ]
        return next(filter(is_site, names), names[0] if names else "")

    return {path: centre(path) for path in paths}


def _may_all_be_people(centres: dict[Patient, str]) -> bool:
    """`Wang_Fang/old` and `Wang_Fang/new` could be two patients, but no result may call her a hospital."""
    sure = {name for one, name in centres.items() if not any(home.is_guess for home in one.homes)}
    return all(is_full_name(name) and name not in sure for name in set(centres.values()))


def _are_centres(centres: dict[Patient, str], patients: int) -> bool:
    """Whether there are several, which hold most patients, and half of which are credible as hospitals."""
    sizes = Counter(centres.values())
    # A folder of one patient may be named after them.
    credible = sum(size > 1 or is_site(name) for name, size in sizes.items())
    return len(sizes) > 1 and 2 * credible >= len(sizes) and 2 * len(centres) > patients


def _without_peoples_names(centres: dict[Patient, str]) -> dict[Patient, str]:
    """Results show the centre, so number each one whose name is not plainly a place's."""
    distinct = Counter(name for patient, name in centres.items() if _is_identified(patient))
    names = dict.fromkeys(centres.values())
    free = (label for number in count(1) if (label := f"centre{number}") not in names)
    shown = {
        name: name if is_site(name) or (distinct[name] > 1 and _is_one_word(name)) else next(free)
        for name in names
    }
    return {patient: shown[name] for patient, name in centres.items()}


def _is_identified(patient: Patient) -> bool:
    """Whether a header or an id shows a patient, and not some examination or series of one."""
    names = [home.name for home in patient.homes]
    if patient.header_ids or IdLikeness.PATIENT in map(id_likeness, names):
        return True
    has_visits = len({one.visit for one in patient.placed} - {""}) > 1
    return has_visits and any(id_likeness(name) == IdLikeness.CODE or is_full_name(name) for name in names)


def _is_one_word(name: str) -> bool:
    """`Dr_Smith`, `WangFang` and `王芳` may be the doctor who sent the patients."""
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return len(words) < 2 and not is_full_name(name)


def _may_be_site(name: str, siblings: set[str]) -> bool:
    """A folder beside `train` or `responders` is of their kind, whatever it is called."""
    is_other = is_group(name) or id_likeness(name) == IdLikeness.PATIENT or RECORD_NUMBER.search(name)
    return not is_other and 2 * sum(map(is_group, siblings)) < len(siblings)
