"""ROC, calibration and decision curves."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from deltarad.evaluation.decision import THRESHOLDS
from deltarad.evaluation.performance import ModelResult
from deltarad.report.figures.style import INK, KIND_COLOURS, SET_TITLES, panels, unit_square, wrapped
from deltarad.report.words import auc_text, fixed, p_phrase


def draw_roc(models: Mapping[str, ModelResult]) -> Figure:
    figure, row = panels(2, 3.55 + 0.15 * len(models))
    for axes, name in zip(row, ("train", "test"), strict=True):
        unit_square(axes)
        for rank, (label, model) in enumerate(models.items()):
            curve, auc = model.details[name].roc, model.train if name == "train" else model.test
            line = {
                "linewidth": 1.6 if rank == 0 else 1.0,
                "zorder": 10 - rank,
                "label": f"{label}: {auc_text(auc)}",
            }
            axes.plot(curve.false_positive_rate, curve.sensitivity, color=KIND_COLOURS[model.kind])[0].set(
                **line
            )
        axes.set(
            xlabel="1 − specificity",
            ylabel="Sensitivity",
            title=_set_title(next(iter(models.values())), name),
        )
        # Below the plot, where no curve can run through it.
        axes.legend(
            loc="upper left", bbox_to_anchor=(0, -0.16), borderaxespad=0, borderpad=0, labelspacing=0.35
        )
    return figure


def draw_calibration(model: ModelResult, event: str) -> Figure:
    figure, row = panels(3, 3.05)
    colour = KIND_COLOURS[model.kind]
    for axes, (name, details) in zip(row, model.details.items(), strict=True):
        found = details.calibration
        unit_square(axes)
        axes.plot(found.curve_predicted, np.clip(found.curve_observed, 0, 1), color=colour)
        observed = np.array(
            [[group.observed.low, group.observed.value, group.observed.high] for group in found.groups]
        )
        axes.errorbar(
            [group.predicted for group in found.groups],
            observed[:, 1],
            np.diff(observed).T,
            fmt="o",
            color=INK,
            markersize=2.8,
            elinewidth=0.6,
        )
        figures = f"Slope {fixed(found.slope)}, intercept {fixed(found.intercept)}"
        figures += f"\nBrier score {fixed(found.brier, 3)}"
        if found.hosmer_lemeshow_p is not None:
            figures += f"\nHosmer–Lemeshow {p_phrase(found.hosmer_lemeshow_p)}"
        axes.annotate(
            figures, (0.5, 0), (0, -32), "axes fraction", "offset points", ha="center", va="top", size=7
        )
        axes.set(xlabel="Predicted probability", title=_set_title(model, name))
        axes.set(xticks=np.arange(6) / 5, yticks=np.arange(6) / 5)
    row[0].set_ylabel(wrapped(f"Observed share, {event}", 34))
    return figure


def draw_decision_curves(models: Mapping[str, ModelResult]) -> Figure:
    figure, row = panels(2, 3.3)
    first = next(iter(models.values()))
    for axes, name in zip(row, ("test", "out_of_fold"), strict=True):
        for rank, (label, model) in enumerate(models.items()):
            line = {"linewidth": 1.6 if rank == 0 else 1.0, "zorder": 10 - rank, "label": label}
            axes.plot(THRESHOLDS, model.details[name].net_benefit, color=KIND_COLOURS[model.kind])[0].set(
                **line
            )
        treating_all = first.details[name].net_benefit_treating_all
        axes.plot(
            THRESHOLDS, treating_all, color=INK, linewidth=0.8, linestyle=(0, (4, 2)), label="Treat all"
        )
        axes.axhline(0, color=INK, linewidth=0.8, linestyle=(0, (1, 1.5)), label="Treat none")
        rate = first.events / first.patients
        axes.set(
            xlim=(0, 1), ylim=(-0.15 * rate, 1.15 * max(rate, treating_all[0])), title=_set_title(first, name)
        )
        axes.set(xlabel="Threshold probability", ylabel="Net benefit")
    figure.legend(
        *row[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=len(models) + 2 if len(models) < 4 else 4,
    )
    return figure


def _set_title(model: ModelResult, name: str) -> str:
    return f"{SET_TITLES[name]} (n = {model.details[name].at_threshold.accuracy.of})"
