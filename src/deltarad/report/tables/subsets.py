"""Subgroups and the biomarker."""

from deltarad.errors import counted
from deltarad.evaluation.results import Results
from deltarad.evaluation.subsets import BiomarkerResult, Rival, Subgroup, SubgroupResult
from deltarad.report.blocks import Row, Table, without_empty_columns
from deltarad.report.number_text import DASH, auc_text, p_phrase, p_text
from deltarad.report.tables.performance import CLASSIFICATION_COLUMNS, classification_cells
from deltarad.report.words import Words, capitalised


def _out_of_fold(words: Words) -> str:
    left_out = " The test set’s patients are not counted." * words.has_own_test
    return f"Each patient is scored only by models that were fitted without them.{left_out}"


def subgroup_table(number: int, found: SubgroupResult, results: Results, words: Words) -> Table:
    names = dict.fromkeys([results.headline, *(name for group in found.groups for name in group.aucs)])
    rows = []
    for name in filter(words.is_shown, names):
        rows.append(
            Row([words.model(name), "", "", "", "", p_text(found.interaction_p.get(name))], "heading")
        )
        rows += [_subgroup_row(group, name) for group in found.groups]
    test = "an unpaired jackknife test" if words.is_survival else "DeLong’s unpaired test"
    note = f"{_out_of_fold(words)} P is from {test} against the largest subgroup."
    if found.interaction_p:
        regression = "Cox" if words.is_survival else "logistic"
        note += f" P for interaction is from the likelihood ratio of score × subgroup ({regression} model)."
    if found.event_rate_p is not None:
        note += f" For the difference in outcome between subgroups, {p_phrase(found.event_rate_p)}."
    if found.missing:
        note += f" Patients with no value, who are not in this table: {found.missing}."
    return Table(
        name=f"subgroups-{number}",
        title=f"Performance in subgroups: {words.variable(found.factor)}",
        columns=[
            "Subgroup",
            "Patients",
            capitalised(words.observed),
            f"{words.metric} (95% CI)",
            "P",
            "P for interaction",
        ],
        rows=rows,
        note=note,
    )


def _subgroup_row(group: Subgroup, model: str) -> Row:
    auc, p = (auc_text(group.aucs[model]), "reference") if group.aucs else ("too few patients", DASH)
    if group.against_largest:
        p = p_text(group.against_largest[model].p)
    events = f"{group.events} ({group.events / group.patients:.0%})"
    return Row([capitalised(group.level), str(group.patients), events, auc, p, ""], "indented")


def not_progressed_table(found: Subgroup, words: Words) -> Table:
    events = "had the event" if words.is_survival else f"are “{words.event}”"
    return Table(
        name="not-progressed",
        title=f"The {found.patients} patients who had not progressed at first follow-up",
        columns=["Model", f"{words.metric} (95% CI)"],
        rows=[Row([words.model(name), auc_text(auc)]) for name, auc in found.aucs.items()],
        note="The follow-up scan partly defines the outcome, so progression on it makes prediction easy. "
        f"These are the patients in whom the question is open; {found.events} {events}. "
        f"{_out_of_fold(words)}",
    )


def biomarker_table(found: BiomarkerResult, marker: Rival, results: Results, words: Words) -> Table:
    chosen = results.settings.biomarker
    title = f"{words.variable(chosen.column or '')} ≥ {chosen.threshold:g}"
    sides = (
        ("an earlier event", "a later event")
        if words.is_survival
        else (f"“{words.event}”", f"“{words.other}”")
    )
    predicted = sides[0 if found.predicts_event else 1]
    rivals = {title: marker} | {
        words.model(name): rival for name, rival in found.models.items() if words.is_shown(name)
    }
    rows = [
        Row(
            [
                name,
                *classification_cells(rival.at_threshold),
                p_text(rival.mcnemar_p),
                auc_text(rival.auc),
                p_text(rival.delong.p if rival.delong else None),
            ]
        )
        for name, rival in rivals.items()
    ]
    mcnemar = (
        ""
        if words.is_survival
        else " McNemar’s exact test compares accuracy, at thresholds from those same fits."
    )
    table = Table(
        name="biomarker",
        title=f"The models against {title}, in the {found.patients} patients who have it",
        columns=[
            "Predictor",
            *CLASSIFICATION_COLUMNS,
            "P (McNemar)",
            f"{words.metric} (95% CI)",
            "P" if words.is_survival else "P (DeLong)",
        ],
        rows=rows,
        note=f"The marker is positive in {counted(found.positive, 'patient')}, which is taken to predict "
        f"{predicted}. {_out_of_fold(words)} Tests are against the marker.{mcnemar}",
    )
    return without_empty_columns(table)
