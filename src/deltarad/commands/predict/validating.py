"""The external validation that `predict` makes where the new patients have outcomes."""

from dataclasses import dataclass, replace
from pathlib import Path

from deltarad.cohort.cohort import Cohort
from deltarad.cohort.lesion_table import FIRST_RESPONSE, VANISHED_SHARE, LesionTable
from deltarad.cohort.outcome import Survival, events_of, rarer_count
from deltarad.commands.announcing import announce_answer
from deltarad.errors import InputError, listing
from deltarad.evaluation.external import ExternalValidation, ValidatedAtVisit, validate_externally
from deltarad.evaluation.subsets import LEAST_IN_SUBSET_CLASS
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess
from deltarad.modelling.card import Comparator
from deltarad.modelling.model import Model
from deltarad.modelling.training import patients_of, target_of
from deltarad.report.external_report import external_answer, external_outline
from deltarad.report.sections.visits import external_visit_section
from deltarad.results.report_files import write_report
from deltarad.settings.study import Settings
from deltarad.study.study import Study


@dataclass(frozen=True)
class Judged:
    """A validation, with the model that it is of. Of several follow-ups, that is the last to be validated."""

    model: Model
    validation: ExternalValidation
    outcomes: dict[str, int]
    """For the patients in it: 1 for the event, and otherwise 0."""


def judge_model(stored: Model, new: Study) -> Judged | None:
    """Validate the model at each follow-up. Returns None if none has enough patients with an outcome."""
    visits = _judge_each_visit(stored, new)
    if not visits:
        return None
    visit, last = list(visits.items())[-1]
    if not stored.earlier:
        return last
    by_visit = {
        name: ValidatedAtVisit(**{key: getattr(one.validation, key) for key in ValidatedAtVisit.model_fields})
        for name, one in visits.items()
    }
    outcomes = {patient: had for one in visits.values() for patient, had in one.outcomes.items()}
    found = last.validation.model_copy(update={"visit": visit, "by_visit": by_visit})
    return Judged(last.model, found, outcomes)


def write_validation(judged: Judged, settings: Settings, staging: Path) -> None:
    """Write `validation.json` and the report."""
    found, sections = judged.validation, external_outline(judged.validation, judged.model)
    if found.by_visit:
        sections.insert(1, external_visit_section(found))
    (staging / "validation.json").write_text(found.model_dump_json(indent=1), encoding="utf-8")
    kind = "Not an external validation" if found.holds_training_patients else "External validation"
    title = f"{kind}{f' at {found.visit}' if found.by_visit else ''}: {settings.report.title}"
    titled = settings.model_copy(update={"report": settings.report.model_copy(update={"title": title})})
    conclusion = external_answer(found, judged.model)
    # Its few figures take less time than a worker would take to import the libraries for them.
    write_report(conclusion, sections, titled, staging, InThisProcess())
    announce_answer(conclusion, settings)


def _judge_each_visit(model: Model, new: Study) -> dict[str, Judged]:
    """Validate each follow-up's model. Unusable outcomes bring a warning, and the scores are still given."""
    found = {}
    for own, known in zip(model.by_visit, [*new.earlier, new][-len(model.by_visit) :], strict=True):
        visit = known.settings.visits.followup
        try:
            if known.outcome_problems:
                raise InputError(*known.outcome_problems)
            if known.cohort:
                found[visit] = _judge(own, known.cohort, has_lesions=bool(known.lesions))
        except InputError as error:
            log.warning(f"Not validated{f' at {visit}' * bool(model.earlier)}: {error}")
    return found


def _judge(model: Model, cohort: Cohort, *, has_lesions: bool) -> Judged:
    """Validate the model on the patients with an outcome. Raises `InputError` if that cannot be done."""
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
    comparators, not_compared = _usable_comparators(model, table)
    validation = validate_externally(
        model,
        comparators,
        table,
        target,
        acquisition=cohort.acquisition,
        left_out=cohort.excluded | early,
        notes=[*notes, *not_compared],
    )
    return Judged(model, validation, dict(zip(table.patients, map(int, events_of(target)), strict=True)))


def _usable_comparators(model: Model, table: LesionTable) -> tuple[list[Comparator], list[str]]:
    """Return the model's comparators whose inputs the study gives, and a note on each of the others."""
    given = {VANISHED_SHARE, *table.clinical, *(one.name for one in table.measures)}
    comparators, notes = [], []
    for rival in model.card.comparators if model.card else ():
        formula = rival.formula
        inputs = [*formula.features, *formula.labs, *(term.factor for term in formula.factor_terms)]
        if lacking := [name for name in inputs if name not in given]:
            names = listing(
                "the response at the follow-up scan" if name == FIRST_RESPONSE else name for name in lacking
            )
            notes.append(f"Not compared with “{rival.title}”: the study does not give {names}.")
        else:
            comparators.append(rival)
    return comparators, notes
