"""The stored models with their cards, and what they predict."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from deltarad.cohort.cohort import Cohort, median_interval
from deltarad.cohort.lesion_table import LesionTable, Visit
from deltarad.cohort.outcome import Survival
from deltarad.evaluation.performance import Trial
from deltarad.evaluation.results import Results
from deltarad.evaluation.statistics.intervals import Auc
from deltarad.evaluation.visits.landmarks import ValidatedVisit
from deltarad.modelling.card import Comparator, Estimate, ModelCard, Performance, VariableKind
from deltarad.modelling.case_mix import STORED_DIGITS, describe, observe
from deltarad.modelling.formula import Formula
from deltarad.modelling.model import InputLayout, Model
from deltarad.modelling.preprocessing.aggregation import chosen_lesions
from deltarad.modelling.terms import term_name
from deltarad.modelling.uncertainty import coefficient_covariance, further_variance
from deltarad.report.sections.visits import visit_model_name
from deltarad.report.words import Words
from deltarad.study.labs.units import LabScale
from deltarad.study.lesions.readers import reader_code


def prediction_frame(cohort: Cohort, trials: Mapping[str, Trial]) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            {
                "patient": cohort.patients.ids,
                "model": name,
                "set": np.where(trial.train, "train", "test"),
                "radscore": trial.split.scores.radscore,
                "probability": trial.split.scores.probability,
                "outcome": trial.outcome.astype(int),
                "out_of_fold_probability": trial.out_of_fold.probability,
            }
        )[trial.patients]
        for name, trial in trials.items()
    ]
    for frame, trial in zip(frames, trials.values(), strict=True):
        if isinstance(trial.target, Survival):
            frame["time"] = trial.target.time[trial.patients]
        frame["saved_model_radscore"] = trial.saved.scores.radscore[trial.patients]
        frame["saved_model_probability"] = trial.saved.scores.probability[trial.patients]
    return pd.concat(frames, ignore_index=True)


def delta_frame(cohort: Cohort, trials: Mapping[str, Trial]) -> pd.DataFrame | None:
    """Return each patient's change in every feature, before imputation and clipping."""
    frames = []
    for trial in trials.values():
        if trial.plan.timing == "delta" and trial.plan.kind == "signature" and trial.saved.fitted.signature:
            prepared = trial.saved.fitted.signature.features.prepared
            patients = chosen_lesions(cohort.lesions[trial.patients], trial.plan.approach)
            names = pd.DataFrame({"patient": patients.patients, "approach": trial.plan.approach})
            values = pd.DataFrame(prepared.measure(patients), columns=prepared.names)
            frames.append(pd.concat([names, values.loc[:, np.array(prepared.summaries) == "mean"]], axis=1))
    return pd.concat(frames, ignore_index=True) if frames else None


def stored_models(cohort: Cohort, trials: Mapping[str, Trial], results: Results) -> dict[str, Model]:
    settings = results.settings
    reader = settings.visits.reader or cohort.usual_reader
    # A model holds no patient's id, and no reader's name.
    visits = settings.visits.model_copy(
        update={"confirmed_pairing": (), "confirmed_spacing": (), "reader": reader and reader_code(reader)}
    )
    layout = InputLayout(
        patient=settings.columns.patient,
        diameter=cohort.lesions.diameter,
        volume=cohort.lesions.volume,
        visits=None if cohort.source == "table" else visits,
        # A sheet may be named after a person, and a new workbook has its own.
        columns=settings.columns.model_copy(update={"sheet": None}),
        labs=settings.labs,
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
            card=model_card(cohort, trials[name], results),
        )
        for name, model in results.models.items()
    }


def with_earlier_models(
    models: Mapping[str, Model], headline: str, visits: Sequence[ValidatedVisit]
) -> dict[str, Model]:
    """Add each earlier follow-up's headline model. Each one also holds those before it."""
    earlier: dict[str, Model] = {}

    def holding_earlier(model: Model) -> Model:
        held = tuple(one.model_copy(update={"earlier": ()}) for one in earlier.values())
        return model.model_copy(update={"earlier": held})

    for position, visit in enumerate(visits):
        own = stored_models(visit.cohort, visit.trials, visit.results)[visit.results.headline]
        earlier[visit_model_name(position)] = holding_earlier(own)
    return {**models, headline: holding_earlier(models[headline]), **earlier}


