"""New patients' scores, as their pages and the table of predictions show them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from deltarad.cohort.lesion_table import LesionTable
from deltarad.modelling.explanation import explain
from deltarad.modelling.model import Model
from deltarad.modelling.scoring import scored_by_visit
from deltarad.modelling.scoring_notes import scoring_notes
from deltarad.report.number_text import percent
from deltarad.report.patient_page import ScoredPatient
from deltarad.study.assessments.first_response import target_change
from deltarad.study.lesions.lesion import lesions_by_patient
from deltarad.study.study import Study


def score_patients(model: Model, new: Study) -> Iterator[ScoredPatient]:
    """Score each patient who can be scored, by the model of the last follow-up that they have."""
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
            "; ".join(filter(None, [notes[row], new.later_scans.get(patient)])),
            explanations[row],
            target_change(lesions.get(patient, []), new.measures),
            reviews.get(patient),
            new.intervals.get(patient),
            warnings.get(patient, ""),
        )


def prediction_table(
    reasons: dict[str, list[str]], scored: dict[str, ScoredPatient], pages: dict[str, str]
) -> pd.DataFrame:
    """Make `predictions.csv`, with a row for each patient in `pages`. `reasons` are for the refused."""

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
