"""The pages of a results folder in Chromium: on paper, on a phone, and followed by their links."""

import re

import pytest
from reported_study import LEFT_OUT, MARKUP, reported

from deltarad.report.listings import render_responses

PAGES = [
    "run/report.html",
    "run/responses.html",
    "predict/report.html",
    "predict/index.html",
    "predict/patients/001.html",
]
# An A4 page less its margins, at 96 pixels an inch.
PAPER, PHONE = {"width": 695, "height": 1040}, {"width": 375, "height": 667}
OVERFLOWING = """[document.documentElement, ...document.querySelectorAll(".table .scroll")]
    .filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.parentNode.id ?? "page")"""


@pytest.fixture
def made(tmp_path_factory):
    return reported(tmp_path_factory.getbasetemp() / "reported")


@pytest.mark.parametrize("page", PAGES)
def test_print_drops_nothing_and_has_no_table_under_8_points(tab, made, page):
    tab.set_viewport_size(PAPER)
    tab.emulate_media(media="print")
    tab.goto((made.home / page).as_uri())
    unseen = """(parts) => parts.filter((part) => !part.checkVisibility()).map((part) => part.textContent)"""
    assert tab.locator("main :is(li, p, td, figure, h2):not(.calculator *)").evaluate_all(unseen) == []
    sizes = (
        "(parts) => parts.map((part) => parseFloat(getComputedStyle(part).fontSize) * part.currentCSSZoom)"
    )
    assert round(min(tab.locator("th, td, td *").evaluate_all(sizes)) * 72 / 96, 2) >= 8
    # Or the browser would shrink every page to fit.
    assert tab.evaluate(OVERFLOWING) == []


def test_the_patients_left_out_stand_under_their_heading_when_opened_and_in_print(tab, made):
    tab.goto((made.home / "run/report.html").as_uri())
    folded = tab.locator(".folded", has_text="The patients left out")
    assert folded.inner_text().strip() == "The patients left out, by id"
    for _ in range(2):
        assert folded.locator("li").first.is_hidden()
        folded.locator("summary").click()
        assert folded.locator("li").first.is_visible()
        folded.locator("summary").click()
    tab.emulate_media(media="print")
    assert all(patient in folded.inner_text() for patient in LEFT_OUT)


@pytest.mark.parametrize("page", PAGES)
def test_no_table_scrolls_sideways_on_a_phone(tab, made, page):
    tab.set_viewport_size(PHONE)
    tab.goto((made.home / page).as_uri())
    assert tab.evaluate(OVERFLOWING) == []


def test_a_phone_shows_a_models_name_with_its_auc(tab, made):
    tab.set_viewport_size(PHONE)
    tab.goto((made.home / "run/report.html").as_uri())
    row = tab.locator("#table-discrimination .strong")
    row.scroll_into_view_if_needed()
    name, auc = row.locator("td").first, row.locator("td").last
    for box in (name.bounding_box(), auc.bounding_box()):
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]
        assert 0 <= box["y"] < box["y"] + box["height"] <= PHONE["height"]
    assert auc.inner_text().startswith(f"{made.finished.results.headline_figure.auc:.2f}")
    heading = "(cell) => getComputedStyle(cell, '::before').content"
    assert "Cross-validated" in auc.evaluate(heading)
    index = tab.locator("#table-regression tr", has_text="C-index").first.locator("td").nth(1)
    assert "Coefficient" not in index.evaluate(heading)


def test_a_patients_page_prints_on_one_sheet(tab, made):
    tab.goto(made.predicted.pages["001"].as_uri())
    assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) == 1


def test_links_lead_round_the_index_the_patients_and_the_validation(tab, made):
    tab.goto(made.predicted.index.as_uri())
    steps = [
        ("006", "Patient 006"),
        ("Next patient", "Patient 007"),  # who was not scored
        ("Previous patient", "Patient 006"),
        ("Validation report", "External validation"),
        ("index.html", "Scored patients"),
        (MARKUP, f"Patient {MARKUP}"),
        ("All patients", "Scored patients"),
        ("Validation report", "External validation"),
    ]
    for link, heading in steps:
        with tab.expect_navigation():
            tab.get_by_role("link", name=link, exact=True).click()
        assert tab.inner_text("h1").startswith(heading)


def found(tab, text):
    tab.get_by_role("searchbox").fill(text)
    return tab.locator(".entry:visible").evaluate_all("(entries) => entries.map((one) => one.dataset.id)")


def test_the_index_is_searched_by_id_or_by_remark(tab, made):
    tab.set_viewport_size(PHONE)
    tab.goto(made.predicted.index.as_uri())
    assert found(tab, "12") == ["012"]
    assert set(found(tab, "Not scored")) == set(made.predicted.refused)
    assert len(found(tab, "")) == len(made.predicted.pages)


def test_of_2000_patients_responses_only_those_on_the_screen_are_laid_out(tab, made, tmp_path):
    results = made.finished.results
    courses = [
        results.response.courses[n % 90].model_copy(update={"patient": f"P{n:04}"}) for n in range(2000)
    ]
    page = render_responses(results.response.model_copy(update={"courses": courses}), results.settings)
    (tmp_path / "responses.html").write_text(page, encoding="utf-8")
    tab.goto((tmp_path / "responses.html").as_uri())
    laid_out = """[...document.querySelectorAll("table")]
        .filter((one) => one.checkVisibility({ contentVisibilityAuto: true })).length"""
    assert tab.evaluate(laid_out) < 50
    assert found(tab, "p1999") == ["P1999"]
    assert tab.inner_text("output") == "1 of 2002 patients shown"
