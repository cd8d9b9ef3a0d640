"""The paper's Tables 1 and 2."""

from collections.abc import Callable, Sequence
from functools import partial

from deltarad.evaluation.characteristics import Characteristic, GroupSummary
from deltarad.evaluation.results import Analysis
from deltarad.report.blocks import Row, Table
from deltarad.report.number_text import DASH, fixed, p_text, significant
from deltarad.report.words import Words, capitalised

_MARKS = {"Yates": "ᵃ", "Welch": "ᵇ", "Mann-Whitney": "ᶜ", "Fisher": "ᵈ", "Kruskal-Wallis": "ᵉ"}
TESTS = (
    "P values: Pearson’s chi-square; ᵃ with Yates’ correction; ᵇ Welch’s t test; ᶜ Mann–Whitney test; "
    "ᵈ Fisher’s exact test."
)


def characteristics_table(analysis: Analysis, words: Words) -> Table:
    columns = ["Characteristic"]
    for count in (analysis.train, analysis.test):
        sizes = [(words.other, count.patients - count.events), (words.observed, count.events)]
        columns += [*(f"{capitalised(name)}\n(n = {size})" for name, size in sizes), "P"]
    shown = [
        found for found in analysis.characteristics if not found.is_radscore or words.is_shown(found.name)
    ]
    part = "baseline" if analysis.timing == "baseline" else "delta"
    return Table(
        name=f"characteristics-{part}",
        title=f"Characteristics of patients in the {part} analysis"
        if words.has_change
        else "Characteristics of patients",
        groups=[("", 1), ("Training set", 3), ("Test set", 3)],
        columns=columns,
        rows=[row for found in shown for row in _rows(found, words)],
        note=f"Values are n (%) or median (P25, P75). {TESTS} A Radscore here is of the images alone. It "
        "was fitted to the training set, so its P value there is no evidence.",
    )


def _rows(found: Characteristic, words: Words) -> list[Row]:
    columns: list[GroupSummary | str] = []
    for contrast in (found.train, found.test):
        columns += [contrast.other, contrast.event, marked_p(contrast.p, contrast.test)]
    if not found.is_radscore:
        return characteristic_rows(words.variable(found.name), found.levels, columns)
    title = f"Radscore, {words.model_in_sentence(found.name)}".removesuffix(" signature").removesuffix(",")
    return characteristic_rows(title, None, columns, number=fixed)


def marked_p(p: float | None, test: str | None) -> str:
    return p_text(p) + _MARKS.get(test or "", "")


def characteristic_rows(
    title: str,
    levels: Sequence[str] | None,
    columns: Sequence[GroupSummary | str],
    *,
    number: Callable[[float], str] = significant,
) -> list[Row]:
    """Return a characteristic's row, then one for each level and one for missing values.

    Each of `columns` is a group of patients or a P value.
    """

    def cells(of_group: Callable[[GroupSummary], str], *, with_p: bool = False) -> list[str]:
        return [(one if with_p else "") if isinstance(one, str) else of_group(one) for one in columns]

    rows = [Row([title, *cells(partial(_quartiles, number=number), with_p=True)])]
    rows += [
        Row([capitalised(level), *cells(partial(_share, position=position))], "indented")
        for position, level in enumerate(levels or ())
    ]
    missing = cells(lambda group: str(group.missing))
    if set(missing) - {"0", ""}:
        rows.append(Row(["Missing", *missing], "indented"))
    return rows


def _quartiles(group: GroupSummary, number: Callable[[float], str]) -> str:
    if group.counts is not None:
        return ""
    if group.quartiles is None:
        return DASH
    lower, median, upper = map(number, group.quartiles)
    return f"{median} ({lower}, {upper})"


def _share(group: GroupSummary, position: int) -> str:
    counts = group.counts or []
    return f"{counts[position]} ({counts[position] / sum(counts):.1%})" if sum(counts) else DASH
