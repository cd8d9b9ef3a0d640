"""The curves of an external validation."""

from matplotlib.figure import Figure

from deltarad.evaluation.external import ExternalValidation
from deltarad.report.figures import curves
from deltarad.report.figures.style import KIND_COLOURS
from deltarad.report.words import capitalised

_STATISTICS_IN = 0.45


def draw_accuracy(found: ExternalValidation, event: str) -> Figure:
    """Draw the ROC curves, if there are any, and the model's calibration."""
    own = found.models[0]
    rocs = [
        (capitalised(one.title), one.kind, one.roc, one.auc_at_horizon or one.external)
        for one in found.models
        if one.roc
    ]
    figure, panels = curves.squares(2 if rocs else 1, max(curves.roc_key_height(rocs), _STATISTICS_IN))
    if rocs:
        curves.roc_panel(panels[0], rocs)
        panels[0].set_title("Discrimination")
    curves.calibration_panel(panels[-1], found.groups, own.calibration, KIND_COLOURS[own.kind], event)
    panels[-1].set_title("Calibration")
    return figure


def draw_net_benefit(found: ExternalValidation) -> Figure:
    figure, (axes,) = curves.decision_grid(1, [(capitalised(one.title), one.kind) for one in found.models])
    benefits = [(one.kind, one.net_benefit) for one in found.models]
    curves.decision_panel(axes, benefits, found.net_benefit_treating_all)
    return figure
