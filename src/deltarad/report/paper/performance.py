"""For each of LL and TL: how its Radscore came about, its ROC curves and its decision curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from deltarad.evaluation.results import LassoResult
from deltarad.report.figures import curves
from deltarad.report.figures.lasso import tuning_panel
from deltarad.report.figures.layout import Key, Margins, grid, plot_width, width_of
from deltarad.report.figures.style import FAINT, INK, SET_TITLES, fitted, is_narrow, points
from deltarad.settings.study import PenaltyRule

LEADING_SHOWN, LABEL_POINTS = 3, 6.5
_DASHES: dict[str, Any] = {"train": "solid", "test": (0, (3, 1.5))}


@dataclass(frozen=True)
class Approach:
    title: str
    """Empty if it is the only one."""
    lasso: LassoResult | None
    leading: Sequence[tuple[str, float]]
    """With no LASSO: the features with the greatest shares of the Radscore's variance."""
    has_features: bool
    models: Mapping[str, curves.ModelCurves]
    """The same kinds for each approach, by their names in the key."""


def draw_performance(
    approaches: Sequence[Approach], rule: PenaltyRule, judged_in: str, *, is_survival: bool
) -> Figure:
    """Draw three panels for each approach, in a row or, on a narrow page, in a column."""
    kinds = [(label, model.kind) for label, model in approaches[0].models.items()]
    sets = [
        Line2D([], [], color=INK, linestyle=dashes, label=f"ROC, {SET_TITLES[name].lower()}")
        for name, dashes in _DASHES.items()
    ]
    key = Key([*curves.model_handles(kinds), *sets, *curves.policy_handles()])
    columns = len(approaches) if is_narrow() else 3
    margins = Margins(left=0.52, right=0.12, above=0.42, below=0.42)
    width = min(plot_width(columns, margins), 1.8 if is_narrow() else 3)
    size = (width, max(width, 1.3))
    figure, panels = grid(3 * len(approaches), columns, size, margins, foot=key.height, down=is_narrow())
    for at, approach in enumerate(approaches):
        selection, roc, decision = panels[3 * at : 3 * at + 3]
        if approach.lasso:
            tuning_panel(selection, approach.lasso, rule, is_survival=is_survival)
        else:
            _leading_panel(selection, approach)
        _roc_panel(roc, list(approach.models.values()))
        curves.decisions_in_set(decision, list(approach.models.values()), judged_in)
        for axes in (roc, decision):
            axes.set_title(fitted(approach.title, width + 0.1, 8.5))
        decision.set_xlabel(fitted(decision.get_xlabel(), width + 0.2))
    key.draw(figure)
    return figure


def _roc_panel(axes: Axes, models: Sequence[curves.ModelCurves]) -> None:
    curves.roc_axes(axes)
    for rank, model in enumerate(models):
        for name, dashes in _DASHES.items():
            if roc := model.details[name].roc:
                line: dict[str, Any] = curves.line_of(model.kind, rank) | {
                    "linestyle": dashes,
                    "linewidth": 1.0,
                }
                axes.plot(roc.false_positive_rate, roc.sensitivity, **line)


def _leading_panel(axes: Axes, approach: Approach) -> None:
    """Draw the leading features' shares. Each name stands above its bar, for lack of room beside it."""
    if not approach.leading:
        curves.say_in_place(
            axes,
            "The features’ shares were not stored."
            if approach.has_features
            else "No image feature was kept.",
        )
        return
    width = width_of(axes)
    for place, (title, share) in enumerate(approach.leading):
        axes.barh(place + 0.86, 100 * share, 0.16, color=FAINT)
        # A name starts where its bar does, unless it would be shortened without the margin.
        indent = 0.42 if "…" in fitted(title, width, LABEL_POINTS, lines=3) else 0
        label = fitted(title, width + indent, LABEL_POINTS, lines=3)
        edge = axes.get_yaxis_transform()
        axes.text(
            -indent / width,
            place + 0.75,
            label,
            transform=edge,
            va="bottom",
            size=points(LABEL_POINTS),
            linespacing=1,
        )
    axes.set(
        ylim=(len(approach.leading) + 0.05, 0), yticks=[], xlabel=fitted("Share of variance (%)", width + 0.2)
    )
    axes.set_title(fitted(approach.title, width + 0.1, 8.5))
    axes.locator_params("x", nbins=4)
    axes.spines["left"].set_visible(False)
