"""AUCs with their intervals, one model a line."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from deltarad.evaluation.performance import ModelResult
from deltarad.report.figures.style import FAINT, KIND_COLOURS, panels
from deltarad.report.words import auc_text


def draw_forest(models: Mapping[str, ModelResult]) -> Figure:
    """The first model is the headline."""
    figure, (axes,) = panels(1, 0.55 + 0.24 * len(models))
    for line, model in enumerate(models.values()):
        auc, colour = model.cross_validated, KIND_COLOURS[model.kind]
        axes.plot([auc.low, auc.high], [line, line], color=colour, linewidth=1.5, solid_capstyle="butt")
        axes.plot(auc.auc, line, "D" if line == 0 else "o", color=colour, markersize=5.5, clip_on=False)
        weight = "bold" if line == 0 else "normal"
        axes.text(1.03, line, auc_text(auc), transform=axes.get_yaxis_transform(), va="center", weight=weight)
    lowest = min(0.42, *(model.cross_validated.low - 0.02 for model in models.values()))
    axes.axvline(0.5, color=FAINT, linewidth=0.7, linestyle=(0, (4, 3)), zorder=0)
    axes.set(xlim=(lowest, 1), ylim=(len(models) - 0.4, -0.6), xlabel="Cross-validated AUC (95% CI)")
    axes.set_yticks(range(len(models)), list(models), size=8)
    axes.get_yticklabels()[0].set_fontweight("bold")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure
