"""How accuracy grows with waiting: the model at each follow-up, beside size and the base model."""

from collections.abc import Iterator
from functools import partial

from deltarad.evaluation.external import ExternalValidation
from deltarad.evaluation.results import Results
from deltarad.evaluation.visits.result import VisitResult
from deltarad.report.blocks import Block, Figure, Link, Paragraph, Row, Section, Table
from deltarad.report.figures.forest import Trend, draw_trends
from deltarad.report.figures.style import KIND_COLOURS
from deltarad.report.number_text import DASH, auc_text, difference_text, p_text
from deltarad.report.words import Words, capitalised, joined

TITLE = "Accuracy at each follow-up"


def visit_model_name(position: int) -> str:
    """Return the file name of an earlier follow-up's model. A visit's own name may not suit a file."""
    return f"followup-{position + 1}"


def visit_section(results: Results, words: Words) -> Section:
    visits, metric = results.by_visit, words.metric
    if len(visits) < 2:
        return Section(TITLE, [])
    rivals = [name for name in dict.fromkeys(["size", results.base_model]) if name and name in results.leads]
    days = {name: one.interval_days for name, one in visits.items()}
    measure = f"{metric} in the test set" if words.has_own_test else f"Cross-validated {metric}"
    caption = (
        "Each model knows only what was known at its visit, and is judged among the patients who had that "
        "scan while their outcome still lay ahead. Bars are 95% intervals, set a little apart. Look for "
        "whether it pulls away from the simpler ones."
    )
    columns = [
        "Follow-up",
        "Day",
        "Patients",
        capitalised(words.observed),
        "Model",
        *map(words.model, rivals),
    ]
    figures = Table(
        "visits",
        f"{measure} (95% CI) at each follow-up",
        columns,
        [_row(name, one, rivals, results) for name, one in visits.items()],
        "The day is the median from the baseline scan. The last follow-up is the headline. "
        "The section “Patients” names those whom each leaves out, with the reason.",
    )
    blocks: list[Block] = [
        Paragraph(" ".join(_sentences(results, words))),
        Figure(
            "visits", TITLE, caption, partial(draw_trends, _trends(rivals, results, words), days, measure)
        ),
        figures,
        _comparisons(results, words),
    ]
    for at, name in enumerate(list(visits)[:-1]):
        blocks.append(Link(f"Every number of the model at {name}", f"models/{visit_model_name(at)}.csv"))
    return Section(TITLE, blocks)


def _sentences(results: Results, words: Words) -> Iterator[str]:
    visits = results.by_visit
    figures = [f"{getattr(one, results.judged_on).auc:.2f} at {name}" for name, one in visits.items()]
    yield f"{capitalised(words.judged_by)} is {joined(figures)}."
    better = [name for name, one in visits.items() if one.gain and one.gain.low > 0]
    yield (
        f"Waiting for {joined(better)} is shown to improve on the follow-up before."
        if better
        else "No follow-up is shown to improve on the one before."
    )
    adding = [name for name, one in visits.items() if one.verdict == "adds value"]
    if any(one.comparators for one in visits.values()):
        yield f"The images are {'not ' * (not adding)}shown to add value at {joined(adding) or 'any visit'}."
    yield "Only the last sets the study’s verdict, since the best of several would flatter the model."


def _trends(rivals: list[str], results: Results, words: Words) -> list[Trend]:
    visits, judged = results.by_visit, results.judged_on
    kind = "combined" if results.headline.endswith("combined") else "signature"
    own = {name: getattr(visit, judged) for name, visit in visits.items()}
    trends = [Trend(words.model(results.headline), own, KIND_COLOURS[kind])]
    for rival in rivals:
        found = {name: visit.comparators.get(rival) for name, visit in visits.items()}
        aucs = {name: getattr(one, judged) for name, one in found.items() if one}
        trends.append(Trend(words.model(rival), aucs, KIND_COLOURS[rival]))
    return trends


