"""`deltarad report`: what it draws again, and what it leaves alone."""

import gzip
import shutil
import zipfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import docx
import pandas as pd
import pytest
from lxml import html
from manual import follow
from studies import QUICK, save_blank, wide_table

import deltarad
from deltarad.report.tables.horizon import NOTHING_AT_HORIZON
from deltarad.results.redrawing import EARLIER_RELEASE, NO_METHODS

pytestmark = pytest.mark.usefixtures("undrawn")
STORED = Path(__file__).parents[1] / "stored"
SETTINGS = QUICK | {"clinical": {"factors": ["f1"], "forced": ["f1"]}, "report": {"synthetic": True}}
AS_SVG = {"figures": {"formats": "svg"}}


@cache
def fitted(folder):
    with patch("deltarad.results.report_files.save_figure", save_blank):
        deltarad.fit(wide_table(50, 4, effect=2), folder, settings=SETTINGS, jobs=1)
    return folder


@pytest.fixture
def results(tmp_path_factory, tmp_path):
    return Path(shutil.copytree(fitted(tmp_path_factory.getbasetemp() / "to-redraw"), tmp_path / "results"))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def methods(folder):
    page = html.fromstring((folder / "report.html").read_text(encoding="utf-8"))
    return [
        one.text_content()
        for one in page.xpath("//section[h2='Methods']/*[self::p[not(@class)] or self::ul]")
    ]


def dead_links(folder):
    links = html.fromstring((folder / "report.html").read_text(encoding="utf-8")).xpath("//a/@href")
    assert len(links) > 20
    return [link for link in links if not (link.startswith("#") or (folder / link).is_file())]


def test_a_report_is_drawn_again_as_the_run_drew_it_and_nothing_is_fitted(results, tmp_path, monkeypatch):
    monkeypatch.delattr("deltarad.modelling.trainer.Trainer.__init__")
    before = contents(results)
    follow(["deltarad", "report", str(results), "-o", str(tmp_path / "copy"), "-j", "1"])
    assert contents(results) == before
    copied = contents(tmp_path / "copy")
    assert copied.pop(".deltarad-files") and before.pop(".deltarad-files")
    assert copied == before


def test_only_the_reports_own_files_change_and_none_is_left_stale(results):
    (results / "figures" / "mine.png").write_text("mine")
    (results / "models" / "combined.csv").write_text("edited")
    drawn = ("figures/", "tables/", "report.html", "contents.csv", "methods.docx", ".deltarad-files")
    kept = {name: (results / name).stat() for name in contents(results) if not name.startswith(drawn)}
    changes = AS_SVG | {"report": {"title": "<b>New</b>", "labels": {"F 1": "Lactate"}}}
    assert deltarad.redraw(results, settings=changes, jobs=1) == results / "report.html"
    for name, status in kept.items():
        assert (status.st_ino, status.st_mtime_ns) == (
            (results / name).stat().st_ino,
            (results / name).stat().st_mtime_ns,
        )
    assert [path.name for path in (results / "figures").iterdir() if path.suffix not in (".svg", ".csv")] == [
        "mine.png"
    ]
    assert not dead_links(results)
    assert "<h1>&lt;b&gt;New&lt;/b&gt;</h1>" in (results / "report.html").read_text(encoding="utf-8")
    assert "Lactate" in set(pd.read_csv(results / "figures/nomogram-combined.csv").scale)


