"""What the report of an external validation says, and in what order."""

from functools import partial

from deltarad.errors import listing
from deltarad.evaluation.comparisons import ENOUGH_EVENTS
from deltarad.evaluation.external import ExternalValidation
from deltarad.modelling.model import Model
from deltarad.report.blocks import (
    Answer,
    Block,
    Figure,
    Items,
    Link,
    Paragraph,
    Section,
    Table,
    explaining_approaches,
)
from deltarad.report.figures.external import draw_accuracy, draw_net_benefit
from deltarad.report.listings import INDEX_PAGE
from deltarad.report.number_text import auc_phrase, decimals_apart, estimate_text, fixed, proportion_text
from deltarad.report.tables.external import (
    acquisition_table,
    case_mix_table,
    classification_table,
    discrimination_table,
    is_large,
)
from deltarad.report.words import joined, spelt_out


def external_answer(found: ExternalValidation, model: Model) -> Answer:
    own, *rivals = found.models
    figure, card = auc_phrase(found.metric, own.external), model.card
    opening = f"In {found.patients} new patients the model"
    predicts = f"{opening} predicts “{model.event}” ({figure})"
    unbeaten = joined([f"“{one.title}”" for one in rivals if one.lead and one.lead.low <= 0], "or")
    sentence = {
        "no signal": f"{opening} is not shown to predict “{model.event}” better than chance ({figure}).",
        "not compared": f"{predicts}, but there was nothing simpler to compare it with.",
        "adds value": f"{predicts}, and does so better than every simpler model that it was compared with.",
        "no better than comparators": f"{predicts}, but is not shown to be better than {unbeaten}."
        if unbeaten
        else f"{predicts}, but they are too few to show that it is better than a simpler one.",
    }[found.verdict]
    explanation = (
        f"The {spelt_out(card.title)} of “{card.study}” was applied unchanged. In that study its "
        f"cross-validated {found.metric} was {estimate_text(card.performance.cross_validated)}."
        if card
        else f"The model {model.name} was applied unchanged."
    )
    if found.holds_training_patients:
        sentence = (
            f"These {found.patients} patients are, or include, the model’s own training patients, so its "
            f"figure here ({figure}) is too good, and is no external validation."
        )
        explanation += " The extreme values of its training set recur here. Validate it on others only."
    else:
        explanation += (
            " No training patient was recognised here. Its file holds no id, so a few could pass unnoticed."
        )
    return Answer(sentence, explanation, _remarks(found), found.verdict)


def external_outline(found: ExternalValidation, model: Model) -> list[Section]:
    """Return the report's sections in order. The first holds what stands beside the opening answer."""
    is_binary, card, own = found.metric == "AUC", model.card, found.models[0]
    accuracy = Figure(
        "accuracy",
        "Discrimination and calibration" if found.models[0].roc else "Calibration",
        (
            "(A) AUCs are given with DeLong 95% intervals. (B) Dots are groups of patients with exact 95% "
            "intervals, and the line is a lowess curve."
            if is_binary
            else "AUCs are at the horizon, and allow for censoring. " * bool(found.models[0].roc)
            + "Dots are groups of patients, with Kaplan–Meier estimates and their 95% intervals."
        )
        + " A model whose probabilities can be trusted here follows the diagonal.",
        partial(draw_accuracy, found, model.event),
    )
    benefit = Figure(
        "decision",
        "Decision curves",
        f"The net benefit of acting on a prediction of “{model.event}”. A model is useful at the thresholds "
        "where its curve lies above both treating all patients and treating none.",
        partial(draw_net_benefit, found),
    )
    differences: list[Block] = (
        [case_mix_table(found, card), acquisition_table(found, card)]
        if card
        else [
            Paragraph(
                "The model’s file does not describe its training set. Run its study again to get one that "
                "does."
            )
        ]
    )
    sections: dict[str, list[Block]] = {
        "Answer": [Link("Every patient, with their probability and their own page", INDEX_PAGE)],
        "Discrimination and calibration": [
            discrimination_table(found),
            accuracy,
            classification_table(found, model.event),
        ],
        "Net benefit": [benefit] if own.calibration and own.calibration.brier is not None else [],
        "Differences from training": differences,
        "Patients": _patients(found),
    }
    return [
        explaining_approaches(
            Section(title, [block for block in blocks if not isinstance(block, Table) or block.rows])
        )
        for title, blocks in sections.items()
        if blocks
    ]


def _calibration_remark(found: ExternalValidation) -> str:
    calibration, observed = found.models[0].calibration, found.observed
    if calibration and calibration.brier is None:
        return "Nobody was followed to the model’s horizon, so its probabilities cannot be judged here."
    lean = (
        ""
        if observed.low <= found.expected <= observed.high
        else f", so its probabilities are too {'low' if found.expected < observed.low else 'high'} here"
    )
    nearest = min(max(found.expected, observed.low), observed.high)
    digits = decimals_apart([(100 * found.expected, 100 * nearest)], 0)
    text = (
        f"It expected the event in {fixed(100 * found.expected, digits)}%, against "
        f"{proportion_text(observed, digits)} observed{lean}."
    )
    if calibration and calibration.slope is not None:
        text += f" The calibration slope is {fixed(calibration.slope)}, where 1 is ideal."
    return text


def _remarks(found: ExternalValidation) -> list[str]:
    remarks = [_calibration_remark(found)]
    if shifted := [shift.training.title for shift in found.shifts if is_large(shift)]:
        remarks.append(f"These patients differ much from the training set in: {'; '.join(shifted)}.")
    if found.far_outside:
        remarks.append(
            f"Far outside the training data, and counted all the same: {listing(found.far_outside)}."
        )
    if found.left_out:
        remarks.append(
            f"Left out: {len(found.left_out)} of the {found.patients + len(found.left_out)} patients listed."
        )
    is_binary = found.metric == "AUC"
    others = found.patients - found.events if is_binary else ENOUGH_EVENTS
    if min(found.events, others) < ENOUGH_EVENTS:
        remarks.append(
            f"With {found.events} events in {found.patients} patients these figures are imprecise: the "
            f"usual advice is {ENOUGH_EVENTS} events{' and as many without' * is_binary}."
        )
    return remarks


def _patients(found: ExternalValidation) -> list[Block]:
    blocks: list[Block] = [Link("Every patient’s probability, or why there is none", "predictions.csv")]
    if found.notes:
        blocks.append(Items(found.notes))
    if found.left_out:
        reasons = [f"{one.patient}: {one.reason}" for one in found.left_out]
        blocks.append(Items(reasons, folded_under=f"Left out of the validation ({len(reasons)})"))
    return blocks
