"""ROC, calibration and decision curves."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from deltarad.evaluation.performance import ModelResult, SetDetails
from deltarad.evaluation.statistics.calibration import Calibration, RiskGroup
from deltarad.evaluation.statistics.decision_curves import THRESHOLDS
from deltarad.evaluation.statistics.intervals import Auc
from deltarad.evaluation.statistics.roc import RocCurve
from deltarad.modelling.plans import Kind
from deltarad.report.figures.layout import (
    HANDLE_IN,
    KEY_POINTS,
    Key,
    Margins,
    columns_for,
    grid,
    plot_width,
    unit_square,
    width_of,
)
from deltarad.report.figures.style import (
    INK,
    KIND_COLOURS,
    SET_TITLES,
    fitted,
    is_greyscale,
    is_narrow,
    line_count,
    page_width,
    paint,
    points,
    text_height,
    text_width,
)
from deltarad.report.number_text import auc_text, fixed, p_phrase

HORIZON_UNREACHED = "Nobody here was followed to the horizon."
Curve = tuple[str, Kind, RocCurve, Auc]
# Below the plot and its labels, where no curve can run through it.
_UNDER_THE_AXIS_IN = 0.44
_MARKERS = {
    "signature": "o",
    "sparse": "v",
    "base": "s",
    "clinical": "D",
    "size": "^",
    "size-combined": "P",
    "first-response": "X",
    "centre": "*",
}
_TREAT_ALL: dict[str, Any] = {
    "color": INK,
    "linewidth": 0.8,
    "linestyle": (0, (5, 1.5, 1, 1.5)),
    "label": "Treat all",
}
_TREAT_NONE: dict[str, Any] = _TREAT_ALL | {"linestyle": (0, (1, 1.5)), "label": "Treat none"}


class ModelCurves(NamedTuple):
    """The part of a model's result that these figures show. The whole is slow to send to a worker."""

    kind: Kind
    train: Auc
    test: Auc
    details: Mapping[str, SetDetails]

    @classmethod
    def of(cls, model: ModelResult) -> "ModelCurves":
        return cls(model.kind, model.train, model.test, model.details)


def line_of(kind: Kind, rank: int) -> dict[str, Any]:
    """Return a model's line style. Rank 0 is emphasised, and greyscale lines get markers."""
    line = {
        "color": paint(KIND_COLOURS[kind]),
        "linewidth": 1.6 if rank == 0 else 1.0,
        "zorder": 10 - rank / 2,
    }
    marks = {
        "marker": _MARKERS.get(kind),
        "markevery": (0.03 * rank, 0.17),
        "ms": 4,
        "mew": 0.7,
        "mfc": "white",
    }
    return line | marks if is_greyscale() else line


def draw_roc(models: Mapping[str, ModelCurves]) -> Figure:
    curves = {
        name: [
            (label, model.kind, roc, model.details[name].auc_at_horizon or getattr(model, name))
            for label, model in models.items()
            if (roc := model.details[name].roc)
        ]
        for name in ("train", "test")
    }
    figure, panels = squares(2, max(map(roc_key_height, curves.values())))
    for axes, (name, own) in zip(panels, curves.items(), strict=True):
        roc_panel(axes, own)
        axes.set_title(_set_title(next(iter(models.values())), name))
    return figure


def squares(count: int, beneath: float) -> tuple[Figure, list[Axes]]:
    """Return a figure of one or two square plots, with room beneath each for its key."""
    margins = Margins(left=0.62, below=_UNDER_THE_AXIS_IN + beneath)
    return grid(count, columns_for(count), (_side(), _side()), margins)


def _side() -> float:
    return min(plot_width(columns_for(2), Margins(left=0.62)), 2.2 if is_narrow() else 3.2)


def roc_key_height(curves: Sequence[Curve]) -> float:
    return 0.08 + sum(text_height(line_count(_roc_label(one)), KEY_POINTS) + 0.03 for one in curves)


def _roc_label(curve: Curve) -> str:
    label, figure = curve[0], auc_text(curve[3])
    room = min(page_width() / columns_for(2), _side() + 1.1) - HANDLE_IN - 0.3
    whole = f"{label}: {figure}"
    fits = text_width(whole, KEY_POINTS) <= room
    return whole if fits else f"{fitted(label, room - 0.05, KEY_POINTS)}:\n{figure}"


def roc_panel(axes: Axes, curves: Sequence[Curve]) -> None:
    roc_axes(axes)
    for rank, one in enumerate(curves):
        _, kind, curve, _ = one
        axes.plot(curve.false_positive_rate, curve.sensitivity, label=_roc_label(one), **line_of(kind, rank))
    corner = (-0.42 / _side(), -_UNDER_THE_AXIS_IN / _side())
    axes.legend(loc="upper left", bbox_to_anchor=corner, borderaxespad=0, borderpad=0, labelspacing=0.35)


def roc_axes(axes: Axes) -> None:
    unit_square(axes)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xticks=_ticks(axes), yticks=_ticks(axes))


def _ticks(axes: Axes) -> list[float]:
    """Return ticks from 0 to 1, fewer on a narrow plot."""
    return list(map(float, np.linspace(0, 1, 6 if width_of(axes) > 1.4 else 3)))


