"""Naming every place where one person may have been split, or two people joined."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from difflib import get_close_matches
from typing import TypeVar

from deltarad.commands.init.ids import loose_id
from deltarad.commands.init.layout.tree import Placed
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.vocabulary import IdLikeness, id_likeness, is_batch, is_group, is_site
from deltarad.errors import listing
from deltarad.study.lesions.path_names import split_words

Patients = dict[str, Patient]
Key = TypeVar("Key", bound=Hashable)
_TO_JOIN = "If they are one person, give them one id in scans.csv, and one row in patients.csv."
_TO_SPLIT = "If they are different people, give each an id in scans.csv, and a row in patients.csv."


def grouping_notes(patients: Patients, centres: dict[Patient, str]) -> list[str]:
    """Return a note for each kind of doubt that arose. Nobody is left out of a note, however long it gets."""
    kinds = [
        ("One folder is taken for several patients", _split_folders(patients, centres), _TO_JOIN),
        ("One DICOM id is taken for several patients", _split_header_ids(patients), _TO_JOIN),
        ("Names that are the same, or nearly, are taken for different patients", _alike(patients), _TO_JOIN),
        (
            "Names that differ by a letter or two are taken for different patients",
            _mistyped(patients),
            _TO_JOIN,
        ),
        (
            "Numbers that go on from another folder's are taken for one patient's visits",
            _counted_on(patients),
            _TO_SPLIT,
        ),
        ("Several folders or files are taken for one patient", _joined_folders(patients), _TO_SPLIT),
        ("Several DICOM ids are taken for one patient", _joined_header_ids(patients), _TO_SPLIT),
        ("What these folders hold is taken for the visits of one patient", _guesses(patients), _TO_SPLIT),
    ]
    return [
        f"{doubt}: {text}. {remedy}"
        for doubt, cases, remedy in kinds
        if (text := "; ".join(dict.fromkeys(cases)))
    ]


def _sharing(patients: Patients, keys: Callable[[Patient], Iterable[Key]]) -> dict[Key, list[str]]:
    """The ids of the patients who have each key, where there are several."""
    ids = defaultdict(list)
    for name, patient in patients.items():
        for key in dict.fromkeys(keys(patient)):
            ids[key].append(name)
    return {key: names for key, names in ids.items() if len(names) > 1}


def _split_folders(patients: Patients, centres: dict[Patient, str]) -> Iterator[str]:
    for home, names in _sharing(patients, lambda one: one.homes).items():
        if home.name:
            yield f"{'/'.join([*home.above, home.name])} ({listing(names)}, by their DICOM headers)"
    holders = _sharing(
        patients, lambda one: (home.above[: at + 1] for home in one.homes for at in range(len(home.above)))
    )
    for path, names in holders.items():
        is_set = is_batch(path[-1]) or (is_group(path[-1]) and not id_likeness(path[-1]))
        is_plain = is_set or is_site(path[-1]) or len(names) == len(patients)
        # The centres have their own note.
        if id_likeness(path[-1]) == IdLikeness.PATIENT or not (is_plain or path[-1] in centres.values()):
            yield f"{'/'.join(path)} ({listing(names)})"


def _split_header_ids(patients: Patients) -> Iterator[str]:
    for names in _sharing(patients, lambda one: one.header_ids).values():
        yield _with_folders(names, patients)


def _alike(patients: Patients) -> Iterator[str]:
    """Names that differ by case, zeros, spacing, word order or the folder above, or that extend another."""
    ids = {patient: name for name, patient in patients.items()}
    spelt = {loose_id(home.name) for one in patients.values() for home in one.homes}

    def spellings(patient: Patient) -> Iterator[str]:
        yield loose_id(ids[patient])
        for home in patient.homes:
            if home.name:
                words = split_words(home.name.casefold())
                yield loose_id(home.name)
                if id_likeness(home.name) == IdLikeness.WORDS:
                    yield " ".join(sorted(words))
                starts = (" ".join(words[:count]) for count in range(1, len(words)))
                yield from (
                    loose_id(start)
                    for start in starts
                    if loose_id(start) in spelt or id_likeness(start) == IdLikeness.PATIENT
                )

    for names in _sharing(patients, spellings).values():
        if len({tuple(patients[name].homes) for name in names}) > 1:
            yield _with_folders(names, patients)


def _mistyped(patients: Patients) -> Iterator[str]:
    """Among the patients with one scan, since a slip would leave each half with one."""
    lone = {
        home.name.casefold(): name
        for name, patient in patients.items()
        for home in patient.homes
        if len(patient.scans) == 1 and id_likeness(home.name) == IdLikeness.WORDS
    }
    for folder, name in lone.items():
        for near in get_close_matches(folder, [other for other in lone if other > folder], cutoff=0.88):
            yield _with_folders([name, lone[near]], patients)


def _counted_on(patients: Patients) -> Iterator[str]:
    """`T1` to `T3` in one folder and `T4` to `T6` in the next are more likely six people."""
    ranks = {
        name: {scan.names.rank for scan in one.scans} for name, one in patients.items() if len(one.scans) > 1
    }
    every = [rank for own in ranks.values() for rank in own]
    if len(ranks) > 1 and None not in every and len(set(every)) == len(every):
        yield from (_with_folders([name], patients) for name in ranks)


def _with_folders(names: list[str], patients: Patients) -> str:
    return " and ".join(f"{name} ({listing(patients[name].folders)})" for name in names)


def _joined_folders(patients: Patients) -> Iterator[str]:
    for name, patient in patients.items():
        if len(patient.folders) < 2:
            continue
        is_one_name = len(patient.homes) == 1 and len({_last(one) for one in patient.placed}) == 1
        visits = sorted({one.visit_folder for one in patient.placed})
        if is_one_name and all(visits) and len(visits) == len(patient.folders) and not patient.headers:
            yield f"those of the same name in {listing(visits)}"
        elif len(patient.homes) > 1 or not all(map(_is_file_of_a_visit, patient.placed)):
            yield f"{name} ({listing(patient.folders, most=len(patient.folders))})"


def _last(one: Placed) -> str:
    return one.folder.rpartition("/")[2]


def _is_file_of_a_visit(one: Placed) -> bool:
    """Whether it is named as `P01_baseline.nii` is, which leaves no doubt."""
    if one.below or one.scan.header or not one.levels[-1].visit:
        return False
    # The date in `Wang_19470923` may be a birth date, which tells two people apart.
    return one.scan.names.rank is not None or id_likeness(one.levels[-1].name) >= IdLikeness.CODE


def _joined_header_ids(patients: Patients) -> Iterator[str]:
    """The ids themselves may be record numbers, so the folders are named."""
    for name, patient in patients.items():
        if len({header.person for header in patient.headers} - {None}) > 1:
            yield _with_folders([name], patients)


def _guesses(patients: Patients) -> Iterator[str]:
    for name, patient in patients.items():
        is_confirmed = all(scan.header and scan.header.person for scan in patient.scans)
        if any(home.is_guess for home in patient.homes) and not is_confirmed:
            yield _with_folders([name], patients)
