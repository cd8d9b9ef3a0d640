"""Characteristics by set and by treatment, and the accuracy of TL against LL."""

from deltarad.evaluation.characteristics import GroupedCharacteristic, GroupSummary
from deltarad.evaluation.exhibits.accuracy import PairedAccuracy
from deltarad.evaluation.exhibits.groups import Grouping
from deltarad.evaluation.results import Results
from deltarad.report.blocks import Block, Paragraph, Row, Table
from deltarad.report.figures.style import SET_TITLES
from deltarad.report.number_text import p_text, proportion_text
from deltarad.report.tables.patients import TESTS, characteristic_rows, marked_p
from deltarad.report.words import APPROACHES, Words, capitalised

# More columns would not fit on a page.
MOST_GROUPS = 8


def grouping_blocks(results: Results, words: Words) -> list[Block]:
    if results.exhibits is None:
        return []
    blocks: list[Block] = []
    for found in results.exhibits.by_set:
        part = "baseline" if found.timing == "baseline" else "delta"
        title = "The training set against the test set" + f", in the {part} analysis" * words.has_change
        chance = "" if words.has_own_test else " The split was random, so any difference is by chance."
        blocks.append(_grouping_table(f"characteristics-sets-{part}", title, found, words, chance))
    for number, found in enumerate(results.exhibits.by_subgroup, 1):
        name = words.variable(found.factor or "")
        title = f"Characteristics by subgroup{', in the delta analysis' * words.has_change}: {name}"
        missing = f" Patients with no value, who are not in this table: {found.missing}." * bool(
            found.missing
        )
        blocks.append(
            _grouping_table(f"characteristics-subgroups-{number}", title, found, words, missing)
            if len(found.sizes) <= MOST_GROUPS
            else Paragraph(
                f"{name} has {len(found.sizes)} levels, too many for a table of characteristics. "
                "results.json has them under exhibits."
            )
        )
    return blocks


def _grouping_table(name: str, title: str, found: Grouping, words: Words, remark: str) -> Table:
    outcomes = {"0": "censored" if words.is_survival else words.other, "1": words.observed}
    rows = _rows("Outcome", found.outcome, [outcomes[level] for level in found.outcome.levels or ()])
    for one in found.characteristics:
        rows += _rows(words.variable(one.name), one, one.levels)
    groups = [
        f"{capitalised(group) if found.factor else SET_TITLES[group]}\n(n = {size})"
        for group, size in found.sizes.items()
    ]
    tests = TESTS.replace("exact test.", "exact test; ᵉ Kruskal–Wallis test.") if len(groups) > 2 else TESTS
    note = f"Values are n (%) or median (P25, P75). {tests}{remark}"
    return Table(name, title, ["Characteristic", *groups, "P"], rows, note)


def _rows(title: str, found: GroupedCharacteristic, levels: list[str] | None) -> list[Row]:
    columns: list[GroupSummary | str] = [*found.groups, marked_p(found.p, found.test)]
    return characteristic_rows(title, levels, columns)


def accuracy_blocks(results: Results, words: Words) -> list[Block]:
    """Return the table of TL against LL accuracy, unless LL only repeats TL."""
    pairs = [
        pair
        for pair in (results.exhibits.accuracy if results.exhibits else ())
        if words.is_shown(pair.second)
    ]
    rows = [
        Row([words.model(pair.first).replace(" TL", ""), *_cells(pair.test), *_cells(pair.out_of_fold)])
        for pair in pairs
    ]
    table = Table(
        "accuracy-tl-ll",
        "Accuracy of the TL models against the LL models",
        ["Model", *["TL", "LL", "P"] * 2],
        rows,
        "The share of patients who are classified rightly, with its exact 95% interval. Each threshold was "
        "learnt without the patient. P is from McNemar’s exact test, and is not adjusted for the number "
        f"of comparisons. {APPROACHES}.",
        groups=[("", 1), (SET_TITLES["test"], 3), (SET_TITLES["out_of_fold"], 3)],
    )
    return [table] if rows else []


def _cells(found: PairedAccuracy) -> list[str]:
    return [proportion_text(found.first), proportion_text(found.second), p_text(found.p)]
