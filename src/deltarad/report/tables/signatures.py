"""What a Radscore is made of."""

from deltarad.evaluation.drivers import Drivers
from deltarad.modelling.terms import Centres, Signature
from deltarad.report.blocks import Row, Table, without_empty_columns
from deltarad.report.formulas import DIGITS
from deltarad.report.number_text import DASH, fixed, significant
from deltarad.report.words import Words

MOST_DRIVERS = 12
_CHANGES = "Δ is follow-up minus baseline, and Δrel is that divided by baseline. "


def signature_table(name: str, signature: Signature, words: Words) -> Table:
    """Return the table of a sparse signature, with every number that its equation needs."""
    rows = []
    for given, coefficient in zip(signature.inputs, signature.coefficients, strict=True):
        limits = DASH if given.low is None else f"{_number(given.low)} to {_number(given.high)}"
        numbers = [_number(coefficient), limits, _number(given.if_missing), _number(given.if_vanished)]
        rows.append(Row([words.input_name(given), words.labels.get(given.feature, ""), *numbers]))
    rows.append(Row(["Intercept", "", _number(signature.intercept), "", "", ""]))
    columns = ["Feature", "Meaning", "Coefficient", "Clipped to", "If missing", "If vanished"]
    note = (
        _CHANGES * any(given.change for given in signature.inputs)
        + "Coefficients are on each feature’s own scale."
    )
    note += " Each value is clipped, and then adjusted for the centre as in the next table." * bool(
        signature.centres
    )
    title = f"Features of the {words.model_in_sentence(name)}"
    return without_empty_columns(Table(f"features-{name}", title, columns, rows, note, text_columns=2))


def centre_table(name: str, signature: Signature, centres: Centres, words: Words) -> Table:
    rows = []
    for centre, (shifts, scales) in centres.lines.items():
        rows += [
            Row([centre, words.input_name(given), _number(scale), _number(shift)])
            for given, scale, shift in zip(signature.inputs, scales, shifts, strict=True)
        ]
        if offset := centres.offsets.get(centre):
            rows.append(Row([centre, "Offset of the Radscore", "", _number(offset)]))
    return Table(
        f"adjustments-{name}",
        f"Centre adjustments of the {words.model_in_sentence(name)}",
        ["Centre", "Feature", "Scale", "Shift"],
        rows,
        "A measured value is multiplied by the scale, and the shift is added. A value that stands in for a "
        "missing one, and every value of a patient from another centre, is left as it is.",
        text_columns=2,
        is_folded=True,
    )


def driver_table(name: str, signature: Signature, drivers: Drivers, words: Words) -> Table:
    """Return the table of the few inputs of a dense signature that matter most."""
    shown = list(zip(signature.inputs, signature.coefficients, drivers.inputs, strict=True))[:MOST_DRIVERS]
    rows = [
        Row(
            [
                words.input_name(given),
                words.labels.get(given.feature, ""),
                "raises it" if coefficient > 0 else "lowers it",
                _share(share),
            ]
        )
        for given, coefficient, share in shown
    ]
    if rest := drivers.inputs[MOST_DRIVERS:]:
        rows.append(Row([f"The other {len(rest):,}", "", "", _share(sum(rest))]))
    note = _CHANGES * any(given.change for given in signature.inputs) + (
        "A share is of the Radscore’s variance. Correlated features divide their share, so read them as a "
        "group. This table is not the formula, which is in the linked file."
    )
    title = f"What drives the Radscore of the {words.model_in_sentence(name)}"
    columns = ["Feature", "Meaning", "A higher value", "Share"]
    return without_empty_columns(Table(f"features-{name}", title, columns, rows, note, text_columns=2))


def _number(value: float | None) -> str:
    return significant(value, DIGITS)


def _share(share: float) -> str:
    return f"{fixed(100 * share, 1)}%"
