"""`predict`: from a stored model and new patients to probabilities, pages and an external validation."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from deltarad.cohort.cohort import Cohort
from deltarad.cohort.lesion_table import FIRST_RESPONSE, VANISHED_SHARE, LesionTable
from deltarad.cohort.outcome import Survival, events_of, rarer_count
from deltarad.commands.announcing import announce_answer
from deltarad.errors import InputError, listing
from deltarad.evaluation.external import ExternalValidation, ValidatedAtVisit, validate_externally
from deltarad.evaluation.subsets import LEAST_IN_SUBSET_CLASS
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess, worker_pool
from deltarad.modelling.explanation import explain
from deltarad.modelling.model import Model, load_model
from deltarad.modelling.scoring import open_new_study, requirements_of, scored_by_visit
from deltarad.modelling.scoring_notes import scoring_notes
from deltarad.modelling.training import patients_of, target_of
from deltarad.report.external_report import external_answer, external_outline
from deltarad.report.listings import INDEX_PAGE, ScoredStudy
from deltarad.report.number_text import percent
from deltarad.report.patient_page import ScoredPatient
from deltarad.report.sections.visits import external_visit_section
from deltarad.results.accounts import write_accounts
from deltarad.results.folder import staged_results
from deltarad.results.patient_files import page_names, write_patient_pages
from deltarad.results.report_files import write_report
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


@dataclass(frozen=True)
class Judged:
    validation: ExternalValidation
    outcomes: dict[str, int]
    """For the patients in it: 1 for the event, and otherwise 0."""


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
        if judged := _validate(stored, new, staging, writer):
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


def _judge_each_visit(model: Model, new: Study) -> dict[str, tuple[Model, Judged]]:
    """Outcomes that cannot be used are no reason to withhold the scores."""
    found = {}
    for own, known in zip(model.by_visit, [*new.earlier, new][-len(model.by_visit) :], strict=True):
        visit = known.settings.visits.followup
        try:
            if known.outcome_problems:
                raise InputError(*known.outcome_problems)
            if known.cohort:
                found[visit] = own, _judge(own, known.cohort, has_lesions=bool(known.lesions))
        except InputError as error:
            log.warning(f"Not validated{f' at {visit}' * bool(model.earlier)}: {error}")
    return found


def _validate(stored: Model, new: Study, staging: Path, executor: Executor) -> Judged | None:
    """The report is of the last follow-up that has patients enough."""
    visits = _judge_each_visit(stored, new)
    if not visits:
        return None
    (visit, (model, judged)), settings = list(visits.items())[-1], new.settings
    found, sections = judged.validation, external_outline(judged.validation, model)
    if stored.earlier:
        by_visit = {
            name: ValidatedAtVisit(
                **{key: getattr(one.validation, key) for key in ValidatedAtVisit.model_fields}
            )
            for name, (_, one) in visits.items()
        }
        found = found.model_copy(update={"visit": visit, "by_visit": by_visit})
        sections.insert(1, external_visit_section(found))
    (staging / "validation.json").write_text(found.model_dump_json(indent=1), encoding="utf-8")
    kind = "Not an external validation" if found.holds_training_patients else "External validation"
    title = f"{kind}{f' at {visit}' * bool(stored.earlier)}: {settings.report.title}"
    titled = settings.model_copy(update={"report": settings.report.model_copy(update={"title": title})})
    conclusion = external_answer(found, model)
    write_report(conclusion, sections, titled, staging, executor)
    announce_answer(conclusion, settings)
    outcomes = {patient: had for _, one in visits.values() for patient, had in one.outcomes.items()}
    return Judged(found, outcomes)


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


def _judge(model: Model, cohort: Cohort, *, has_lesions: bool) -> Judged:
    """`InputError` says why the outcomes cannot be used."""
    outcome, timing, notes = cohort.patients.outcome, model.formula.timing, list(cohort.notes)
    if model.formula.link != "logit" and not outcome.survival:
        raise InputError("the model's file does not give its horizon. Run its study again.")
    if outcome.survival and outcome.followup_time is None and timing != "baseline":
        notes.append("No follow-up scan is dated, so times count from where the table starts them.")
    usable = patients_of(timing if has_lesions else "baseline", cohort.lesions)
    early = dict.fromkeys(cohort.lesions[~usable].patients, "the outcome was known by the follow-up scan")
    target, table = target_of(timing, outcome)[usable], cohort.lesions[usable]
    if isinstance(target, Survival) and model.card and model.card.survival:
        # Each follow-up's model has its own.
        target = replace(target, horizon=model.card.survival.horizon or target.horizon)
    if rarer_count(target) < LEAST_IN_SUBSET_CLASS:
        raise InputError(
            f"{events_of(target).sum()} of {len(table)} patients have the event, and it takes "
            f"{LEAST_IN_SUBSET_CLASS} with each outcome."
        )
    given, comparators = {VANISHED_SHARE, *table.clinical, *(one.name for one in table.measures)}, []
    for rival in model.card.comparators if model.card else ():
        inputs = [
            *rival.formula.features,
            *rival.formula.labs,
            *(term.factor for term in rival.formula.factor_terms),
        ]
        if lacking := [name for name in inputs if name not in given]:
            names = listing(
                "the response at the follow-up scan" if name == FIRST_RESPONSE else name for name in lacking
            )
            notes.append(f"Not compared with “{rival.title}”: the study does not give {names}.")
        else:
            comparators.append(rival)
    validation = validate_externally(
        model,
        comparators,
        table,
        target,
        acquisition=cohort.acquisition,
        left_out=cohort.excluded | early,
        notes=notes,
    )
    return Judged(validation, dict(zip(table.patients, map(int, events_of(target)), strict=True)))