def test_a_figure_is_drawn_again_only_if_it_would_differ_or_its_files_were_touched(
    results, tmp_path, monkeypatch
):
    drawn = []

    def save_noted_blank(draw, stem, scratch, settings):
        drawn.append(stem.name)
        return save_blank(draw, stem, scratch, settings)

    def redrawn(settings, output=None):
        drawn.clear()
        deltarad.redraw(results, output, settings=settings, jobs=1)
        return set(drawn)

    monkeypatch.setattr("deltarad.results.report_files.save_figure", save_noted_blank)
    every = {path.stem for path in results.glob("figures/*.png")}
    assert redrawn(None) == set()
    assert redrawn({"report": {"title": "Another"}}) == set()
    labelled = {"report": {"labels": {"f1": "Lactate"}}}
    assert redrawn(labelled) == {"nomogram-combined"}
    (results / "figures/summary.pdf").write_text("mine")
    (results / "figures/workflow.png").unlink()
    assert redrawn(labelled, tmp_path / "mended") == {"summary", "workflow"}
    assert redrawn(labelled | {"figures": {"palette": ["red"]}}, tmp_path / "red") == every
    assert redrawn(AS_SVG, tmp_path / "svg") == every
    results = tmp_path / "svg"
    page = (results / "report.html").read_bytes()
    assert redrawn(AS_SVG) == set() and (results / "report.html").read_bytes() == page


@pytest.mark.parametrize("title", ["Lung study", "Lung study" + " of many words" * 30])
def test_word_files_have_a_title_and_no_time_of_writing(results, title):
    deltarad.redraw(results, settings={"report": {"title": title}}, jobs=1)
    for name, kind in {"methods.docx": "Methods", "tables/tables.docx": "Tables"}.items():
        assert docx.Document(results / name).core_properties.title == f"{kind}: {title}"[:255]
        with zipfile.ZipFile(results / name) as archive:
            assert {one.date_time for one in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}


def test_a_report_keeps_its_style_until_another_is_given(results, tmp_path):
    as_run = contents(results)
    style = {"figures": {"formats": "svg", "palette": ["red"]}, "report": {"labels": {"f1": "Lactate"}}}
    deltarad.redraw(results, settings=style, jobs=1)
    styled = contents(results)
    assert "figures/summary.svg" in styled
    deltarad.redraw(results, jobs=1)
    deltarad.redraw(results, tmp_path / "copy", jobs=1)
    assert contents(results) == styled == contents(tmp_path / "copy")
    assert "Lactate" in set(deltarad.load_results(results).figure_data["nomogram-combined"].scale)
    deltarad.redraw(results, settings={}, jobs=1)
    assert contents(results) | {".deltarad-files": b""} == as_run | {".deltarad-files": b""}


@pytest.mark.parametrize("text", ["{", "[]"])
def test_a_damaged_style_is_named(results, text):
    (results / "report-style.json").write_text(text)
    with pytest.raises(deltarad.InputError, match=r"report-style\.json is damaged"):
        deltarad.load_results(results)


def test_a_later_run_replaces_a_redrawn_folder_whole(results):
    deltarad.redraw(results, settings=AS_SVG, jobs=1)
    deltarad.fit(wide_table(50, 4), results, settings=QUICK, jobs=1)
    assert not [*results.glob("figures/*.svg"), *results.glob("models/combined.*")]
    assert not (results / "report-style.json").exists()


@pytest.mark.parametrize("name", ["figures/summary.pdf", "figures/summary.svg", "report.html"])
def test_a_file_that_the_user_edited_or_added_stops_it(results, name):
    (results / name).write_text("mine")
    before = contents(results)
    with pytest.raises(deltarad.InputError, match=name):
        deltarad.redraw(results, settings=AS_SVG, jobs=1)
    assert contents(results) == before


def test_another_studys_results_are_not_replaced(results, tmp_path):
    other = Path(shutil.copytree(results, tmp_path / "other"))
    with (results / "model.json").open("a") as model:
        model.write("\n")
    before = contents(other)
    with pytest.raises(deltarad.InputError, match="holds other results"):
        deltarad.redraw(results, other, jobs=1)
    assert contents(other) == before


