"""A study's patients as its tables list them. No scan is opened, and no outcome is kept."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from math import inf
from pathlib import Path

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import Problem, Problems
from deltarad.files import digest
from deltarad.settings.study import Settings
from deltarad.study.assessments.sdtm.records import SUBJECT
from deltarad.study.checks.centre_column import find_centre_column
from deltarad.study.columns import OF_PATIENTS, OF_SCANS, START, Meanings, id_names, understood
from deltarad.study.folder import SETTINGS_FILE, StudyFiles, open_study
from deltarad.study.ids import check_one_row_each, check_same_patients, stated_exclusions
from deltarad.study.lesions.path_names import natural_key
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.proposals.proposal import Proposal
from deltarad.study.proposals.table import open_proposals
from deltarad.study.visits import Timepoint, match_visits, timepoint_key
from deltarad.tables.reading import SUFFIXES, read_table
from deltarad.tables.table import Table

CONFIRMATIONS = ("confirmed_pairing", "confirmed_spacing")
"""The lists of patients under [visits]."""
_QUICK_BYTES = 5_000_000


@dataclass(frozen=True)
class ListedScan:
    """A row of the scans table as it is written. Empty cells are left out."""

    cells: Mapping[str, str]
    """By meaning, such as `image` or `state`."""
    own: Mapping[str, str] = field(default_factory=dict)
    """The user's other columns, by name."""
    visit: Visit | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    def __getitem__(self, meaning: str) -> str:
        return self.cells.get(meaning, "")

    def is_at(self, timepoint: str) -> bool:
        return timepoint_key(self["timepoint"]) == timepoint_key(timepoint)

    def changed(self, **cells: str) -> "ListedScan":
        merged = {meaning: text for meaning, text in {**self.cells, **cells}.items() if text}
        return ListedScan(merged, self.own, self.visit, self.line)


@dataclass(frozen=True)
class Entry:
    """All that the study's files say of one patient's scans."""

    patient: str
    rows: tuple[ListedScan, ...]
    """In order of time point, whatever their order in the table."""
    is_listed: bool
    """Whether the patients table has a row for them."""
    exclusion: str
    """The cell as it is written, which may also say no."""
    confirmed: frozenset[str]
    """Which of `CONFIRMATIONS` name the patient."""
    proposals: tuple[Proposal, ...]
    reading: str
    """A digest of the settings and assessments that bear on how scans are read."""

    @cached_property
    def version(self) -> str:
        """A digest that changes with this entry, and not with other patients' entries."""
        rows = [(sorted(row.cells.items()), sorted(row.own.items())) for row in self.rows]
        proposals = [{**vars(one), "line": None} for one in self.proposals]
        return _digest(rows, self.is_listed, self.exclusion, sorted(self.confirmed), proposals, self.reading)

    @property
    def timepoints(self) -> dict[Timepoint, str]:
        """Each of the patient's visits, as its first row spells it."""
        found: dict[Timepoint, str] = {}
        for name in filter(None, (row["timepoint"] for row in self.rows)):
            found.setdefault(timepoint_key(name), name)
        return found

    def files(self, folder: Path) -> set[Path]:
        typed = [row[kind] for row in self.rows for kind in ("image", "mask")]
        return {study_path(folder, one) for one in (*typed, *(one.mask for one in self.proposals)) if one}


@dataclass
class Roster:
    """The study's patients and their scans, as its tables list them."""

    folder: Path
    stamp: str
    """Of the study's files before they were read."""
    files: StudyFiles | None = None
    """None if the settings cannot be read."""
    patients: Table | None = None
    scans: Table | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    excluded: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @property
    def settings(self) -> Settings:
        return self.files.settings if self.files else Settings()

    @property
    def found_centre(self) -> str | None:
        """The column that a run takes for the centre if the settings name none."""
        return find_centre_column(self.patients, self.settings, self.excluded) if self.patients else None

    @property
    def centre(self) -> str | None:
        return self.settings.clinical.centre or self.found_centre

    @property
    def starts(self) -> dict[str, str]:
        """Each patient's start of treatment as it is written, if follow-ups are chosen by their days."""
        if not (self.settings.visits.days and self.patients and START in self.patients.meanings):
            return {}
        return dict(zip(self.patients.ids, self.patients.text_of(START), strict=True))

    @property
    def later_timepoints(self) -> list[str]:
        """The scans' time points that could be follow-ups, sorted by number or else as listed."""
        visits, names = self.settings.visits, dict[Timepoint, str]()
        listed = self.scans.text_of("timepoint") if self.scans else []
        used = set(map(timepoint_key, filter(None, listed))) - {timepoint_key(visits.baseline)}
        for name in (*visits.followups, *listed):
            names.setdefault(timepoint_key(name), name)
        keys = sorted(
            (key for key in names if key in used), key=lambda key: key if isinstance(key, int) else inf
        )
        return [names[key] for key in keys]

    @property
    def needs_draft(self) -> bool:
        return self.files is not None and not self.files.sources.keys() & {"scans", "features"}


def table_states(folder: Path) -> dict[str, os.stat_result]:
    """By name, the state of the settings and of each table in the folder."""
    with os.scandir(folder) as found:
        return {
            one.name: one.stat()
            for one in found
            if one.name.lower().endswith((*SUFFIXES, SETTINGS_FILE))
            and not one.name.startswith((".", "~"))
            and one.is_file()
        }


