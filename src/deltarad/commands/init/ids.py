"""What to call each patient. The id reaches every result, so it must identify nobody."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import count

from deltarad.commands.init.identifiers import RECORD_NUMBER, like_identifiers, shows_header
from deltarad.commands.init.numbers import Numbers
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.vocabulary import is_group, is_site
from deltarad.errors import listing
from deltarad.study.lesions.path_names import natural_key, read_path

_DICOM_UID = re.compile(r"[\d.]{20,}")


def assign_ids(
    patients: Sequence[Patient],
    centres: dict[Patient, str],
    notes: list[str],
    earlier: Numbers,
    *,
    dicom_ids: bool,
    folder_ids: bool,
) -> dict[str, Patient]:
    """Give each patient an id of their own: the folder's name, the header's id, or else a number.

    A patient keeps the number of an `earlier` draft, and no number is given twice.
    """
    by_header = _distinct_header_ids(patients) if dicom_ids else {}
    names = _without_identifying(_folder_names(patients), by_header.keys(), notes, keep_all=folder_ids)
    names = _told_apart(names | by_header, centres, folder_ids=folder_ids)
    named = set(map(loose_id, names.values()))
    kept = {one: name for one, name in earlier.kept(patients).items() if loose_id(name) not in named}
    taken = named | set(map(loose_id, earlier.used))
    free = (name for number in count(1) if loose_id(name := f"P{number:03}") not in taken)
    if numbered := sum(not name for name in names.values()):
        notes.append(
            "Patients whose folder looks like a person's name or a record number, or who have no folder of "
            f"their own, are numbered ({numbered}), since results show the id; their paths in scans.csv say "
            "who they are. If the folders' names are pseudonyms, draft again with --folder-ids to keep them; "
            "if the DICOM ids are, with --dicom-ids."
        )
    ids = {name or kept.get(one) or next(free): one for one, name in names.items()}
    return dict(sorted(ids.items(), key=lambda pair: natural_key(pair[0])))


def loose_id(name: str) -> str:
    """The same for ids that differ only by case, leading zeros or spacing."""
    return " ".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]", name.casefold()))


def _distinct_header_ids(patients: Sequence[Patient]) -> dict[Patient, str]:
    """The id in each patient's DICOM headers, where no other patient has it."""
    ids = {one: one.header_ids[0] for one in patients if one.header_ids}
    uses = Counter(ids.values())
    return {one: name for one, name in ids.items() if uses[name] == 1}


def _without_identifying(
    names: dict[Patient, str], named_otherwise: Collection[Patient], notes: list[str], *, keep_all: bool
) -> dict[Patient, str]:
    """Blank the names that could identify a patient; or with `keep_all`, only note those that surely do."""
    shown = [one for one in names if one not in named_otherwise and shows_header(names[one], one.headers)]
    if not keep_all:
        suspect = like_identifiers(list(names.values()))
        return {one: "" if name in suspect or one in shown else name for one, name in names.items()}
    if shown:
        notes.append(
            "These ids show a name, birth date or record number from the DICOM headers, and results will "
            f"show them: {listing(names[one] for one in shown)}. Leave out --folder-ids to number them."
        )
    return names


def _folder_names(patients: Sequence[Patient]) -> dict[Patient, str]:
    """For each patient, the name of a folder or file that is theirs alone; or nothing."""
    residents = Counter(home for one in patients for home in one.homes)
    paths = {one: [read_path(scan.path).parts for scan in one.scans] for one in patients}
    owners = Counter(part for own in paths.values() for part in set().union(*own))

    def candidates(patient: Patient) -> list[str]:
        homes, (first, *others) = {home.name for home in patient.homes}, paths[patient]
        if len(homes) == 1 and all(residents[home] == 1 for home in patient.homes):
            return list(homes)
        return [part for part in first if owners[part] == 1 and all(part in parts for parts in others)]

    return {one: _most_like_id(candidates(one), one.header_ids) for one in patients}


def _most_like_id(names: list[str], header_ids: list[str]) -> str:
    """The header's own id, else a name with a digit, else any; but never a DICOM UID."""
    usable = (name for name in names if not _DICOM_UID.fullmatch(name))
    return min(usable, key=lambda name: (name not in header_ids, not re.search(r"\d", name)), default="")


def _told_apart(
    names: dict[Patient, str], centres: dict[Patient, str], *, folder_ids: bool
) -> dict[Patient, str]:
    """Put the centre or folder above before a name that several patients have. Drop what still collides."""
    uses, longer = Counter(names.values()), dict(names)
    for one, name in names.items():
        if name and uses[name] > 1:
            prefix = centres.get(one) or _folder_above(one, folder_ids=folder_ids)
            longer[one] = f"{prefix}-{name}" if prefix else ""
    uses = Counter(longer.values())
    return {one: name if uses[name] == 1 else "" for one, name in longer.items()}


def _folder_above(patient: Patient, *, folder_ids: bool) -> str:
    """The name of the folder that the patient's lies in, or nothing if it could identify somebody."""
    name = "".join(next(iter(patient.homes)).above[-1:])
    is_safe = (is_site(name) or is_group(name) or name.isdecimal()) and not RECORD_NUMBER.search(name)
    return name if folder_ids or is_safe else ""
