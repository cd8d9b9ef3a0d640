"""Where a patient's score rests on something other than their own values."""

import numpy as np

from deltarad.cohort.factors import is_known
from deltarad.cohort.lesion_table import (
    LesionTable,
)
from deltarad.cohort.table import level_key
from deltarad.errors import listing
from deltarad.modelling.aggregation import chosen_lesions, vanished_share
from deltarad.modelling.formula import Formula
from deltarad.modelling.terms import CategoricalTerm, measured_values

VANISHED_NOTE = "vanished; imputed"


def scoring_notes(table: LesionTable, formula: Formula) -> list[str]:
    """For each patient, the inputs that a training value stood in for."""
    lesions = chosen_lesions(table, formula.approach)
    inputs = formula.feature_inputs
    missing = np.isnan(measured_values(inputs, lesions, formula.timing))
    lacking = {given.feature: rows for given, rows in zip(inputs, missing.T, strict=True)}
    for term in formula.factor_terms:
        column = table.clinical[term.factor]
        known = term.seen(column) if isinstance(term, CategoricalTerm) else is_known(column).tolist()
        lacking[term.factor] = np.array([not value for value in known])
    unadjusted = np.zeros(len(table), dtype=bool)
    if formula.signature and (centres := formula.signature.centres):
        seen = set(map(level_key, centres.lines))
        unadjusted = np.array([level_key(centre) not in seen for centre in table.clinical[centres.column]])
    notes = []
    for patient, vanished in enumerate(vanished_share(lesions) == 1):
        imputed = [name for name, rows in lacking.items() if rows[patient]]
        cause = VANISHED_NOTE if vanished else "missing or unseen in training, so imputed"
        own = [f"{cause}: {listing(imputed)}"] * bool(imputed)
        own += ["not harmonised, as the model does not know the centre"] * bool(unadjusted[patient])
        notes.append("; ".join(own))
    return notes
