"""The outlines that a scan's mask holds, for a user who picks the lesions among them."""

from pathlib import Path

from deltarad.imaging.masks.naming import with_clean_names
from deltarad.imaging.opening import open_mask
from deltarad.record import Record
from deltarad.study.editing.mends import row_at, rows_of_mask
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.overview.roster import Entry


class LabelChoice(Record):
    name: str
    length_mm: float
    is_chosen: bool
    is_stray: bool
    """By its name or its size, it is an organ or a margin."""


def label_choices(folder: Path, entry: Entry, at: int) -> list[LabelChoice]:
    """List the outlines in row `at`'s mask. If the rows name no label, all likely lesions are chosen."""
    (mask,) = with_clean_names([open_mask(study_path(folder, row_at(entry, at)["mask"]))])
    strays, labels = mask.strays(), [row["label"] for row in rows_of_mask(entry, at)]
    picked = {segment.number for label in labels if label for segment in mask.pick(label)}
    return [
        LabelChoice(
            name=segment.name,
            length_mm=segment.length_mm(),
            is_chosen=segment.number in picked if all(labels) else segment.name not in strays,
            is_stray=segment.name in strays,
        )
        for segment in mask.segments
    ]
