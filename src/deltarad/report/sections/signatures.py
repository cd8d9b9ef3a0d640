"""The figures, formulas and tables that describe one Radscore."""

from functools import partial

import pandas as pd

from deltarad.evaluation.drivers import Drivers
from deltarad.evaluation.results import Results
from deltarad.modelling.terms import Signature
from deltarad.report.blocks import Block, Figure, Link, Paragraph
from deltarad.report.figures.drivers import draw_drivers
from deltarad.report.figures.lasso import draw_lasso
from deltarad.report.figures.radscores import ScoredSet, draw_radscores
from deltarad.report.figures.style import SET_TITLES
from deltarad.report.formulas import formula_file, radscore_equation
from deltarad.report.number_text import significant
from deltarad.report.tables.signatures import MOST_DRIVERS, centre_table, driver_table, signature_table
from deltarad.report.words import Words, signature_name

_SUMMARIES = {"mean": "Mean of the lesions", "largest": "Largest lesion", "spread": "Spread between lesions"}


def radscore_blocks(name: str, results: Results, predictions: pd.DataFrame, words: Words) -> list[Block]:
    """Return the text, tables and figures that describe the Radscore of the model `name`."""
    owner = name if words.has_additions else signature_name(name)
    model = results.models[owner]
    signature, blocks = model.formula.signature, list[Block]()
    if owner in results.lasso:
        blocks = _sparse(owner, signature, results, words)
    elif signature and model.drivers:
        blocks = _dense(owner, signature, model.drivers, words, is_drawn=name == results.headline)
    elif signature and signature.inputs:
        blocks = [
            Paragraph(
                "These results are from an earlier release, which did not store what drives the Radscore."
            )
        ]
    else:
        lack = "too weak, so this model is its base model alone" if model.kind == "combined" else "nil"
        return [Paragraph(f"The evidence for the image features was {lack}. There is no Radscore.")]
    if signature and signature.inputs:
        blocks.append(Link("This Radscore’s formula, to full precision", formula_file(owner)))
        blocks += [_by_outcome(owner, results, predictions, words)] if model.kind == "signature" else []
    return blocks


def _dense(name: str, signature: Signature, drivers: Drivers, words: Words, *, is_drawn: bool) -> list[Block]:
    count = len({given.feature for given in signature.inputs})
    text = f"The Radscore is a weighted sum of the ranks of {count:,} image features"
    text += f" ({len(signature.inputs):,} values, with each summary of a patient’s lesions)" * (
        count < len(signature.inputs)
    )
    text += ", less the part of that sum which size explains. It is 0 on average." if signature.sizes else "."
    text += f" A higher Radscore makes “{words.event}” more likely."
    text += " Each value is first adjusted for the patient’s centre." * bool(signature.centres)
    features = [
        (words.input_title(given), share, coefficient > 0)
        for given, coefficient, share in zip(
            signature.inputs, signature.coefficients, drivers.inputs, strict=True
        )
    ]
    groupings = {
        "All features, by family": drivers.families,
        "All features, by lesion": {
            _SUMMARIES[summary]: share for summary, share in drivers.summaries.items()
        },
    }
    figure = Figure(
        f"drivers-{name}",
        f"What drives the Radscore of the {words.model_in_sentence(name)}",
        "Each bar is a share of the Radscore’s variance among the patients that it was fitted on. Similar "
        "features divide their share, so a family says more than any one of its members. A share below 0 "
        "corrects others.",
        partial(
            draw_drivers,
            features[:MOST_DRIVERS],
            {title: shares for title, shares in groupings.items() if len(shares) > 1},
        ),
    )
    return [Paragraph(text), *([figure] if is_drawn else []), driver_table(name, signature, drivers, words)]


def _sparse(name: str, signature: Signature | None, results: Results, words: Words) -> list[Block]:
    lasso, rule = results.lasso[name], results.settings.signature.penalty
    tuning = Figure(
        f"lasso-{name}",
        f"LASSO selection for the {words.model_in_sentence(name)}",
        f"(A) Cross-validated deviance ± 1 SE in {words.saved_from}. (B) Coefficient paths, pale for the "
        "features dropped. The dashed line is the chosen penalty, and the dotted line is the "
        f"{'one-standard-error' if rule == 'min' else 'least-deviance'} penalty.",
        partial(draw_lasso, lasso, rule, is_survival=words.is_survival),
    )
    text = f"Of {lasso.offered} features, mRMR kept {len(lasso.candidates)}, and the LASSO kept "
    if signature is None or not signature.inputs:
        return [Paragraph(f"{text}none. There is no signature: every patient has the same Radscore."), tuning]
    text += (
        f"{len(signature.inputs)} of those (λ = {significant(lasso.penalties[lasso.indices[rule]])}). A "
        f"higher Radscore makes “{words.event}” more likely. The table gives each value’s limits, and what "
        "stands in for it."
    )
    adjustments = [centre_table(name, signature, signature.centres, words)] if signature.centres else []
    return [
        Paragraph(text),
        radscore_equation(
            "Sparse Radscore" if results.models[name].kind == "sparse" else "Radscore", signature
        ),
        signature_table(name, signature, words),
        *adjustments,
        tuning,
    ]


def _by_outcome(name: str, results: Results, predictions: pd.DataFrame, words: Words) -> Block:
    if not (predictions["model"] == name).any():
        return Paragraph(
            "The Radscores are not drawn, since the folder has no predictions.csv that holds them."
        )
    return Figure(
        f"radscores-{name}",
        f"Radscores of the {words.model_in_sentence(name)}, by outcome",
        "Each dot is a patient, and boxes show the median and quartiles. These Radscores were fitted to "
        f"separate the training set, so (A) flatters them. Judge by {words.judged_by}.",
        partial(draw_radscores, _scored_sets(name, results, predictions), words.other, words.observed),
    )


def _scored_sets(name: str, results: Results, predictions: pd.DataFrame) -> list[ScoredSet]:
    every = (found for analysis in results.analyses for found in analysis.characteristics)
    summary = next(found for found in every if found.is_radscore and found.name == name)
    sets = []
    for set_name, contrast in (("train", summary.train), ("test", summary.test)):
        rows = predictions[(predictions["model"] == name) & (predictions["set"] == set_name)]
        others, events = (rows.loc[rows["outcome"] == value, "radscore"].to_numpy() for value in (0, 1))
        sets.append(ScoredSet(SET_TITLES[set_name], others, events, contrast.p))
    return sets
