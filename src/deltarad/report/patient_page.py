"""One patient's page: their lesions, their probability, and the reasons for it and against trusting it."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from deltarad.cohort.cohort import ScanInterval
from deltarad.modelling.case_mix import Departure
from deltarad.modelling.explanation import Driver, Explanation
from deltarad.modelling.model import Model
from deltarad.modelling.scoring_notes import VANISHED_NOTE
from deltarad.report.blocks import Link
from deltarad.report.marked_nomogram import mark_nomogram
from deltarad.report.number_text import (
    MOST_DECIMALS,
    change_text,
    estimate_text,
    fixed,
    percent,
    percents_apart,
    signed,
    significant,
)
from deltarad.report.pictures import lesion_pictures
from deltarad.report.templating import render
from deltarad.report.words import capitalised, joined, spelt_out
from deltarad.settings.study import Settings
from deltarad.study.assessments.first_response import TargetChange
from deltarad.study.lesions.review import ReviewedPatient

DEPARTURES_NAMED = 3
# In place of the list of features, which is for the table of predictions.
VANISHED = "no lesion is left, so features take the values of the training patients whose lesions shrank most"
RESPONSES = {
    "CR": "complete response",
    "PR": "partial response",
    "SD": "stable disease",
    "PD": "progressive disease",
    "NE": "not evaluable",
}


@dataclass(frozen=True)
class ScoredPatient:
    patient: str
    radscore: float
    probability: float
    predicted: str
    note: str
    explanation: Explanation
    targets: TargetChange | None = None
    review: ReviewedPatient | None = None
    interval: ScanInterval | None = None
    doubt: str = ""
    model: Model | None = None
    """For a model of several follow-ups, the one that gave this score."""
    visit: str = ""

    @property
    def short_note(self) -> str:
        return re.sub(f"^{VANISHED_NOTE}[^;]*", VANISHED, self.note)

    @property
    def warning(self) -> str:
        return " ".join(filter(None, [self.doubt, departure_text(self.explanation.departures)]))


def render_patient(
    scored: ScoredPatient,
    model: Model,
    settings: Settings,
    facts: Sequence[tuple[str, str]] = (),
    links: Sequence[Link] = (),
) -> str:
    """Return a patient's page. `facts` are labelled values for under its heading."""
    if scored.model:
        model, facts = scored.model, [("Scored at", scored.visit), *facts]
    card, explanation = model.card, scored.explanation
    probability, threshold = percents_apart(scored.probability, model.threshold)
    readings = (scored.targets.before, scored.targets.after) if scored.targets else ()
    return render(
        "patient.html",
        settings,
        patient=scored.patient,
        facts=facts,
        links=links,
        probability=probability,
        threshold=threshold,
        spelt_out=spelt_out,
        capitalised=capitalised,
        reasons=(),
        scored=scored,
        model=model,
        card=card,
        warning=scored.warning,
        nomogram=mark_nomogram(card, explanation.terms, probability) if card else None,
        drivers=list(_driver_rows(explanation, model)),
        sizes=[visit.target_sizes for visit in readings],
        nodes={one.lesion for visit in readings for one in visit.readings if one.is_node},
        doubts=_doubts(scored.review) if scored.review else [],
        note=scored.short_note,
        responses=RESPONSES,
        pictures=partial(lesion_pictures, planes=1),
        percent=percent,
        estimate=estimate_text,
        fixed=fixed,
        joined=joined,
        change_text=change_text,
    )


def render_refusal(
    patient: str, reasons: Sequence[str], settings: Settings, links: Sequence[Link] = ()
) -> str:
    return render("patient.html", settings, patient=patient, facts=(), links=links, reasons=reasons)


def departure_text(departures: Sequence[Departure]) -> str:
    named = list(map(_departure, departures[:DEPARTURES_NAMED]))
    rest = [f"and {len(departures) - len(named)} more"] * (len(departures) > len(named))
    return f"Far outside the training data: {'; '.join(named + rest)}." if named else ""


def _departure(found: Departure) -> str:
    """Describe a value outside the training range, with digits enough to tell it from the range's ends."""
    numbers = found.value, found.spread.least, found.spread.most
    for digits in range(3, MOST_DECIMALS):
        value, least, most = (significant(number, digits) for number in numbers)
        if value not in (least, most):
            break
    return f"{found.title} is {value} (in training, {least} to {most})"


def _doubts(review: ReviewedPatient) -> list[str]:
    """Return the doubts about a patient's outlines. One that several lesions share is said once."""
    lesions: dict[str, list[str]] = {}
    for lesion in review.lesions:
        for doubt in lesion.doubts:
            lesions.setdefault(doubt, []).append(lesion.name)
    return [
        *review.doubts,
        *(
            f"{'Each of lesions' if names[1:] else 'Lesion'} {joined(names)}: {doubt}"
            for doubt, names in lesions.items()
        ),
        *(f"Changed between the visits. {change}" for change in review.protocol_changes),
    ]


class _Bar(NamedTuple):
    direction: str
    percent: str
    """Of its cell's width."""
    push: str


def _driver_rows(explanation: Explanation, model: Model) -> Iterator[tuple[str, str, str, str, _Bar | None]]:
    """Yield each driver's style, title, origin, value and bar. The Radscore's parts follow it."""
    strongest = max((abs(one.push or 0) for one in (*explanation.terms, *explanation.features)), default=0)
    for term, own in zip(model.formula.terms, explanation.terms, strict=True):
        for driver in (own, *(explanation.features if term.kind == "radscore" else ())):
            style, bar = "plain" if driver is own else "indented", _bar(driver.push, strongest or 1)
            yield style, driver.title, _origin(driver), _value(driver), bar


def _bar(push: float | None, strongest: float) -> _Bar | None:
    if push is None:
        return None
    return _Bar("up" if push > 0 else "down", f"{50 * abs(push) / strongest:.1f}", signed(push))


def _value(driver: Driver) -> str:
    return driver.value if isinstance(driver.value, str) else significant(driver.value)


def _origin(driver: Driver) -> str:
    """Say whether the value that the model used was imputed or adjusted, and give its percentile."""
    parts = []
    if driver.measured is not None and math.isnan(driver.measured):
        parts.append("imputed")
    elif driver.measured is not None and significant(driver.measured) != _value(driver):
        parts.append(f"adjusted from {significant(driver.measured)}")
    if driver.rank is not None:
        parts.append(f"percentile {100 * driver.rank:.0f}")
    return "; ".join(parts)
