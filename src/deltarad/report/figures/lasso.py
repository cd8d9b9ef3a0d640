"""How the LASSO chose its penalty and its features."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deltarad.evaluation.results import LassoResult
from deltarad.report.figures.layout import Margins, columns_for, grid, plot_width, width_of
from deltarad.report.figures.style import EVENT_COLOUR, FAINT, INK, is_narrow, paint, text_width
from deltarad.settings.study import PenaltyRule


def draw_lasso(lasso: LassoResult, rule: PenaltyRule, *, is_survival: bool) -> Figure:
    columns, margins = columns_for(2), Margins(left=0.66, above=0.42)
    size = (plot_width(columns, margins), 1.7 if is_narrow() else 2.2)
    figure, (tuning, path) = grid(2, columns, size, margins)
    tuning_panel(tuning, lasso, rule, is_survival=is_survival)
    log_penalties = np.log(lasso.penalties)
    for coefficients in lasso.standardised_path:
        if coefficients[lasso.indices[rule]]:
            path.plot(log_penalties, coefficients, linewidth=1.0, zorder=3)
        else:
            path.plot(log_penalties, coefficients, color="#d0d0d0", linewidth=0.6)
    path.set_ylabel("Coefficient per SD")
    _penalty_scales(path, lasso, rule)
    return figure


def tuning_panel(axes: Axes, lasso: LassoResult, rule: PenaltyRule, *, is_survival: bool) -> None:
    log_penalties = np.log(lasso.penalties)
    axes.vlines(
        log_penalties,
        np.subtract(lasso.deviance, lasso.deviance_error),
        np.add(lasso.deviance, lasso.deviance_error),
        color=FAINT,
        linewidth=0.6,
    )
    axes.plot(log_penalties, lasso.deviance, "o", color=paint(EVENT_COLOUR), markersize=1.8)
    measure = "Partial-likelihood deviance" if is_survival else "Binomial deviance"
    axes.set_ylabel(measure if text_width(measure) < width_of(axes) + 0.2 else "Deviance")
    _penalty_scales(axes, lasso, rule)


def _penalty_scales(axes: Axes, lasso: LassoResult, rule: PenaltyRule) -> None:
    """Draw the penalty's scale below the plot, and the number of features kept above it."""
    log_penalties = np.log(lasso.penalties)
    for marked, index in lasso.indices.items():
        dashes = (0, (4, 2)) if marked == rule else (0, (1, 2))
        axes.axvline(log_penalties[index], color=INK, linewidth=0.7, linestyle=dashes)
    axes.set_xlabel("log λ")
    axes.locator_params(nbins=min(int(width_of(axes) / 0.33), 6), steps=[1, 2, 5, 10])
    count = min(int(width_of(axes) / 0.24), 10)
    marks = np.unique(np.linspace(0, len(lasso.penalties) - 1, count).astype(int))
    top = axes.secondary_xaxis("top")
    top.set_xticks(log_penalties[marks], [str(lasso.kept[mark]) for mark in marks])
    top.set_xlabel("Features kept")
