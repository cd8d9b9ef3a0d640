"""A finished study as files."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial
from operator import call
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from deltarad.cohort.cohort import Cohort
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.results import Results
from deltarad.modelling.model import Model
from deltarad.modelling.new_rows import InputLayout
from deltarad.report.blocks import Figure, Table, numbered
from deltarad.report.export import write_tables
from deltarad.report.figures.style import save_figure
from deltarad.report.outline import outline
from deltarad.report.page import render_page
from deltarad.workflow.workers import progress


def prediction_frame(cohort: Cohort, trials: Mapping[str, Trial]) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "patient": cohort.patients.ids,
                "model": name,
                "set": np.where(trial.train, "train", "test"),
                "radscore": trial.scores.radscore,
                "probability": trial.scores.probability,
                "outcome": trial.outcome.astype(int),
                "out_of_fold_probability": trial.out_of_fold.probability,
            }
        )[trial.patients]
        for name, trial in trials.items()
    ]
    return pd.concat(frames, ignore_index=True)


def delta_frame(cohort: Cohort, trials: Mapping[str, Trial]) -> pd.DataFrame | None:
    """Each patient's change in every feature, before imputation and clipping."""
    frames = []
    for trial in trials.values():
        if trial.plan.timing == "delta" and trial.plan.kind == "signature" and trial.fitted.signature:
            step, patients = trial.fitted.signature.features, cohort.lesions[trial.patients]
            names = pd.DataFrame({"patient": patients.patients, "approach": trial.plan.approach})
            frames.append(
                pd.concat([names, pd.DataFrame(step.measured(patients), columns=step.names_)], axis=1)
            )
    return pd.concat(frames, ignore_index=True) if frames else None


def stored_models(cohort: Cohort, results: Results) -> dict[str, Model]:
    settings = results.settings
    layout = InputLayout(
        patient=settings.columns.patient,
        diameter=cohort.lesions.diameter,
        volume=cohort.lesions.volume,
        visits=None if cohort.source == "table" else settings.visits,
    )
    return {
        name: Model(
            deltarad=results.versions["deltarad"],
            name=name,
            synthetic=settings.report.synthetic,
            outcome=results.outcome,
            extraction=settings.extraction if cohort.source == "scans" else None,
            layout=layout,
            formula=model.formula,
            threshold=model.threshold,
        )
        for name, model in results.models.items()
    }


def write_report(results: Results, predictions: pd.DataFrame, folder: Path, executor: Executor) -> None:
    sections = outline(results, predictions)
    blocks = [block for section in sections for block in section.blocks]
    tables = [block for block in blocks if isinstance(block, Table)]
    banner = "Synthetic data: not evidence about patients" if results.settings.report.synthetic else ""
    tasks: list[Callable[[], None]] = [
        partial(write_tables, tables, numbered(sections, Table), folder / "tables", banner=banner)
    ]
    figures = [block for block in blocks if isinstance(block, Figure)]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        tasks += [
            partial(save_figure, figure.draw, folder / "figures" / figure.name, Path(scratch))
            for figure in figures
        ]
        list(progress(executor.map(call, tasks), total=len(tasks), doing="Drawing the report"))
    (folder / "report.html").write_text(render_page(results, sections, folder / "figures"), encoding="utf-8")
