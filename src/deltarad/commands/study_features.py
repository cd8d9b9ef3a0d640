"""The table that `extract STUDY` returns: the extracted features, the study's own, and the scans' dates."""

from dataclasses import replace

import numpy as np
import pandas as pd

from deltarad.errors import InputError
from deltarad.execution.progress import log
from deltarad.results.lesions import lesion_frame, listed_readings
from deltarad.study.folder import StudyFiles, read_tables
from deltarad.study.followups.landmarks import with_plain_dates
from deltarad.study.lesions.own_features import read_own_features
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import Timepoint, read_timepoints, timepoint_key


def study_frame(study: Study, files: StudyFiles) -> pd.DataFrame:
    """Join the extracted features, the study's own and the dates. A faulty `features.csv` is left out."""
    frame = lesion_frame(study.lesions, files.settings.extraction)
    try:
        frame = pd.concat(
            [frame, _own_features(study, _only(files, "scans", "patients", "features"))], axis=1
        )
    except InputError as error:
        log.warning(f"The study's features table is not joined. {error}")
    dates = _dates(_only(files, "scans"))
    visits = zip(frame["patient"], map(timepoint_key, frame["timepoint"]), strict=True)
    return frame.assign(date=[dates.get(visit, "") for visit in visits]) if dates else frame


def _only(files: StudyFiles, *stems: str) -> StudyFiles:
    return replace(files, sources={stem: files.sources[stem] for stem in stems if stem in files.sources})


def _own_features(study: Study, files: StudyFiles) -> pd.DataFrame | None:
    if "features" not in files.sources:
        return None
    needs = Requirements(outcome="none")
    tables = read_tables(files, needs)
    assert tables.own_features is not None and tables.scans is not None
    own = read_own_features(study, tables.own_features, tables.scans, needs)
    assert own is not None
    readings = listed_readings(study.lesions)
    study.problems.add(*own.unmatched(readings))
    study.problems.raise_if_any()
    values = np.reshape([own.values(one) for one in readings], (len(readings), len(own.measures)))
    return pd.DataFrame(values, columns=[measure.name for measure in own.measures])


def _dates(files: StudyFiles) -> dict[tuple[str, Timepoint], str]:
    """Return the scans table's dates by patient and time point. DICOM headers' dates are not given out."""
    scans = read_tables(files, Requirements(visits=(), outcome="none")).scans
    assert scans is not None
    cells = zip(scans.ids, read_timepoints(scans), with_plain_dates(scans).text_of("date"), strict=True)
    return {(patient, timepoint_key(text)): day for patient, text, day in cells if day}
