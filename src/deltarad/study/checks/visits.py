"""Scans compared within and between patients, for a lost voxel size or another scale of values."""

from collections.abc import Iterator, Sequence

import numpy as np

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import Place, Problem, listing
from deltarad.features.record import Acquisition, ScanRecord
from deltarad.features.refusals.recognition import unlike_values
from deltarad.settings.study import Settings
from deltarad.study.lesions.scans import Scan

MOST_PATIENTS = 0.8
# At 1 mm these would span more than a scanner's usual field of view, which ends at 500 mm.
_SCANNER_MATRICES = ((512, 512), (768, 768), (1024, 1024))
_SPACING_REMEDY = (
    "Convert it again from DICOM. If it really was resampled to 1 mm, list the patient under [visits] "
    "confirmed_spacing."
)


def compare_visits(
    records: Sequence[tuple[Scan, ScanRecord]], settings: Settings, *, among_patients: bool
) -> Iterator[Problem]:
    """Compare each follow-up scan with its baseline, and if `among_patients` with the others' scans."""
    baselines = {scan.patient: (scan, record) for scan, record in records if scan.visit is Visit.BASELINE}
    found: list[Problem] = []
    for later in records:
        if later[0].visit is Visit.FOLLOWUP and (earlier := baselines.get(later[0].patient)):
            found += _compare_pair(earlier, later, settings)
    yield from found
    settled = {one.patient for one in found} | set(settings.visits.confirmed_spacing)
    yield from _bare_scanner_matrices([pair for pair in records if pair[0].patient not in settled])
    if among_patients:
        yield from _doubt_bare_scans(records, len(baselines), settings)
        yield from _maps_among_z_scores(list(baselines.values()))


def _bare_scanner_matrices(records: Sequence[tuple[Scan, ScanRecord]]) -> Iterator[Problem]:
    """Find the scans that have a scanner's matrix and no geometry, even if every visit is like that."""
    for scan, record in records:
        own = record.acquisition
        if own.is_at_origin and _is_unit(own) and own.size[:2] in _SCANNER_MATRICES:
            yield scan.place.problem(
                "spacing-lost",
                f"this scan has a scanner's matrix of {own.size[0]} x {own.size[1]}, but voxels of exactly "
                "1 mm and no position, so it seems to have been saved without its voxel size.",
                _SPACING_REMEDY,
            )


def _maps_among_z_scores(baselines: Sequence[tuple[Scan, ScanRecord]]) -> Iterator[Problem]:
    """Refuse a study in which some patients' values are kept and others' become z-scores."""
    kept = sorted(scan.patient for scan, record in baselines if not record.values.is_normalised)
    if 0 < len(kept) < len(baselines):
        yield Place().problem(
            "other-scale",
            f"The scans of {len(kept)} of the {len(baselines)} patients are quantitative maps by their "
            f"headers, so they keep their values while the others' become z-scores: {listing(kept)}.",
            "If all the scans are such maps, as when some are in NIfTI, set [extraction] intensities = "
            '"native". Otherwise give scans of one kind.',
        )


def _compare_pair(
    baseline: tuple[Scan, ScanRecord], followup: tuple[Scan, ScanRecord], settings: Settings
) -> Iterator[Problem]:
    (earlier, before), (later, after) = baseline, followup
    if unlike := unlike_values(before.values, after.values, settings.extraction.modality):
        yield later.place.problem(
            "other-scale", f"{unlike}.", "Give both scans as the scanner exported them."
        )
    if later.patient in settings.visits.confirmed_spacing:
        return
    for scan, own, other in ((later, after, before), (earlier, before, after)):
        if _has_lost_spacing(own.acquisition, other.acquisition):
            spacing = " x ".join(f"{side:.3g}" for side in other.acquisition.spacing_mm)
            yield scan.place.problem(
                "spacing-lost",
                f"this scan has voxels of exactly 1 mm, where the other visit has {spacing} mm, so it "
                "seems to have been saved without its voxel size.",
                _SPACING_REMEDY,
            )


def _doubt_bare_scans(
    records: Sequence[tuple[Scan, ScanRecord]], patients: int, settings: Settings
) -> Iterator[Problem]:
    """Warn if a few patients' scans have no geometry, while most patients' have."""
    bare = {
        scan.patient for scan, one in records if one.acquisition.is_at_origin and _is_unit(one.acquisition)
    } - set(settings.visits.confirmed_spacing)
    if 0 < len(bare) <= (1 - MOST_PATIENTS) * patients:
        message = (
            "These patients' scans have voxels of exactly 1 mm and no position, unlike the others': "
            f"{listing(sorted(bare))}."
        )
        yield Place().doubt("spacing-lost", message, "Check that they were saved with their voxel size.")


def _is_unit(scan: Acquisition) -> bool:
    """Whether the scan is no DICOM series and has voxels of exactly 1 mm."""
    return scan.series is None and all(abs(side - 1) <= 1e-6 for side in scan.spacing_mm)


def _has_lost_spacing(scan: Acquisition, other: Acquisition) -> bool:
    """Whether `scan` seems to have been saved as a bare array, going by the other visit's."""
    if not _is_unit(scan) or _is_unit(other):
        return False
    # Resampling keeps a scan's position and changes its matrix. Saving a bare array does the opposite.
    has_other_pixels = not np.allclose(other.spacing_mm[:2], 1, atol=0.02)
    is_same_matrix = scan.size[:2] == other.size[:2] and (has_other_pixels or scan.size == other.size)
    return is_same_matrix or (scan.is_at_origin and not other.is_at_origin)
