"""A saved model written out, in print and as a table of every number, so that a reader can compute it."""

from collections.abc import Iterator

import pandas as pd

from deltarad.modelling.formula import Formula
from deltarad.modelling.preprocessing.ranks import LEVELS
from deltarad.modelling.terms import (
    CategoricalTerm,
    FeatureInput,
    NumericTerm,
    RadscoreTerm,
    Signature,
    SizeTerm,
    Term,
)
from deltarad.report.blocks import Block, Equation, Items, Link, Paragraph
from deltarad.report.number_text import significant
from deltarad.report.words import Words, joined

DIGITS = 7
Cells = dict[str, object]


def formula_file(name: str) -> str:
    return f"models/{name}.csv"


def formula_frame(formula: Formula) -> pd.DataFrame:
    """Return a model as a table: a row for each term of the Radscore, then for each of the score."""
    rows = (
        [{"sum": "radscore"} | row for row in _signature_rows(formula.signature)] if formula.signature else []
    )
    rows.append({"sum": "score", "kind": "intercept", "coefficient": formula.intercept})
    rows += [{"sum": "score"} | row for term in formula.terms for row in _term_rows(term)]
    first = [
        "sum",
        "kind",
        "variable",
        "level",
        "coefficient",
        "summary",
        "change",
        "view",
        "if_vanished",
        "if_missing",
    ]
    columns = dict.fromkeys([*first, "low", "high", "transform", *(name for row in rows for name in row)])
    return pd.DataFrame(rows, columns=list(columns))


def formula_link(name: str, formula: Formula) -> list[Block]:
    """Return a link to a model's formula file, and the steps that turn its numbers into a probability."""
    signature = formula.signature
    steps = [
        "For a row of kind “feature” or “size”, take the patient’s value of the variable. Under “summary”, "
        "mean is over the target lesions, largest is of the one that was largest at baseline, and spread "
        "is the greatest less the least. Under “change”, absolute is follow-up less baseline, and relative "
        "is that over baseline; the mean is taken before the change, and the spread after it."
        + " This model takes only the largest lesion."
        * (formula.approach == "LL"),
        "At follow-up, a vanished lesion has size 0. So has one that merged into another, except under "
        "“largest”. Any other lesion without a value at follow-up is left out, for a change at both "
        "visits. vanished_share is the share of the baseline volume that vanished.",
        "A measured value is kept between “low” and “high”. With none, use “if_vanished”, kept likewise, "
        "if all the lesions have vanished or, under “largest”, if that one has. Otherwise use “if_missing”.",
    ]
    if formula.labs or any(
        one.view != "usual" or one.change == "log ratio" for one in formula.feature_inputs
    ):
        steps.insert(
            1,
            "A log ratio is the logarithm to base 2 of follow-up over baseline, and at least −10. Under "
            "“view”, since last visit puts the patient’s last follow-up in place of the baseline, per day "
            "divides by the days between the two scans, and at baseline or at follow-up is the value itself. "
            "To follow-up 1, 2 and so on is the change from baseline to that listed follow-up, and to nadir "
            "is the lowest change at any follow-up so far. "
            "A row of kind “laboratory” takes the test’s value at each visit: the one recorded "
            "for it or, by date, the latest up to its scan.",
        )
    if signature and signature.centres:
        steps.append(
            "For a patient of a listed centre, multiply a measured feature by that centre’s “scale” and "
            "add its “shift”. Leave other patients, and values that stand in for missing ones, as they are."
        )
    if signature and signature.knots:
        steps.append(
            "Where “transform” is rank, interpolate in a straight line between the columns p0 to p100, "
            "which stand for ranks of 0 to 1. Equal columns share their mean rank, and a value beyond the "
            "ends takes the end’s."
        )
    link = "1 / (1 + exp(−score))" if formula.link == "logit" else "1 − exp(−exp(score))"
    steps += [
        "Where “transform” is log2, take the logarithm to base 2. An intercept has the value 1, and a row "
        "with a level has 1 for a patient with that level and 0 for the others.",
        f"Each sum is that of its rows’ values times their coefficients. The probability is {link}.",
    ]
    return [
        Link("Every number of this model, to full precision", formula_file(name)),
        Items(steps, folded_under="How to compute a probability from that file"),
    ]


