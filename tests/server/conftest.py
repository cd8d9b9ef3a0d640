import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser():
    names = filter(
        None, [os.environ.get("DELTARAD_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    )
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        reason = "no Chromium: install it, or set DELTARAD_CHROMIUM to its path"
        (pytest.fail if os.environ.get("DELTARAD_REQUIRE_CHROMIUM") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def tab(browser):
    """A test fails if a script in its tab does."""
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
