"""Where a patient's score rests on something other than their own values."""

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.lesion_table import (
    LesionTable,
    is_known,
)
from deltarad.errors import listing
from deltarad.modelling.formula import Formula
from deltarad.modelling.preprocessing.aggregation import chosen_lesions
from deltarad.modelling.terms import CategoricalTerm, measured_values
from deltarad.study.assessments.first_response import FROM_OUTLINES
from deltarad.tables.table import level_key

VANISHED_NOTE = "vanished; imputed"
OUTLINES_NOTE = "the response at follow-up is that of the outlined lesions, as no assessment gives it"


def scoring_notes(table: LesionTable, formula: Formula) -> list[str]:
    """For each patient, the inputs that a training value stood in for."""
    lesions = chosen_lesions(table, formula.approach)
    inputs = formula.feature_inputs
    missing = np.isnan(measured_values(inputs, lesions, formula.timing))
    lacking: dict[str, Bools] = {}
    for given, rows in zip(inputs, missing.T, strict=True):
        lacking[given.feature] = lacking.get(given.feature, False) | rows
    from_outlines = table.clinical.get(FROM_OUTLINES, np.full(len(table), ""))
    for term in formula.factor_terms:
        column = table.clinical[term.factor]
        known = term.seen(column) if isinstance(term, CategoricalTerm) else is_known(column).tolist()
        lacking[term.factor] = np.array([not value for value in known])
    unadjusted = np.zeros(len(table), dtype=bool)
    if formula.signature and (centres := formula.signature.centres):
        seen = set(map(level_key, centres.lines))
        unadjusted = np.array([level_key(centre) not in seen for centre in table.clinical[centres.column]])
    notes, names, gaps = (
        [],
        np.array(list(lacking), dtype=str),
        np.reshape(list(lacking.values()), (-1, len(table))),
    )
    for patient, vanished in enumerate(lesions.vanished_share == 1):
        imputed = names[gaps[:, patient].astype(bool)].tolist()
        cause = VANISHED_NOTE if vanished else "missing or unseen in training, so imputed"
        own = [f"{cause}: {listing(imputed)}"] * bool(imputed)
        own += ["not harmonised, as the model does not know the centre"] * bool(unadjusted[patient])
        own += [OUTLINES_NOTE] * bool(from_outlines[patient])
        notes.append("; ".join(own))
    return notes
