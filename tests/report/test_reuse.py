"""A second run keeps what has not changed, and nothing else."""

import shutil
import sys
from functools import cache
from unittest.mock import patch

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from studies import QUICK, save_blank, wide_table

import deltarad
from deltarad.results import reuse, study_files
from deltarad.settings.study import Settings
from deltarad.study.study import Study

SETTINGS = QUICK | {"clinical": {"factors": ["f1"], "forced": ["f1"]}}


@cache
def first_run(folder):
    with patch("deltarad.results.report_files.save_figure", save_blank):
        return deltarad.fit(wide_table(40, 3, effect=2), folder, settings=SETTINGS, jobs=1)


class Again:
    """Runs the study again into a copy of its results, and notes what that fitted and drew."""

    def __init__(self, first, folder):
        self.first, self.folder = first, shutil.copytree(first.report.parent, folder)
        self.figures, self.lacking = set(first.figures), None

    def run(self, table=None, settings=None, **options):
        table, self.drawn = wide_table(40, 3, effect=2) if table is None else table, set()
        with (
            patch("deltarad.results.report_files.save_figure", self._save),
            patch.object(study_files, "write_study", wraps=study_files.write_study) as writing,
        ):
            finished = deltarad.fit(
                table, self.folder, settings=SETTINGS | (settings or {}), jobs=1, **options
            )
        self.was_fitted = writing.called
        return finished

    def _save(self, draw, stem, scratch, settings):
        self.drawn.add(stem.name)
        save_blank(draw, stem, scratch, settings)
        return frozenset("字") if stem.name == self.lacking else None


@pytest.fixture
def again(tmp_path_factory, tmp_path):
    return Again(first_run(tmp_path_factory.getbasetemp() / "to-reuse"), tmp_path / "results")


def states(folder):
    return {
        path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_with_nothing_changed_no_file_is_touched_and_the_same_results_come_back(again):
    before = states(again.folder)
    finished = again.run()
    assert not again.was_fitted and states(again.folder) == before
    assert finished.results.model_dump_json() == again.first.results.model_dump_json()
    assert finished.model.model_dump_json() == again.first.model.model_dump_json()
    pd.testing.assert_frame_equal(finished.predictions, again.first.predictions)


def test_the_last_digit_of_one_value_is_a_change(again):
    table = wide_table(40, 3, effect=2)
    table.loc[7, "f0"] *= 1 + 1e-12
    again.run(table)
    assert again.was_fitted and "patient-flow" not in again.drawn


def test_a_new_label_draws_only_the_figure_that_shows_it(again):
    again.run(settings={"report": {"labels": {"f1": "Lactate"}}})
    assert again.was_fitted and again.drawn == {"nomogram-combined"}


@pytest.mark.parametrize(
    ("name", "drawn"), [("figures/summary.pdf", {"summary"}), ("models/combined.json", set())]
)
def test_a_file_that_was_edited_is_never_reused_and_one_that_is_gone_is_made_again(again, name, drawn):
    path, manifest = again.folder / name, again.folder / ".deltarad-files"
    written = path.read_bytes()
    path.write_text("mine")
    with pytest.raises(deltarad.InputError, match="has been edited"):
        again.run()
    assert path.read_text() == "mine"
    path.unlink()
    manifest.write_text("".join(line for line in manifest.read_text().splitlines(True) if name not in line))
    again.run()
    assert path.read_bytes() == written and again.drawn == drawn


@pytest.mark.parametrize(("name", "value"), [("_INSTALLATION", "another"), ("font_files", lambda _: [])])
def test_other_code_libraries_or_fonts_make_everything_again(again, monkeypatch, name, value):
    monkeypatch.setattr(reuse, name, value)
    again.run()
    assert again.was_fitted and again.drawn == again.figures


def test_the_key_follows_each_file_of_the_package_and_each_librarys_version(tmp_path, monkeypatch):
    (tmp_path / "package" / "templates").mkdir(parents=True)
    monkeypatch.setattr(reuse, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    keys = []
    for text in ("one", "other"):
        (tmp_path / "package" / "templates" / "page.html").write_text(text)
        keys.append(reuse.installation_key())
    (tmp_path / "numpy-2.0.dist-info").mkdir()
    keys.append(reuse.installation_key())
    (tmp_path / "numpy-2.0.dist-info").rename(tmp_path / "numpy-2.1.dist-info")
    assert len({*keys, reuse.installation_key()}) == 4


def test_the_key_does_not_depend_on_the_order_of_a_set():
    one, other = {0, 8}, {8, 0}
    assert list(one) != list(other)
    keys = [reuse.study_key(Study(Settings(), seen_later=seen)) for seen in (one, other, {0, 9})]
    assert keys[0] == keys[1] != keys[2]


def test_a_redrawn_report_is_not_taken_for_the_runs_own(again, undrawn):
    deltarad.redraw(again.folder, settings={"report": {"title": "Another title"}}, jobs=1)
    assert "Another title" not in again.run().report.read_text(encoding="utf-8")


def test_results_with_the_users_classifier_are_never_kept_whole(again):
    assert again.run(classifier=GaussianNB()).results.classifier
    assert again.run().results.classifier is None


def test_a_figure_that_lacked_a_character_is_drawn_again_in_case_a_font_was_installed(again):
    again.lacking = "summary"
    (again.folder / "figures/summary.png").unlink()
    again.run()
    again.run()
    assert again.drawn == {"summary"}
