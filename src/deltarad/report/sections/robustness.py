"""Sample size, chance, stability and reliability."""

import numpy as np

from deltarad.evaluation.permutation import REPEATS
from deltarad.evaluation.results import Results
from deltarad.evaluation.robustness import LEAST_STABLE_AGREEMENT, Agreement, Reliability
from deltarad.evaluation.statistics.sample_size import SampleSize
from deltarad.modelling.learners.ensemble import LEADING_FEATURES
from deltarad.modelling.preprocessing.aggregation import feature_of
from deltarad.report.blocks import Block, Paragraph, Row, Section, Table, without_empty_columns
from deltarad.report.number_text import DASH, fixed, fixed_beside, p_phrase
from deltarad.report.words import Words

MOST_FEATURES = 20


def robustness_section(results: Results, words: Words) -> Section:
    blocks: list[Block] = [Paragraph(sample_size_text(results.sample_size))] if results.sample_size else []
    if chance := results.permutation:
        blocks.append(
            Paragraph(
                f"The headline’s whole procedure was validated on {len(chance.shuffled)} shuffles of the "
                f"outcome, each in at most {REPEATS} repeats of the cross-validation. "
                f"Their mean {results.metric} "
                f"is {fixed(float(np.mean(chance.shuffled)))} and their highest "
                f"{fixed(max(chance.shuffled))}, "
                f"against {fixed(chance.observed)} for the real outcomes: {p_phrase(chance.p)}."
            )
        )
    if results.reliability:
        least = results.settings.reliability.least_icc
        blocks.append(
            Table(
                "reliability",
                f"Reliability of the features at baseline, in {words.saved_from}",
                ["Between", "Readings", "Lesions", "Features", "Median ICC (quartiles)", f"ICC < {least:g}"],
                [_reliability_row(one, least) for one in results.reliability],
                "ICC(2,1), for absolute agreement. Features under the limit were not "
                "offered to any signature; "
                "the filter was learnt again in every fold. The JSON file has each feature’s ICC.",
            )
        )
    if results.radscore_agreement is not None and results.stability:
        blocks.append(
            Paragraph(
                f"The Radscores from two of the cross-validation’s fits correlate by "
                f"{fixed_beside(results.radscore_agreement, LEAST_STABLE_AGREEMENT)} on average, "
                "counting 0 for a fit that has none. Under "
                f"{LEAST_STABLE_AGREEMENT} the signature is called unstable."
            )
        )
    if results.stability:
        blocks.append(_stability_table(results.stability, results, words))
    return Section("Robustness", blocks)


def sample_size_text(found: SampleSize) -> str:
    text = (
        f"The sample of {found.patients} patients that the saved model is fitted on is "
        f"{'large enough' if found.patients >= found.needed else 'too small'} by Riley’s criteria, which ask "
        f"for {found.needed:,} to choose among {found.candidates:,} candidate "
        "parameters at a Cox–Snell R² of "
        f"{fixed(found.r_squared)}."
    )
    if found.patients < found.needed and 0 < found.kept < found.candidates / 2:
        text += (
            f" Had the {found.kept} that were kept been chosen in advance, "
            f"{found.needed_for_kept:,} would do."
        )
    return text


def _reliability_row(found: Reliability, least: float) -> Row:
    values = np.array([one.icc for one in found.features.values()])
    low, median, high = map(fixed, np.percentile(values, [25, 50, 75]).tolist())
    counts = map(str, (found.readings, found.lesions, len(values)))
    return Row(
        [found.source.capitalize(), *counts, f"{median} ({low}{DASH}{high})", str((values < least).sum())]
    )


def _stability_table(shares: dict[str, float], results: Results, words: Words) -> Table:
    signature = words.headline.formula.signature
    inputs = signature.inputs if signature else ()
    is_ensemble = results.settings.signature.learner == "ensemble"
    saved = [given.name for given in inputs[: LEADING_FEATURES if is_ensemble else None]]
    names = dict.fromkeys([*list(shares)[:MOST_FEATURES], *saved])
    rows = [
        Row(
            [
                name,
                words.labels.get(feature_of(name), ""),
                f"{shares.get(name, 0):.0%}",
                "yes" if name in saved else "no",
                *(_icc_text(one.features.get(feature_of(name))) for one in results.reliability),
            ]
        )
        for name in sorted(names, key=lambda name: -shares.get(name, 0))
    ]
    columns = [
        "Feature",
        "Meaning",
        "Selected",
        "Leads in the saved model" if is_ensemble else "In the saved model",
    ]
    columns += [f"ICC, {one.source}" for one in results.reliability]
    note = (
        f"The share of the cross-validation’s {len(words.headline.fold_aucs)} fits that selected each feature"
        f"{f' as one of the {LEADING_FEATURES} that drive the Radscore most' * is_ensemble}; "
        f"{len(shares)} were selected at some "
        "time. Correlated features stand in for each other, so a low share is a reason not to interpret a "
        "feature, not proof that the model is poor."
    )
    return without_empty_columns(
        Table("stability", "How often features were selected", columns, rows, note, text_columns=2)
    )


def _icc_text(found: Agreement | None) -> str:
    return DASH if found is None else f"{fixed(found.icc)} ({fixed(found.low)} to {fixed(found.high)})"
