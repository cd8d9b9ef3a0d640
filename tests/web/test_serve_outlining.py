"""`serve` outlines a patient who lacks a mask. The scans are synthetic."""

import json
from base64 import b64decode
from types import SimpleNamespace

import numpy as np
import pytest
import SimpleITK as sitk
from chest_studies import BASELINE, FOLLOWUP, LEFT_LOWER, RIGHT_UPPER, write_visit
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from web.sending import post, problems

from deltarad.web.serve import outlining
from deltarad.web.serve.app import create_app

PATIENCE = {"timeout": 180_000}
NO_MASK = {"followup_mask": None}


@pytest.fixture(scope="module")
def person(patients, tmp_path_factory):
    folder, files = tmp_path_factory.mktemp("chest"), {}
    visits = {
        "baseline": (BASELINE, {1: (RIGHT_UPPER, 40), 2: (LEFT_LOWER, 24)}),
        "followup": (FOLLOWUP, {1: (RIGHT_UPPER, 26)}),
    }
    for visit, scene in visits.items():
        row = write_visit(folder, "A", visit, *scene)
        files |= {f"{visit}_{kind}": folder / row[kind] for kind in ("image", "mask")}
    return SimpleNamespace(data=patients[0].data, files=files)


def test_a_missing_mask_is_outlined_in_the_page_and_scored(tab, server, person):
    tab.set_default_timeout(PATIENCE["timeout"])
    tab.goto(server.url)
    for name, value in person.data.items():
        (tab.fill if name == "patient" else tab.select_option)(f"[name={name}]", value)
    for name in ("baseline_image", "baseline_mask", "followup_image"):
        expect(tab.locator("#offer")).to_be_hidden()
        tab.set_input_files(f"[name={name}]", person.files[name])
    tab.get_by_role("button", name="Outline the lesions here").click()
    viewer = tab.frame_locator("iframe")

    def choose(lesion, verdict):
        expect(viewer.locator("#reading")).to_have_attribute("aria-busy", "false", **PATIENCE)
        viewer.locator(f"[data-lesion='{lesion}'] button").last.click()
        viewer.get_by_role("button", name=verdict, exact=True).click()

    expect(viewer.locator("[data-lesion='1']")).to_contain_text("to accept", **PATIENCE)
    viewer.locator("[data-lesion='2']").get_by_label("Lymph node").check()
    choose(2, "Vanished")
    choose(1, "Accept")
    expect(viewer.locator("#question")).to_contain_text("All is decided", **PATIENCE)
    shown = viewer.locator("[data-lesion='1'] .size").last.inner_text().split()[0]
    assert float(shown) == pytest.approx(26, abs=4)
    tab.keyboard.press("Enter")

    expect(tab.get_by_label("2 at follow-up")).to_have_value("vanished", **PATIENCE)
    expect(tab.get_by_label("2 is a lymph node")).to_be_checked()
    assert tab.locator(".chosen").all_inner_texts()[1::2] == [
        "A-baseline-mask.nii.gz",
        "Outlined here.seg.nrrd",
    ]
    expect(tab.locator("html")).to_have_attribute("data-kept", "true", **PATIENCE)
    tab.reload()
    tab.get_by_role("button", name="Back to the outlines").click()
    expect(viewer.locator("[data-lesion='1']")).to_contain_text("accepted", **PATIENCE)
    tab.get_by_role("button", name="Back to the form").click()
    tab.get_by_role("button", name="Score this patient").click()
    tab.locator("#probability").wait_for()
    assert shown in tab.inner_text("body")
    assert list(server.scratch.iterdir())
    tab.get_by_role("button", name="Next patient").click()
    expect(tab.locator("[name=patient]")).to_have_value("", **PATIENCE)


@pytest.fixture
def local(model, tmp_path, monkeypatch):
    """A server in this process. A test fails if it leaves a file behind when it stops."""
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with TestClient(create_app(model), base_url="http://127.0.0.1") as client:
        yield SimpleNamespace(client=client, scratch=scratch)
    assert not list(scratch.iterdir())


def start(local, person, files):
    return post(
        local, SimpleNamespace(data={"patient": "A"}, files=person.files), files=files, to="/outlining"
    )


def test_outlines_that_overlap_are_scored_as_they_were_drawn(local, person, tmp_path):
    base = f"/outlining/{start(local, person, NO_MASK | {'baseline_mask': None}).json()['key']}"
    reply = local.client.get(f"{base}/api/patient?patient=A")
    assert reply.headers["cache-control"] == "no-store"
    seen = reply.json()
    assert "No target lesion" in problems(local.client.get(f"{base}/masks"))

    def edit(**edit):
        asked = {"patient": "A", "revision": seen["revision"], "edit": edit}
        seen.update(local.client.post(f"{base}/api/edit", json=asked).raise_for_status().json())

    x, y, z = RIGHT_UPPER
    for name, centre in (("1", x - 6), ("2", x + 6)):
        edit(action="paint", scan=seen["visits"][0]["scans"][0], points_mm=[(centre, y, z)], radius_mm=10)
        assert "Not every lesion is decided" in problems(local.client.get(f"{base}/masks"))
        edit(action="accept", visit="baseline", lesion=name)
        edit(action="vanished", visit="followup", lesion=name)
    found = local.client.get(f"{base}/masks").json()
    files = {f"{visit}_mask": ("a.seg.nrrd", b64decode(text)) for visit, text in found["masks"].items()}
    (tmp_path / "a.seg.nrrd").write_bytes(files["baseline_mask"][1])
    layers = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.seg.nrrd"))
    assert np.bincount(layers.ravel())[1:] * 2 * 2 == pytest.approx([np.pi * 10**2] * 2, rel=0.05)
    reply = post(local, person, files=files, data={"lesion_list": json.dumps(found["lesions"])}, to="/page")
    assert reply.status_code == 200, reply.text
    assert f"{seen['lesions'][0]['sightings'][0]['long_mm']:.1f}" in reply.text


def test_a_faulty_scan_is_refused_in_the_forms_words_and_not_kept(local, person):
    text = problems(start(local, person, NO_MASK | {"followup_image": ("broken.nii.gz", b"x")}))
    assert "broken.nii.gz" in text and not list(local.scratch.iterdir())


def test_scans_are_deleted_when_left_alone_and_few_are_held(local, person, monkeypatch):
    keys = [start(local, person, NO_MASK).json()["key"] for _ in range(outlining.MOST_OPEN)]
    assert "being outlined already" in problems(start(local, person, NO_MASK))
    assert len(list(local.scratch.iterdir())) == outlining.MOST_OPEN
    monkeypatch.setattr(outlining, "IDLE_SECONDS_IF_FULL", 0)
    assert start(local, person, NO_MASK).status_code == 200
    assert len(list(local.scratch.iterdir())) == 1
    assert problems(local.client.get(f"/outlining/{keys[0]}/masks")) == outlining.GONE
