"""Whose each scan is, and at which visit."""

import re
from collections import Counter
from collections.abc import Sequence

from deltarad.cohort.path_names import name_patients, natural_key, split_words
from deltarad.errors import listing
from deltarad.workflow.drafting.finding import FoundScan

Patients = dict[str, list[FoundScan]]
_NO_ID = re.compile(r"anon\D*|unknown|none|0*", re.IGNORECASE)


def group_patients(scans: Sequence[FoundScan], notes: list[str], *, dicom_ids: bool) -> Patients:
    by_id, by_path = _by_header(scans), _grouped(name_patients([scan.names for scan in scans]), scans)
    has_ids = all(scan.header and not _NO_ID.fullmatch(scan.header.patient_id) for scan in scans)
    # Some anonymisers give each visit an id of its own.
    names_visits = all(scan.names.rank is not None for scan in scans)
    if has_ids and not (names_visits and _has_visits(by_path) and not _has_visits(by_id)):
        groups = list(by_id.values())
        names = list(by_id) if dicom_ids else _folder_names(groups)
    else:
        names, groups = list(by_path), list(by_path.values())
    unusable = [
        at for at, name in enumerate(names) if not name or (not dicom_ids and _identifies(name, groups[at]))
    ]
    free = (name for number in range(1, 2 * len(names) + 1) if (name := f"P{number:03}") not in names)
    for at in unusable:
        names[at] = next(free)
    if unusable:
        notes.append(
            f"Patients who have no folder of their own, or one that shows their name, are numbered "
            f"({len(unusable)}); their paths in scans.csv say who they are. If the DICOM ids are "
            "pseudonyms, --dicom-ids takes those."
        )
    patients = dict(sorted(zip(names, groups, strict=True), key=lambda pair: natural_key(pair[0])))
    births = {name: {scan.header.birth_date for scan in own if scan.header} for name, own in patients.items()}
    if mixed := [name for name, dates in births.items() if len(dates - {""}) > 1]:
        notes.append(f"The scans' birth dates differ, so check that they are one person's: {listing(mixed)}.")
    return patients


def _grouped(names: Sequence[str], scans: Sequence[FoundScan]) -> Patients:
    patients: Patients = {}
    for name, scan in zip(names, scans, strict=True):
        patients.setdefault(name, []).append(scan)
    return patients


def _by_header(scans: Sequence[FoundScan]) -> Patients:
    return _grouped([scan.header.patient_id if scan.header else "" for scan in scans], scans)


def _has_visits(patients: Patients) -> bool:
    return any(len({scan.names.rank for scan in own}) > 1 for own in patients.values())


def _folder_names(groups: list[list[FoundScan]]) -> list[str]:
    """For each patient, a folder that all their scans are in and no one else's; or nothing."""
    owners = Counter(part for own in groups for part in {part for scan in own for part in scan.names.parts})
    names = []
    for first, *others in groups:
        shared = [part for part in first.names.parts if all(part in scan.names.parts for scan in others)]
        own = [part for part in shared if owners[part] == 1 and not re.fullmatch(r"[\d.]{20,}", part)]
        is_id = [part for part in own if first.header and part == first.header.patient_id]
        names.append(next(iter(is_id or [part for part in own if re.search(r"\d", part)] or own), ""))
    return names


def _identifies(name: str, scans: Sequence[FoundScan]) -> bool:
    """Whether it shows the patient's name or birth date. Anonymisers put the id in place of the name."""
    letters = "".join(split_words(name)).casefold()
    for header in (scan.header for scan in scans if scan.header):
        is_id = split_words(header.patient_name) == split_words(header.patient_id)
        words = [] if is_id else re.findall(r"[^\W\d_]{2,}", header.patient_name.casefold())
        if any(word in letters for word in (*words, header.birth_date) if word not in ("", "patient")):
            return True
    return False


def order_visits(scans: Sequence[FoundScan]) -> tuple[dict[FoundScan, int], str]:
    """Each of a patient's scans' place in time, from 0, and whether it is by `date`, `word` or `name`."""
    keys: list[object]
    dates, ranks = [scan_date(scan) for scan in scans], [scan.names.rank for scan in scans]
    if all(dates) and len(set(dates)) > 1:
        keys, basis = list(dates), "date"
    elif None not in ranks:
        keys, basis = list(ranks), "word"
    else:
        firsts: dict[object, str] = {}
        visits = [scan.header.study if scan.header else scan for scan in scans]
        for visit, scan in zip(visits, scans, strict=True):
            firsts.setdefault(visit, scan.one_slice or scan.path)
        keys, basis = [tuple(natural_key(firsts[visit])) for visit in visits], "name"
    order = sorted(set(keys))  # type: ignore[type-var]
    return {scan: order.index(key) for scan, key in zip(scans, keys, strict=True)}, basis


def scan_date(scan: FoundScan) -> str:
    return (scan.header and scan.header.date) or scan.names.date
