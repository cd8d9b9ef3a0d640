"""How the study's tables were read, and when its patients were scanned."""

from collections.abc import Sequence

import numpy as np

from deltarad.cohort.cohort import ScanInterval
from deltarad.errors import counted
from deltarad.report.blocks import Block, Row, Table
from deltarad.tables.accounts import TableAccount

_INTERVALS = {
    "baseline_day": "Start of treatment to baseline",
    "followup_day": "Start of treatment to follow-up",
    "interval_days": "Baseline to follow-up",
}


def account_blocks(tables: Sequence[TableAccount]) -> list[Block]:
    rows = []
    for table in tables:
        rows.append(Row([f"{table.title} ({counted(table.rows, 'row')})", "", "", ""], "heading"))
        rows += [
            Row([one.name, one.meaning, one.unit, str(one.missing)], "indented") for one in table.in_brief()
        ]
    note = " ".join(
        [
            "columns.csv lists every column.",
            *(f"{table.title}: {' '.join(table.unused)}" for table in tables if table.unused),
        ]
    )
    columns = ["Column", "Taken as", "Unit", "Missing values"]
    return (
        [Table("columns", "How each column was understood", columns, rows, note, text_columns=3)]
        if rows
        else []
    )


def interval_blocks(intervals: Sequence[ScanInterval]) -> list[Block]:
    rows = []
    for name, title in _INTERVALS.items():
        if days := [day for one in intervals if (day := getattr(one, name)) is not None]:
            least, lower, median, upper, most = (
                f"{value:.0f}".replace("-", "−")
                for value in np.quantile(days, np.linspace(0, 1, 5)).round() + 0
            )
            rows.append(Row([title, str(len(days)), median, f"{lower} to {upper}", f"{least} to {most}"]))
    columns, note = (
        ["Days from", "Patients", "Median", "Quartiles", "Range"],
        "intervals.csv gives these days for each patient.",
    )
    return [Table("intervals", "When the scans were made", columns, rows, note)] if rows else []