def score_blocks(formula: Formula, words: Words) -> list[Block]:
    terms, remarks = [significant(formula.intercept, DIGITS)], []
    for term in formula.terms:
        title = words.term_title(term, formula)
        if isinstance(term, CategoricalTerm):
            levels = list(term.coefficients.items())[1:]
            terms += [_product(coefficient, f"[{title}: {level}]") for level, coefficient in levels]
        elif isinstance(term, SizeTerm):
            terms.append(_product(term.coefficient, f"log₂({title})" if term.log2 else f"({title})"))
            remarks += _limits(title, term.input)
        else:
            terms.append(_product(term.coefficient, title))
    link = "1 / (1 + exp(−Score))" if formula.link == "logit" else "1 − exp(−exp(Score))"
    text = f"The probability of “{words.event}” is {link}."
    text += " A term in square brackets is 1 if it holds, and otherwise 0." * any(
        "[" in term for term in terms
    )
    text += f" Before it is used, {joined(remarks)}." * bool(remarks)
    return [Equation("Score", terms), Paragraph(text)]


def radscore_equation(title: str, signature: Signature) -> Equation:
    name = "{} (adjusted for the centre)" if signature.centres else "{}"
    terms = [
        _product(coefficient, name.format(Words.input_name(given)))
        for given, coefficient in zip(signature.inputs, signature.coefficients, strict=True)
    ]
    offset = ["+ the centre’s offset"] * bool(signature.centres and any(signature.centres.offsets.values()))
    return Equation(title, [significant(signature.intercept, DIGITS), *terms, *offset])


def _product(coefficient: float, name: str) -> str:
    return f"{'−' if coefficient < 0 else '+'} {significant(abs(coefficient), DIGITS)} × {name}"


def _limits(title: str, given: FeatureInput) -> list[str]:
    low, high = (significant(limit, DIGITS) for limit in (given.low, given.high))
    if given.low is None:
        return []
    return [
        f"“{title}” is kept " + (f"at or above {low}" if given.high is None else f"between {low} and {high}")
    ]


def _signature_rows(signature: Signature) -> Iterator[Cells]:
    yield {"kind": "intercept", "coefficient": signature.intercept}
    centres = signature.centres
    for at, (given, coefficient) in enumerate(zip(signature.inputs, signature.coefficients, strict=True)):
        row = _input_cells(given) | {"kind": "feature", "coefficient": coefficient}
        for centre, (shifts, scales) in centres.lines.items() if centres else ():
            row |= {f"scale: {centre}": scales[at], f"shift: {centre}": shifts[at]}
        if signature.knots:
            row["transform"] = "rank"
            row |= {
                f"p{100 * level:.0f}": knot for level, knot in zip(LEVELS, signature.knots[at], strict=True)
            }
        yield row
    for size in signature.sizes:
        yield from _term_rows(size)
    for centre, offset in centres.offsets.items() if centres else ():
        if centres and offset:
            yield {"kind": "centre", "variable": centres.column, "level": centre, "coefficient": offset}


def _term_rows(term: Term) -> Iterator[Cells]:
    if isinstance(term, CategoricalTerm):
        for level, coefficient in term.coefficients.items():
            cells = {"variable": term.factor, "level": level, "if_missing": term.if_missing}
            yield {"kind": term.kind, "coefficient": coefficient, **cells}
        return
    row: Cells = {"kind": term.kind, "coefficient": term.coefficient}
    if isinstance(term, NumericTerm):
        row |= {"variable": term.factor, "if_missing": term.if_missing}
    elif not isinstance(term, RadscoreTerm):
        row |= _input_cells(term.input) | {"transform": "log2" if term.log2 else None}
    yield row


def _input_cells(given: FeatureInput) -> Cells:
    return {"variable": given.feature, **given.model_dump(exclude={"feature", "is_size"})}
