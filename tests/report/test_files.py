"""What the reports say and link to, against the files beside them."""

import re

import docx
import numpy as np
import pandas as pd
import pytest
from lxml import html
from matplotlib.text import Text
from reported_study import LEFT_OUT, reported
from sklearn.metrics import roc_auc_score

import deltarad
from deltarad.report.blocks import Figure
from deltarad.report.external_report import external_outline
from deltarad.report.outline import outline
from deltarad.report.words import APPROACHES

COMMANDS = ["run", "predict", "response"]
NUMBER = re.compile(r"\d+(?:\.\d+)?")


@pytest.fixture
def made(tmp_path_factory):
    return reported(tmp_path_factory.getbasetemp() / "reported")


def parsed(path):
    return html.fromstring(path.read_text(encoding="utf-8"))


def words(element):
    return " ".join(" ".join(element.itertext()).split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_link_is_relative_and_leads_to_a_file_of_the_results(made, command):
    folder = made.home / command
    links = [(page, link) for page in folder.rglob("*.html") for link in parsed(page).xpath("//a/@href")]
    assert len(links) > 10
    for page, link in links:
        assert not re.match(r"/|\w+:", link)
        target = (page.parent / link).resolve()
        assert link.startswith("#") or (target.is_file() and target.is_relative_to(folder.resolve())), link


@pytest.mark.parametrize("command", COMMANDS)
def test_each_table_and_figure_is_found_by_its_link_and_by_its_number(made, command):
    folder = made.home / command
    listed = pd.read_csv(folder / "contents.csv").dropna(subset="number").set_index("number")
    shown = parsed(folder / "report.html").xpath("//figure | //div[@class='table']")
    assert len(shown) == len(listed) > 3
    for one in shown:
        files = one.xpath(".//*[@class='files']/a/@href")
        assert files == listed.files[one.findtext(".//strong").partition(".")[0]].split("; ")
        (own,) = (pd.read_csv(folder / file, dtype=str, na_filter=False) for file in files if ".csv" in file)
        assert len(own)
        if one.tag == "div":
            cells = [[cell.text or "" for cell in row] for row in one.xpath(".//tbody/tr")]
            assert own.map(lambda cell: cell.removeprefix("'")).to_numpy().tolist() == cells


@pytest.mark.parametrize("command", COMMANDS)
def test_every_number_of_the_text_is_in_a_file(made, command):
    page = parsed(made.home / command / "report.html").find(".//main")
    for part in page.xpath(".//table | .//*[@class='calculator']"):
        part.drop_tree()
    filed = (made.home / command / "contents.csv").read_text(encoding="utf-8")
    assert set(NUMBER.findall(words(page))) <= set(NUMBER.findall(filed))


def written_numbers(drawing):
    """Those in a figure's titles, legends and labels, other than its scales."""
    scales = {
        label for axes in drawing.axes for label in [*axes.xaxis.findobj(Text), *axes.yaxis.findobj(Text)]
    }
    scales |= {label for axes in drawing.axes for child in axes.child_axes for label in child.findobj(Text)}
    texts = [text.get_text() for text in drawing.findobj(Text) if text not in scales]
    return set(NUMBER.findall(re.sub("P < 0.001", "", " ".join(texts))))


def filed_numbers(frame):
    cells = [*frame.columns, *frame.to_numpy().ravel()]
    values = {abs(cell) for cell in cells if isinstance(cell, int | float)}
    # A legend counts the patients of each kind.
    for column in frame.columns.intersection(
        ["response", "outcome", "pseudo_progression", "hyper_progression"]
    ):
        values |= set(frame[column].value_counts())
    if "label" in frame:
        values |= set(frame.groupby("label").patient.nunique())
    if "patient" in frame:
        values.add(frame.patient.nunique())
    if "First follow-up" in frame:
        stages = frame.loc[:, "First follow-up":"patients"].columns[:-1]
        values |= {count for stage in stages for count in frame.groupby(stage).patients.sum()}
    texts = " ".join(cell for cell in cells if isinstance(cell, str))
    return {f"{value:.{digits}f}" for value in values for digits in range(5)} | set(NUMBER.findall(texts))


def test_the_numbers_written_in_each_kind_of_figure_are_in_its_file(made):
    results, kinds = made.finished.results, {}
    for command, sections in (
        ("run", outline(results, made.finished.predictions)),
        ("predict", external_outline(made.predicted.validation, made.finished.model)),
    ):
        for figure in (one for section in sections for one in section.blocks if isinstance(one, Figure)):
            kinds.setdefault(figure.draw.func, (made.home / command / figure.files["CSV"], figure))
    assert len(kinds) == 21
    for path, figure in kinds.values():
        frame = pd.read_csv(path)
        # The top scale of a nomogram is the same for every model, and nobody is at risk past a curve's end.
        given = {str(points) for points in range(0, 101, 10)} if "nomogram" in figure.name else {"0"}
        assert written_numbers(figure.draw()) <= filed_numbers(frame) | given, figure.name


def test_a_figures_file_redraws_it(made):
    folder, name = made.home / "run", made.finished.results.headline
    rows = made.finished.predictions.query("model == @name and set == 'test'")
    curve = pd.read_csv(folder / f"figures/roc-{name}.csv").query(
        "set == 'Test set' and model == 'Delta TL combined'"
    )
    area = -np.trapezoid(curve.sensitivity, curve.false_positive_rate)
    assert [area, curve.auc.iloc[0]] == pytest.approx([roc_auc_score(rows.outcome, rows.probability)] * 2)
    sizes = pd.read_csv(made.home / "study/assessments.csv").pivot(index="patient", columns="day").diameter_mm
    bars = pd.read_csv(folder / "figures/waterfall.csv", index_col="patient").change_percent
    assert bars.sort_index().tolist() == pytest.approx((100 * (sizes[42] / sizes[0] - 1)).tolist())


@pytest.mark.parametrize("command", ["run", "response"])
def test_the_methods_are_in_word_as_on_the_page(made, command):
    (section,) = parsed(made.home / command / "report.html").xpath("//section[h2='Methods']")
    document = docx.Document(made.home / command / section.xpath(".//a/@href")[0])
    shown = [one.text_content() for one in section.xpath("h2 | p[not(@class)] | ul/li")]
    assert [paragraph.text for paragraph in document.paragraphs] == shown
    assert "Synthetic" in document.sections[0].header.paragraphs[0].text


@pytest.mark.parametrize(
    ("judged_on", "figure"), [("cross_validated", "cross-validated"), ("test", "test set’s")]
)
def test_every_caption_says_to_judge_by_the_figure_of_the_verdict(made, judged_on, figure):
    sections = outline(
        made.finished.results.model_copy(update={"judged_on": judged_on}), made.finished.predictions
    )
    blocks = [block for section in sections for block in section.blocks]
    captions = " ".join(getattr(block, "caption", getattr(block, "note", "")) for block in blocks)
    advice = re.findall(r"(?i:judge by|quote) the ([^.:]+)", captions)
    assert len(advice) > 2 and set(advice) == {f"{figure} AUC"}


@pytest.mark.parametrize(
    "page", ["run/report.html", "predict/report.html", "predict/index.html", "predict/patients/000.html"]
)
def test_tl_and_ll_are_explained_where_they_first_appear(made, page):
    body = parsed(made.home / page).find("body")
    text = words(body)
    assert 0 <= text.index(APPROACHES) - re.search(r"\b(TL|LL)\b", text).start() < 30
    for table in body.xpath(".//div[@class='table']"):
        assert (APPROACHES in words(table)) == bool(
            re.search(r"\b(TL|LL)\b", words(table.find(".//table")) + words(table[0]))
        )


@pytest.mark.parametrize("command", ["run", "response"])
def test_a_page_gives_each_patients_response_at_each_visit(made, command):
    folder = made.home / command
    assert "responses.html" in parsed(folder / "report.html").xpath("//a/@href")
    patients = {one.get("data-id"): one for one in parsed(folder / "responses.html").xpath("//section")}
    assert set(patients) == set(pd.read_csv(folder / "labels.csv", dtype=str).patient) > set(LEFT_OUT)
    for patient, visits in pd.read_csv(folder / "responses.csv", dtype=str).groupby("patient"):
        rows = [[words(cell) for cell in row] for row in patients[patient].xpath(".//tbody/tr")]
        assert rows[0][:2] == ["0", "40"]
        expected = visits[["day", "recist", "irecist", "reason"]].to_numpy().tolist()
        assert [[day, *rest] for day, _, _, *rest in rows[1:]] == expected
        assert [float(row[1]) for row in rows[1:]] == visits.target_sum_mm.astype(float).tolist()


def test_the_index_has_every_patient_with_their_page_and_probability(made):
    rows, predictions = parsed(made.predicted.index).xpath("//tbody/tr"), made.predicted.predictions
    for row, expected in zip(rows, predictions.itertuples(), strict=True):
        assert (row.findtext(".//a"), row.find(".//a").get("href")) == (expected.patient, expected.page)
        if expected.patient in made.predicted.refused:
            assert words(row[1]).startswith("Not scored.")
        else:
            assert float(words(row[1]).strip("<>%")) == pytest.approx(100 * expected.probability, abs=1)
            assert words(row[-2]) == ("no", "yes")[expected.outcome]


@pytest.mark.usefixtures("undrawn")
def test_a_patient_just_under_the_threshold_is_shown_to_be(made, tmp_path):
    probability = made.predicted.predictions.set_index("patient").probability["001"]
    model = made.finished.model.model_copy(update={"threshold": probability + 2e-4})
    found = deltarad.predict(model, made.home / "new", tmp_path, jobs=1)
    page = parsed(found.pages["001"])
    threshold = re.search(r"Below the model’s threshold of ([\d.]+)%", words(page))[1]
    assert float(page.get_element_by_id("probability").text.strip("%")) < float(threshold)


def test_a_lone_patients_page_has_no_link(made, tmp_path):
    for name in ("patients.csv", "features.csv", "assessments.csv"):
        pd.read_csv(made.home / "new" / name, dtype=str).query("patient == '001'").to_csv(
            tmp_path / name, index=False
        )
    found = deltarad.predict(made.finished.model, tmp_path, tmp_path / "out", jobs=1)
    page = parsed(found.pages["001"])
    assert not page.xpath("//a")
    assert parsed(found.index).xpath("//a/@href") == ["predictions.csv", "patients/001.html"]
