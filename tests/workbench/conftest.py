"""A running workbench, and tabs of Chromium on it."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from deltarad.web.workbench.app import create_app

PATIENCE_SECONDS = 180
expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture
def client_of():
    """`client_of(folder)` is a client of a workbench in this process, which is quick to start."""
    with ExitStack() as stack:

        def start(folder):
            client = stack.enter_context(TestClient(create_app(folder, "key"), base_url="http://127.0.0.1"))
            client.get("/static/icon.svg?token=key")
            return client

        yield start


@pytest.fixture
def open_workbench(tmp_path_factory):
    """`open_workbench(folder)` runs `deltarad open`, and gives its `url` (with the token), `origin`,
    `client` and `process`. A test fails if the server prints a traceback."""
    log = tmp_path_factory.mktemp("log") / "stderr"
    log.touch()
    environment = os.environ | {
        "DISPLAY": "",
        "WAYLAND_DISPLAY": "",
        "BROWSER": "true",
        "LOKY_MAX_CPU_COUNT": "1",
    }
    with ExitStack() as stack:

        def start(folder):
            command = [sys.executable, "-m", "deltarad", "open", str(folder)]
            errors = stack.enter_context(log.open("a"))
            process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment
            )
            stack.enter_context(process)
            stack.callback(process.send_signal, signal.SIGINT)
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), log.read_text()
            origin = url.partition("/?")[0]
            client = httpx.Client(base_url=origin, timeout=PATIENCE_SECONDS, trust_env=False)
            stack.enter_context(client).get(url)
            return SimpleNamespace(url=url, origin=origin, client=client, process=process, folder=folder)

        yield start
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def open_tab(browser):
    """`open_tab(workbench, "/outlines?patient=P1")` is a page of Chromium. A test fails if a script
    does, if the page breaks its content policy, or if it asks anything of another host."""
    faults = []

    def note_policy(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def note_host(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            faults.append(request.url)

    with browser.new_context(viewport={"width": 1366, "height": 800}) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)

        def start(workbench, path="/patients"):
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", note_policy)
            page.on("request", note_host)
            page.goto(workbench.url.replace("/?", path + ("&" if "?" in path else "?")))
            return page

        yield start
    assert not faults
