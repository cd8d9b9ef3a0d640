"""Figures at a journal's width, in its font, colours and formats."""

import re
from functools import partial

import numpy as np
import pytest
from figure_faults import faults
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from matplotlib.colors import to_rgb
from PIL import Image
from reported_study import reported

import deltarad
from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.report.blocks import Figure
from deltarad.report.external_report import external_outline
from deltarad.report.figures.forest import Estimate, draw_differences, draw_forest
from deltarad.report.figures.palettes import SAFE_COLOURS, in_palette
from deltarad.report.figures.saving import drawn_figure, page_picture, save_figure
from deltarad.report.figures.style import EVENT_COLOUR, fitted, text_width
from deltarad.report.outline import outline
from deltarad.settings.figures import FigureSettings
from deltarad.settings.loading import load_settings

LONG = "Clinical stage at the start of first-line immunotherapy, by the eighth edition of the TNM"
LABELS = {"stage": LONG, "diameter": f"Diameter: {LONG}", "noise0": f"Texture: {LONG}"}
OWN = ["#b2182b", "#000080", "#808000", "#800080", "#00ffff", "#ffff00", "#00ff00"]
FOREST = partial(draw_forest, [Estimate("Größe & λ", Auc(auc=0.8, low=0.7, high=0.9), EVENT_COLOUR)], "AUC")


def one_of_each_kind(made):
    study = deltarad.load_results(made.home / "run", settings={"report": {"labels": LABELS}})
    sections = outline(study.results, study.predictions)
    sections += external_outline(made.predicted.validation, made.finished.model)
    draws = [block.draw for section in sections for block in section.blocks if isinstance(block, Figure)]
    gap = Difference(difference=0.004, low=-0.002, high=0.102, p=0.06)
    draws.append(partial(draw_differences, [(LONG, gap)] * 2, "Cross-validated C-index, less the headline’s"))
    return {draw.func: draw for draw in reversed(draws)}.values()


@pytest.mark.parametrize(
    "chosen",
    [
        # DejaVu Sans is wider than Arial, and every machine has it.
        FigureSettings(width_mm=85, font="DejaVu Sans", palette="greyscale", dpi=100),
        FigureSettings(width_mm=178, font_size=9, palette=OWN, dpi=100),
    ],
    ids=["single column", "double column"],
)
def test_every_kind_of_figure_is_legible_and_in_the_palette(tmp_path_factory, chosen):
    found = {}
    for draw in one_of_each_kind(reported(tmp_path_factory.getbasetemp() / "reported")):
        figure = drawn_figure(draw, chosen)
        assert figure.get_figwidth() == pytest.approx(chosen.width_mm / 25.4)
        found[draw.func.__name__] = faults(figure, least_points=0.8 * chosen.font_size)
        pixels = np.asarray(figure.canvas.buffer_rgba())[..., :3].reshape(-1, 3)
        coloured = pixels[(pixels[:, 0] != pixels[:, 1]) | (pixels[:, 1] != pixels[:, 2])]
        assert not (chosen.palette == "greyscale" and len(coloured)), draw.func
        for default in SAFE_COLOURS:
            assert not (coloured == np.round(255 * np.array(to_rgb(default)))).all(axis=1).any(), draw.func
    assert len(found) > 20
    assert {name: own for name, own in found.items() if own} == {}


def test_the_check_of_legibility_finds_each_fault():
    figure = drawn_figure(FOREST, FigureSettings(dpi=72))
    for x, text, size in [(0.5, "one", 8), (0.5, "other", 8), (-0.04, "beyond", 8), (0.3, "tiny", 4)]:
        figure.text(x, 0.85, text, size=size)
    assert faults(figure) == ["small: 'tiny'", "off the page: 'beyond'", "overlap: 'one' and 'other'"]


