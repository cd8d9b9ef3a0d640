"""The model file, and scoring new rows with it."""

import json
from collections.abc import Iterator
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import FiniteFloat, ValidationError, model_validator

from deltarad.arrays import Column, Floats
from deltarad.cohort.lesion_table import LesionTable
from deltarad.errors import InputError, listing
from deltarad.files import read_text
from deltarad.modelling.card import ModelCard
from deltarad.modelling.case_mix import departures, observe
from deltarad.modelling.formula import Formula
from deltarad.modelling.scoring import requirements_of, scored_by_visit, scoring_settings
from deltarad.modelling.scoring_notes import scoring_notes
from deltarad.record import Record
from deltarad.settings.columns import ColumnSettings
from deltarad.settings.extraction import ExtractionSettings
from deltarad.settings.loading import SettingsSource
from deltarad.settings.visits import LabSettings, VisitSettings
from deltarad.study.columns import id_names
from deltarad.study.folder import WIDE, StudyFiles
from deltarad.study.loading import load_study
from deltarad.study.study import Study
from deltarad.tables.reading import TableSource
from deltarad.tables.table import name_key

MODEL_FORMAT = 1


class OutcomeNames(Record):
    column: str
    event: str
    other: str


class InputLayout(Record):
    patient: str
    diameter: str | None
    volume: str | None
    visits: VisitSettings | None
    """None for a wide table, with one row for each patient."""
    columns: ColumnSettings = ColumnSettings()
    labs: LabSettings = LabSettings()


