"""What a reader would find wrong with a figure: text off the page, over other text, or too small."""

from itertools import combinations

from matplotlib import rc_context
from matplotlib.text import Text

from deltarad.report.figures.style import FILE_PARAMETERS


def shown_texts(figure):
    """Those that are drawn, each with its box in pixels."""
    drawn, draw = [], Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            drawn.append((text, Text.get_window_extent(text, renderer)))
        draw(text, renderer)

    Text.draw = record
    try:
        with rc_context(FILE_PARAMETERS):  # as the figure is saved
            figure.canvas.draw()
    finally:
        Text.draw = draw
    return drawn


def faults(figure, *, least_points=6.5):
    texts, page, point = shown_texts(figure), figure.bbox.padded(0.5), figure.dpi / 72
    assert texts
    found = [f"small: {text.get_text()!r}" for text, _ in texts if text.get_size() < least_points]
    found += [
        f"off the page: {text.get_text()!r}"
        for text, box in texts
        if not (page.contains(*box.min) and page.contains(*box.max))
    ]
    # A box reaches above the tallest letter and below the lowest, so boxes may share half a point.
    found += [
        f"overlap: {first.get_text()!r} and {second.get_text()!r}"
        for (first, one), (second, other) in combinations(texts, 2)
        if one.padded(-point / 4).overlaps(other.padded(-point / 4))
    ]
    return found
