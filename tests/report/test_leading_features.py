"""The panel of leading features in the paper's figure of performance."""

from matplotlib.figure import Figure

from deltarad.report.paper.performance import Approach, _leading_panel


def test_only_a_name_that_needs_the_margin_starts_left_of_its_bar():
    axes = Figure().add_axes((0.1, 0.1, 0.25, 0.8))
    leading = [("LD", 0.9), ("large zone emphasis " * 8, 0.06), ("Sphericity", 0.04)]
    _leading_panel(axes, Approach("", None, leading, True, {}))
    short, long, other = (text.get_position()[0] for text in axes.texts)
    assert long < short == other == 0
