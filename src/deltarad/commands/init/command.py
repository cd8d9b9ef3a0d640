"""`init`: draft `scans.csv`, `patients.csv` and `study.toml`."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.commands.init.centres import NUMBERED_CENTRE, find_centres
from deltarad.commands.init.finding import Contents, find_files
from deltarad.commands.init.grouping_notes import grouping_notes
from deltarad.commands.init.ids import assign_ids
from deltarad.commands.init.lesion_names import Masked, without_identifiers
from deltarad.commands.init.modality import keep_one_modality, with_modality
from deltarad.commands.init.numbers import NUMBERED_PATIENT, Numbers
from deltarad.commands.init.pairing import pair_masks, without_repeats
from deltarad.commands.init.patients import Patient, group_patients
from deltarad.commands.init.scan_table import scan_frame, visit_notes
from deltarad.commands.init.unoutlined import Listing, list_scans
from deltarad.errors import InputError, counted, listing
from deltarad.execution.progress import log
from deltarad.files import written_whole
from deltarad.study.folder import SETTINGS_FILE, find_settings
from deltarad.tables.reading import find_table
from deltarad.tables.writing import write_csv


@dataclass(frozen=True)
class Draft:
    """What `init` drafted: the table of scans, the files written, the files not placed, and notes."""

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
    folder looks like a person's name or a record number is numbered, and keeps that number in later drafts.
    Folders of hospitals become a `centre` column, in which a name that could be a person's is numbered too.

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
    masked, listed = _paired_and_listed(contents, source)
    # The outlined are numbered first, so that scans without masks change nobody's id.
    found = sorted(listed.visits, key=lambda one: masked.keys().isdisjoint(one.scans))
    centres = find_centres(found, folder_ids=folder_ids)
    prefix = _as_seen_from(study.resolve(), source.resolve())
    numbers = Numbers(study, source, prefix)
    patients = assign_ids(found, centres, notes, numbers, dicom_ids=dicom_ids, folder_ids=folder_ids)
    notes += grouping_notes(patients, centres)
    masked = without_identifiers(patients, masked, notes)
    frame = scan_frame(patients, listed, masked, prefix=prefix)
    notes += visit_notes(patients, listed, masked)
    people = pd.DataFrame({"patient": list(patients), "response": "", "excluded": ""})
    settings = _settings_text(listed, present, notes, has_centres=bool(centres))
    if centres:
        people["centre"] = [centres.get(patient, "") for patient in patients.values()]
        notes.append(_centre_note(centres, present))
    written = _write(study, {"scans.csv": frame, "patients.csv": people}, settings, present)
    numbers.save(patients)
    if "patients.csv" in present and not numbers.used and any(map(NUMBERED_PATIENT.fullmatch, patients)):
        notes.append(
            f"No earlier draft's numbers were found. Check that each id in {present['patients.csv']} means "
            "the same patient as in scans.csv."
        )
    notes += [f"{name} exists, and is left as it is." for name in present.values()]
    draft = Draft(frame, written, contents.unplaced, notes)
    _report(draft, study)
    return draft


def _paired_and_listed(contents: Contents, source: Path) -> tuple[Masked, Listing]:
    """Pair the masks with their scans, and choose the scans to list. The rest join `contents.unplaced`."""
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
    return masked, listed


def _settings_text(listed: Listing, present: dict[str, str], notes: list[str], *, has_centres: bool) -> str:
    """The template of `study.toml`, with the modality and the column of centres filled in."""
    template = files("deltarad.commands.init").joinpath(SETTINGS_FILE).read_text(encoding="utf-8")
    scans = [scan for own in listed.visits.values() for scan in own]
    settings = with_modality(template, scans, notes, kept_file=present.get(SETTINGS_FILE))
    if has_centres and "patients.csv" not in present:
        return settings.replace('# centre = "hospital"', 'centre = "centre"')
    return settings


def _write(
    study: Path, tables: dict[str, pd.DataFrame], settings: str, present: dict[str, str]
) -> list[Path]:
    """Write those of the study's files that are not `present`, and return their paths."""
    study.mkdir(parents=True, exist_ok=True)
    written = [study / name for name in (*tables, SETTINGS_FILE) if name not in present]
    for path in written:
        with written_whole(path) as aside:
            if path.name in tables:
                # The byte-order mark makes Excel keep a folder's name in another script.
                is_plain = all(map(str.isascii, tables[path.name].to_numpy().ravel()))
                write_csv(tables[path.name], aside, encoding="utf-8" if is_plain else "utf-8-sig")
            else:
                aside.write_text(settings, encoding="utf-8")
    return written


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
    """The path from the study to the source: relative, unless they are on different drives."""
    return Path(os.path.relpath(source, study)) if source.anchor == study.anchor else source


def _present(study: Path) -> dict[str, str]:
    """The study's files that exist already, by the names that `init` would give them."""
    if not study.is_dir():
        return {}
    found = {f"{stem}.csv": find_table(study, stem) for stem in ("scans", "patients")}
    return {name: path.name for name, path in (found | {SETTINGS_FILE: find_settings(study)}).items() if path}


def _report(draft: Draft, study: Path) -> None:
    visits = draft.scans.groupby("patient")["timepoint"].nunique()
    log.info(f"Found {counted(len(visits), 'patient')}, {(visits > 1).sum()} with a follow-up.")
    if draft.unplaced:
        log.warning("\n- ".join([f"Not placed ({len(draft.unplaced)}):", *draft.unplaced]))
    for note in draft.notes:
        log.warning(note)
    log.info("\n".join(_next_steps(study)))


def _next_steps(study: Path) -> Iterator[str]:
    """Nothing tells a study's patients from new ones to score, so both ways on are given."""

    def typed(*parts: str) -> str:
        path = str(study.joinpath(*parts))
        return path if re.fullmatch(r"[\w./\\:-]+", path) else f'"{path}"'

    yield "Look over scans.csv."
    yield "To build a model, write responder or non-responder in the 'response' column of patients.csv. Then:"
    yield f"  deltarad check {typed()} -o {typed('review')}"
    yield f"  deltarad run {typed()} -o {typed('results')}"
    yield "To score these patients with an existing model, add its clinical factors to patients.csv. Then:"
    yield f"  deltarad predict path/to/model.json {typed()} -o {typed('scores')}"
