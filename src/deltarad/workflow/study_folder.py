"""Finding a study's files."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from deltarad.cohort.reading import find_table, id_names, read_table
from deltarad.cohort.table import Table
from deltarad.errors import InputError
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.settings.study import Settings

SETTINGS_FILE = "study.toml"


@dataclass(frozen=True)
class StudyFolder:
    path: Path
    settings: Settings

    def has(self, stem: str) -> bool:
        return find_table(self.path, stem) is not None

    def read(self, stem: str, purpose: str) -> Table:
        found = find_table(self.path, stem)
        if found is None:
            raise InputError(f"{self.path} has no {stem}.csv (or .tsv or .xlsx). Add one, with {purpose}.")
        return read_table(found, id_names(self.settings.columns))

    def scan_table(self) -> Table:
        return self.read("scans", "the columns patient, timepoint, image and mask")


def open_study(study: str | PathLike[str], settings: SettingsSource, preset: str | None) -> StudyFolder:
    path = Path(study)
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Give the study's folder, which holds its tables.")
    own = next((file for file in path.iterdir() if file.name.lower() == SETTINGS_FILE), None)
    return StudyFolder(path, load_settings(own, settings, preset=preset))
