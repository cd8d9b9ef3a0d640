"""The model file, and scoring new rows with it."""

import json
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import FiniteFloat, ValidationError

from deltarad.cohort.reading import TableSource
from deltarad.errors import InputError
from deltarad.files import read_text
from deltarad.modelling.formula import Formula
from deltarad.modelling.new_rows import InputLayout, read_new_rows, scoring_notes
from deltarad.modelling.training import patients_of
from deltarad.record import Record
from deltarad.settings.extraction import ExtractionSettings

MODEL_FORMAT = 1


class OutcomeNames(Record):
    column: str
    event: str
    other: str


class Model(Record):
    """A fitted model. It holds everything needed to score a patient, and no patient's row."""

    format: Literal[1] = 1
    deltarad: str
    name: str
    synthetic: bool
    outcome: OutcomeNames
    extraction: ExtractionSettings | None
    """None where the features came from a table."""
    layout: InputLayout
    formula: Formula
    threshold: FiniteFloat

    def predict(self, rows: TableSource, patients: "TableSource | None" = None) -> pd.DataFrame:
        """Score each patient in `rows`, a path or a DataFrame laid out as in training.

        Clinical factors are taken from `patients` if it is given, and otherwise from `rows`.
        The result has `patient`, `radscore`, `probability` of the event, `predicted` outcome at the
        training threshold, and a `note` on anything imputed. A patient who lacks a visit that the
        model needs keeps their row, with no score.
        """
        table, blank = read_new_rows(rows, patients, self.formula, self.layout)
        timing = self.formula.timing if self.formula.feature_inputs else "baseline"
        scorable = patients_of(timing, table) & ~blank
        reason = np.where(blank, "not scored: no feature values", "not scored: no follow-up")
        scores = self.formula.score(table)
        called = np.where(scores.probability >= self.threshold, self.outcome.event, self.outcome.other)
        return pd.DataFrame(
            {
                "patient": table.patients,
                "radscore": np.where(scorable, scores.radscore, np.nan),
                "probability": np.where(scorable, scores.probability, np.nan),
                "predicted": np.where(scorable, called, ""),
                "note": np.where(scorable, scoring_notes(table, self.formula), reason),
            }
        )

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(self.model_dump_json(indent=1), encoding="utf-8")


def load_model(path: str | PathLike[str]) -> Model:
    """Open a `model.json`."""
    remedy = "Use a model.json as deltarad wrote it."
    try:
        stored = json.loads(read_text(Path(path)))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not JSON ({error}). {remedy}") from None
    if isinstance(stored, dict) and isinstance(stored.get("format"), int) and stored["format"] > MODEL_FORMAT:
        raise InputError(f"{path} has format {stored['format']}, from a later deltarad. Upgrade to open it.")
    try:
        return Model.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{path} is not a whole model ({where}: {first['msg']}). {remedy}") from None
