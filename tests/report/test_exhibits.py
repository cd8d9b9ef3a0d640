"""The paper's further tables and figures, against the study's own files; and results in a notebook."""

import re

import numpy as np
import pandas as pd
import pytest
from lxml import html
from manual import DOCS
from matplotlib.figure import Figure
from reported_study import MARKUP, reported
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from studies import QUICK, TWO_VISITS, results_of, two_visit_tables, wide_table

import deltarad
from deltarad.report.paper.section import paper_section
from deltarad.report.words import Words


@pytest.fixture
def made(tmp_path_factory):
    return reported(tmp_path_factory.getbasetemp() / "reported")


def patients_of(made, model):
    people = pd.read_csv(made.home / "study/patients.csv", dtype={"patient": str}).drop(columns="outcome")
    return made.finished.predictions.query("model == @model").merge(people, on="patient")


def test_characteristics_by_set_and_by_subgroup_are_those_of_the_table_of_patients(made):
    exhibits = made.finished.results.exhibits
    groupings = zip(
        [*exhibits.by_set, *exhibits.by_subgroup],
        ["baseline-TL-combined", "delta-TL-combined", "delta-TL-combined"],
        ["set", "set", "stage"],
        strict=True,
    )
    for found, model, column in groupings:
        rows = patients_of(made, model)
        groups = [rows[rows[column] == name] for name in found.sizes]
        assert list(found.sizes.values()) == list(map(len, groups)) and sum(map(len, groups)) == len(rows)
        own = {one.name: one for one in [found.outcome, *found.characteristics]}
        assert column not in own
        for name in ("outcome", "hospital"):
            counts = pd.crosstab(rows[column], rows[name]).loc[list(found.sizes)]
            assert [group.counts for group in own[name].groups] == counts.to_numpy().tolist()
            assert own[name].p == pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue)
        assert [group.quartiles[1] for group in own["age"].groups] == [group.age.median() for group in groups]
    table = made.finished.tables["characteristics-subgroups-1"]
    assert table.columns[1] == f"III (n = {len(groups[0])})"
    assert table.iloc[2, 1].startswith(f"{groups[0].outcome.sum()} (")


def test_a_numeric_subgroup_has_the_same_groups_in_both_its_tables():
    people = wide_table(60, 4).assign(dose=np.arange(60) % 9)
    results = results_of(
        people, settings=QUICK | {"clinical": {"factors": ["f1"], "cutpoints": {"dose": [3, 6]}}}
    )
    (found,), (performance,) = results.exhibits.by_subgroup, results.subgroups
    assert found.sizes == {group.level: group.patients for group in performance.groups}
    expected = stats.kruskal(*(group.f1 for _, group in people.groupby(people.dose // 3))).pvalue
    assert (found.characteristics[0].test, found.characteristics[0].p) == (
        "Kruskal-Wallis",
        pytest.approx(expected),
    )
    names = [getattr(block, "name", "") for block in paper_section(results, Words(results)).blocks]
    assert not {"delta-waterfall", "response-and-nomograms", "accuracy-tl-ll"}.intersection(names)


def test_tl_is_compared_with_ll_by_mcnemars_test(made):
    results = made.finished.results
    assert len(results.exhibits.accuracy) == 6
    for pair in results.exhibits.accuracy:
        right = []
        for name in (pair.first, pair.second):
            rows = patients_of(made, name).query("set == 'test'")
            right.append((rows.probability >= results.models[name].training_set_threshold) == rows.outcome)
        table = [[((right[0] == one) & (right[1] == other)).sum() for other in (1, 0)] for one in (1, 0)]
        assert (pair.test.first.value, pair.test.second.value) == (right[0].mean(), right[1].mean())
        assert (pair.test.only_first_right, pair.test.only_second_right) == (table[0][1], table[1][0])
        assert pair.test.p == pytest.approx(mcnemar(table, exact=True).pvalue)
        assert (
            pair.out_of_fold.second
            == results.models[pair.second].details["out_of_fold"].at_threshold.accuracy
        )


def test_the_waterfall_has_each_delta_patients_change_in_the_sum_of_diameters():
    people, features = two_visit_tables(40, vanished=["004"])
    features.loc[features.patient == "005", ["diameter", "volume"]] = np.nan
    quick = {"validation": {"repeats": 1, "folds": 2}, "signature": {"learner": "lasso", "folds": 3}}
    found = results_of(people, features, TWO_VISITS | quick).exhibits.waterfall
    sums = features.groupby(["patient", "timepoint"]).diameter.sum().unstack()
    expected = (100 * (sums.T1 / sums.T0 - 1)).dropna().sort_values(ascending=False)
    assert [bar.patient for bar in found.bars] == list(expected.index)
    assert [bar.percent for bar in found.bars] == pytest.approx(list(expected)) and expected["004"] == -100
    assert [bar.had_event for bar in found.bars] == list(people.set_index("patient").outcome[expected.index])
    assert found.unmeasured == ["005"]


def test_every_file_that_the_map_of_the_paper_names_is_written(made):
    rows = [
        line
        for line in (DOCS / "reference/paper.md").read_text(encoding="utf-8").splitlines()
        if line[:1] == "|"
    ]
    named = set(re.findall(r"`([\w-]+)`", "".join(rows)))
    # The first is of scans, and the second of the paper's learner.
    assert named - {*made.finished.tables, *made.finished.figures} == {
        "acquisition",
        "lasso-delta-TL-signature",
    }


def test_loaded_results_are_those_that_the_run_returned_and_wrote(made):
    folder = made.home / "run"
    study = deltarad.load_results(folder)
    assert (study.results, study.model, study.models[study.results.headline]) == (
        made.finished.results,
        made.finished.model,
        made.finished.model,
    )
    pd.testing.assert_frame_equal(study.predictions, made.finished.predictions, check_exact=True)
    assert set(study.tables) == {path.stem for path in folder.glob("tables/*.csv")}
    assert set(study.figures) == {path.stem for path in folder.glob("figures/*.pdf")}
    pd.testing.assert_frame_equal(
        study.tables["discrimination"], pd.read_csv(folder / "tables/discrimination.csv", dtype=str)
    )
    assert (
        study.figure_data["summary"].estimate[0]
        == study.performance.auc["delta-TL-combined", "cross_validated"]
    )
    with pytest.raises(KeyError, match="Did you mean 'summary'"):
        study.figures["sumary"]


def test_each_figure_is_the_callers_own_to_change_and_shows_itself(made):
    figure = made.finished.figure("summary", width_mm=127, dpi=72)
    assert isinstance(figure, Figure) and figure.get_figwidth() == pytest.approx(5)
    figure.axes[0].set_title("Mine")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert made.finished.figures["summary"].axes[0].get_title() == ""


def test_a_notebook_shows_results_and_models_in_brief_with_the_users_text_as_text(made):
    study = deltarad.load_results(made.home / "run", settings={"report": {"title": MARKUP}})
    model = study.model.model_copy(update={"card": study.model.card.model_copy(update={"study": MARKUP})})
    for shown in (study._repr_html_(), study.results._repr_html_(), model._repr_html_()):
        page = html.fromstring(shown)
        assert MARKUP in page.findtext("h3") and not page.xpath("//img | //script | //style")
        assert f"{study.results.headline_figure.auc:.2f}" in page.text_content()
        assert "Synthetic data" in shown and len(shown) < 30_000
    assert "selection-roc-decision" in study._repr_html_() and len(repr(study.results)) < 200
    assert model.name in model.model_copy(update={"card": None})._repr_html_()
    assert model.name in repr(model) == str(model) and len(repr(model)) < 200
