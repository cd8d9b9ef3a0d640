"""The study report's calculator, in Chromium with no network."""

import numpy as np
import pytest
from scipy.special import logit
from studies import QUICK, TWO_VISITS, cohort_of, two_visit_tables, wide_table

from deltarad.evaluation.results import Results
from deltarad.evaluation.validation import validate
from deltarad.execution.workers import InThisProcess
from deltarad.modelling.preprocessing.aggregation import chosen_lesions, patient_values
from deltarad.modelling.terms import RadscoreTerm, SizeTerm
from deltarad.report.blocks import Answer, Calculator, Quantity, Section
from deltarad.report.calculator import calculator_block
from deltarad.report.page import render_page
from deltarad.report.words import Words
from deltarad.settings.loading import load_settings

MARKUP = "</script><img src=x>"


def analysed(*tables, settings):
    cohort, chosen = cohort_of(*tables, settings=settings)
    return cohort.lesions, validate(cohort, chosen, InThisProcess())[1]


@pytest.fixture(scope="module")
def logistic():
    people, features = two_visit_tables(120)
    people["stage"] = people.stage.replace("IV", MARKUP)
    people["age"] += 12 * people.outcome
    # One lesion grows far past the limit at which the size models hold it.
    features.loc[1, ["diameter", "volume"]] *= 8
    return analysed(people, features, settings=TWO_VISITS)


@pytest.fixture(scope="module")
def skewed():
    rows = wide_table(100, 4)
    rows["volume"] = 900 * np.exp(1.5 * rows.pop("f0"))
    return analysed(rows, settings=QUICK | {"columns": {"volume": "volume"}})


@pytest.fixture(scope="module")
def cox():
    rows = wide_table(100, 4)
    rows["months"] = np.random.default_rng(0).exponential(12 * np.exp(-rows.f0))
    survival = {"time": "months", "event": "outcome", "is_outcome": True}
    return analysed(rows, settings=QUICK | {"survival": survival})


def open_calculator(tab, folder, name: str, results: Results):
    show(tab, folder, calculator_block(name, results, Words(results)), results.settings)


def show(tab, folder, calculator, settings):
    sections = [Section("Answer", [calculator])]
    page = folder / "report.html"
    page.write_text(render_page(Answer("", "", []), sections, settings, {}), encoding="utf-8")
    tab.context.set_offline(True)
    tab.goto(page.as_uri())


def typed_values(formula, table):
    """What a reader would enter for each term, before the model's limits."""
    for term in formula.terms:
        if isinstance(term, RadscoreTerm):
            yield formula.score(table).radscore
        elif isinstance(term, SizeTerm):
            lesions = chosen_lesions(table, formula.approach)
            relative = np.array([term.input.change == "relative"])
            yield patient_values(lesions, [term.input.feature], formula.timing, relative, term.input.summary)[
                :, 0
            ]
        else:
            yield table.clinical[term.factor]


@pytest.mark.parametrize(
    ("study", "name", "kinds", "link"),
    [
        ("logistic", "delta-TL-combined", {"radscore", "numeric"}, "logit"),
        ("logistic", "size-combined", {"size"}, "logit"),
        ("logistic", "clinical", {"categorical", "numeric"}, "logit"),
        ("skewed", "size", {"size"}, "logit"),
        ("cox", "signature", {"radscore"}, "cloglog"),
    ],
)
def test_the_calculator_agrees_with_python(tab, tmp_path, request, study, name, kinds, link):
    table, results = request.getfixturevalue(study)
    formula = results.models[name].formula
    assert formula.link == link
    assert kinds <= {term.kind for term in formula.terms}
    open_calculator(tab, tmp_path, name, results)
    fields, output = tab.locator(".calculator :is(input, select)").all(), tab.locator("output")
    columns = list(typed_values(formula, table))
    for patient, expected in enumerate(formula.score(table).probability[:4]):
        for field, column in zip(fields, columns, strict=True):
            if column.dtype.kind == "U":
                field.select_option(label=column[patient])
            else:
                field.fill(str(column[patient]))
        assert float(output.get_attribute("data-probability")) == pytest.approx(expected, abs=1e-9)
        assert float(output.inner_text().strip("<>%")) == pytest.approx(100 * expected, abs=0.1)


