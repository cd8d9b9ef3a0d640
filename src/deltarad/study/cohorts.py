"""From a study to the cohort that a model is trained or validated on."""

from dataclasses import replace

import numpy as np

from deltarad.cohort.cohort import Cohort, Patients, Source, shortage
from deltarad.cohort.lesion_table import FIRST_RESPONSE, LesionTable, State, is_known
from deltarad.cohort.outcome import Survival
from deltarad.errors import WHOLE_STUDY, Problems, listing
from deltarad.features.values import KEPT_MAP
from deltarad.settings.study import Settings
from deltarad.study.assessments.first_response import level_of
from deltarad.study.assessments.labelling import Assessments
from deltarad.study.checks.leakage import check_leakage, doubt_labs
from deltarad.study.direction import with_direction
from deltarad.study.folder import Tables
from deltarad.study.followups.history import lesions_at_every_visit, table_with_history
from deltarad.study.labs.joining import lab_matching, usable_labs, with_lab_values
from deltarad.study.labs.units import stated_unit
from deltarad.study.landmark import followup_days, with_clocks, without_label_scans
from deltarad.study.lesions.readers import usual_reader
from deltarad.study.new_patients import further_factors
from deltarad.study.outcomes import lacking_outcomes
from deltarad.study.patients import read_patients
from deltarad.study.proposals.counting import count_outlines
from deltarad.study.study import Requirements, Study
from deltarad.tables.table import Table, level_key


def read_training_patients(study: Study, tables: Tables) -> Patients:
    """Read the patients' outcomes and clinical data, and refuse a study with too few."""
    table = tables.patients
    assert table is not None
    patients = read_patients(study, table, study.excluded, tables.lesions)
    if reason := shortage(patients, np.ones(len(patients.ids), dtype=bool), study.settings):
        raise table.error("too-few", f"too few patients: {reason}.", "Add patients.")
    _check_horizon(patients, study.settings.survival.horizon)
    return with_direction(patients, study.settings, study.problems)


def training_cohort(study: Study, tables: Tables, patients: Patients) -> Cohort:
    """Join the patients to their lesions and laboratory values, and check for target leakage."""
    study.settings = _with_intensities_stated(study)
    settings, problems = study.settings, study.problems
    lesions = table_with_history(study, patients.ids, patients.clinical)
    source: Source = "scans" if tables.scans else "table" if tables.is_wide else "features"
    cohort = _timed(Cohort(source, patients, lesions, study.excluded, []), study, tables)
    check_leakage(replace(cohort, patients=patients), settings, tables, problems)
    lesions = cohort.lesions if tables.is_wide else _without_empty_features(cohort.lesions)
    cohort = replace(cohort, lesions=with_lab_values(lesions, study, usable_labs(study, patients.ids)))
    doubt_labs(cohort, problems)
    _check_days(cohort.lesions, study)
    patients = with_direction(cohort.patients, settings, problems)
    _check_horizon(patients, _horizon(study))
    _note_imputation(cohort.lesions, study)
    return replace(
        cohort,
        patients=patients,
        usual_reader=usual_reader(study.lesions),
        lab_units={name: stated_unit(name, results) for name, results in study.labs.items()},
        lab_matching=lab_matching(study, cohort.lesions),
        outlines=count_outlines(lesions_at_every_visit(study)) if tables.scans else None,
    )


def _with_intensities_stated(study: Study) -> Settings:
    """Replace MRI's `intensities = "auto"` by what it came to, so that a model treats every format alike."""
    settings, extraction = study.settings, study.settings.extraction
    records = [one.record for lesion in study.lesions for one in lesion.observations.values() if one.record]
    if (extraction.modality, extraction.intensities) != ("mr", "auto") or not records:
        return settings
    are_maps = all(KEPT_MAP in record.steps for record in records)
    stated = {"intensities": "native", "bias_correction": "none"} if are_maps else {"intensities": "z-score"}
    return settings.model_copy(update={"extraction": extraction.model_copy(update=stated)})


def validation_cohort(study: Study, tables: Tables, needs: Requirements) -> Cohort | None:
    """The cohort of the scorable patients who have an outcome, or None if the study gives no outcomes."""
    table, scorable = tables.patients, study.scorable
    if table is None or scorable is None or not _gives_outcomes(study, table):
        return None
    left_out = _not_validated(study, table)
    if len(left_out) == len(study.patients):
        raise WHOLE_STUDY.error("no-outcome", "no patient has both a score and an outcome.")
    # What was noted for the scores is on the patients' pages.
    study = replace(study, problems=Problems())
    patients = read_patients(study, table, left_out)
    rows = {patient: row for row, patient in enumerate(scorable.patients)}
    lesions = scorable[np.array([rows[patient] for patient in patients.ids])]
    further = further_factors(table, lesions, needs.factors, study.problems)
    lesions = replace(lesions, clinical={**further, **lesions.clinical})
    cohort = _timed(Cohort("features", patients, lesions, left_out, []), study, tables)
    return replace(cohort, notes=study.problems.remarks)