def stamp_of(folder: Path) -> str:
    """A digest that changes whenever a table or the settings do."""
    return _digest(sorted((name, _mark(folder / name, one)) for name, one in table_states(folder).items()))


def _mark(path: Path, state: os.stat_result) -> str:
    """A file's digest, or its size and time if it is large. Network drives keep only coarse times."""
    with suppress(OSError):  # another program is just saving it
        if state.st_size < _QUICK_BYTES:
            return digest(path)
    return f"{state.st_size} {state.st_mtime_ns}"


def current_roster(folder: Path) -> Roster:
    """As `read_roster`, but read again only if a file has changed."""
    return _kept_roster(folder, stamp_of(folder))


@lru_cache(maxsize=1)
def _kept_roster(folder: Path, _stamp: str) -> Roster:
    return read_roster(folder)


def read_roster(folder: Path) -> Roster:
    """Read the patients and their scans' rows. Problems are recorded in the roster, and never raised."""
    roster, problems = Roster(folder, stamp_of(folder)), Problems()
    with problems.gathering():
        files = roster.files = open_study(folder)
        patients, scans = (raw_table(files, stem) for stem in ("patients", "scans"))
        roster.patients, roster.scans = _meant(patients, OF_PATIENTS, files), _meant(scans, OF_SCANS, files)
        roster.entries = _entries(roster, patients, scans, _proposals(roster, files))
        if roster.patients:
            check_one_row_each(roster.patients, problems)
            roster.excluded = stated_exclusions(roster.patients, files.settings.columns)
        if roster.patients and roster.scans:
            check_same_patients(roster.patients, roster.scans, roster.excluded, problems)
    roster.problems = problems.errors
    return roster


def raw_table(files: StudyFiles, stem: str) -> Table | None:
    """One of the study's tables, with the user's own codes as they are written."""
    if stem not in files.sources:
        return None
    columns = files.settings.columns
    ids = (*id_names(columns), SUBJECT)
    return read_table(files.sources[stem], ids, encoding=columns.encoding, sheet=columns.sheet)


def _meant(table: Table | None, meanings: Meanings, files: StudyFiles) -> Table | None:
    return table and understood(table, meanings, files.settings.columns)


def _proposals(roster: Roster, files: StudyFiles) -> dict[str, list[Proposal]]:
    by_patient: dict[str, list[Proposal]] = {}
    if "proposals" in files.sources:
        with open_proposals(roster.folder, files.settings.columns) as sheet:
            for one in sheet.proposals:
                by_patient.setdefault(one.patient, []).append(one)
    return by_patient


def _entries(
    roster: Roster, patients: Table | None, scans: Table | None, proposals: Mapping[str, list[Proposal]]
) -> dict[str, Entry]:
    settings, exclusions = roster.settings, {}
    if patients and roster.patients:
        exclusions = dict(
            zip(patients.ids, patients.text(roster.patients.meanings.get("excluded")), strict=True)
        )
    rows = _listed_scans(scans, roster.scans, settings) if scans and roster.scans else {}
    confirmed = {key: set(getattr(settings.visits, key)) for key in CONFIRMATIONS}
    visits = settings.visits.model_dump(exclude=set(CONFIRMATIONS))
    codes = settings.columns.values, settings.columns.nodes
    # Assessments may say why a lesion has no outline.
    sources = roster.files.sources if roster.files else {}
    paths = [Path(str(sources[stem])) for stem in ("assessments", "tr") if stem in sources]
    assessed = [_mark(path, path.stat()) for path in paths]
    reading = _digest(
        visits, codes, assessed, roster.starts, settings.extraction, settings.seeded_perturbation
    )
    return {
        patient: Entry(
            patient,
            tuple(sorted(rows.get(patient, ()), key=_row_order)),
            patient in exclusions,
            exclusions.get(patient, ""),
            frozenset(key for key in CONFIRMATIONS if patient in confirmed[key]),
            tuple(proposals.get(patient, ())),
            reading,
        )
        for patient in sorted({*exclusions, *rows}, key=lambda name: (natural_key(name), name))
    }


def _listed_scans(raw: Table, meant: Table, settings: Settings) -> dict[str, list[ListedScan]]:
    texts = {column: raw.text(column) for column in raw.columns}
    others = [column for column in texts if column not in (raw.id_column, *meant.meanings.values())]
    timepoints = meant.text_of("timepoint") if "timepoint" in meant.meanings else ["baseline"] * len(raw)
    rows: dict[str, list[ListedScan]] = {}
    for at, visit in enumerate(match_visits(timepoints, settings.visits)):
        cells = {meaning: text for meaning, column in meant.meanings.items() if (text := texts[column][at])}
        own = {column: text for column in others if (text := texts[column][at])}
        rows.setdefault(raw.ids[at], []).append(ListedScan(cells, own, visit, int(raw.lines[at])))
    return rows


def _row_order(row: ListedScan) -> tuple[object, ...]:
    key = timepoint_key(row["timepoint"])
    names = [natural_key(row[meaning]) for meaning in ("mask", "label", "lesion")]
    return isinstance(key, str), key, not row["image"], names, sorted(row.cells.items())


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]