def test_a_copy_that_lost_its_list_of_files_is_drawn_elsewhere(results, tmp_path):
    (results / ".deltarad-files").unlink()
    with pytest.raises(deltarad.InputError, match="choose another folder"):
        deltarad.redraw(results, jobs=1)
    deltarad.redraw(results, tmp_path / "again", jobs=1)
    assert (tmp_path / "again/models/combined.json").read_bytes() == (
        results / "models/combined.json"
    ).read_bytes()


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"seed": 3, "validation": {"folds": 4}}, ["seed = 3", "[validation] folds = 4"]),
        ({"report": {"synthetic": False}}, ["[report] synthetic = False"]),
        ({"variants": {"new": {"seed": 1}}}, ["[variants.new] seed = 1"]),
        ({"figures": {"widht_mm": 85}}, ["Did you mean 'width_mm'"]),
        ({"figures": {"font": "No Such Face"}}, ["'No Such Face' is not installed"]),
    ],
)
def test_settings_that_cannot_be_drawn_are_refused_by_name(results, changes, named):
    before = contents(results)
    with pytest.raises(deltarad.InputError) as refusal:
        deltarad.redraw(results, settings=SETTINGS | changes, jobs=1)
    assert all(name in problem for name, problem in zip(named, refusal.value.problems, strict=True))
    assert contents(results) == before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("results.json", "{", "is not JSON"),
        ("results.json", "[]", "is not whole"),
        ("results.json", '{"format": 2}', "from a later deltarad"),
        ("predictions.csv", "patient;model\n1;a", "perhaps a spreadsheet saved it"),
    ],
)
def test_damaged_results_are_named(results, name, text, message):
    (results / name).write_text(text)
    with pytest.raises(deltarad.InputError, match=f"{name}.*{message}"):
        deltarad.redraw(results, jobs=1)


def test_a_folder_of_no_such_results_is_named_and_not_made(results, tmp_path):
    with pytest.raises(deltarad.InputError, match="is not a folder"):
        deltarad.redraw(tmp_path / "nowhere", jobs=1)
    with pytest.raises(deltarad.InputError, match="Did you mean"):
        deltarad.load_results(tmp_path)
    assert list(tmp_path.iterdir()) == [results]


def test_what_the_second_release_wrote_is_drawn_with_its_own_numbers_and_methods(tmp_path):
    """The archive has some files of a real folder of a synthetic study, and its page without the pictures."""
    with zipfile.ZipFile(STORED / "0.2.0" / "results.zip") as archive:
        archive.extractall(tmp_path)
    before, written = contents(tmp_path), methods(tmp_path)
    tables = {path: pd.read_csv(path, dtype=str, na_filter=False) for path in tmp_path.glob("tables/*.csv")}
    page = deltarad.redraw(tmp_path, settings=AS_SVG, jobs=1).read_text(encoding="utf-8")
    for name in ("results.json", "model.json", "models/size.json", "predictions.csv"):
        assert (tmp_path / name).read_bytes() == before[name]
    for path, table in tables.items():
        assert pd.read_csv(path, dtype=str, na_filter=False).to_numpy().tolist() == table.to_numpy().tolist()
    assert methods(tmp_path) == written
    assert docx.Document(tmp_path / "methods.docx").paragraphs[1].text == written[0]
    assert EARLIER_RELEASE in page and "Texture adds nothing to size change with clinical factors" in page
    figures = {path.name for path in tmp_path.glob("figures/*")}
    assert {"selection-roc-decision.svg", "study-design.svg", "radscores-delta-TL-signature.svg"} <= figures
    assert not {"summary.pdf", "delta-waterfall.svg"} & figures
    assert not (tmp_path / "tables/accuracy-tl-ll.csv").exists() and not dead_links(tmp_path)


@pytest.mark.parametrize("study", ["0.2.0/ensemble", "0.2.0/survival", "format-1"])
def test_an_earlier_results_file_alone_is_drawn_with_notes_of_what_it_lacks(study, tmp_path):
    (tmp_path / "results.json").write_bytes(
        gzip.decompress((STORED / study / "results.json.gz").read_bytes())
    )
    own = STORED / study / "study.toml" if study.startswith("0.2.0") else None
    page = deltarad.redraw(tmp_path, settings=own, jobs=1).read_text(encoding="utf-8")
    assert methods(tmp_path) == [NO_METHODS]
    assert ("did not store what drives the Radscore" in page) == study.endswith("ensemble")
    assert (NOTHING_AT_HORIZON in page) == study.endswith("survival")
    assert "evidence for the image features was" not in page and not dead_links(tmp_path)
