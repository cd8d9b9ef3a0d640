import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright
from studies import save_blank

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data and reference answers, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("DELTARAD_REFERENCE_DATA", default))
    if not folder.is_dir():
        reason = "no reference data: set DELTARAD_REFERENCE_DATA to its folder"
        if os.environ.get("DELTARAD_REQUIRE_REFERENCE_DATA"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session")
def ispy2(reference_data):
    """R's answers for the combined model, by file stem, and the rows that they were computed on."""
    folder = reference_data / "reference" / "ispy2"
    answers = {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
    rows = pd.read_csv(folder / "input.csv")
    return answers | {"train": rows[rows.train == 1], "test": rows[rows.train == 0], "folder": folder}


@pytest.fixture
def undrawn(monkeypatch):
    """For tests of a report's numbers and words: its figures take most of a small study's time."""
    monkeypatch.setattr("deltarad.results.report_files.save_figure", save_blank)


@pytest.fixture(scope="module")
def browser():
    """One a module, since Playwright holds the thread's event loop while it runs."""
    names = [os.environ.get("DELTARAD_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, filter(None, names))), None)
    if path is None:
        reason = "no Chromium: install it, or set DELTARAD_CHROMIUM to its path"
        (pytest.fail if os.environ.get("DELTARAD_REQUIRE_CHROMIUM") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
