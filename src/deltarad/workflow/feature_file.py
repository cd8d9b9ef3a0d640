"""The one file that `extract` writes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from deltarad.cohort.measures import MEASUREMENT_LABELS
from deltarad.cohort.writing import write_csv
from deltarad.errors import InputError
from deltarad.features.catalogue import find_feature
from deltarad.workflow.lesion_columns import NAME_COLUMNS


def check_feature_file(path: Path) -> None:
    """A slip such as `-o scans.csv` must not cost the user a table, or columns that they added to ours."""
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise InputError(f"{path} is not a .csv file. Give the table a name that ends in .csv.")
    if path.exists() and path.stat().st_size:
        with path.open(encoding="utf-8", errors="replace") as file:
            header = set(file.readline().strip().split(","))
        others = header - {*NAME_COLUMNS, *MEASUREMENT_LABELS, "state", "role", "reader"}
        if not (set(MEASUREMENT_LABELS) <= header and all(map(find_feature, others))):
            raise InputError(
                f"{path} exists, and has columns that are not ours. Move it, or choose another name."
            )


def write_feature_file(features: pd.DataFrame, path: Path) -> None:
    """It takes the last one's place only when it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".deltarad-", dir=path.parent) as scratch:
        write_csv(features, whole := Path(scratch, path.name))
        check_feature_file(path)
        whole.replace(path)
