"""The tables of an external validation."""

from collections.abc import Iterator

from deltarad.cohort.acquisition import NOT_RECORDED
from deltarad.evaluation.external import ExternalValidation, Shift
from deltarad.modelling.card import ModelCard, Spread
from deltarad.report.blocks import Row, Table
from deltarad.report.number_text import (
    DASH,
    auc_text,
    decimals_apart,
    difference_text,
    estimate_text,
    fixed,
    p_text,
    signed,
    significant,
)
from deltarad.report.tables.performance import CLASSIFICATION_COLUMNS, classification_cells
from deltarad.report.words import capitalised
from deltarad.tables.table import level_key

LARGE_DIFFERENCE = 0.5


def discrimination_table(found: ExternalValidation) -> Table:
    is_compared = len(found.models) > 1
    rows = [
        Row(
            [
                capitalised(one.title),
                estimate_text(one.cross_validated) if one.cross_validated else DASH,
                auc_text(one.external),
                *((difference_text(one.lead), p_text(one.lead.p)) if one.lead else [""] * 2 * is_compared),
            ],
            "plain" if one.lead else "strong",
        )
        for one in found.models
    ]
    return Table(
        name="discrimination",
        title="Discrimination in these patients",
        groups=[("", 1), (f"{found.metric} (95% CI)", 2), *[("The model’s lead here", 2)] * is_compared],
        columns=["Model", "Own study, cross-validated", "Here", *["Difference (95% CI)", "P"] * is_compared],
        rows=rows,
        note="Every model is used as it was trained, with nothing refitted. Differences are paired, and "
        "no P value is adjusted for their number.",
    )


def classification_table(found: ExternalValidation, event: str) -> Table:
    rows = [
        Row(
            [
                capitalised(one.title),
                fixed(one.threshold),
                *classification_cells(one.at_threshold),
                fixed(one.calibration.brier, 3),
                fixed(one.calibration.slope),
                fixed(one.calibration.in_the_large),
            ],
            "plain" if one.lead else "strong",
        )
        for one in found.models
        if one.at_threshold and one.calibration
    ]
    return Table(
        name="classification",
        title="Classification and calibration",
        groups=[("", 1), ("At the training threshold", 4), ("Calibration", 3)],
        columns=["Model", "Threshold", *CLASSIFICATION_COLUMNS, "Brier score", "Slope", "In the large"],
        rows=rows,
        note=f"A probability at or above the threshold is called “{event}”; exact 95% intervals are in "
        f"brackets. "
        "A slope under 1 is overconfident, and calibration in the large above 0 means that the "
        "probabilities are too low.",
    )


def case_mix_table(found: ExternalValidation, card: ModelCard) -> Table:
    trained = card.performance
    shares = [trained.training_events / trained.training_patients, found.events / found.patients]
    rows = [
        Row(["Patients", str(trained.training_patients), str(found.patients), ""]),
        Row(["With the event", *(f"{share:.0%}" for share in shares), ""]),
        *(row for shift in found.shifts for row in _shift_rows(shift)),
    ]
    return Table(
        name="case-mix",
        title="These patients beside the training set",
        columns=["Variable", "Training set", "Here", "Standardised difference"],
        rows=rows,
        note="Medians with quartiles, or shares. The difference is of means, in pooled standard "
        "deviations; among "
        f"levels it is the largest. Those over {LARGE_DIFFERENCE} are in bold.",
    )


def acquisition_table(found: ExternalValidation, card: ModelCard) -> Table:
    rows = []
    for item in found.acquisition:
        counts = [card.acquisition.get(item.name, {}), item.baseline]
        values = sorted({value for one in counts for value in one})
        if all(counts) and values != [NOT_RECORDED]:
            rows.append(Row([item.name, "", ""], "heading"))
            rows += [
                Row([value, *(f"{one.get(value, 0) / sum(one.values()):.0%}" for one in counts)], "indented")
                for value in values
            ]
    return Table(
        "acquisition",
        "Baseline scans",
        ["Acquisition", "The model’s study", "Here"],
        rows,
        "Shares of the patients whose scans were read.",
    )


def is_large(shift: Shift) -> bool:
    return abs(shift.standardised_difference or 0) > LARGE_DIFFERENCE


def _shift_rows(shift: Shift) -> Iterator[Row]:
    pair, difference = (shift.training, shift.here), shift.standardised_difference
    digits = decimals_apart([(max(abs(difference or 0), LARGE_DIFFERENCE), LARGE_DIFFERENCE)])
    size = DASH if difference is None else (signed if shift.here.spread else fixed)(difference, digits)
    cells = [_quartiles(one.spread) if one.spread else "" for one in pair]
    yield Row([shift.training.title, *cells, size], "strong" if is_large(shift) else "plain")
    levels = {level_key(level): level for level in (*shift.here.shares, *shift.training.shares)}
    shares = [{level_key(level): share for level, share in one.shares.items()} for one in pair]
    for key, level in sorted(levels.items()):
        yield Row([level, *(f"{one.get(key, 0):.0%}" for one in shares), ""], "indented")


def _quartiles(spread: Spread) -> str:
    lower, median, upper = map(significant, spread.quartiles)
    return f"{median} ({lower} to {upper})"