def test_each_format_has_the_width_resolution_font_and_colour_that_were_asked_for(tmp_path):
    asked = {"width_mm": 85, "dpi": 600, "font": "dejavu serif", "font_size": 7, "palette": ["Navy"]}
    chosen = load_settings({"figures": asked | {"formats": ["PNG", "pdf", ".svg", "tif"]}}).figures
    (tmp_path / "scratch").mkdir()
    save_figure(FOREST, tmp_path / "forest", tmp_path / "scratch", chosen)
    for name in ("forest.png", "forest.tiff"):
        with Image.open(tmp_path / name) as picture:
            assert (picture.mode, picture.width) == ("RGB", pytest.approx(85 / 25.4 * 600, abs=1))
            assert tuple(map(float, picture.info["dpi"])) == pytest.approx((600, 600), abs=0.01)
            assert (np.asarray(picture) == (0, 0, 128)).all(axis=2).any()
            assert picture.info.get("compression") == {"forest.tiff": "tiff_lzw"}.get(name)
    with Image.open(page_picture(tmp_path / "forest", tmp_path / "scratch", chosen)) as picture:
        assert picture.width == pytest.approx(85 / 25.4 * 300, abs=1)
    pdf, svg = (tmp_path / "forest.pdf").read_bytes(), etree.parse(tmp_path / "forest.svg").getroot()
    widths = [re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1], svg.get("width").removesuffix("pt")]
    assert list(map(float, widths)) == pytest.approx([85 / 25.4 * 72] * 2)
    assert b"DejaVuSerif" in pdf and b"/FontFile2" in pdf
    (label,) = (text for text in svg.iter("{*}text") if text.text == "Größe & λ")
    assert re.search(r"\b7px\b.*?'DejaVu Serif'", label.get("style")) and "copy" not in label.get("style")


def test_a_label_beyond_the_page_widens_the_files_and_is_not_cut_off(tmp_path):
    def draw():
        figure = FOREST()
        figure.text(1, 0.5, "█", color="red", size=36)
        return figure

    save_figure(draw, tmp_path / "wide", tmp_path, FigureSettings(formats="png"))
    with Image.open(tmp_path / "wide.png") as picture:
        assert (np.asarray(picture)[:, round(178 / 25.4 * 300) + 50] == (255, 0, 0)).all(axis=1).any()


@given(st.lists(st.sampled_from([*SAFE_COLOURS, *OWN]), min_size=1, max_size=7, unique=True))
def test_no_two_parts_share_a_colour_whichever_the_user_gives(own):
    painted = [in_palette(colour, FigureSettings(palette=own)) for colour in SAFE_COLOURS]
    assert painted[: len(own)] == own and len(set(painted)) == len(SAFE_COLOURS)


@given(st.text("Wim -_", min_size=1, max_size=120), st.floats(0.4, 3), st.integers(1, 4))
def test_a_fitted_label_keeps_within_its_room_and_says_if_it_lost_anything(text, room, lines):
    label = fitted(text, room, lines=lines)
    assert text_width(label) <= room and label.count("\n") < lines
    assert "…" in label or "".join(label.split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"formats": ["jpeg"]}, "'jpeg' is none of png, pdf, svg, tiff"),
        ({"formats": []}, "formats"),
        ({"palette": "greysacle"}, "Did you mean 'greyscale'"),
        ({"palette": ["reddish"]}, "'reddish' is no colour"),
        ({"palette": ["red", "#F00"]}, "no two the same"),
        ({"width_mm": 8.5}, "width_mm = 8.5"),
        ({"width_mm": 85, "font_size": 12}, "Set font_size to 8.5 or less, or width_mm to 120 or more"),
        ({"dpi": 10_000}, "dpi"),
    ],
)
def test_a_bad_figure_setting_is_named_with_its_remedy(keys, message):
    with pytest.raises(deltarad.InputError, match=message):
        load_settings({"figures": keys})


def test_a_missing_font_is_refused_before_the_study_is_read(tmp_path):
    with pytest.raises(deltarad.InputError, match="Did you mean 'DejaVu Sans'"):
        deltarad.fit(tmp_path / "absent.csv", tmp_path / "out", settings={"figures": {"font": "DejaVu Snas"}})
