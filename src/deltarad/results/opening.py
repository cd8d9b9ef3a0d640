"""Reading a results folder, of this release or an earlier one."""

import json
from pathlib import Path

import pandas as pd
from pydantic import ValidationError

from deltarad.errors import InputError
from deltarad.evaluation.results import Results
from deltarad.files import read_text
from deltarad.modelling.plans import Design, Plan

RESULTS_FILE, RESULTS_FORMAT = "results.json", 1
_OF_OTHER_COMMANDS = {"responses.json": "response", "validation.json": "predict", "index.html": "predict"}
_PREDICTED = ["patient", "model", "set", "radscore", "probability", "outcome"]


def results_folder(given: Path) -> Path:
    """Return the folder that `run` or `fit` wrote, given that folder or its `results.json`."""
    folder = given.parent if given.name == RESULTS_FILE else given
    if (folder / RESULTS_FILE).is_file():
        return folder
    if (folder / "results" / RESULTS_FILE).is_file():
        raise InputError(f"{folder} has no {RESULTS_FILE}. Did you mean {folder / 'results'}?")
    for name, command in _OF_OTHER_COMMANDS.items():
        if (folder / name).is_file():
            raise InputError(
                f"{folder} holds the results of `{command}`, which fits nothing. To draw them otherwise, "
                f"put [figures] in the study's study.toml, and run `{command}` again."
            )
    fault = f"has no {RESULTS_FILE}" if folder.is_dir() else "is not a folder"
    raise InputError(f"{folder} {fault}. Give the folder that `run` or `fit` wrote.")


def read_results(folder: Path) -> Results:
    path = folder / RESULTS_FILE
    remedy = f"Use a {RESULTS_FILE} as deltarad wrote it."
    try:
        stored = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). {remedy}") from None
    if (
        isinstance(stored, dict)
        and isinstance(stored.get("format"), int)
        and stored["format"] > RESULTS_FORMAT
    ):
        raise InputError(f"{path} has format {stored['format']}, from a later deltarad. Upgrade to open it.")
    try:
        return _with_implied(Results.model_validate(stored))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        remedy += " If a later deltarad wrote it, upgrade." * (first["type"] == "extra_forbidden")
        raise InputError(f"{path} is not whole ({where}: {first['msg']}). {remedy}") from None


def _with_implied(results: Results) -> Results:
    """Fill in what results up to 0.2.0 only imply: the base model, and what a positive marker predicts."""
    rivals, marker = (
        [Plan(name, results.models[name].kind, "baseline") for name in results.leads],
        results.biomarker,
    )
    if marker and marker.predicts_event is None:
        marker = marker.model_copy(
            update={"predicts_event": results.settings.biomarker.positive_predicts_event}
        )
    return results.model_copy(
        update={"base_model": results.base_model or Design(rivals).base_model, "biomarker": marker}
    )


def read_predictions(folder: Path) -> pd.DataFrame:
    """Read `predictions.csv` as `run` returned it. The table has no rows if the file is missing."""
    path = folder / "predictions.csv"
    if not path.is_file():
        return pd.DataFrame(columns=_PREDICTED)
    try:
        texts = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
        # From text, which keeps every digit in any version of pandas.
        kinds = dict.fromkeys(texts.columns.difference(["patient", "model", "set"]), "float64")
        frame = texts.astype(kinds | {"outcome": "int64"})
        patients = frame[_PREDICTED]["patient"]
    except (ValueError, KeyError):
        raise InputError(
            f"{path} is not as `run` wrote it: perhaps a spreadsheet saved it. Put the original back, or "
            "move it away, and the figures of Radscores are left out."
        ) from None
    return frame.assign(patient=patients.str.replace(r"^'(?=[=+\-@])", "", regex=True))
