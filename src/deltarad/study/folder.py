"""Finding a study's tables, and reading each once."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from deltarad.cohort.lesion_table import MeasureSet
from deltarad.errors import WHOLE_STUDY, InputError, Problem, Problems, Severity, listing
from deltarad.settings.loading import SettingsSource, load_settings, load_variants
from deltarad.settings.study import Settings
from deltarad.study.assessments.sdtm.domains import sdtm_assessments
from deltarad.study.assessments.sdtm.records import SUBJECT
from deltarad.study.columns import (
    OF_ASSESSMENTS,
    OF_DEMOGRAPHICS,
    OF_FEATURES,
    OF_LABS,
    OF_PATIENTS,
    OF_SCANS,
    Meanings,
    id_names,
    understood,
)
from deltarad.study.lesions.exports import (
    FILE_COLUMNS,
    with_lesions_from_labels,
    with_patients_from_paths,
    with_pseudonyms,
)
from deltarad.study.study import Requirements
from deltarad.study.survival import SAYS_DEATH
from deltarad.tables.numbers import read_by_id
from deltarad.tables.reading import SUFFIXES, TableSource, find_table, read_table
from deltarad.tables.table import Table, name_key

SETTINGS_FILE = "study.toml"
WIDE = "table"
"""The name of a source with one row for each patient, and the features in it."""
_STEMS = ("patients", "scans", "features", "assessments", "labs", "tu", "tr", "dm", "marks", "proposals")


@dataclass(frozen=True)
class StudyFiles:
    settings: Settings
    sources: Mapping[str, TableSource]
    """By the stem of the file's name."""
    folder: Path | None = None
    id_column: str | None = None
    """Set if no other column will do for the ids."""
    variants: Mapping[str, Settings | InputError] = field(default_factory=dict)
    is_variant: bool = False

    @property
    def is_whole_study(self) -> bool:
        """Whether these are the folder's own tables, and no selection from them or variant of the study."""
        are_files = all(isinstance(source, Path) for source in self.sources.values())
        return self.folder is not None and are_files and not self.is_variant

    @property
    def has_assessments(self) -> bool:
        return "assessments" in self.sources or "tr" in self.sources


@dataclass(frozen=True)
class Tables:
    patients: Table | None = None
    scans: Table | None = None
    features: Table | None = None
    assessments: Table | None = None
    is_wide: bool = False
    domains: Mapping[str, Table] = field(default_factory=dict)
    """SDTM's, as they were before they became `assessments`."""
    own_features: Table | None = None
    """A features table that stands beside the scans, and only adds to what is extracted from them."""
    labs: Table | None = None

    @property
    def lesions(self) -> Table | None:
        return self.scans or self.features

    def with_lesions(self, table: Table) -> "Tables":
        return replace(self, scans=table) if self.scans else replace(self, features=table)

    def as_read(self) -> dict[str, Table]:
        """Each of the user's tables once, by its part in the study."""
        parts = {
            "patients": None if self.patients is self.features else self.patients,
            "scans": self.scans,
            WIDE if self.is_wide else "features": self.features or self.own_features,
            "labs": self.labs,
            "assessments": None if self.domains else self.assessments,
        }
        return {part: table for part, table in parts.items() if table} | dict(self.domains)


def find_settings(folder: Path) -> Path | None:
    return next((file for file in folder.iterdir() if file.name.lower() == SETTINGS_FILE), None)


def find_sources(folder: Path) -> dict[str, TableSource]:
    if not folder.is_dir():
        remedy = "Give the study's folder, which holds its tables."
        raise WHOLE_STUDY.error("no-study", f"{folder} is not a folder.", remedy)
    return {stem: found for stem in _STEMS if (found := find_table(folder, stem))}


def note_other_tables(files: StudyFiles, problems: Problems) -> None:
    """Note the folder's unread tables, whose names stay out of results. Refuse one about deaths."""
    read = {source for source in files.sources.values() if isinstance(source, Path)}
    others = sorted(
        path.name
        for path in (files.folder.iterdir() if files.folder and read else ())
        if path.name.lower().endswith(SUFFIXES) and path not in read and not path.name.startswith((".", "~"))
    )
    if deaths := [name for name in others if files.has_assessments and SAYS_DEATH.search(name.casefold())]:
        remedy = "Put the dates into a death_date column of patients.csv, and move that file away."
        problems.add(
            WHOLE_STUDY.problem(
                "lookalike", f"{listing(deaths)} is not read, but seems to tell who died.", remedy
            )
        )
    if others:
        public = f"Other tables in the study's folder are not read ({len(others)})"
        problems.add(
            Problem(
                "unused", f"{public}: {listing(others)}.", severity=Severity.NOTE, public_text=f"{public}."
            )
        )


