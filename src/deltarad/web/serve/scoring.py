"""Scoring one patient's entries as `predict` does, in a folder that is then deleted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from deltarad.commands.predict.scores import prediction_table, score_patients
from deltarad.errors import InputError, Problems, lesion_title
from deltarad.execution.workers import InThisProcess
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.request import open_request
from deltarad.imaging.opening import open_mask
from deltarad.imaging.readers.volume import Volume
from deltarad.modelling.model import Model
from deltarad.modelling.scoring import open_new_study, requirements_of
from deltarad.report.patient_page import ScoredPatient, render_patient
from deltarad.study.loading import load_study
from deltarad.study.study import Study
from deltarad.web.serve.form import VISIT_TITLES, Entries, StatedLesion, centre_column, visits_needed
from deltarad.web.serve.headers import person_doubts, scan_date
from deltarad.web.serve.lesions import absence_doubts, settle_lesions
from deltarad.web.serve.outlines import Outlines
from deltarad.web.serve.study_files import write_study
from deltarad.web.serve.uploads import store, stored_path
from deltarad.web.serve.wording import for_the_form


@dataclass(frozen=True)
class Scored:
    row: dict[str, object]
    """The patient's row of `predictions.csv`, with their `doubts`."""
    page: str
    """It holds no date, so that it may be stored."""
    dated_page: str
    """The same with the scans' dates, for the screen."""


@dataclass
class Stored:
    """The uploads on disk. `row_visits` has the visit of each row of `scans.csv`, once that is written."""

    folder: Path
    paths: dict[str, Path]
    row_visits: list[str] = field(default_factory=list)


@contextmanager
def stored_uploads(entries: Entries) -> Iterator[Stored]:
    """Keep the uploads on disk for the block. Its refusals are reworded for someone who only saw the form."""
    with TemporaryDirectory(prefix="deltarad-") as scratch:
        folder = Path(scratch).resolve() / "study"
        folder.mkdir()
        stored = Stored(
            folder, {name: stored_path(folder, name, one) for name, one in entries.uploads.items()}
        )
        try:
            for name, upload in entries.uploads.items():
                store(upload, stored.paths[name])
            yield stored
        except InputError as error:
            names = {stored.paths[name]: upload.name for name, upload in entries.uploads.items()}
            texts = (
                for_the_form(one, entries.patient, folder, names, stored.row_visits) for one in error.found
            )
            raise type(error)(*dict.fromkeys(texts)) from None


def list_outlines(visit: str, entries: Entries) -> list[dict[str, object]]:
    """What one visit's mask outlines. It takes no scan, so it is quick."""
    with stored_uploads(entries) as stored:
        outlines = Outlines(visit, open_mask(stored.paths[f"{visit}_mask"]), entries.texts[f"{visit}_label"])
        outlines.check(entries.texts["baseline_label"] if visit == "followup" else "")
        return outlines.described()


def score(model: Model, entries: Entries) -> Scored:
    """Score one patient from the form's entries, and draw their page."""
    with stored_uploads(entries) as stored:
        scans, outlines = _opened(model, entries, stored)
        lesions, doubts = _settled(entries, scans, outlines)
        stored.row_visits = write_study(model, entries, lesions, stored.paths, stored.folder)
        files = open_new_study(model, stored.folder)
        study = load_study(files, requirements_of(model, "none"), InThisProcess(), cache=False)
        if errors := study.problems.errors:
            raise InputError(*errors)
    dates = [
        (f"{VISIT_TITLES[visit]} scan", entries.texts[f"{visit}_date"] or scan_date(scan) or "date not given")
        for visit, scan in scans.items()
    ]
    return _result(model, study, doubts, _centre_facts(model, entries), dates)


def _opened(model: Model, entries: Entries, stored: Stored) -> tuple[dict[str, Volume], dict[str, Outlines]]:
    """Open each visit's scan and mask, without reading any voxel of a scan."""
    scans, outlines, problems = {}, {}, Problems()
    for visit in visits_needed(model):
        assert model.extraction is not None
        image, mask = stored.paths[f"{visit}_image"], stored.paths[f"{visit}_mask"]
        acquisition = entries.texts[f"{visit}_acquisition"] or None
        with problems.gathering(f"{VISIT_TITLES[visit]}: "):
            request = ScanRequest(image, (MaskRequest(mask),), acquisition=acquisition)
            scans[visit], (opened,) = open_request(request, model.extraction.modality)
            outlines[visit] = Outlines(visit, opened, entries.texts[f"{visit}_label"])
            outlines[visit].check(entries.texts["baseline_label"] if visit == "followup" else "")
    problems.raise_if_any()
    return scans, outlines


def _settled(
    entries: Entries, scans: dict[str, Volume], outlines: dict[str, Outlines]
) -> tuple[list[StatedLesion], list[str]]:
    """The lesions, and the doubts that the form itself raises."""
    if not scans:
        return [], []
    before, after = outlines["baseline"], outlines.get("followup")
    if after is None:
        return settle_lesions(entries.lesions, before, None, ""), []
    doubts = person_doubts(*scans.values(), is_confirmed=bool(entries.texts["same_person"]))
    lesions = settle_lesions(entries.lesions, before, after, entries.texts["absent_lesions"])
    return lesions, doubts + absence_doubts(lesions, before, after)


def _centre_facts(model: Model, entries: Entries) -> list[tuple[str, str]]:
    column = centre_column(model)
    return [("Centre", entries.texts[column] or "none of those in training")] if column else []


def _result(
    model: Model, study: Study, doubts: list[str], facts: list[tuple[str, str]], dates: list[tuple[str, str]]
) -> Scored:
    (found,) = score_patients(model, study)
    doubts = [*doubts, *(found.review.doubts if found.review else ())]
    # A doubt about whose scans or which lesions they are belongs beside the probability.
    scored = replace(
        found,
        doubt=" ".join(filter(None, [*(f"{doubt}." for doubt in doubts), found.doubt])),
        review=found.review and replace(found.review, doubts=[]),
    )
    row = prediction_table({}, {scored.patient: scored}, {scored.patient: ""}).drop(columns="page").iloc[0]
    values: dict[str, object] = {str(name): None if pd.isna(value) else value for name, value in row.items()}
    page, dated = (render_patient(scored, model, study.settings, shown) for shown in (facts, facts + dates))
    return Scored(values | {"doubts": doubts + _outline_doubts(scored)}, page, dated)


def _outline_doubts(scored: ScoredPatient) -> list[str]:
    if scored.review is None:
        return []
    return [
        *(
            f"{lesion_title(lesion.name)}: {doubt}"
            for lesion in scored.review.lesions
            for doubt in lesion.doubts
        ),
        *scored.review.protocol_changes,
    ]
