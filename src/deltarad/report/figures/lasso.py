"""How the LASSO chose its penalty and its features."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deltarad.evaluation.results import LassoResult
from deltarad.report.figures.style import EVENT_COLOUR, FAINT, INK, panels
from deltarad.settings.study import PenaltyRule


def draw_lasso(lasso: LassoResult, rule: PenaltyRule, *, is_survival: bool) -> Figure:
    figure, (tuning, path) = panels(2, 3.0)
    log_penalties = np.log(lasso.penalties)
    tuning.vlines(
        log_penalties,
        np.subtract(lasso.deviance, lasso.deviance_error),
        np.add(lasso.deviance, lasso.deviance_error),
        color=FAINT,
        linewidth=0.6,
    )
    tuning.plot(log_penalties, lasso.deviance, "o", color=EVENT_COLOUR, markersize=1.8)
    tuning.set_ylabel("Partial-likelihood deviance" if is_survival else "Binomial deviance")
    for coefficients in lasso.standardised_path:
        if coefficients[lasso.indices[rule]]:
            path.plot(log_penalties, coefficients, linewidth=1.0, zorder=3)
        else:
            path.plot(log_penalties, coefficients, color="#d0d0d0", linewidth=0.6)
    path.set_ylabel("Coefficient per SD")
    for axes in (tuning, path):
        for marked, index in lasso.indices.items():
            dashes = (0, (4, 2)) if marked == rule else (0, (1, 2))
            axes.axvline(log_penalties[index], color=INK, linewidth=0.7, linestyle=dashes)
        axes.set_xlabel("log λ")
        _count_features_on_top(axes, lasso)
    return figure


def _count_features_on_top(axes: Axes, lasso: LassoResult) -> None:
    marks = np.linspace(0, len(lasso.penalties) - 1, 10).astype(int)
    top = axes.secondary_xaxis("top")
    top.set_xticks(np.log(lasso.penalties)[marks], [str(lasso.kept[mark]) for mark in marks])
    top.set_xlabel("Features kept")
