"""The pages that list every patient: the index of `predict`, and the responses at each visit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from deltarad.criteria.course import ResponseResults
from deltarad.report.blocks import Link
from deltarad.report.figures.responses.response_style import response_name
from deltarad.report.number_text import change_text, percent, percents_apart
from deltarad.report.page import Script
from deltarad.report.templating import render
from deltarad.report.words import capitalised, spelt_out
from deltarad.settings.study import Settings

if TYPE_CHECKING:
    from deltarad.modelling.model import Model
    from deltarad.report.patient_page import ScoredPatient

INDEX_PAGE, RESPONSES_PAGE = "index.html", "responses.html"


@dataclass(frozen=True)
class ScoredStudy:
    model: Model
    settings: Settings
    pages: Mapping[str, str]
    """Every patient's, in order, from the results folder."""
    scored: Mapping[str, ScoredPatient]
    refused: Mapping[str, Sequence[str]]
    outcomes: Mapping[str, int] | None
    """Of the patients in the validation, if there is one: 1 for the event."""


def render_index(study: ScoredStudy) -> str:
    return render(
        INDEX_PAGE,
        study.settings,
        script=Script("scripts/search.js"),
        study=study,
        links=[Link("Validation report", "report.html")] if study.outcomes else [],
        spelt_out=spelt_out,
        capitalised=capitalised,
        percent=percent,
        percents_apart=percents_apart,
    )


def links_by_patient(study: ScoredStudy) -> dict[str, list[Link]]:
    """Return the links on each patient's page. A lone patient's has none, so it can be sent alone."""
    patients = list(study.pages)
    if len(patients) == 1:
        return {patients[0]: []}
    shared = [Link("All patients", f"../{INDEX_PAGE}")]
    shared += [Link("Validation report", "../report.html")] if study.outcomes else []
    return {
        patient: shared
        + [
            Link(word, PurePosixPath(study.pages[patients[other]]).name)
            for word, other in (("Previous patient", at - 1), ("Next patient", at + 1))
            if 0 <= other < len(patients)
        ]
        for at, patient in enumerate(patients)
    }


def render_responses(results: ResponseResults, settings: Settings) -> str:
    return render(
        RESPONSES_PAGE,
        settings,
        script=Script("scripts/search.js"),
        results=results,
        links=[Link("Report", "report.html")],
        name=partial(response_name, targets_only=results.targets_only),
        change_text=change_text,
        days=timedelta,
        capitalised=capitalised,
    )
