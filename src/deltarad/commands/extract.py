"""`extract`: features, one row for each lesion."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.cohort.measures import record_values
from deltarad.commands.one_scan import check_and_warn, scan_request
from deltarad.errors import InputError
from deltarad.features.record import ScanRecord, Source
from deltarad.features.scan import extract_scan
from deltarad.imaging.privacy.pseudonyms import pseudonym_or_none
from deltarad.results.lesions import as_frame
from deltarad.settings.loading import SettingsSource, load_settings
from deltarad.settings.study import Settings
from deltarad.study.lesions.readers import PERTURBED


def extract(
    image: Source,
    mask: "Source | None" = None,
    *,
    labels: Sequence[int | str] = (),
    spacing_mm: Sequence[float] | None = None,
    acquisition: int | str | None = None,
    preset: str | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Compute the features of each lesion in one scan, or in all the scans of a study.

    Parameters:
        image: A path, a SimpleITK image, or an array in z, y, x order. Or, with no `mask`, a study's folder.
        mask: The lesions' mask, in any of the same forms.
        labels: The names or numbers of the mask's labels to use. By default, all of them.
        spacing_mm: The voxel size of arrays, as x, y, z.
        acquisition: Which of several in one DICOM series to use.
        preset: `"standard"` or `"paper"`, in place of the one in the settings.
        settings: A TOML file or a dict like one, with the keys of `study.toml`.
        jobs: For a study, the worker processes. By default, one for each core.
        scheduler: For a study, the address of a Dask cluster to extract on.

    Returns:
        A DataFrame with a row for each lesion and visit, laid out as `lesions.csv`. For a study it also has
        the columns of its own `features.csv`, and the `date` that `scans.csv` gives each scan.

    Raises:
        InputError: With every problem that was found in the input.

    Examples:
        >>> features = deltarad.extract("ct.nii.gz", "mask.nii.gz")
        >>> features[["lesion", "long_axis_mm", "morph_sphericity"]]
    """
    if mask is None:
        if not isinstance(image, str | PathLike) or not Path(image).is_dir() or labels:
            raise InputError("Give an image and its mask, or a study's folder alone and without labels.")
        return _extract_study(image, settings, preset, jobs, scheduler)
    chosen = load_settings(settings, preset=preset)
    request = scan_request(image, mask, labels, spacing_mm, acquisition)
    record = extract_scan(
        request, chosen.extraction, perturbation=chosen.seeded_perturbation, fingerprint=False
    )
    check_and_warn(request, record, ((one.name, one.steps + one.doubts) for one in record.lesions))
    patient = (pseudonym_or_none(image) if isinstance(image, str | PathLike) else None) or "1"
    return _scan_frame(patient, record, chosen)


def _scan_frame(patient: str, record: ScanRecord, settings: Settings) -> pd.DataFrame:
    """Make a row for each lesion, followed by one for each of its perturbed copies."""
    lesions = [
        one
        for lesion in record.lesions
        for one in (lesion, *(replace(lesion, features=copy) for copy in lesion.perturbed))
    ]
    names = [patient] * len(lesions), ["baseline"] * len(lesions), [lesion.name for lesion in lesions]
    frame = as_frame(names, record_values(lesions, settings.extraction), settings.extraction)
    if copies := settings.perturbation.copies:
        readers = ["", *(f"{PERTURBED} {number + 1}" for number in range(copies))]
        frame["reader"] = readers * len(record.lesions)
    return frame


def _extract_study(
    folder: str | PathLike[str],
    settings: SettingsSource,
    preset: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> pd.DataFrame:
    # One scan needs none of these, which are slow to import.
    from deltarad.commands.study_features import study_frame
    from deltarad.execution.cluster import as_workers_see, cluster_or
    from deltarad.execution.workers import worker_pool
    from deltarad.study.folder import open_study
    from deltarad.study.loading import load_study
    from deltarad.study.study import Requirements

    files = open_study(as_workers_see(folder, scheduler), settings, preset)
    with worker_pool(jobs) as local, cluster_or(local, scheduler) as executor:
        study = load_study(files, Requirements(visits=(), outcome="none"), executor)
    study.problems.raise_if_any()
    for remark in study.problems.remarks:
        logging.getLogger("deltarad").warning(remark)
    return study_frame(study, files)
