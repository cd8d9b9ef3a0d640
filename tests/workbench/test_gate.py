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
    assert "default-src 'none'" in client.get("/patients").headers["content-security-policy"]
    assert client.get("/patients", headers={"host": "site.invalid"}).status_code == 403
    assert client.post("/patients", headers={"origin": "http://127.0.0.1:9999"}).status_code == 403


def test_the_browsers_ticket_works_once(tmp_path):
    app = create_app(tmp_path, "key", "ticket")
    first, second = (TestClient(app, base_url="http://127.0.0.1") for _ in range(2))
    assert first.get("/patients?token=ticket").status_code == 200
    assert second.get("/patients?token=ticket").status_code == second.get("/?token=").status_code == 401


def test_nothing_outside_the_results_is_served_even_by_a_link(tmp_path, client_of):
    (results := tmp_path / "study" / "results").mkdir(parents=True)
    for path in (tmp_path / "secret.csv", results.parent / "key.txt", results / "ours.csv"):
        path.write_text("patient,name\n1,Smith\n")
    (results / "link.csv").symlink_to(tmp_path / "secret.csv")
    (results / "loop").symlink_to(results / "loop")
    (results.parent / "link.csv").symlink_to(tmp_path / "secret.csv")
    client = client_of(results.parent)
    assert client.get("/results/ours.csv").status_code == 200
    for name in (
        "link.csv",
        "%2e%2e/key.txt",
        "%2e%2e/%2e%2e/secret.csv",
        tmp_path / "secret.csv",
        "loop",
        "%00",
    ):
        assert client.get(f"/results/{name}").status_code == 404
    assert client.get("/static/%2e%2e/guard.py").status_code == 404
    for name in ("link.csv", "../secret.csv"):
        assert client.post("/setup/sheet/preview", data={"name": name, "choices": "{}"}).status_code == 404
