"""Response to treatment: a section of the study's report, or a report by itself."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from deltarad.criteria.course import Course, ResponseResults
from deltarad.criteria.labels import NON_RESPONDER, RESPONDER
from deltarad.criteria.readings import ImmuneResponse
from deltarad.errors import counted
from deltarad.report.blocks import (
    METHODS_IN_WORD,
    Answer,
    Block,
    Figure,
    Items,
    Link,
    Paragraph,
    Row,
    Section,
    Table,
)
from deltarad.report.figures.responses.burden import draw_spider, draw_waterfall
from deltarad.report.figures.responses.response_style import response_name
from deltarad.report.figures.responses.sankey import draw_sankey
from deltarad.report.figures.responses.swimmer import draw_swimmer
from deltarad.report.listings import RESPONSES_PAGE
from deltarad.report.tables.accounts import account_blocks
from deltarad.tables.accounts import TableAccount


def response_answer(results: ResponseResults, problems: Sequence[str]) -> Answer:
    labels = Counter(course.label.value for course in results.courses)
    chosen = results.settings
    when = f"at day {chosen.landmark_days}" if chosen.has_landmark else f"({chosen.label})"
    sentence = (
        f"By {results.criteria} {when}, "
        f"{counted(labels[RESPONDER], 'patient is a responder', 'patients are responders')} and "
        f"{counted(labels[NON_RESPONDER], 'is a non-responder', 'are non-responders')}; "
        f"{counted(labels[None] + len(results.unassessed), 'has', 'have')} no label."
    )
    lines = (
        [f"Faults in the input: {len(problems)}. They are listed below, and their patients have no label."]
        if problems
        else []
    )
    return Answer(
        sentence,
        "responses.csv gives each visit’s response with its reason, and labels.csv each patient’s label.",
        lines,
    )


def response_report(
    results: ResponseResults, problems: Sequence[str], tables: Sequence[TableAccount]
) -> list[Section]:
    sections = [
        Section("Faults to mend", [Items(problems)] if problems else []),
        response_section(results),
        Section("The tables as read", account_blocks(tables)),
        Section("Methods", [Paragraph(response_methods(results))], word_file=METHODS_IN_WORD),
    ]
    return [Section("Answer", []), *(section for section in sections if section.blocks)]


def response_section(results: ResponseResults) -> Section:
    blocks: list[Block] = [
        Link("Each patient’s response at each visit, with the reason", RESPONSES_PAGE),
        _summary(results),
        *_figures(results),
    ]
    if results.remarks:
        blocks.append(
            Items(results.remarks, folded_under=f"Remarks on the measurements ({len(results.remarks)})")
        )
    return Section("Response", blocks)


def response_methods(results: ResponseResults) -> str:
    chosen = results.settings
    basis = f"Response was assessed by RECIST 1.1{' and iRECIST' * (chosen.label == 'irecist')}."
    if results.targets_only:
        basis = (
            "Response was assessed from target and new lesions only, without regard to non-target disease."
        )
    rule = (
        "A patient was a responder with complete or partial response or stable disease at the scan nearest "
        f"day {chosen.landmark_days} (± {chosen.window_days}), and a non-responder with "
        f"{'confirmed ' * (chosen.label == 'irecist')}progression, or with death or clinical progression by "
        "then."
    )
    if chosen.label == "irecist":
        unsettled = (
            "counted as progression from its first date"
            if chosen.unconfirmed == "progression"
            else "left the patient without a label"
        )
        rule = (
            f"Progression was confirmed by further growth at least 28 days later. {rule} Unconfirmed "
            f"progression was settled by later scans; if none reset or confirmed it, it {unsettled}."
        )
    elif not chosen.has_landmark:
        rule = (
            "A patient was a responder if their best overall response was complete or partial"
            f"{', confirmed at least 28 days later' * chosen.label.startswith('confirmed')}, and otherwise "
            "a non-responder."
        )
    return f"{basis} {rule} The baseline scan had to be within {chosen.baseline_days} days of treatment."


def _summary(results: ResponseResults) -> Table:
    total = len(results.courses) + len(results.unassessed)
    best = Counter(course.best_irecist for course in results.courses)
    groups = {
        results.label_title: _label_counts(results),
        "Best overall response" + " by iRECIST" * (results.criteria == "RECIST 1.1"): {
            response_name(response, targets_only=results.targets_only): best[response]
            for response in ImmuneResponse
            if best[response]
        },
        "Patterns": _pattern_counts(results.courses),
    }
    rows = []
    for heading, counts in groups.items():
        rows.append(Row([heading, ""], "heading"))
        rows += [Row([name, f"{count} ({count / total:.1%})"], "indented") for name, count in counts.items()]
    note = (
        "Pseudo-progression is unconfirmed progression that was later reset. By Matos, hyper-progression "
        "is progression within two months with the sum up 10 mm and 40%, or 20% with new lesions in two "
        "organs. A mixed response has one target down over 30% and another up over 20% and 5 mm."
    )
    return Table("response", f"Response by {results.criteria}", ["", f"Patients (n = {total})"], rows, note)


def _label_counts(results: ResponseResults) -> dict[str, int]:
    labels = Counter(course.label.value for course in results.courses)
    reasons = Counter(course.label.reason for course in results.courses if not course.label.value)
    reasons.update(results.unassessed.values())
    return {
        **{label.capitalize(): labels[label] for label in (RESPONDER, NON_RESPONDER)},
        **{f"No label: {reason}": count for reason, count in reasons.most_common()},
    }


def _pattern_counts(courses: Sequence[Course]) -> dict[str, int]:
    definitions = Counter(definition for course in courses for definition in course.hyper_progression)
    return {
        "Pseudo-progression": sum(course.pseudo_progression for course in courses),
        **{f"Hyper-progression ({name})": count for name, count in ({"Matos 2020": 0} | definitions).items()},
        "Mixed response (Bernard-Tessier 2020)": sum(course.mixed_response for course in courses),
    }


def _figures(results: ResponseResults) -> list[Figure]:
    followed = [course for course in results.courses if course.visits]
    thresholds = "Dashed lines mark +20% and −30%, and growth far over +100% is cut off."
    figures, landmark = [], " The dotted line is the landmark." * results.settings.has_landmark
    if any(course.change(course.visits[0]) is not None for course in followed):
        caption = (
            "One bar for each patient whose targets were all measured, coloured by the response "
            f"at that visit. {thresholds}"
        )
        figures.append(
            Figure(
                "waterfall",
                "Change in tumour burden at first follow-up",
                caption,
                partial(draw_waterfall, results),
            )
        )
    if followed:
        caption = (
            "A band from unconfirmed progression back to a response or stable disease is pseudo-progression."
        )
        figures.append(
            Figure("sankey", "From the first follow-up to the label", caption, partial(draw_sankey, results))
        )
    if any(course.change(visit) is not None for course in followed for visit in course.visits):
        caption = f"One line for each patient. {thresholds}{landmark}"
        figures.append(Figure("spider", "Tumour burden over time", caption, partial(draw_spider, results)))
    if followed:
        caption = f"One lane for each patient, coloured by their latest response.{landmark}"
        figures.append(Figure("swimmer", "Responses over time", caption, partial(draw_swimmer, results)))
    return figures
