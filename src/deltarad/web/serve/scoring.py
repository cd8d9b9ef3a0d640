"""One patient's entries as a study of their own, which `predict` scores and which is then deleted."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from deltarad.commands.predict import predict
from deltarad.errors import InputError
from deltarad.modelling.model import Model
from deltarad.tables.writing import write_csv
from deltarad.web.serve.form import FILE_TITLES, UNNAMED, Entries, clinical_fields, visits_needed
from deltarad.web.serve.uploads import store, stored_path
from deltarad.web.serve.wording import for_the_form


@dataclass(frozen=True)
class Scored:
    row: dict[str, object]
    """The patient's row of `predictions.csv`."""
    page: str


def score(model: Model, entries: Entries) -> Scored:
    with TemporaryDirectory(prefix="deltarad-") as scratch:
        study = Path(scratch).resolve() / "study"
        study.mkdir()
        paths = {field: stored_path(study, field, upload) for field, upload in entries.uploads.items()}
        names = {paths[field]: upload.name for field, upload in entries.uploads.items()}
        patient = entries.texts["patient"] or UNNAMED
        try:
            for field, upload in entries.uploads.items():
                store(upload, paths[field])
            _write_study(model, patient, entries, paths, study)
            return _predicted(model, study)
        except InputError as error:
            raise type(error)(
                *(for_the_form(text, patient, study, names) for text in error.problems)
            ) from None


def _write_study(model: Model, patient: str, entries: Entries, paths: dict[str, Path], study: Path) -> None:
    factors = {field.name: entries.texts[field.name] for field in clinical_fields(model)}
    # A table needs a second column, even for a model with no factor.
    person = {model.layout.patient: patient, "excluded": ""} | factors
    write_csv(pd.DataFrame([person]), study / "patients.csv")
    rows = [
        {"timepoint": visit, "label": entries.texts[f"{visit}_label"]}
        | {kind: paths[f"{visit}_{kind}"].relative_to(study).as_posix() for kind in FILE_TITLES}
        for visit in visits_needed(model)
    ]
    if state := entries.texts.get("absent_lesions"):
        rows.append({"timepoint": "followup", "state": state})
    if rows:
        write_csv(pd.DataFrame([row | {model.layout.patient: patient} for row in rows]), study / "scans.csv")
    if entries.texts.get("pairing_checked"):
        confirmed = json.dumps([patient], ensure_ascii=False)  # which is TOML too
        (study / "study.toml").write_text(f"visits.confirmed_pairing = {confirmed}", encoding="utf-8")


def _predicted(model: Model, study: Path) -> Scored:
    found = predict(model, study, study.parent / "results", jobs=1, cache=False)
    row = found.predictions.drop(columns="page").iloc[0]
    if found.refused:
        raise InputError(*found.refused[row["patient"]])
    page = found.pages[row["patient"]].read_text(encoding="utf-8")
    return Scored({str(name): None if pd.isna(value) else value for name, value in row.items()}, page)
