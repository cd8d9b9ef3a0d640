"""Who is let in, and what is served."""

import pytest
from fastapi.testclient import TestClient

from deltarad.web.workbench.app import create_app


@pytest.mark.parametrize("path", ["/", "/patients", "/static/style.css", "/nothing", "/patients?token=kez"])
def test_nothing_is_answered_without_the_token(tmp_path, path):
    client = TestClient(create_app(tmp_path, "key"), base_url="http://127.0.0.1")
    assert client.get(path).status_code == client.post(path).status_code == 401


def test_a_tunnel_is_let_in_and_another_site_is_not(tmp_path, client_of):
    client = client_of(tmp_path)
    assert client.get("/patients", headers={"host": "localhost:9999"}).status_code == 200
    assert client.get("/patients", headers={"host": "site.invalid"}).status_code == 403
    assert client.post("/patients", headers={"origin": "http://127.0.0.1:9999"}).status_code == 403


def test_the_printed_address_opens_and_its_token_leaves_the_address_bar(tmp_path, open_workbench, open_tab):
    workbench = open_workbench(tmp_path)
    page = open_tab(workbench, "/")
    assert page.url == f"{workbench.origin}/patients"
    assert page.evaluate("document.cookie") == ""
    assert "default-src 'none'" in workbench.client.get("/patients").headers["content-security-policy"]
