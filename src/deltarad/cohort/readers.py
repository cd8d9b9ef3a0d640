"""Several readings of one lesion. One enters the models, and the rest show how reliable its features are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from deltarad.cohort.lesion_rows import LesionRow, State
from deltarad.cohort.table import level_key
from deltarad.cohort.visits import timepoint_key

PERTURBED = "perturbed"


def reading_key(row: LesionRow) -> tuple[str, int | str, str]:
    return row.patient, timepoint_key(row.timepoint), row.lesion.casefold()


def mark_repeats(rows: Sequence[LesionRow], preferred: str | None) -> list[LesionRow]:
    """The preferred reader's reading counts; failing that, the reading by whoever read the most patients."""
    readers = [level_key(row.reader) for row in rows]
    if len(set(readers)) < 2:
        return list(rows)
    patients = Counter(reader for reader, _ in set(zip(readers, (row.patient for row in rows), strict=True)))

    def rank(reader: str) -> tuple[bool, bool, int, str]:
        is_preferred = preferred is not None and reader == level_key(preferred)
        return not is_preferred, reader.startswith(PERTURBED), -patients[reader], reader

    chosen: dict[tuple[str, int | str, str], str] = {}
    for index in sorted(
        range(len(rows)), key=lambda at: (rows[at].state is State.UNEXPLAINED, rank(readers[at]))
    ):
        chosen.setdefault(reading_key(rows[index]), readers[index])
    return [
        row if chosen[reading_key(row)] == reader else replace(row, visit=None, is_repeat=True)
        for row, reader in zip(rows, readers, strict=True)
    ]


def perturbed_row(row: LesionRow, number: int) -> LesionRow:
    return replace(row, reader=f"{PERTURBED} {number}", visit=None, is_repeat=True)
