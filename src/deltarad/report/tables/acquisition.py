"""Scanner, kernel, slice thickness, and contrast or uptake time at each visit."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from deltarad.cohort.acquisition import NOT_RECORDED, SAME_UPTAKE_MINUTES, THICKNESS, UPTAKE, AcquisitionItem
from deltarad.errors import listing
from deltarad.report.blocks import Block, Items, Row, Table
from deltarad.report.number_text import DASH

MOST_VALUES = 12


def acquisition_blocks(items: Sequence[AcquisitionItem]) -> list[Block]:
    """Return the table of acquisition parameters, and the list of patients whose protocol changed."""
    totals = [sum(counts.values()) for counts in (items[0].baseline, items[0].followup)]
    columns = [f"{name} (n = {total})" for name, total in zip(("Baseline", "Follow-up"), totals, strict=True)]
    width = 4 if totals[1] else 2
    rows = [Row(row.cells[:width], row.style) for item in items for row in _item_rows(item, totals)]
    note = (
        "From the DICOM headers; other formats record only the spacing of the slices. A change of protocol "
        "between the visits alters texture features by itself."
    )
    if any(item.name == UPTAKE for item in items):
        note += f" Uptake time has changed if it differs by over {SAME_UPTAKE_MINUTES} minutes (PERCIST)."
    table = Table("acquisition", "Acquisition", ["", *columns, "Changed between visits"][:width], rows, note)
    return [table, *_protocol_changes(items)]


def _item_rows(item: AcquisitionItem, totals: Sequence[int]) -> Iterator[Row]:
    changed = f"{len(item.changed)} of {item.compared}" if item.compared else DASH
    yield Row([item.name, "", "", changed], "heading")
    for title, values in _grouped(item).items():
        counts = [sum(visit.get(value, 0) for value in values) for visit in (item.baseline, item.followup)]
        cells = [f"{n} ({n / total:.0%})" if total else "" for n, total in zip(counts, totals, strict=True)]
        yield Row([title, *cells, ""], "indented")


def _protocol_changes(items: Sequence[AcquisitionItem]) -> list[Block]:
    changes = [
        f"{item.name}: "
        + listing((f"{patient} ({how})" for patient, how in item.changed.items()), most=len(item.changed))
        for item in items
        if item.changed
    ]
    return [Items(changes, folded_under="The patients whose protocol changed")] if changes else []


def _grouped(item: AcquisitionItem) -> dict[str, list[str]]:
    """Return the values that each row counts, by its title. Rare values share a row if there are many."""
    counts = Counter(item.baseline) + Counter(item.followup)
    values = sorted(counts, key=lambda value: (value == NOT_RECORDED, -counts[value], value))
    shown, rest = (values, []) if len(values) <= MOST_VALUES else (values[:10], values[10:])
    if item.name == THICKNESS:
        shown.sort(key=lambda value: float(re.split("[ ,]", value)[0]))
    return {value: [value] for value in shown} | ({f"{len(rest)} others": rest} if rest else {})
