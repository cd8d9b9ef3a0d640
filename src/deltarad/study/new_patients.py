"""Patients as a stored model needs them. A score rests on no imputed factor."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np

from deltarad.arrays import Column
from deltarad.cohort.lesion_table import FIRST_RESPONSE, LesionTable, State, Visit, is_known
from deltarad.errors import Place, Problem, Problems, listing
from deltarad.settings.visits import VisitSettings
from deltarad.study.assessments.first_response import first_responses, level_of, stated_responses
from deltarad.study.factors import Factor, read_by_patient, read_known
from deltarad.study.folder import Tables
from deltarad.study.followups.history import table_with_history
from deltarad.study.labs.joining import with_lab_values
from deltarad.study.lesions.lesion import read_observations
from deltarad.study.lesions.readers import mark_repeats
from deltarad.study.study import Requirements, Study
from deltarad.study.visits import timepoint_key
from deltarad.tables.table import Table, name_key, sparing_faulty


def needs_first_response(needs: Requirements) -> bool:
    return any(factor.name == FIRST_RESPONSE and factor.use == "needed" for factor in needs.factors)


def with_models_visits(tables: Tables, visits: VisitSettings, needs: Requirements) -> Tables:
    """`baseline` and `followup`, spelt out, serve a patient who has no visit by the model's name.

    Where there is a model for each follow-up, a patient's only one is the first.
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
    """The rows at the visits that the model needs, by the reader who counts for that patient."""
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
    """Some of a test's values may be missing, as in training, but not all."""
    faulty = study.problems.faulty_patients
    followed = {
        one.patient for one in study.lesions if one.is_target and one.state is not State.NOT_EVALUATED
    }
    for patient in (one for one in study.patients if one not in faulty):
        if Visit.FOLLOWUP in needs.visits and patient not in followed:
            continue
        place, interval = Place(patient=patient), study.intervals.get(patient)
        if needs.needs_days and not (interval and interval.interval_days):
            yield place.problem(
                "date",
                "the model takes change per day, and needs the scans' dates.",
                "Give each scan its date in a 'date' column.",
            )
        for name in (one.name for one in needs.labs if one.use == "needed"):
            if np.isnan(study.lab_values.get(name, {}).get(patient, np.nan)).all():
                days = study.settings.labs.max_age_days
                message = f"{name} was not measured in the {days} days up to a scan, and the model needs it."
                yield place.problem("missing-lab", message, "Add it to labs.csv.")


def scorable_patients(study: Study, tables: Tables, needs: Requirements) -> LesionTable | None:
    table, problems = tables.patients or tables.features, study.problems
    assert table is not None
    included, clinical = table.without(study.excluded), {}
    for factor in needs.factors:
        if factor.name == FIRST_RESPONSE:
            continue
        if factor.use == "needed":
            clinical[factor.name] = sparing_faulty(partial(read_known, factor=factor), included, problems)[1]
        elif factor.use == "centre":
            # Most new patients are from no centre that the model knows.
            given: dict[str, float | str] = dict(
                zip(table.ids, table.text(table.find(factor.name)), strict=True)
            )
            clinical.setdefault(factor.name, given)
    responses = sparing_faulty(stated_responses, included, problems)[1] if needs_first_response(needs) else {}
    # What the patients table states is of each one's latest scan.
    responses = {patient: level for patient, level in responses.items() if patient not in study.seen_later}
    problems.add(*_lacking_times_and_labs(study, needs))
    if study.assessments:
        responses |= {
            patient: level
            for patient, one in study.assessments.at_followup.items()
            if (level := level_of(one))
        }
    faulty = problems.faulty_patients
    ids = [patient for patient in study.patients if patient not in faulty]
    if not ids or any(problem.patient is None for problem in problems.errors):
        return None
    columns = {name: np.array([values[patient] for patient in ids]) for name, values in clinical.items()}
    if needs_first_response(needs):
        columns |= first_responses(ids, responses, study.lesions, study.measures)
    found = with_lab_values(table_with_history(study, ids, columns), study, list(study.lab_values))
    is_followed = (
        found.has_followup
        if study.lesions and Visit.FOLLOWUP in needs.visits
        else np.ones(len(ids), dtype=bool)
    )
    has_response = columns.get(FIRST_RESPONSE, np.full(len(ids), "not needed")) != ""
    for patient in found[~is_followed].patients:
        message = "no follow-up: the lesions are not evaluated there, and the model needs them."
        problems.add(Place(patient=patient).problem("no-visit", message))
    for patient in found[is_followed & ~has_response].patients:
        problems.add(
            Place(patient=patient).problem(
                "no-first-response",
                "the model needs the response at the follow-up scan, and the lesions do not give it.",
                f"Add assessments.csv, or write it under {FIRST_RESPONSE} in {table.name}.",
            )
        )
    return found[is_followed & has_response] if (is_followed & has_response).any() else None


def further_factors(
    table: Table, lesions: LesionTable, factors: Sequence[Factor], problems: Problems
) -> dict[str, Column]:
    """Those that the model's comparators take, or its card describes, and that the table has."""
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
