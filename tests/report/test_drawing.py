import logging
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.text import Text
from PIL import Image
from studies import QUICK, results_of, wide_table

import deltarad
from deltarad.evaluation.statistics.intervals import Difference
from deltarad.modelling.nomogram import build_nomogram
from deltarad.modelling.regression.fitting import Block
from deltarad.modelling.terms import CategoricalTerm, RadscoreTerm
from deltarad.report.answer import answer
from deltarad.report.figures.layout import lone_panel
from deltarad.report.figures.nomogram import draw_nomogram
from deltarad.report.figures.saving import save_figure
from deltarad.report.number_text import difference_text, fixed, p_text, significant


@given(st.floats(0.01, 30), st.lists(st.floats(-2, 2), min_size=1, max_size=5))
def test_a_nomogram_labels_every_level_and_prints_no_label_over_another(spread, effects):
    levels = {"reference": 0.0} | {f"hospital {n}": effect for n, effect in enumerate(effects)}
    blocks = [
        Block(RadscoreTerm(coefficient=1.3), np.array([[-spread], [spread / 3]])),
        Block(CategoricalTerm(factor="site", if_missing="reference", coefficients=levels), np.empty((2, 0))),
    ]
    figure = draw_nomogram(build_nomogram(0.2, blocks), ["Radscore", "Site"], "progression", "black")
    texts = [text for text in figure.axes[0].get_children() if isinstance(text, Text) and text.get_text()]
    assert {level.capitalize() for level in levels} <= {text.get_text() for text in texts}
    boxes = [text.get_window_extent().padded(-1) for text in texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_numbers_as_a_reader_sees_them():
    assert [fixed(-0.001), fixed(-1.234), significant(12345.6), significant(0.00012345)] == [
        "0.00",
        "−1.23",
        "12300",
        "0.000123",
    ]
    assert [p_text(p) for p in (0.0004, 0.0496, 0.42)] == ["<0.001", "0.0496", "0.42"]
    assert (
        difference_text(Difference(difference=0.05, low=-0.002, high=0.102, p=0.06))
        == "+0.050 (−0.002 to 0.102)"
    )


@pytest.mark.parametrize(
    ("effect", "volume", "words"),
    [
        (0, None, "not shown to predict “outcome = 1” better than chance"),
        (2, None, "nothing simpler to compare"),
        (2, "f0", "not shown to be better than size."),
        (2, "f1", "does so better than size."),
    ],
)
def test_the_opening_says_the_verdict_in_words(effect, volume, words):
    settings = QUICK | {"validation": {"repeats": 4}, "columns": {"volume": volume}}
    opening = answer(results_of(wide_table(150, effect=effect), settings=settings))
    assert words in opening.sentence
    assert "Not compared with clinical factors" in " ".join(opening.comparisons)


# Private-use characters, which no real font has.
OWN, UNKNOWN = "\U0010ab01", "\U0010ab02"


def block_font(character, *, is_truetype=True):
    """A font that draws one character, as a full square."""
    pens = {
        name: TTGlyphPen(None) if is_truetype else T2CharStringPen(1000, None) for name in (".notdef", "a")
    }
    pens["a"].moveTo((0, 0))
    for corner in ((0, 1000), (1000, 1000), (1000, 0)):
        pens["a"].lineTo(corner)
    pens["a"].closePath()
    builder = FontBuilder(1000, isTTF=is_truetype)
    builder.setupGlyphOrder(list(pens))
    builder.setupCharacterMap({ord(character): "a"})
    if is_truetype:
        builder.setupGlyf({name: pen.glyph() for name, pen in pens.items()})
    else:
        builder.setupCFF("Block", {}, {name: pen.getCharString() for name, pen in pens.items()}, {})
    builder.setupHorizontalMetrics(dict.fromkeys(pens, (1000, 0)))
    builder.setupHorizontalHeader(ascent=1000, descent=0)
    builder.setupNameTable({"familyName": "Block", "styleName": "Regular", "psName": "Block"})
    builder.setupOS2()
    builder.setupPost()
    return builder.font


def with_tick_label(text):
    figure, axes = lone_panel(2)
    axes.bar([text], [0])
    axes.tick_params(axis="x", labelsize=36, labelcolor="red")
    return figure


@pytest.mark.parametrize("suffix", ["ttf", "otf", "ttc"])
def test_a_font_that_matplotlib_has_not_cached_draws_what_the_usual_fonts_lack(tmp_path, monkeypatch, suffix):
    font, damaged = tmp_path / f"block.{suffix}", tmp_path / "damaged.ttf"
    if suffix == "ttc":
        collection = TTCollection()
        collection.fonts = [block_font("x"), block_font(OWN)]
        collection.save(font)
    else:
        block_font(OWN, is_truetype=suffix == "ttf").save(font)
    damaged.write_bytes(b"no font")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(damaged), str(font)])
    (tmp_path / "scratch").mkdir()
    assert not save_figure(partial(with_tick_label, OWN), tmp_path / "figure", tmp_path / "scratch")
    pixels = np.asarray(Image.open(tmp_path / "figure.png").convert("RGB"))
    # 36 points are 150 pixels.
    assert (pixels == (255, 0, 0)).all(axis=2).sum() == pytest.approx(150**2, rel=0.05)
    assert b"Block" in (tmp_path / "figure.pdf").read_bytes()


def test_usual_characters_start_no_search_for_fonts(tmp_path, monkeypatch):
    monkeypatch.delattr(font_manager, "findSystemFonts")
    assert not save_figure(partial(with_tick_label, "Größe\n≥ Ж"), tmp_path / "figure", tmp_path)


def test_characters_that_no_font_has_are_named_once(tmp_path, caplog):
    caplog.set_level(logging.WARNING, "deltarad")
    outcome = f"outcome{UNKNOWN}"
    wide_table(40, 4).rename(columns={"outcome": outcome}).to_csv(tmp_path / "table.csv", index=False)
    deltarad.fit(
        tmp_path / "table.csv", tmp_path / "out", id="patient", outcome=outcome, settings=QUICK, jobs=2
    )
    (message,) = (message for message in caplog.messages if "font" in message)
    assert UNKNOWN in message and "Install" in message
