"""What a study's masks and headers show when they are set side by side."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from deltarad.cohort.lesion_table import Visit
from deltarad.errors import Problem, Problems, lesion_called, listing, two_lesions
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.scans import Inspected, Scan
from deltarad.study.visits import timepoint_key

LUNG_MM3, LUNG_HU = 300_000, -500


def check_outlines(inspected: Sequence[Inspected], dated: Collection[str], problems: Problems) -> None:
    """Record the faults that the masks and the DICOM headers show, with no voxel read."""
    for one in inspected:
        problems.add(*_detached_pieces(one), *outlined_twice(one), *_stray_organs(one))
    problems.add(*_series_problems(inspected, dated))


def _detached_pieces(one: Inspected) -> Iterator[Problem]:
    for row, found in one.measured:
        if row.is_target and found.detached:
            yield row.place.problem(
                "detached",
                f"{lesion_called(row.lesion)}: {found.detached}.",
                "Give each lesion its own label.",
            )


def outlined_twice(one: Inspected) -> Iterator[Problem]:
    """Find the targets that are one lesion under two names, which a sum of diameters would count twice."""
    targets = {id(found): row for row, found in one.measured if row.is_target}
    for row, found in one.measured:
        twin = None if found.repeats is None else targets.get(id(one.outline.lesions[found.repeats]))
        if row.is_target and twin and twin.lesion.casefold() != row.lesion.casefold():
            is_proposed = row.proposal and row.proposal.has_mask
            yield row.place.problem(
                "lesion-twice",
                f"{two_lesions(twin.lesion, row.lesion)} share most of the smaller one's voxels, so they "
                "are one lesion outlined twice.",
                "Reject one of them." if is_proposed else "Pick one of them in the 'label' column.",
            )


def _stray_organs(one: Inspected) -> Iterator[Problem]:
    for row, organs, labels in zip(one.scan.rows, one.outline.strays, one.outline.mask_labels, strict=True):
        if organs:
            others = listing(label for label in labels if label not in organs)
            yield row.place.problem(
                "organ",
                f"the mask outlines {listing(organs)}, which by name or size is an organ or a margin, and "
                f"would be taken for a lesion.{f' It also has {others}.' * bool(others)}",
                "Pick the lesions in the 'label' column, by name or by a pattern. Only if all really are "
                "lesions, * takes them all.",
            )


def _series_problems(inspected: Sequence[Inspected], dated: Collection[str]) -> Iterator[Problem]:
    """Find the DICOM scans that their headers show to be another patient's, or to be out of order.

    For the `dated` patients, the dates in the table outrank those in the headers.
    """
    series = [(one, details) for one in inspected if (details := one.outline.acquisition.series)]
    owners = {details.uid: one.scan for one, details in series if details.uid}
    baselines = {one.scan.patient: details for one, details in series if one.scan.visit is Visit.BASELINE}
    holders = {details.person: patient for patient, details in baselines.items()}
    for one, details in series:
        scan, baseline = one.scan, baselines.get(one.scan.patient, details)
        if details.person in holders and baseline.person != details.person:
            message = f"by its header, this scan is of patient {holders[details.person]}."
            yield scan.place.problem("other-patient", message, "Give each patient their own scans.")
        yield from _masks_of_other_scans(one, details.uid, owners)
        if scan.visit is Visit.FOLLOWUP and scan.patient not in dated and "" < details.date < baseline.date:
            yield scan.place.problem(
                "date",
                "by its header, this follow-up was made before the baseline.",
                "Swap the two time points; or, if the headers' dates were altered, give the true ones in a "
                "'date' column.",
            )


def _masks_of_other_scans(one: Inspected, own_uid: str, owners: Mapping[str, Scan]) -> Iterator[Problem]:
    for row, uids in zip(one.scan.rows, one.outline.drawn_on, strict=True):
        if own_uid not in uids and (others := [owners[uid] for uid in uids if uid in owners]):
            message = f"the mask was drawn on the scan of {others[0].place}, not on this one."
            yield row.place.problem("other-scan", message, "Give each scan its own mask.")


def header_doubts(inspected: Sequence[Inspected]) -> Iterator[tuple[str, str]]:
    """Yield each patient whose DICOM headers disagree, with a sentence for the review page."""
    people: dict[str, set[str]] = {}
    for one in inspected:
        if series := one.outline.acquisition.series:
            people.setdefault(one.scan.patient, set()).add(series.person)
    # Not a fault, since some anonymisers give every visit a new id.
    for patient in (patient for patient, ids in people.items() if len(ids) > 1):
        yield patient, "the scans’ headers have different patient ids, so check that they are of one person"
    for one in inspected:
        if any(map(one.outline.acquisition.is_other_than, one.outline.drawn_on)):
            yield (
                one.scan.patient,
                f"the mask at {one.scan.rows[0].timepoint} refers to another series than its scan",
            )


def organ_problems(observations: Sequence[Observation]) -> Iterator[Problem]:
    """Find the targets whose size and density are those of a lung."""
    for row in observations:
        lesion = row.record if row.visit is not None and row.is_target else None
        if lesion and lesion.modality == "ct" and lesion.volume_mm3 > LUNG_MM3 and lesion.mean_hu < LUNG_HU:
            yield row.place.problem(
                "organ",
                f"{lesion_called(row.lesion)} is {lesion.volume_mm3 / 1000:.0f} cm³ at {lesion.mean_hu:.0f} "
                "HU, which is lung and no lesion.",
                "Remove the row, or pick the lesion in the 'label' column.",
            )


def copied_scans(identities: Mapping[Scan, str]) -> Iterator[Problem]:
    """Find a scan that is listed twice: it would leak across the split, or show no change between visits."""
    first: dict[str, Scan] = {}
    for scan, identity in identities.items():
        earlier = first.setdefault(identity, scan)
        if len({(one.patient, timepoint_key(one.rows[0].timepoint)) for one in (earlier, scan)}) > 1:
            message = f"{scan.image.name} is the same scan as on {earlier.place}."
            yield scan.problem("copied", message, "Each patient and visit needs its own.")
