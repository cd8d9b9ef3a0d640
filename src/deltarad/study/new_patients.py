"""Reading new patients for a stored model. None of the model's clinical factors is ever imputed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np

from deltarad.arrays import Bools, Column
from deltarad.cohort.lesion_table import FIRST_RESPONSE, LesionTable, Visit, is_known
from deltarad.errors import Place, Problem, Problems, listing
from deltarad.settings.visits import VisitSettings
from deltarad.study.assessments.first_response import first_responses, level_of, stated_responses
from deltarad.study.factors import Factor, read_by_patient, read_known
from deltarad.study.folder import Tables
from deltarad.study.followups.history import table_with_history
from deltarad.study.labs.joining import with_lab_values
from deltarad.study.labs.units import other_unit_errors, scale_of, unit_doubts
from deltarad.study.lesions.lesion import followed_patients, read_observations
from deltarad.study.lesions.readers import mark_repeats
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import timepoint_key
from deltarad.tables.table import Table, name_key, sparing_faulty


def needs_first_response(needs: Requirements) -> bool:
    return any(factor.name == FIRST_RESPONSE and factor.use == "needed" for factor in needs.factors)


def with_models_visits(tables: Tables, visits: VisitSettings, needs: Requirements) -> Tables:
    """Give the time points `baseline` and `followup` the model's own names, unless the patient has those.

    Where there is a model for each follow-up, `followup` means the first.
    """
    assert tables.lesions is not None
    names = {"baseline": visits.baseline, "followup": visits.followups[0 if needs.earlier else -1]}
    own = tables.own_features and _with_names(tables.own_features, names)
    return replace(tables.with_lesions(_with_names(tables.lesions, names)), own_features=own or None)


def _with_names(table: Table, names: Mapping[str, str]) -> Table:
    texts = table.text_of("timepoint") if "timepoint" in table.meanings else ["baseline"] * len(table)
    cells = list(zip(table.ids, texts, strict=True))
    named = {(patient, timepoint_key(text)) for patient, text in cells if name_key(text) not in names}

    def renamed(patient: str, text: str) -> str:
        name = names.get(name_key(text), text)
        return text if (patient, timepoint_key(name)) in named else name

    return table.with_column("timepoint", list(starmap(renamed, cells)))


def needed_rows(table: Table, visits: VisitSettings, needed: Collection[Visit], problems: Problems) -> Table:
    """Keep the rows at the visits that the model needs, by the reader who counts for each patient."""
    table, observations = sparing_faulty(partial(read_observations, visits=visits), table, problems)
    kept = []
    for rows in table.rows_by_id().values():
        own = {row: observations[row] for row in rows if observations[row].visit in needed}
        lacking = [visit for visit in needed if visit not in [one.visit for one in own.values()]]
        for visit in lacking:
            problems.add(
                table.place(rows[0]).problem(
                    "no-visit",
                    f"no {visit.word} visit, only "
                    f"{listing(sorted({observations[row].timepoint for row in rows}))}.",
                    f"The model needs it: add {_row_wanted(visits, visit)}.",
                )
            )
        marked = zip(own, mark_repeats(list(own.values()), visits.reader), strict=True)
        kept += [row for row, one in marked if not (lacking or one.is_repeat)]
    return table.take(sorted(kept))


def _row_wanted(visits: VisitSettings, visit: Visit) -> str:
    if visit is Visit.FOLLOWUP and visits.days:
        return f"a scan that is dated within {visits.window_days} days of day {visits.days[-1]}"
    return f"a row with the timepoint {getattr(visits, visit.name.lower())}"


def _lacking_times_and_labs(study: Study, needs: Requirements) -> Iterator[Problem]:
    """Find the patients who lack the scans' dates or a laboratory test that the model needs."""
    faulty = study.problems.faulty_patients
    followed = followed_patients(study.lesions)
    for patient in study.patients:
        if patient not in faulty and (patient in followed or Visit.FOLLOWUP not in needs.visits):
            yield from _lacking_in_patient(patient, study, needs)


def _lacking_in_patient(patient: str, study: Study, needs: Requirements) -> Iterator[Problem]:
    """As in training, a test may be missing at one visit, but not at both."""
    place, interval = Place(patient=patient), study.intervals.get(patient)
    if needs.needs_days and not (interval and interval.interval_days):
        yield place.problem(
            "date",
            "the model takes change per day, and needs the scans' dates.",
            "Give each scan its date in a 'date' column.",
        )
    for name in (one.name for one in needs.labs if one.use == "needed"):
        if np.isnan(study.lab_values.get(name, {}).get(patient, np.nan)).all():
            message = f"{name} {_why_no_value(patient, name, study)}, and the model needs it."
            yield place.problem("missing-lab", message, "Add it to labs.csv.")


def _why_no_value(patient: str, name: str, study: Study) -> str:
    results, scans = study.labs.get(name, {}).get(patient), study.visit_times.get(patient, {}).values()
    if not results:
        return "is not given"
    if any(one.when for one in results) and any(scan.when for scan in scans):
        return f"was not measured in the {study.settings.labs.max_age_days} days up to a scan"
    return "is not given for the time point of a scan that is used"