def model_card(cohort: Cohort, trial: Trial, results: Results) -> ModelCard:
    name, settings, words = trial.plan.name, results.settings, Words(results)
    model, table = results.models[name], cohort.lesions[trial.saved.rows]
    formula, lesions = model.formula, chosen_lesions(table, model.formula.approach)
    titles = {term_name(term): words.term_title(term, formula) for term in formula.terms}
    factors = {factor: table.clinical[factor] for factor in (*settings.clinical.factors, *model.factors)}
    variables = [
        describe(kind, variable, _title(kind, variable, formula, titles, words), values)
        for (kind, variable), values in observe(formula, table).items()
        if kind != "factor" or variable in factors
    ]
    survival = None
    if isinstance(trial.target, Survival):
        resolved = {"horizon": trial.target.horizon, "unit": cohort.patients.endpoints[0].unit}
        survival = settings.survival.model_copy(update=resolved)
    fit = trial.saved.fitted, trial.saved.scores.linear[trial.saved.rows], trial.target[trial.saved.rows]
    return ModelCard(
        study=settings.report.title,
        preset=settings.preset,
        title=words.model_in_sentence(name),
        kind=model.kind,
        event=words.event,
        performance=_performance(trial, results, words),
        term_titles=tuple(titles[term_name(term)] for term in formula.terms),
        nomogram=model.nomogram,
        covariance=coefficient_covariance(*fit).tolist(),
        further_variance=further_variance(*fit),
        mean_effects=formula.effects(table).mean(axis=0).tolist(),
        input_titles=tuple(map(words.input_title, formula.signature.inputs if formula.signature else ())),
        mean_inputs=formula.signature.values(lesions, formula.timing).mean(axis=0).tolist()
        if formula.signature
        else (),
        training=tuple(filter(None, variables)),
        acquisition={item.name: item.baseline for item in cohort.acquisition},
        interval_days=median_interval(cohort.intervals, table[table.has_followup].patients),
        labs=_lab_scales(table, cohort.lab_units),
        comparators=_comparators(trial, results, words),
        response=settings.response.model_copy(update={"reader": None}),
        survival=survival,
    )


def _lab_scales(table: LesionTable, units: Mapping[str, str]) -> dict[str, LabScale]:
    scales = {}
    for name, position in zip(table.lab_names, table.positions(table.lab_names), strict=True):
        at_baseline = table.values[Visit.BASELINE, table.first_lesions, position]
        known = at_baseline[~np.isnan(at_baseline)]
        median = float(f"{np.median(known):.{STORED_DIGITS}g}") if len(known) else None
        scales[name] = LabScale(unit=units[name], baseline_median=median)
    return scales


def _title(kind: VariableKind, name: str, formula: Formula, term_titles: dict[str, str], words: Words) -> str:
    if kind == "feature":
        given = next(given for given in formula.feature_inputs if given.name == name)
        return words.input_title(given)
    if kind == "baseline size":
        return f"{words.variable(name)} at baseline"
    return term_titles.get(name) or words.variable(name)


def _performance(trial: Trial, results: Results, words: Words) -> Performance:
    model = results.models[trial.plan.name]
    leads, rows = results.leads if trial.plan.name == results.headline else {}, trial.saved.rows
    details = model.details.get("out_of_fold")
    return Performance(
        metric=results.metric,
        training_patients=int(rows.sum()),
        training_events=int(trial.outcome[rows].sum()),
        test_patients=int(trial.test.sum()),
        test=_estimate(model.test),
        is_refitted=bool((rows & trial.test).any()),
        judged_on=results.judged_on,
        cross_validated=_estimate(model.cross_validated),
        calibration_slope=details.calibration.slope if details else None,
        beaten=tuple(words.model_in_sentence(name) for name, lead in leads.items() if lead.low > 0),
        unbeaten=tuple(words.model_in_sentence(name) for name, lead in leads.items() if lead.low <= 0),
    )


def _comparators(trial: Trial, results: Results, words: Words) -> tuple[Comparator, ...]:
    """Return the comparators to store with a model. The centre is left out, as new patients' differ."""
    rivals = {pair.second: results.models[pair.second] for pair in results.against_comparators}
    return tuple(
        Comparator(
            name=name,
            title=words.model(name),
            kind=rival.kind,
            formula=rival.formula,
            threshold=rival.threshold,
            cross_validated=_estimate(rival.cross_validated),
        )
        for name, rival in rivals.items()
        if trial.plan.has_signature
        and rival.kind != "centre"
        and (rival.formula.timing == "baseline") == (trial.plan.timing == "baseline")
    )


def _estimate(auc: Auc) -> Estimate:
    return Estimate(value=auc.auc, low=auc.low, high=auc.high)
