"""The numbers behind each figure, as a table. Each function takes what its drawing function takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from matplotlib.figure import Figure

from deltarad.evaluation.external import ExternalValidation
from deltarad.evaluation.results import LassoResult
from deltarad.evaluation.statistics.calibration import Calibration, RiskGroup
from deltarad.evaluation.statistics.decision_curves import THRESHOLDS
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.evaluation.statistics.roc import RocCurve
from deltarad.evaluation.survival import SurvivalResult
from deltarad.modelling.nomogram import Nomogram
from deltarad.report.blocks import FigureRows
from deltarad.report.figures import (
    curves,
    drivers,
    external,
    flow,
    forest,
    lasso,
    nomogram,
    radscores,
    survival,
)
from deltarad.report.figures.nomogram_layout import total_ticks
from deltarad.report.figures.style import SET_TITLES
from deltarad.settings.study import PenaltyRule

Row = dict[str, object]


def _forest(estimates: Sequence[forest.Estimate], measure: str) -> FigureRows:
    for label, auc, *_ in estimates:
        yield {"name": label, "measure": measure, "estimate": auc.auc, "low": auc.low, "high": auc.high}


def _trends(trends: Sequence[forest.Trend], days: Mapping[str, float | None], measure: str) -> FigureRows:
    for label, aucs, _ in trends:
        for visit, auc in aucs.items():
            point: Row = {"name": label, "visit": visit, "day": days[visit], "measure": measure}
            yield point | {"estimate": auc.auc, "low": auc.low, "high": auc.high}


def _differences(differences: Sequence[tuple[str, Difference]], measure: str) -> FigureRows:
    return ({"name": name, "measure": measure, **dict(one)} for name, one in differences)


def flow_rows(stages: Sequence[flow.Stage]) -> FigureRows:
    for stage in stages:
        for title, *lines in filter(None, [stage.lost_before, stage.box, *stage.sets]):
            yield {"stage": stage.box[0], "box": title, "text": "; ".join(lines)}


def nomogram_rows(found: Nomogram, titles: Sequence[str], event: str, _colour: str) -> FigureRows:
    scales: list[tuple[str, Iterable[object], Iterable[float]]] = [
        *((title, axis.ticks, axis.points) for title, axis in zip(titles, found.axes, strict=True)),
        ("Total points", total_ticks(found), total_ticks(found)),
        (f"Probability of {event}", found.risks, found.risk_points),
    ]
    for title, values, points in scales:
        for value, point in zip(values, points, strict=True):
            yield {"scale": title, "value": value, "points": point}


def _drivers(
    features: Sequence[tuple[str, float, bool]], groupings: Mapping[str, Mapping[str, float]]
) -> FigureRows:
    for title, share, raises in features:
        yield {"panel": "Leading features", "name": title, "share_percent": 100 * share, "raises_it": raises}
    for panel, shares in groupings.items():
        yield from (
            {"panel": panel, "name": name, "share_percent": 100 * one} for name, one in shares.items()
        )


def lasso_rows(found: LassoResult, rule: PenaltyRule) -> FigureRows:
    for at, penalty in enumerate(found.penalties):
        paths = zip(found.candidates, found.standardised_path, strict=True)
        yield {
            "penalty": penalty,
            "is_chosen": at == found.indices[rule],
            "deviance": found.deviance[at],
            "deviance_error": found.deviance_error[at],
            "features_kept": found.kept[at],
            **{f"coefficient per SD: {name}": path[at] for name, path in paths},
        }


def _radscores(sets: Sequence[radscores.ScoredSet], other: str, event: str) -> FigureRows:
    for one in sets:
        for outcome, scores in ((other, one.others), (event, one.events)):
            group = {"set": one.title, "p": one.p, "outcome": outcome, "patients": len(scores)}
            yield from (group | {"radscore": score} for score in scores.tolist())


def roc_rows(models: Mapping[str, curves.ModelCurves]) -> FigureRows:
    for name in ("train", "test"):
        for label, model in models.items():
            details = model.details[name]
            auc = details.auc_at_horizon or getattr(model, name)
            yield from _roc_points(_set(model, name) | {"model": label}, details.roc, auc)


def _calibration(model: curves.ModelCurves, _event: str) -> FigureRows:
    for name, details in model.details.items():
        yield from _calibration_points(_set(model, name), details.calibration.groups, details.calibration)


def decision_rows(
    models: Mapping[str, curves.ModelCurves], sets: Sequence[str] = ("test", "out_of_fold")
) -> FigureRows:
    first = next(iter(models.values()))
    for name in sets:
        if first.details[name].calibration.brier is not None:
            benefits = {label: model.details[name].net_benefit for label, model in models.items()}
            yield from _benefits(_set(first, name), benefits, first.details[name].net_benefit_treating_all)


def _external_accuracy(found: ExternalValidation, _event: str) -> FigureRows:
    for one in found.models:
        shared: Row = {"panel": "Discrimination", "model": one.title}
        yield from _roc_points(shared, one.roc, one.auc_at_horizon or one.external)
    own = found.models[0]
    yield from _calibration_points(
        {"panel": "Calibration", "model": own.title}, found.groups, own.calibration
    )


def _external_benefit(found: ExternalValidation) -> FigureRows:
    return _benefits({}, {one.title: one.net_benefit for one in found.models}, found.net_benefit_treating_all)


def _set(model: curves.ModelCurves, name: str) -> Row:
    return {"set": SET_TITLES[name], "patients": model.details[name].patients}


def _roc_points(shared: Row, curve: RocCurve | None, auc: Auc) -> FigureRows:
    shared = shared | {"auc": auc.auc, "auc_low": auc.low, "auc_high": auc.high}
    for rate, sensitivity in zip(curve.false_positive_rate, curve.sensitivity, strict=True) if curve else ():
        yield shared | {"false_positive_rate": rate, "sensitivity": sensitivity}


def _calibration_points(shared: Row, groups: Sequence[RiskGroup], found: Calibration | None) -> FigureRows:
    if found and found.brier is None:
        yield shared | {"mark": "nobody was followed to the horizon"}
        return
    if found:
        shared = shared | found.model_dump(include={"slope", "intercept", "brier", "hosmer_lemeshow_p"})
        for predicted, observed in zip(found.curve_predicted, found.curve_observed, strict=True):
            yield shared | {"mark": "line", "predicted": predicted, "observed": min(max(observed, 0), 1)}
    for group in groups:
        share = {"observed": group.observed.value, "low": group.observed.low, "high": group.observed.high}
        yield shared | {"mark": "dot", "predicted": group.predicted} | share


def _benefits(shared: Row, by_model: Mapping[str, list[float]], treating_all: list[float]) -> FigureRows:
    lines = {**by_model, "Treat all": treating_all}
    for at, threshold in enumerate(THRESHOLDS.tolist()):
        yield shared | {"threshold": threshold} | {name: line[at] for name, line in lines.items()}


def _survival(found: SurvivalResult, clock: str) -> FigureRows:
    for group, curve in found.curves.items():
        columns = {
            clock: curve.times,
            **curve.model_dump(include={"at_risk", "censored", "survival", "low", "high"}),
        }
        for cells in zip(*columns.values(), strict=True):
            point = dict(zip(columns, cells, strict=True))
            yield {"group": survival.GROUPS[group][0], **point, "log_rank_p": found.log_rank_p}


ROWS: dict[Callable[..., Figure], Callable[..., FigureRows]] = {
    forest.draw_forest: _forest,
    forest.draw_trends: _trends,
    forest.draw_differences: _differences,
    flow.draw_flow: flow_rows,
    nomogram.draw_nomogram: nomogram_rows,
    drivers.draw_drivers: _drivers,
    lasso.draw_lasso: lasso_rows,
    radscores.draw_radscores: _radscores,
    curves.draw_roc: roc_rows,
    curves.draw_calibration: _calibration,
    curves.draw_decision_curves: decision_rows,
    external.draw_accuracy: _external_accuracy,
    external.draw_net_benefit: _external_benefit,
    survival.draw_survival: _survival,
}