def _lab_unit_problems(study: Study, needs: Requirements) -> Iterator[Problem]:
    """Compare the units of the model's own tests, and of its comparators', with those in training."""
    needed = {one.name for one in needs.labs if one.use == "needed"}
    for name in dict.fromkeys(one.name for one in needs.labs):
        results = study.labs.get(name, {})
        scale = scale_of(name, needs.lab_scales)
        refused = {one.patient: one for one in other_unit_errors(name, results, scale.unit)}
        yield from refused.values()
        if name in needed:
            values = study.lab_values.get(name, {})
            at_baseline = [first for patient, (first, _) in values.items() if patient not in refused]
            yield from unit_doubts(name, results, at_baseline, scale)


def scorable_patients(study: Study, tables: Tables, needs: Requirements) -> LesionTable | None:
    """Return the patients who have all that the model needs, and record what each of the others lacks."""
    table, problems = tables.patients or tables.features, study.problems
    assert table is not None
    clinical = _model_factors(study, table, needs)
    responses = _known_responses(study, table) if needs_first_response(needs) else {}
    problems.add(*_lacking_times_and_labs(study, needs), *_lab_unit_problems(study, needs))
    faulty = problems.faulty_patients
    ids = [patient for patient in study.patients if patient not in faulty]
    if not ids or any(problem.patient is None for problem in problems.errors):
        return None
    columns = {name: np.array([values[patient] for patient in ids]) for name, values in clinical.items()}
    if needs_first_response(needs):
        columns |= first_responses(ids, responses, study.lesions, study.measures)
    found = with_lab_values(table_with_history(study, ids, columns), study, list(study.lab_values))
    has_response = columns.get(FIRST_RESPONSE, np.full(len(ids), "not needed")) != ""
    return _followed_up(found, has_response, study, needs, table.name)


def _model_factors(study: Study, table: Table, needs: Requirements) -> dict[str, dict[str, float | str]]:
    """Read the model's clinical factors, by name and patient. A patient who lacks one gets a problem."""
    included, clinical = table.without(study.excluded), dict[str, dict[str, float | str]]()
    for factor in needs.factors:
        if factor.name == FIRST_RESPONSE:
            continue
        if factor.use == "needed":
            read = partial(read_known, factor=factor)
            clinical[factor.name] = sparing_faulty(read, included, study.problems)[1]
        elif factor.use == "centre":
            # Most new patients are from no centre that the model knows.
            centres = table.text(table.find(factor.name))
            clinical.setdefault(factor.name, dict(zip(table.ids, centres, strict=True)))
    return clinical


def _known_responses(study: Study, table: Table) -> dict[str, str]:
    """Return each patient's response at follow-up: from the assessments, or else from the patients table."""
    stated = sparing_faulty(stated_responses, table.without(study.excluded), study.problems)[1]
    # What the patients table states is of each one's latest scan.
    responses = {patient: level for patient, level in stated.items() if patient not in study.seen_later}
    assessed = study.assessments.at_followup if study.assessments else {}
    return responses | {patient: level for patient, one in assessed.items() if (level := level_of(one))}


def _followed_up(
    found: LesionTable, has_response: Bools, study: Study, needs: Requirements, table_name: str
) -> LesionTable | None:
    """Keep the patients who have the follow-up that the model needs, and the response at it."""
    needs_followup = study.lesions and Visit.FOLLOWUP in needs.visits
    is_followed = found.has_followup if needs_followup else np.ones(len(found), dtype=bool)
    for patient in found[~is_followed].patients:
        message = "no follow-up: the lesions are not evaluated there, and the model needs them."
        study.problems.add(Place(patient=patient).problem("no-visit", message))
    for patient in found[is_followed & ~has_response].patients:
        study.problems.add(
            Place(patient=patient).problem(
                "no-first-response",
                "the model needs the response at the follow-up scan, and the lesions do not give it.",
                f"Add assessments.csv, or write it under {FIRST_RESPONSE} in {table_name}.",
            )
        )
    return found[is_followed & has_response] if (is_followed & has_response).any() else None


def further_factors(
    table: Table, lesions: LesionTable, factors: Sequence[Factor], problems: Problems
) -> dict[str, Column]:
    """Read the factors that only the comparators or the case mix use, where the table has them."""
    own, found = table.without(set(table.ids) - set(lesions.patients)), dict[str, Column]()
    for factor in factors:
        if factor.name in (*lesions.clinical, *found, FIRST_RESPONSE) or not any(
            own.text(own.find(factor.name))
        ):
            continue
        faults = Problems()
        with faults.gathering():
            by_patient = read_by_patient(own, factor)
            values = found[factor.name] = np.array([by_patient[patient] for patient in lesions.patients])
            known = is_known(values) & factor.knows(values)
            if factor.use == "comparator" and not known.all():
                words = f"For the comparators, {factor.name} is imputed as in training in"
                problems.note("imputed", f"{words}: {listing(lesions[~known].patients)}.")
        for fault in faults.errors[:1]:
            problems.note("unread-factor", f"{factor.name} is not used for the comparison. {fault.public}")
    return found
