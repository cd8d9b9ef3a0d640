"""The results folder of `predict`: the scores, the patients' pages and the validation."""

from concurrent.futures import Executor
from pathlib import Path

import pandas as pd

from deltarad.commands.predict.scores import prediction_table, score_patients
from deltarad.commands.predict.validating import judge_model, write_validation
from deltarad.evaluation.external import ExternalValidation
from deltarad.modelling.model import Model
from deltarad.report.listings import ScoredStudy
from deltarad.results.accounts import write_accounts
from deltarad.results.patient_files import page_names, writing_patient_pages
from deltarad.study.study import Study
from deltarad.tables.writing import write_csv


def write_scored(
    model: Model, new: Study, staging: Path, writer: Executor
) -> tuple[pd.DataFrame, ExternalValidation | None]:
    """Score the patients and write every file. Returns the predictions and any validation."""
    names = page_names(new.patients)
    reasons = {patient: [one.public for one in problems] for patient, problems in new.refusals().items()}
    scored = {one.patient: one for one in score_patients(model, new)}
    judged = judge_model(model, new)
    listed = ScoredStudy(model, new.settings, names, scored, reasons, judged.outcomes if judged else None)
    with writing_patient_pages(listed, staging, writer):
        predictions = prediction_table(reasons, scored, names)
        if judged:
            predictions["outcome"] = predictions["patient"].map(judged.outcomes).astype("Int64")
            write_validation(judged, new.settings, staging)
        write_csv(predictions, staging / "predictions.csv")
        write_accounts(new, staging)
    return predictions, judged.validation if judged else None