def _gives_outcomes(study: Study, patients: Table) -> bool:
    if column := study.settings.outcome.column:
        return any(map(level_key, patients.graded_text(patients.find(column))))
    return study.assessments is not None


def _not_validated(study: Study, patients: Table) -> dict[str, str]:
    """The new patients who lack an outcome or a score, each with the reason."""
    settings, assessments = study.settings, study.assessments
    reasons = lacking_outcomes(patients.without(study.problems.faulty_patients), settings, assessments)
    if settings.outcome.column is None and assessments:
        reasons |= {fault.patient: fault.public for fault in assessments.faults if fault.patient}
    for patient, problems in study.refusals().items():
        reasons[patient] = f"not scored: {' '.join(problem.public for problem in problems)}"
    return {patient: reasons[patient] for patient in study.patients if patient in reasons}


def _timed(cohort: Cohort, study: Study, tables: Tables) -> Cohort:
    """Add the scan intervals, the response at follow-up, and the landmark times of the endpoints."""
    intervals = [study.intervals[one] for one in cohort.patients.ids if one in study.intervals]
    cohort = replace(cohort, acquisition=study.acquisition, intervals=intervals)
    if study.assessments:
        cohort = _with_responses(cohort, study.assessments, study)
    if tables.is_wide or not (cohort.patients.endpoints or study.assessments):
        return cohort
    return with_clocks(cohort, followup_days(study), study.settings, _horizon(study), study.problems)


def _with_responses(cohort: Cohort, assessments: Assessments, study: Study) -> Cohort:
    """Add the response at follow-up, and drop the follow-up scans that gave a derived label."""
    lesions = cohort.lesions
    if study.settings.outcome.column is None:
        lesions = without_label_scans(lesions, assessments, study.problems)
        cohort = replace(cohort, label_scans=int((cohort.lesions.has_followup & ~lesions.has_followup).sum()))
    levels = np.array([level_of(assessments.at_followup.get(one, "")) for one in lesions.patients])
    if lacking := lesions[lesions.has_followup & (levels == "")].patients:
        message = f"No assessment gives the response at the follow-up scan in: {listing(lacking)}."
        study.problems.note("no-first-response", message)
    # A new patient who has been scored keeps the response that their score used.
    levels = np.where(levels == "", lesions.clinical.get(FIRST_RESPONSE, ""), levels)
    if (levels[lesions.has_followup] != "").any():
        lesions = replace(lesions, clinical={**lesions.clinical, FIRST_RESPONSE: levels})
    return replace(cohort, lesions=lesions, response=assessments.results)


def _horizon(study: Study) -> float | None:
    """The survival horizon: as set, or else the first follow-up's, so that all predict one event."""
    first = study.earlier[0].cohort if study.earlier else None
    survival = first.patients.outcome.survival if first else None
    return study.settings.survival.horizon or (survival.horizon if survival else None)


def _without_empty_features(table: LesionTable) -> LesionTable:
    """Drop the imported features that have no value at the baseline or this follow-up."""
    is_imported = np.array(
        [one.always_positive is None and not one.is_size for one in table.measures], dtype=bool
    )
    is_empty = is_imported & np.isnan(table.values).all(axis=(0, 1))
    return table.with_measures(~is_empty) if is_empty.any() and not is_empty.all() else table


def _check_days(table: LesionTable, study: Study) -> None:
    undated = table.has_followup & np.isnan(table.days_from(previous=False))
    if study.settings.change.per_day and undated.any():
        message = f"[change] per_day needs the days between the scans of {listing(table[undated].patients)}."
        study.problems.add(WHOLE_STUDY.problem("date", message, "Give each scan's date in a 'date' column."))


def _check_horizon(patients: Patients, horizon: float | None) -> None:
    target = patients.outcome.target(from_followup=True)
    if (
        isinstance(target, Survival)
        and horizon
        and horizon > target.time[patients.development].max(initial=0)
    ):
        message = f"[survival] horizon is {horizon:g}, but nobody was followed that long."
        raise WHOLE_STUDY.error("horizon", message, "Set a lower one.")


def _note_imputation(table: LesionTable, study: Study) -> None:
    chosen, note = study.settings.clinical, study.problems.note
    lost = table.has_followup & np.isin(
        table.states[table.first_lesions], [State.MERGED, State.NOT_EVALUATED]
    )
    if lost.any():
        words = "The largest lesion has no follow-up measurement, so the LL models impute it, in"
        note("imputed", f"{words}: {listing(table[lost].patients)}.")
    missing = {name: int((~is_known(table.clinical[name])).sum()) for name in chosen.factors}
    if counted := [f"{name} ({count})" for name, count in missing.items() if count]:
        words = "Missing clinical values take the training set's median or commonest level"
        note("imputed", f"{words}: {listing(counted)}.")
    if chosen.centre and (unplaced := (table.clinical[chosen.centre] == "").sum()):
        words = "Patients with no centre are not harmonised, and are in no centre's figures"
        note("no-centre", f"{words}: {unplaced}.")
