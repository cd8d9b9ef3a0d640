"""`predict`: from a stored model and new patients to probabilities, pages and an external validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from deltarad.cohort.lesion_table import LesionTable
from deltarad.commands.validating import write_validation
from deltarad.evaluation.external import ExternalValidation
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess, worker_pool
from deltarad.modelling.explanation import explain
from deltarad.modelling.model import Model, load_model
from deltarad.modelling.scoring import open_new_study, requirements_of, scored_by_visit
from deltarad.modelling.scoring_notes import scoring_notes
from deltarad.report.listings import INDEX_PAGE, ScoredStudy
from deltarad.report.number_text import percent
from deltarad.report.patient_page import ScoredPatient
from deltarad.results.accounts import write_accounts
from deltarad.results.folder import staged_results
from deltarad.results.patient_files import page_names, write_patient_pages
from deltarad.study.assessments.first_response import target_change
from deltarad.study.lesions.lesion import lesions_by_patient
from deltarad.study.loading import load_study
from deltarad.study.study import Study
from deltarad.tables.writing import write_csv

# A worker takes as long to load the report's libraries as this process takes for so many pages.
PAGES_WORTH_WORKERS = 600
REFUSALS_SHOWN = 10


@dataclass(frozen=True)
class Predicted:
    """What `predict` returns. All of it is also in the results folder."""

    predictions: pd.DataFrame
    pages: dict[str, Path]
    """For every patient. A refused patient's page gives the reasons."""
    refused: dict[str, list[str]]
    report: Path | None
    """The external validation, where there were outcomes enough for one."""
    validation: ExternalValidation | None
    index: Path
    """The list of all the patients, which links to their pages."""

    def __repr__(self) -> str:
        return f"<Scored {len(self.pages) - len(self.refused)} of {len(self.pages)} patients>"


def predict(
    model: Model | str | PathLike[str],
    study: str | PathLike[str],
    output: str | PathLike[str],
    *,
    jobs: int | None = None,
    cache: bool = True,
    facts: Sequence[tuple[str, str]] = (),
) -> Predicted:
    """Score the patients in the folder `study`, and write the results into the folder `output`.

    Scans are extracted with the model's own settings. A patient who cannot be scored keeps their row,
    with the reason; a fault of the whole study raises `InputError`. With `jobs=1` no process is started,
    and several threads may call this at once. With `cache=False` nothing of the scans is kept.
    `facts` are labels with their values, to show under the heading of each scored patient's page.
    """
    stored, folder = model if isinstance(model, Model) else load_model(model), Path(output)
    with (
        staged_results(folder, source=Path(study), sparing=["model.json"]) as staging,
        worker_pool(jobs) as executor,
    ):
        new = load_study(
            open_new_study(stored, Path(study)), requirements_of(stored, "if given"), executor, cache=cache
        )
        new.raise_errors(of_patients=False)
        settings, names, refusals = new.settings, page_names(new.patients), new.refusals()
        reasons = {patient: [one.public for one in problems] for patient, problems in refusals.items()}
        scored = {one.patient: one for one in _score(stored, new)}
        writer = executor if len(scored) >= PAGES_WORTH_WORKERS else InThisProcess()
        predictions = _prediction_frame(reasons, scored, names)
        if judged := write_validation(stored, new, staging, writer):
            predictions["outcome"] = predictions["patient"].map(judged.outcomes).astype("Int64")
        listed = ScoredStudy(stored, settings, names, scored, reasons, judged.outcomes if judged else None)
        write_patient_pages(listed, facts, staging, writer)
        write_csv(predictions, staging / "predictions.csv")
        write_accounts(new, staging)
    refused = {patient: list(map(str, problems)) for patient, problems in refusals.items()}
    for patient, own in list(refused.items())[:REFUSALS_SHOWN]:
        log.info(f"Not scored, {patient}: {' '.join(own)}")
    if (rest := len(refused) - REFUSALS_SHOWN) > 0:
        log.info(f"Not scored, {rest} more: predictions.csv gives each reason.")
    unlike = int((predictions["warning"] != "").sum())
    log.info(f"Scored {len(scored)} of {len(names)} patients. With a warning: {unlike}.")
    pages = {patient: folder / name for patient, name in names.items()}
    report, validation = (folder / "report.html", judged.validation) if judged else (None, None)
    return Predicted(predictions, pages, refused, report, validation, folder / INDEX_PAGE)


def _score(model: Model, new: Study) -> Iterator[ScoredPatient]:
    for own, known, table in scored_by_visit(model, new):
        visit = known.settings.visits.followup
        for one in _score_at_visit(own, known, table):
            if not model.earlier:
                yield one
                continue
            event = f", which is of “{own.event}”" * (own.event != model.event)
            said = f"scored by the model for {visit}{event}, whose threshold is {percent(own.threshold)}"
            yield replace(one, model=own, visit=visit, note="; ".join(filter(None, [one.note, said])))


def _score_at_visit(model: Model, new: Study, table: LesionTable) -> Iterator[ScoredPatient]:
    scores, notes = model.formula.score(table), scoring_notes(table, model.formula)
    called, explanations = model.called(scores.probability), explain(model.formula, model.card, table)
    reviews, lesions = {one.patient: one for one in new.review or ()}, lesions_by_patient(new.lesions)
    warnings = new.warnings()
    for row, patient in enumerate(table.patients):
        yield ScoredPatient(
            patient,
            float(scores.radscore[row]),
            float(scores.probability[row]),
            str(called[row]),
            notes[row],
            explanations[row],
            target_change(lesions.get(patient, []), new.measures),
            reviews.get(patient),
            new.intervals.get(patient),
            warnings.get(patient, ""),
        )


def _prediction_frame(
    reasons: dict[str, list[str]], scored: dict[str, ScoredPatient], pages: dict[str, str]
) -> pd.DataFrame:
    def row(patient: str) -> tuple[object, ...]:
        if patient not in scored:
            return patient, *[np.nan] * 4, "", f"not scored: {' '.join(reasons[patient])}", "", ""
        one = scored[patient]
        result = one.targets.result if one.targets else None
        return (
            patient,
            one.radscore,
            one.probability,
            *(one.explanation.interval or (np.nan, np.nan)),
            one.predicted,
            one.note,
            one.warning,
            str(result.response) if result else "",
        )

    columns = [
        "patient",
        "radscore",
        "probability",
        "low",
        "high",
        "predicted",
        "note",
        "warning",
        "target_response",
    ]
    frame = pd.DataFrame(map(row, pages), columns=columns).assign(page=list(pages.values()))
    if any(one.visit for one in scored.values()):
        frame.insert(1, "visit", [scored[patient].visit if patient in scored else "" for patient in pages])
    return frame