def open_study(
    study: str | PathLike[str], settings: SettingsSource = None, preset: str | None = None
) -> StudyFiles:
    """Find a study's tables and load its settings, without reading any table."""
    folder = Path(study)
    sources = find_sources(folder)
    layers = find_settings(folder), settings
    chosen = load_settings(*layers, preset=preset)
    return StudyFiles(chosen, sources, folder, variants=load_variants(*layers, preset=preset))


def read_tables(files: StudyFiles, needs: Requirements) -> Tables:
    """Read each table that `needs` calls for, and raise the faults of all of them at once."""
    sources, ids, problems = files.sources, id_names(files.settings.columns), Problems()
    found: dict[str, Table] = {}
    domains: dict[str, Table] = {}
    parts = {"patients": OF_PATIENTS, "scans": OF_SCANS, "assessments": OF_ASSESSMENTS}
    for stem, meanings in (parts | {"labs": OF_LABS} if needs.visits else parts).items():
        with problems.gathering():
            if stem in sources:
                found[stem] = _prepared(_read(files, stem, (*ids, SUBJECT)), meanings, files, needs)
    with problems.gathering():
        if WIDE in sources:
            found["features"] = _read_wide(files, needs)
            found.setdefault("patients", found["features"])
        elif "features" in sources and needs.visits:
            part = "own_features" if "scans" in sources else "features"
            found[part] = _read_features(files, needs, found.get("patients"))
    with problems.gathering():
        _check_sources(files, needs)
        if "tr" in sources:
            domains = _read_domains(files, needs)
            joined = sdtm_assessments(domains, files.settings.response.reader)
            found["assessments"] = understood(joined, OF_ASSESSMENTS, files.settings.columns)
    problems.raise_if_any()
    return Tables(**found, is_wide=WIDE in sources, domains=domains)


def _read(files: StudyFiles, stem: str, ids: Sequence[str]) -> Table:
    columns = files.settings.columns
    return read_table(files.sources[stem], ids, encoding=columns.encoding, sheet=columns.sheet)


def _prepared(table: Table, meanings: Meanings, files: StudyFiles, needs: Requirements) -> Table:
    """Apply `[columns]`. New patients' rows are read by id, so that none bears on another's score."""
    table = understood(table, meanings, files.settings.columns)
    return read_by_id(table) if needs.is_scoring else table


def _read_wide(files: StudyFiles, needs: Requirements) -> Table:
    columns = files.settings.columns
    table = _read(files, WIDE, [files.id_column] if files.id_column else (*id_names(columns), *FILE_COLUMNS))
    is_chosen = name_key(table.id_column) == name_key(files.id_column or columns.patient)
    return _prepared(with_pseudonyms(table, is_chosen=is_chosen), OF_PATIENTS, files, needs)


def _read_features(files: StudyFiles, needs: Requirements, patients: Table | None) -> Table:
    """Read the features table. Without a column of ids, its file paths must name the patients."""
    columns = files.settings.columns
    table = _read(files, "features", (*id_names(columns), *FILE_COLUMNS))
    if patients is not None and not table.find(*id_names(columns)):
        table = with_patients_from_paths(understood(table, OF_FEATURES, columns), patients)
    return with_lesions_from_labels(_prepared(table, OF_FEATURES, files, needs))


def _read_domains(files: StudyFiles, needs: Requirements) -> dict[str, Table]:
    return {
        stem: _prepared(_read(files, stem, [SUBJECT]), OF_DEMOGRAPHICS if stem == "dm" else {}, files, needs)
        for stem in ("tu", "tr", "dm")
        if stem in files.sources
    }


def _check_sources(files: StudyFiles, needs: Requirements) -> None:
    """Refuse a study that lacks a table which is needed, or that has half of an SDTM export."""
    sources, folder, problems = files.sources, files.folder, Problems()
    if WIDE in sources:
        return
    for stem, purpose in _needed_tables(needs, has_features="features" in sources):
        if stem not in sources:
            message = f"{folder} has no {stem}.csv (or .tsv or .xlsx)."
            problems.add(WHOLE_STUDY.problem("no-table", message, f"Add one, with {purpose}."))
    if "tr" in sources and ("tu" not in sources or "assessments" in sources):
        remedy = "SDTM needs a tu table beside it, and no assessments table."
        problems.add(WHOLE_STUDY.problem("two-tables", f"{folder} has a tr table.", remedy))
    problems.raise_if_any()


def _needed_tables(needs: Requirements, *, has_features: bool) -> Iterator[tuple[str, str]]:
    """Yield the stem of each table that must be there, with what it holds."""
    if needs.is_training or (needs.is_scoring and not has_features):
        yield "patients", "one row for each patient: the id, any clinical factors and any outcome"
    features = needs.features
    needs_lesions = features.measures if isinstance(features, MeasureSet) else features == "all"
    if needs_lesions and not (needs.visits and has_features):
        yield "scans", "the columns patient, timepoint, image and mask"