def draw_calibration(model: ModelCurves, event: str) -> Figure:
    # A narrow page has the panels one above another, and their statistics beside them.
    margins = Margins(left=0.64, right=1.25) if is_narrow() else Margins(left=0.64, right=0.08, below=0.9)
    side = min(plot_width(columns_for(3), margins), 1.8 if is_narrow() else 3)
    figure, panels = grid(3, columns_for(3), (side, side), margins)
    for axes, (name, details) in zip(panels, model.details.items(), strict=True):
        found = details.calibration
        calibration_panel(axes, found.groups, found, KIND_COLOURS[model.kind], event, beside=is_narrow())
        axes.set_title(_set_title(model, name))
    return figure


def calibration_panel(
    axes: Axes,
    groups: Sequence[RiskGroup],
    found: Calibration | None,
    colour: str,
    event: str,
    *,
    beside: bool = False,
) -> None:
    unit_square(axes)
    if found and found.brier is None:
        say_in_place(axes, HORIZON_UNREACHED)
        return
    observed = np.array([[group.observed.low, group.observed.value, group.observed.high] for group in groups])
    axes.errorbar(
        [group.predicted for group in groups],
        observed[:, 1],
        np.diff(observed).T,
        fmt="o",
        color=INK,
        markersize=2.8,
        elinewidth=0.6,
    )
    axes.set(xlabel="Predicted probability", xticks=_ticks(axes), yticks=_ticks(axes))
    axes.set_ylabel(fitted(f"Observed share, {event}", width_of(axes) + 0.1))
    if found is None:
        return
    axes.plot(found.curve_predicted, np.clip(found.curve_observed, 0, 1), color=paint(colour))
    text, size = _calibration_text(found, is_narrow=beside), points(KEY_POINTS)
    if beside:
        axes.annotate(text, (1, 0.5), (1.2, 0), "axes fraction", "offset fontsize", va="center", size=size)
    else:
        below = (0, -points(72 * _UNDER_THE_AXIS_IN))
        axes.annotate(
            text, (0.45, 0), below, "axes fraction", "offset points", ha="center", va="top", size=size
        )


def _calibration_text(found: Calibration, *, is_narrow: bool) -> str:
    text = f"Slope {fixed(found.slope)}"
    if found.intercept is not None:
        text += ("\nIntercept " if is_narrow else ", intercept ") + fixed(found.intercept)
    text += f"\nBrier score {fixed(found.brier, 3)}"
    if found.hosmer_lemeshow_p is not None:
        text += "\nHosmer–Lemeshow" + ("\n" if is_narrow else " ") + p_phrase(found.hosmer_lemeshow_p)
    return text


def draw_decision_curves(models: Mapping[str, ModelCurves]) -> Figure:
    figure, panels = decision_grid(2, [(label, model.kind) for label, model in models.items()])
    for axes, name in zip(panels, ("test", "out_of_fold"), strict=True):
        decisions_in_set(axes, list(models.values()), name)
        axes.set_title(_set_title(next(iter(models.values())), name))
    return figure


def decision_grid(count: int, models: Sequence[tuple[str, Kind]]) -> tuple[Figure, list[Axes]]:
    key, columns, margins = Key([*model_handles(models), *policy_handles()]), columns_for(count), Margins(0.6)
    size = (plot_width(columns, margins), 1.7 if is_narrow() else 2.3)
    figure, panels = grid(count, columns, size, margins, foot=key.height)
    key.draw(figure)
    return figure, panels


def model_handles(models: Sequence[tuple[str, Kind]]) -> list[Line2D]:
    return [Line2D([], [], label=label, **line_of(kind, rank)) for rank, (label, kind) in enumerate(models)]


def policy_handles() -> list[Line2D]:
    return [Line2D([], [], **_TREAT_ALL), Line2D([], [], **_TREAT_NONE)]


def decisions_in_set(axes: Axes, models: Sequence[ModelCurves], name: str) -> None:
    first = models[0].details[name]
    if first.calibration.brier is None:
        say_in_place(axes, HORIZON_UNREACHED)
    else:
        curves = [(model.kind, model.details[name].net_benefit) for model in models]
        decision_panel(axes, curves, first.net_benefit_treating_all)


def decision_panel(axes: Axes, curves: Sequence[tuple[Kind, list[float]]], treating_all: list[float]) -> None:
    for rank, (kind, benefit) in enumerate(curves):
        axes.plot(THRESHOLDS, benefit, **line_of(kind, rank))
    axes.plot(THRESHOLDS, treating_all, **_TREAT_ALL)
    axes.axhline(0, **_TREAT_NONE)
    # At the lowest threshold, the benefit of treating all is about the event rate.
    rate = max(treating_all[0], 0.05)
    axes.set(xlim=(0, 1), ylim=(-0.15 * rate, 1.15 * rate), xticks=_ticks(axes))
    axes.set(xlabel="Threshold probability", ylabel="Net benefit")
    axes.locator_params("y", nbins=5, steps=[1, 2, 5, 10])


def say_in_place(axes: Axes, text: str) -> None:
    """Replace a panel with a sentence that says why it is empty."""
    axes.clear()
    axes.set_axis_off()
    axes.text(0.5, 0.5, fitted(text, width_of(axes), lines=5), ha="center", va="center")


def _set_title(model: ModelCurves, name: str) -> str:
    return f"{SET_TITLES[name]} (n = {model.details[name].patients})"
