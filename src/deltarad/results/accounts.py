"""How the study's tables and scans were read, and when each patient was scanned, as files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from deltarad.study.followups.history import lesions_at_every_visit
from deltarad.study.lesions.lesion import adjustments
from deltarad.study.study import Study
from deltarad.tables.accounts import TableAccount
from deltarad.tables.writing import write_csv


def column_frame(tables: Sequence[TableAccount]) -> pd.DataFrame:
    rows = [
        (table.table, one.name, one.meaning, one.unit, one.missing)
        for table in tables
        for one in table.columns
    ]
    return pd.DataFrame(rows, columns=["table", "column", "meaning", "unit", "missing"])


def write_accounts(study: Study, folder: Path) -> None:
    write_csv(column_frame(study.tables), folder / "columns.csv")
    intervals = [
        dict(one.intervals[patient]) | ({"visit": one.settings.visits.followup} if study.earlier else {})
        for one in (*study.earlier, study)
        for patient in sorted(one.intervals)
    ]
    if intervals:
        write_csv(pd.DataFrame(intervals, dtype=object), folder / "intervals.csv")
    if adjusted := [
        (one.patient, one.timepoint, one.lesion, text)
        for one, text in adjustments(lesions_at_every_visit(study))
    ]:
        write_csv(
            pd.DataFrame(adjusted, columns=["patient", "timepoint", "lesion", "adjustment"]),
            folder / "adjustments.csv",
        )