class Model(Record):
    """A fitted model. It holds everything needed to score a patient, and no patient's row.

    It comes from `load_model`, or as `model` from a finished study. A notebook shows its performance and
    formula.

    Attributes:
        name: Its name in the study's results.
        event: What the probability is of.
        threshold: The probability at or above which the event is predicted.
        extraction: The settings that its features were extracted with, if they came from scans.
        formula: Its terms and coefficients.
        card: How it did in its own study, and what the training patients were like.
        by_visit: The model of each follow-up, the last being itself.

    Examples:
        >>> model = deltarad.load_model("results/model.json")
        >>> model.predict("new/features.csv", "new/patients.csv")
    """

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
    card: ModelCard | None = None
    """None in a file from before there were cards."""
    earlier: tuple["Model", ...] = ()
    """The models of the earlier follow-ups, for patients who have not reached this one's."""

    @model_validator(mode="after")
    def _has_its_own_card(self) -> Self:
        if self.card:
            self.card.check_describes(self.formula)
        return self

    @model_validator(mode="after")
    def _has_one_for_each_visit(self) -> Self:
        lists = [one.layout.visits.followups if one.layout.visits else () for one in self.by_visit]
        if self.earlier and lists != [lists[-1][: at + 1] for at in range(len(lists[-1]))]:
            raise ValueError("it needs one earlier model for each follow-up before its own")
        return self

    @property
    def by_visit(self) -> tuple["Model", ...]:
        """The earlier models, and then itself."""
        return (*self.earlier, self)

    @property
    def visit(self) -> str | None:
        """The name of its follow-up. None for a model that takes none."""
        visits = self.layout.visits
        return visits.followup if visits and self.formula.timing != "baseline" else None

    @property
    def event(self) -> str:
        """What the probability is of, as a reader should see it."""
        return self.card.event if self.card else self.outcome.event

    def called(self, probability: Floats) -> Column:
        """The outcome that each probability predicts, at the training threshold."""
        # Survival's other class is "censored", which is no prediction.
        other = self.outcome.other if self.formula.link == "logit" else f"not {self.outcome.event}"
        return np.where(probability >= self.threshold, self.outcome.event, other)

    def predict(
        self,
        rows: TableSource,
        patients: "TableSource | None" = None,
        *,
        assessments: "TableSource | None" = None,
        labs: "TableSource | None" = None,
        settings: SettingsSource = None,
    ) -> pd.DataFrame:
        """Score each patient in a table of features. `deltarad.predict` gives the same scores.

        Parameters:
            rows: A path or a DataFrame laid out as in training, such as `deltarad.extract` gives.
            patients: The table with the clinical factors. Without it they are taken from `rows`.
            assessments: What `assessments.csv` would hold, for a model that takes the first response.
            labs: What `labs.csv` would hold, for a model that takes laboratory values.
            settings: A TOML file or a dict like one, which says how these tables are written.

        Returns:
            A DataFrame with `patient`, `radscore`, `probability` of the event, the `predicted` outcome at
            the training threshold, and a `note`. A patient who cannot be scored keeps their row, with the
            reason. A model of several follow-ups scores each at the last that they have, and adds `visit`.

        Raises:
            InputError: For a fault of a whole table, such as a missing column.

        Examples:
            >>> model.predict("new/features.csv", "new/patients.csv", labs="new/labs.csv")
        """
        given = {"patients": patients, "assessments": assessments, "labs": labs}
        study = load_study(self._files(rows, given, settings), requirements_of(self, "none"))
        study.raise_errors(of_patients=False)
        found: dict[str, tuple[object, ...]] = {
            patient: (np.nan, np.nan, "", f"not scored: {' '.join(one.public for one in problems)}", "")
            for patient, problems in study.refusals().items()
        }
        for model, own, table in scored_by_visit(self, study):
            found |= zip(table.patients, model._rows(table, own), strict=True)
        frame = pd.DataFrame(
            [(patient, *found[patient]) for patient in study.measured_patients],
            columns=["patient", "radscore", "probability", "predicted", "note", "visit"],
        )
        return frame if self.earlier else frame.drop(columns="visit")

    def _files(
        self, rows: TableSource, others: "dict[str, TableSource | None]", settings: SettingsSource
    ) -> StudyFiles:
        """The tables as a study. A wide DataFrame without a column of ids has them in its index."""
        chosen = scoring_settings(self, settings)
        if isinstance(rows, pd.DataFrame) and self.layout.visits is None:
            keys = {name_key(str(name)) for name in [*rows.columns, rows.index.name]}
            if keys.isdisjoint(map(name_key, id_names(chosen.columns))):
                rows = rows.rename_axis(self.layout.patient)
        given = {stem: source for stem, source in others.items() if source is not None}
        return StudyFiles(chosen, {"features" if self.layout.visits else WIDE: rows, **given})

    def _rows(self, table: LesionTable, study: Study) -> Iterator[tuple[object, ...]]:
        """Each patient's Radscore, probability, predicted outcome, note and visit."""
        scores, notes = self.formula.score(table), scoring_notes(table, self.formula)
        observed, called = observe(self.formula, table), self.called(scores.probability).tolist()
        warnings, training = study.warnings(), self.card.training if self.card else ()
        for row, patient in enumerate(table.patients):
            far = [one.title for one in departures(self.formula, training, observed, row)]
            remarks = "; ".join(filter(None, [notes[row], study.later_scans.get(patient)]))
            note = _joined(
                remarks,
                warnings.get(patient, ""),
                f"Far outside the training data: {listing(far)}." if far else "",
            )
            yield scores.radscore[row], scores.probability[row], called[row], note, self.visit

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a JSON file, which `load_model` opens."""
        Path(path).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def __repr__(self) -> str:
        visits = listing(one.visit for one in self.by_visit if one.visit)
        return f"<Model {self.name}, which predicts “{self.event}”{f' at {visits}' * bool(visits)}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        # Only a notebook calls this, and the report is a layer above.
        return str(import_module("deltarad.report.display").model_html(self))


def _joined(*remarks: str) -> str:
    """Join those that are not empty, with a full stop after each but the last."""
    said = [remark for remark in remarks if remark]
    return " ".join([*(remark.removesuffix(".") + "." for remark in said[:-1]), *said[-1:]])


def load_model(path: str | PathLike[str]) -> Model:
    """Open a stored model, of this release or an earlier one.

    Parameters:
        path: A `model.json`, or any file in the `models` folder of a study's results.

    Returns:
        The `Model`.

    Raises:
        InputError: If the file is damaged, or from a later release that this one cannot read in full.

    Examples:
        >>> model = deltarad.load_model("results/model.json")
        >>> model.event, model.threshold
    """
    remedy = "Use a model.json as deltarad wrote it."
    text = read_text(Path(path))
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). {remedy}") from None
    if isinstance(stored, dict) and isinstance(stored.get("format"), int) and stored["format"] > MODEL_FORMAT:
        raise InputError(f"{path} has format {stored['format']}, from a later deltarad. Upgrade to open it.")
    try:
        return Model.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        if all(fault["type"] == "extra_forbidden" for fault in error.errors()):
            remedy += " If a later deltarad wrote it, upgrade."
        raise InputError(f"{path} is not a whole model ({where}: {first['msg']}). {remedy}") from None
