"""`init`: draft `scans.csv`, `patients.csv` and `study.toml`."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.commands.init.centres import NUMBERED_CENTRE, find_centres
from deltarad.commands.init.finding import FoundScan, find_files
from deltarad.commands.init.grouping_notes import grouping_notes
from deltarad.commands.init.ids import assign_ids
from deltarad.commands.init.lesion_names import without_identifiers
from deltarad.commands.init.modality import keep_one_modality, with_modality
from deltarad.commands.init.pairing import MaskRow, pair_masks, without_repeats
from deltarad.commands.init.patients import Patient, group_patients
from deltarad.commands.init.unoutlined import Listing, list_scans
from deltarad.errors import InputError, listing
from deltarad.execution.progress import log
from deltarad.files import written_whole
from deltarad.study.folder import SETTINGS_FILE, find_settings
from deltarad.tables.reading import find_table
from deltarad.tables.writing import write_csv

REQUIRED_COLUMNS = ["patient", "timepoint", "image", "mask"]
_COLUMNS = [*REQUIRED_COLUMNS, "label", "lesion", "state", "date", "acquisition"]


@dataclass(frozen=True)
class Draft:
    scans: pd.DataFrame
    written: list[Path]
    unplaced: list[str]
    notes: list[str]


def init(
    folder: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    dicom_ids: bool = False,
    folder_ids: bool = False,
) -> Draft:
    """Find the scans and masks below `folder`, and draft a study there, or in `output`.

    A visit with no mask yet is listed too, with the series that is most like the outlined one.
    A file of the study that exists is left as it is. Patients are named after their folders, but one whose
    folder looks like a person's name or a record number is numbered. Folders of hospitals become a
    `centre` column, in which a name that could be a person's is numbered too.

    Parameters:
        folder: The folder above the scans and their masks.
        output: The folder for the study's tables and settings. By default, `folder`.
        dicom_ids: Take the patients' ids from the DICOM headers.
        folder_ids: Keep every folder's name, whatever it looks like.

    Returns:
        An object with the DataFrame `scans`, and the lists `written`, `unplaced` and `notes`. The notes
        name whoever may have been split or joined wrongly.

    Examples:
        >>> draft = deltarad.init("export", "study")
        >>> draft.scans.head()
    """
    source, study = Path(folder), Path(folder if output is None else output)
    if not source.is_dir():
        raise InputError(f"{source} is not a folder. Give the folder that holds the scans and masks.")
    present = _present(study)
    if len(present) == 3:
        raise InputError(
            f"{study} already has {listing(present.values())}. Draft anew elsewhere with -o DIR."
        )
    contents, notes = find_files(source), list[str]()
    keep_one_modality(contents)
    masked = {scan: rows for scan, rows in pair_masks(contents).items() if rows}
    grouped = group_patients(contents.scans)
    masked = without_repeats(grouped, masked, contents.unplaced)
    listed = list_scans(grouped, masked.keys())
    contents.unplaced += listed.unplaced
    if not listed.visits:
        raise InputError(
            f"{source} holds no scan to measure. Give the folder above the scans and their masks.",
            *contents.unplaced,
        )
    # The outlined are numbered first, so that scans without masks change nobody's id.
    found = sorted(listed.visits, key=lambda one: masked.keys().isdisjoint(one.scans))
    centres = find_centres(found, folder_ids=folder_ids)
    patients = assign_ids(found, centres, notes, dicom_ids=dicom_ids, folder_ids=folder_ids)
    notes += grouping_notes(patients, centres)
    masked = without_identifiers(patients, masked, notes)
    frame = _scan_frame(patients, listed, masked, prefix=_as_seen_from(study.resolve(), source.resolve()))
    notes += _visit_notes(patients, listed, masked)
    people = pd.DataFrame({"patient": list(patients), "response": "", "excluded": ""})
    settings = files("deltarad.commands.init").joinpath(SETTINGS_FILE).read_text(encoding="utf-8")
    settings = with_modality(
        settings,
        [scan for own in listed.visits.values() for scan in own],
        notes,
        kept_file=present.get(SETTINGS_FILE),
    )
    if centres:
        if "patients.csv" not in present:
            people["centre"] = [centres.get(patient, "") for patient in patients.values()]
        if not present.keys() & {"patients.csv", SETTINGS_FILE}:
            settings = settings.replace('# centre = "hospital"', 'centre = "centre"')
        notes.append(_centre_note(centres, present))
    study.mkdir(parents=True, exist_ok=True)
    tables = {"scans.csv": frame, "patients.csv": people}
    written = [study / name for name in (*tables, SETTINGS_FILE) if name not in present]
    for path in written:
        with written_whole(path) as aside:
            if path.name in tables:
                # The byte-order mark makes Excel keep a folder's name in another script.
                is_plain = all(map(str.isascii, tables[path.name].to_numpy().ravel()))
                write_csv(tables[path.name], aside, encoding="utf-8" if is_plain else "utf-8-sig")
            else:
                aside.write_text(settings, encoding="utf-8")
    notes += [f"{name} exists, and is left as it is." for name in present.values()]
    draft = Draft(frame, written, contents.unplaced, notes)
    _report(draft, study)
    return draft


def _centre_note(centres: dict[Patient, str], present: dict[str, str]) -> str:
    counts = Counter(centres.values())
    names = listing((f"{name} ({count})" for name, count in counts.items()), most=len(counts))
    if "patients.csv" in present:
        action = f"To use them, give {present['patients.csv']} a 'centre' column, and set [clinical] centre."
    elif SETTINGS_FILE in present:
        action = (
            "They are the 'centre' column of patients.csv. To use it, set [clinical] centre = \"centre\"."
        )
    else:
        action = (
            "They are the 'centre' column of patients.csv, which results show. If they are not hospitals, "
            f"remove that column, and [clinical] centre from {SETTINGS_FILE}."
        )
    if any(map(NUMBERED_CENTRE.fullmatch, counts)):
        action += " A folder whose name could be a person's is numbered; you may rename it in that column."
    return f"These folders are taken for centres, each with its own patients: {names}. {action}"


def _as_seen_from(study: Path, source: Path) -> Path:
    """No relative path leads to another drive."""
    return Path(os.path.relpath(source, study)) if source.anchor == study.anchor else source


def _present(study: Path) -> dict[str, str]:
    """By the name that would be written, the file that is there."""
    if not study.is_dir():
        return {}
    found = {f"{stem}.csv": find_table(study, stem) for stem in ("scans", "patients")}
    return {name: path.name for name, path in (found | {SETTINGS_FILE: find_settings(study)}).items() if path}


def _scan_frame(
    patients: dict[str, Patient], listed: Listing, masked: dict[FoundScan, list[MaskRow]], *, prefix: Path
) -> pd.DataFrame:
    rows = []
    for name, patient in patients.items():
        visits = listed.visits[patient]
        has_several = any(len(masked.get(scan, ())) > 1 for scan in visits)
        # An anonymiser may have given every visit one date.
        has_dates = len({scan.date for scan in visits}) == len(set(visits.values()))
        for scan, visit in sorted(visits.items(), key=lambda pair: pair[1] or 0):
            masks = masked.get(scan, [])
            refers = masks and scan.header and all(scan.header.series in row.mask.drawn_on for row in masks)
            cells = {
                "patient": name,
                "timepoint": {None: "", 0: "baseline", 1: "followup"}.get(visit, f"T{visit}"),
                "image": (prefix / (scan.path if refers else scan.alone)).as_posix(),
                "date": scan.date if has_dates else "",
                "acquisition": listed.acquisitions.get(scan, ""),
            }
            outlines = [
                {
                    "mask": (prefix / row.mask.path).as_posix(),
                    "label": row.label,
                    "lesion": row.lesion if has_several else "",
                }
                for row in masks
            ]
            rows += [cells | outline for outline in outlines] or [cells]
    frame = pd.DataFrame([dict.fromkeys(_COLUMNS, "") | row for row in rows])
    return frame[
        [name for name in frame if name in (*REQUIRED_COLUMNS, "lesion", "state") or frame[name].any()]
    ]


def _visit_notes(
    patients: dict[str, Patient], listed: Listing, masked: dict[FoundScan, list[MaskRow]]
) -> Iterator[str]:
    visits = {name: listed.visits[patient] for name, patient in patients.items()}
    if unordered := [name for name, own in visits.items() if None in own.values()]:
        yield f"Nothing says which scan came first, so fill in the timepoints of: {listing(unordered)}."
    if bare := Counter(name for name, own in visits.items() for scan in own if scan not in masked):
        yield (
            f"Scans with no mask yet are listed with an empty 'mask' ({bare.total()}), for: {listing(bare)}. "
            "Outline them with `deltarad open` or `deltarad track`. `run` waits for those at baseline and "
            "follow-up, and not for later ones; to go on without one, remove its row."
        )
    marked = {scan for scan, rows in masked.items() if rows[0].mask.is_markups}
    if names := [name for name, own in visits.items() if not marked.isdisjoint(own)]:
        yield (
            f"3D Slicer's lines or points stand in place of a mask for: {listing(names)}. "
            "`deltarad track` outlines the lesions that they mark."
        )
    if tied := [name for name, own in visits.items() if not listed.tied.isdisjoint(own)]:
        yield (
            "A visit has several series that seem equally good, such as phases that nothing names, and the "
            f"first is listed. Look at those of: {listing(tied)}."
        )


def _report(draft: Draft, study: Path) -> None:
    visits = draft.scans.groupby("patient")["timepoint"].nunique()
    log.info(f"Found {len(visits)} patients, {(visits > 1).sum()} of them with a follow-up.")
    if draft.unplaced:
        log.warning("\n- ".join([f"Not placed ({len(draft.unplaced)}):", *draft.unplaced]))
    for note in draft.notes:
        log.warning(note)
    log.info(
        "Look over scans.csv, and write responder or non-responder in the 'response' column of patients.csv. "
        f"Then: deltarad run {study} -o {study / 'results'}"
    )
