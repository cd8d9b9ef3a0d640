"""`response`: RECIST 1.1 and iRECIST from lesion measurements, with no modelling."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from deltarad.commands.announcing import announce_remarks
from deltarad.errors import InputError
from deltarad.execution.progress import log
from deltarad.execution.workers import InThisProcess, worker_pool
from deltarad.report.sections.response import response_answer, response_report
from deltarad.results.accounts import write_accounts
from deltarad.results.folder import staged_results
from deltarad.results.report_files import write_report
from deltarad.results.response_files import label_frame, visit_frame, write_response_files
from deltarad.settings.loading import SettingsSource
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study
from deltarad.study.study import Requirements


@dataclass(frozen=True)
class Responses:
    """What `response` returns: the path of `report.html`, and `responses.csv` and `labels.csv` as tables."""

    report: Path
    visits: pd.DataFrame
    labels: pd.DataFrame


def response(
    study: str | PathLike[str],
    output: str | PathLike[str],
    *,
    preset: str | None = None,
    settings: SettingsSource = None,
    jobs: int | None = None,
) -> Responses:
    """Assess each visit by RECIST 1.1 and iRECIST, and label each patient. No model is fitted.

    Parameters:
        study: A folder with `assessments.csv`, SDTM tables or dated scans.
        output: The folder for the results.
        preset: `"standard"` or `"paper"`, in place of the one in the settings.
        settings: A TOML file or a dict like one, which overrides `study.toml` key by key.
        jobs: Worker processes. By default, one for each core. The results do not depend on it.

    Returns:
        The path of the `report`, and the DataFrames `visits` and `labels`.

    Raises:
        InputError: For faulty rows, but only after the results are written: they cost their own patient the
            label, and the other patients nothing.

    Examples:
        >>> deltarad.response("my-study", "responses").labels
    """
    files, destination = open_study(study, settings, preset), Path(output)
    with staged_results(destination, sparing=["model.json", "predictions.csv"]) as staging:
        with worker_pool(jobs) as executor:
            loaded = load_study(
                files, Requirements((), "none", outcome="none", needs_assessments=True), executor
            )
        loaded.raise_errors(of_patients=loaded.assessments is None)
        assert loaded.assessments is not None
        results, errors = loaded.assessments.results, loaded.problems.errors
        problems = [error.public for error in errors]
        if not results.courses:
            raise (
                InputError(*errors)
                if errors
                else InputError("No patient has an assessment. Add their measurements.")
            )
        write_response_files(results, files.settings, staging)
        write_accounts(loaded, staging)
        (staging / "responses.json").write_text(results.model_dump_json(), encoding="utf-8")
        answer = response_answer(results, problems)
        # Four figures take less time than starting a worker.
        write_report(
            answer,
            response_report(results, problems, loaded.tables),
            files.settings,
            staging,
            InThisProcess(),
            earlier=destination,
        )
    log.info(answer.sentence)
    for note in loaded.problems.remarks:
        log.info(note)
    announce_remarks(results, said=loaded.problems.remarks)
    if problems:
        log.warning(
            f"Patients with faulty rows have no label. The results are in {destination / 'report.html'}"
        )
        raise InputError(*errors)
    return Responses(destination / "report.html", visit_frame(results), label_frame(results))
