"""The rows of a drafted `scans.csv`, and notes on those that need the user's attention."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from deltarad.commands.init.finding import FoundScan
from deltarad.commands.init.lesion_names import Masked
from deltarad.commands.init.pairing import MaskRow
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.unoutlined import Listing
from deltarad.errors import listing

REQUIRED_COLUMNS = ["patient", "timepoint", "image", "mask"]
_COLUMNS = [*REQUIRED_COLUMNS, "label", "lesion", "state", "date", "acquisition"]


def scan_frame(
    patients: dict[str, Patient], listed: Listing, masked: Masked, *, prefix: Path
) -> pd.DataFrame:
    """The table, without optional columns that are empty. `prefix` leads from the study to the export."""
    frame = pd.DataFrame(
        dict.fromkeys(_COLUMNS, "") | {"patient": name} | row
        for name, patient in patients.items()
        for row in _patient_rows(patient, listed, masked, prefix)
    )
    return frame[
        [name for name in frame if name in (*REQUIRED_COLUMNS, "lesion", "state") or frame[name].any()]
    ]


def _patient_rows(
    patient: Patient, listed: Listing, masked: Masked, prefix: Path
) -> Iterator[dict[str, str]]:
    visits = listed.visits[patient]
    has_several = any(len(masked.get(scan, ())) > 1 for scan in visits)
    # An anonymiser may have given every visit one date.
    has_dates = len({scan.date for scan in visits}) == len(set(visits.values()))
    for scan, visit in sorted(visits.items(), key=lambda pair: pair[1] or 0):
        masks = masked.get(scan, [])
        cells = {
            "timepoint": {None: "", 0: "baseline", 1: "followup"}.get(visit, f"T{visit}"),
            "image": (prefix / _image_path(scan, masks)).as_posix(),
            "date": scan.date if has_dates else "",
            "acquisition": listed.acquisitions.get(scan, ""),
        }
        if not masks:
            yield cells
        for row in masks:
            lesion = row.lesion if has_several else ""
            yield cells | {"mask": (prefix / row.mask.path).as_posix(), "label": row.label, "lesion": lesion}


def _image_path(scan: FoundScan, masks: list[MaskRow]) -> str:
    """A folder of several series will do only if every mask says which of them it was drawn on."""
    refers = masks and scan.header and all(scan.header.series in row.mask.drawn_on for row in masks)
    return scan.path if refers else scan.alone


def visit_notes(patients: dict[str, Patient], listed: Listing, masked: Masked) -> Iterator[str]:
    """Yield a note on the scans that have no order, no mask or only marks, or that were chosen from a tie."""
    visits = {name: listed.visits[patient] for name, patient in patients.items()}

    def owners(scans: Collection[FoundScan]) -> list[str]:
        return [name for name, own in visits.items() if any(scan in scans for scan in own)]

    if unordered := [name for name, own in visits.items() if None in own.values()]:
        yield f"Nothing says which scan came first, so fill in the timepoints of: {listing(unordered)}."
    if bare := Counter(name for name, own in visits.items() for scan in own if scan not in masked):
        yield (
            f"Scans with no mask yet are listed with an empty 'mask' ({bare.total()}), for: {listing(bare)}. "
            "Outline them with `deltarad open` or `deltarad track`. `run` waits for those at baseline and "
            "follow-up, and not for later ones; to go on without one, remove its row."
        )
    marked = {scan for scan, rows in masked.items() if rows[0].mask.is_markups}
    if names := owners(marked):
        yield (
            f"3D Slicer's lines or points stand in place of a mask for: {listing(names)}. "
            "`deltarad track` outlines the lesions that they mark."
        )
    if tied := owners(listed.tied):
        yield (
            "A visit has several series that seem equally good, such as phases that nothing names, and the "
            f"first is listed. Look at those of: {listing(tied)}."
        )