def test_it_shows_the_nomograms_points_and_says_when_it_cannot_be_trusted(tab, tmp_path, logistic):
    open_calculator(tab, tmp_path, "clinical", logistic[1])
    age, stage = logistic[1].models["clinical"].nomogram.axes
    tab.get_by_role("textbox", name="Age").fill(str(age.ticks[2]))
    assert tab.inner_text("output") == "–"
    tab.get_by_label("Stage").select_option(label=MARKUP)
    points = [age.points[2], stage.points[stage.ticks.index(MARKUP)]]
    assert tab.locator(".points").all_inner_texts() == [f"{value:.1f}" for value in points]
    assert tab.inner_text(".total") == f"{sum(points):.1f}"
    assert tab.is_hidden(".caution")
    tab.get_by_role("textbox", name="Age").fill("400")
    assert "unreliable: Age" in tab.inner_text(".caution")
    assert tab.locator("img").count() == 0


def test_the_page_runs_no_other_script(tab, tmp_path, logistic):
    open_calculator(tab, tmp_path, "clinical", logistic[1])
    page = tmp_path / "report.html"
    page.write_bytes(page.read_bytes().replace(b"</body>", b"<script>document.title = 'ran'</script>"))
    tab.reload()
    assert tab.title() == logistic[1].settings.report.title


def lone_field(tab, folder, **options):
    """A calculator whose log odds are a thousandth of its one value."""
    quantity = Quantity("Value", 0, 1, (-1, 1), **options)
    show(tab, folder, Calculator([quantity], "progression", "logit", 0, 1000), load_settings(None))
    return tab.get_by_role("textbox")


def entered(tab, field, text):
    """The value that the calculator takes `text` for, as it arrives from a paste, or else its message."""
    field.clear()
    tab.keyboard.insert_text(text)
    probability, problem = tab.get_attribute("output", "data-probability"), tab.inner_text(".problem")
    assert (probability is None) == bool(problem) == (field.get_attribute("aria-invalid") == "true"), text
    return problem or 1000 * logit(float(probability))


def test_it_reads_numbers_as_they_are_typed_and_pasted(tab, tmp_path):
    field = lone_field(tab, tmp_path)
    meant = {
        -0.73: ["−0.73", "–0,73", " - .73\t", "\uff0d\uff10.73", "\u200e−0.73\u00a0", "−7.3e−01"],
        0.2: ["0,2", "+0,200", ",2"],
        1.5: ["1.500", "1,50"],
        1234.5: ["1,234.5", "1.234,5", "1\u202f234,5", "1'234.5"],
    }
    for value, texts in meant.items():
        assert [entered(tab, field, text) for text in texts] == pytest.approx([value] * len(texts), abs=1e-9)


def test_what_is_no_number_gets_a_message_and_no_probability(tab, tmp_path):
    field = lone_field(tab, tmp_path)
    for text in ["abc", "12 mm", "1.2.3", "1-2", "--1", "1 2", "0x10", "Infinity", "1e999", "10²", "e5", "%"]:
        assert "not a number" in entered(tab, field, text)
    assert "Type 1.500 or 1500" in entered(tab, field, "1,500")
    assert "without %" in entered(tab, field, "25%")
    assert "the rest" in entered(tab, field, "−")
    field.clear()
    assert (tab.inner_text(".problem"), tab.inner_text("output")) == ("", "–")


def test_a_relative_change_may_be_a_percentage_but_must_say_so(tab, tmp_path):
    field = lone_field(tab, tmp_path, is_relative_change=True)
    assert [entered(tab, field, text) for text in ("−25%", "-0,25")] == pytest.approx([-0.25, -0.25])
    assert "−0.25 or −25%" in entered(tab, field, "−25")


def test_the_wheel_and_the_arrow_keys_leave_a_value_alone(tab, tmp_path):
    field = lone_field(tab, tmp_path)
    field.fill("0.5")
    field.hover()
    tab.evaluate("addEventListener('wheel', () => (document.body.id = 'turned'), { passive: false })")
    tab.mouse.wheel(0, 120)
    tab.wait_for_selector("#turned")
    for _ in range(2):
        tab.keyboard.press("ArrowUp")
    assert field.input_value() == "0.5"