def _row(name: str, visit: VisitResult, rivals: list[str], results: Results) -> Row:
    day = DASH if visit.interval_days is None else f"{visit.interval_days:.0f}"
    models = [visit, *map(visit.comparators.get, rivals)]
    aucs = [auc_text(getattr(one, results.judged_on)) if one else DASH for one in models]
    is_headline = name == results.settings.visits.followup
    return Row(
        [name, day, str(visit.patients), str(visit.events), *aucs], "strong" if is_headline else "plain"
    )


def _comparisons(results: Results, words: Words) -> Table:
    rows = []
    for name, visit in results.by_visit.items():
        base, added = visit.comparators.get(visit.base_model or ""), visit.added_information
        cells = [
            difference_text(visit.gain) if visit.gain else DASH,
            difference_text(base.lead) if base else DASH,
            p_text(added.p if added else None),
        ]
        rows.append(Row([name, *cells, capitalised(visit.verdict)]))
    columns = [
        "Follow-up",
        "Gain from waiting",
        "Lead over the base model",
        "Added information, P",
        "Verdict",
    ]
    note = (
        f"The gain is in the cross-validated {words.metric}, over the model of the follow-up before. It is "
        "taken fold by fold, among the patients who have both. Nothing is corrected for the number of visits."
    )
    return Table(
        "visit-comparisons", "What waiting adds, and what the images add (95% CI)", columns, rows, note
    )


def external_visit_section(found: ExternalValidation) -> Section:
    rows = []
    for name, visit in found.by_visit.items():
        own, size = visit.models[0], next((one for one in visit.models if one.kind == "size"), None)
        aucs = [auc_text(own.external), auc_text(size.external) if size else DASH]
        cells = [name, str(visit.patients), str(visit.events), *aucs, capitalised(visit.verdict)]
        rows.append(Row(cells, "strong" if name == found.visit else "plain"))
    note = (
        "Each follow-up’s own model is judged on all the patients who had that scan before their outcome. "
        f"The rest of this report is of the model at {found.visit}."
    )
    columns = ["Follow-up", "Patients", "Events", "Model", "Size change", "Verdict"]
    return Section(
        TITLE, [Table("visits", f"{found.metric} (95% CI) at each follow-up", columns, rows, note)]
    )


def _lab_matching(results: Results) -> str:
    latest = (
        "took the latest one on or before the day of its scan, if it was at most "
        f"{results.settings.labs.max_age_days} days old."
    )
    if results.lab_matching == "date":
        return f"Each visit {latest}"
    if results.lab_matching == "timepoint":
        return "Each visit took the value that was recorded for its time point, or the mean of several."
    # This is the whole rule, so it also holds for results that did not record which part applied.
    return (
        f"Where values and scans were both dated, each visit {latest} Otherwise a value counted for the "
        "time point that it was recorded for."
    )


def history_methods(results: Results, words: Words) -> Iterator[str]:
    """Yield the Methods' sentences on the choice of visits, their history and the laboratory values."""
    visits, change = results.settings.visits, results.settings.change
    if words.has_change and visits.days:
        days = joined([str(day) for day in visits.days])
        yield f"A follow-up was the scan nearest to day {days}, within {visits.window_days} days."
    if words.has_change and change.per_day:
        yield "Each change was divided by the days between its two scans."
    if words.has_change and change.with_baseline:
        yield "The values at baseline were offered beside their changes."
    if len(results.by_visit) > 1:
        yield (
            f"A model was fitted at each of {joined(list(results.by_visit))}, from what was known by then "
            "and among the patients still at risk; the last was the headline. From the second on, it was "
            "also offered the change since the patient’s last visit and, where the scans were dated, the "
            "change per day."
        )
    if words.has_change and (len(results.by_visit) > 1 or change.per_day or change.with_baseline):
        yield "The comparators and the test of added information had size in each of those forms too."
    if results.labs:
        yield (
            f"Laboratory values ({joined(list(map(words.variable, results.labs)))}) counted among the "
            f"clinical factors. {_lab_matching(results)}"
            + " A change in one that is never negative was the log₂ of its ratio."
            * words.has_change
        )
