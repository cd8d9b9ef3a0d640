"""A nomogram in the manner of R's rms."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deltarad.modelling.nomogram import Nomogram
from deltarad.report.figures.layout import Part, alone
from deltarad.report.figures.nomogram_layout import Ruler, lay_out, ruler_parts
from deltarad.report.figures.style import paint, points


def draw_nomogram(nomogram: Nomogram, titles: Sequence[str], event: str, colour: str) -> Figure:
    return alone(nomogram_part(nomogram, titles, event, colour))


def nomogram_part(nomogram: Nomogram, titles: Sequence[str], event: str, colour: str) -> Part:
    rulers, lines, height = lay_out(nomogram, titles, event, paint(colour))

    def draw(sheet: Axes) -> None:
        for ruler, line in zip(rulers, lines, strict=True):
            _draw_ruler(sheet, ruler, line)

    return Part(height, draw)


def _draw_ruler(axes: Axes, ruler: Ruler, line: float) -> None:
    (rule, *ticks), texts = ruler_parts(ruler, line)
    axes.plot(rule.x, rule.y, color=ruler.colour, linewidth=rule.width)
    starts, ends = zip(*(tick.y for tick in ticks), strict=True)
    widths = [tick.width for tick in ticks]
    axes.vlines([tick.x[0] for tick in ticks], starts, ends, color=ruler.colour, linewidth=widths)
    for text in texts:
        alignment = "center" if text.is_centred else "left"
        axes.text(text.x, text.y, text.text, ha=alignment, va="center", size=points(text.size))
