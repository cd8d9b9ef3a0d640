"""`extract`: features, one row for each lesion."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.cohort.lesion_rows import LesionRow, State
from deltarad.cohort.scans import nothing_outlined, read_scan_list
from deltarad.cohort.table import tidy_name
from deltarad.cohort.tracking import track_lesions
from deltarad.cohort.visits import Visit
from deltarad.errors import InputError, Problems
from deltarad.features.record import MaskRequest, ScanRequest, Source
from deltarad.features.scan import extract_scan
from deltarad.imaging.readers.archive import exists
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.workflow.lesion_frame import lesion_frame, measurements_of
from deltarad.workflow.scan_study import measured_lesions
from deltarad.workflow.scanning import ScanReader
from deltarad.workflow.study_folder import StudyFolder, open_study
from deltarad.workflow.workers import log, worker_pool


def extract(
    image: Source,
    mask: "Source | None" = None,
    *,
    labels: Sequence[int | str] = (),
    spacing_mm: Sequence[float] | None = None,
    preset: str | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
) -> pd.DataFrame:
    """The features of each lesion in `mask`; or, given a study's folder alone, in each of its scans.

    `image` and `mask` are paths, SimpleITK images, or arrays in z, y, x order with `spacing_mm` as
    x, y, z. `labels` picks some of the mask's labels. `settings` is a TOML file or a dict like one.
    """
    if mask is None:
        if not isinstance(image, str | PathLike) or not Path(image).is_dir() or labels:
            raise InputError("Give an image and its mask, or a study's folder alone and without labels.")
        return _extract_study(open_study(image, settings, preset), jobs)
    extraction = load_settings(settings, preset=preset).extraction
    wanted = [labels] if isinstance(labels, int | str) else labels
    picked = list(dict.fromkeys(tidy_name(str(label)) for label in wanted))
    masks = tuple(MaskRequest(mask, label) for label in picked) or (MaskRequest(mask),)
    record = extract_scan(
        ScanRequest(image, masks, None if spacing_mm is None else tuple(spacing_mm)), extraction
    )
    if any(map(record.acquisition.is_other_than, record.drawn_on)):
        log.warning(f"{mask} refers to another series than {image}. Check that it was drawn on this one.")
    answered = {lesion.mask_index for lesion in record.lesions}
    if lacking := [index for index in range(len(masks)) if index not in answered]:
        raise InputError(*(nothing_outlined(masks[index], record.mask_labels[index]) for index in lacking))
    patient = Path(Path(image).name.removesuffix(".gz")).stem if isinstance(image, str | PathLike) else "1"
    rows = [
        LesionRow(patient, "baseline", Visit.BASELINE, lesion.name, State.MEASURED, True, "")
        for lesion in record.lesions
    ]
    return lesion_frame(rows, measurements_of(record.lesions, extraction))


def _extract_study(study: StudyFolder, jobs: int | None) -> pd.DataFrame:
    settings = study.settings
    problems = Problems()
    listed = read_scan_list(study.scan_table(), study.path, settings.visits, problems)
    for scan in listed.scans:
        for path in {scan.image, *(Path(str(mask.source)) for mask in scan.masks)}:
            if not exists(path):
                problems.add(f"{scan.place}: {path}: no such file. Correct the path.")
    problems.raise_if_any()
    with worker_pool(jobs) as executor:
        records = ScanReader(settings.extraction, executor).extract(listed.scans, problems)
    found = measured_lesions(records, listed.statements, problems)
    rows, measured = (
        [row for row, _ in found],
        measurements_of([one for _, one in found], settings.extraction),
    )
    # Whether the visits pair up is for `run` to judge. Only a mask that gave no row at all is a fault here.
    tracks = track_lesions(rows, Problems(), absent_means_vanished=settings.visits.absent_means_vanished)
    stated = {
        (row.patient, row.timepoint) for row in rows if row.state not in (State.MEASURED, State.UNEXPLAINED)
    }
    followed = {track.patient for track in tracks}
    for row in rows:
        is_explained = row.patient in followed if row.visit else (row.patient, row.timepoint) in stated
        if row.state is State.UNEXPLAINED and not is_explained:
            problems.add(f"{row.place}: the mask lacks the lesion. Outline it, or give the row a state.")
    problems.raise_if_any()
    return lesion_frame(rows, measured, tracks)
