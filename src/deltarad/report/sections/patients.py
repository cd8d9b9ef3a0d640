"""Who was studied."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from deltarad.errors import listing
from deltarad.evaluation.results import Count, Results
from deltarad.report.blocks import Block, Figure, Items, Link, Paragraph, Section
from deltarad.report.figures.flow import Stage, draw_flow
from deltarad.report.review import REVIEW_PAGE
from deltarad.report.sections.outlines import outline_counts
from deltarad.report.tables.accounts import interval_blocks
from deltarad.report.tables.acquisition import acquisition_blocks
from deltarad.report.tables.patients import characteristics_table
from deltarad.report.words import Words, capitalised

REASONS_IN_DIAGRAM = 5


def patient_section(results: Results, words: Words) -> Section:
    caption = "Every patient listed is accounted for. One split serves every model."
    blocks: list[Block] = [
        Figure("patient-flow", "Patient flow", caption, partial(draw_flow, flow_stages(results, words)))
    ]
    by_reason: dict[str, list[str]] = {}
    for exclusion in results.excluded:
        by_reason.setdefault(f"Excluded, {exclusion.reason}", []).append(exclusion.patient)
    for title, patient in _left_out(results):
        by_reason.setdefault(title, []).append(patient)
    if by_reason:
        named = [
            f"{reason} ({len(ids)}): {listing(ids, most=len(ids))}." for reason, ids in by_reason.items()
        ]
        blocks.append(Items(named, folded_under="The patients left out, by id"))
    unavailable = (
        [f"There are no LL models: {results.unavailable['LL']}."] if "LL" in results.unavailable else []
    )
    if results.notes or unavailable:
        blocks.append(Items([*results.notes, *unavailable]))
    blocks += [characteristics_table(analysis, words) for analysis in results.analyses]
    blocks += interval_blocks(results.intervals)
    if results.acquisition:
        blocks += acquisition_blocks(results.acquisition)
        blocks += [Paragraph(outline_counts(results.outlines))] if results.outlines else []
        blocks.append(Link("Every outline on its scan, doubtful ones first", REVIEW_PAGE))
    return Section("Patients", blocks)


def _left_out(results: Results) -> Iterator[tuple[str, str]]:
    """Yield the reason and the id of each patient whom a follow-up's model leaves out."""
    if len(results.by_visit) > 1:
        for name, visit in results.by_visit.items():
            for patient, reason in visit.left_out.items():
                yield f"Not in the model at {name}, {reason}", patient
        if _headline_reasons(results):
            return
    for patient in results.without_followup:
        title = "No usable follow-up, so in the baseline analysis only"
        yield ": ".join(filter(None, [title, _headline_reasons(results).get(patient)])), patient


def _headline_reasons(results: Results) -> dict[str, str]:
    """Return, by patient, why the last follow-up's model leaves them out. Up to 0.2.0 it is empty."""
    visit = results.by_visit.get(results.settings.visits.followup)
    return visit.left_out if visit else {}


def _without_followup(results: Results) -> list[str]:
    if not results.without_followup:
        return []
    reasons = Counter(_headline_reasons(results).values()).most_common()
    where = f" at {results.settings.visits.followup}" * (len(results.by_visit) > 1)
    return [
        f"No usable follow-up{where} (n = {len(results.without_followup)})",
        *(f"{capitalised(reason)}: {count}" for reason, count in reasons),
    ]


def flow_stages(results: Results, words: Words) -> list[Stage]:
    def outcomes(count: Count) -> list[str]:
        counts = [(words.other, count.patients - count.events), (words.observed, count.events)]
        return [f"{capitalised(name)}: {patients}" for name, patients in counts]

    stages = [Stage(["Patients listed", f"n = {results.listed}"])]
    for analysis in results.analyses:
        if analysis.timing == "baseline":
            title, lost = "Baseline analysis" if words.has_change else "Analysed", _exclusions(results)
        else:
            title, lost = "Delta and follow-up analysis", _without_followup(results)
        size = f"n = {analysis.everyone.patients}" + (
            "" if words.one_lesion_each else f", with {analysis.lesions} target lesions"
        )
        sets = [
            [f"{name} (n = {count.patients})", *outcomes(count)]
            for name, count in (("Training set", analysis.train), ("Test set", analysis.test))
        ]
        stages.append(Stage([title, size], lost, sets))
    return stages


def _exclusions(results: Results) -> list[str]:
    if not results.excluded:
        return []
    reasons = Counter(exclusion.reason for exclusion in results.excluded).most_common()
    if len(reasons) > REASONS_IN_DIAGRAM:
        rest = sum(count for _, count in reasons[REASONS_IN_DIAGRAM - 1 :])
        reasons = [*reasons[: REASONS_IN_DIAGRAM - 1], ("other reasons", rest)]
    return [
        f"Excluded (n = {len(results.excluded)})",
        *(f"{capitalised(reason)}: {count}" for reason, count in reasons),
    ]
