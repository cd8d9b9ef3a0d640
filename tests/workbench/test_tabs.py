"""In Chromium: two tabs, a killed server, names full of HTML, a long list, and jobs that end."""

import pandas as pd
import psutil
from playwright.sync_api import expect
from scan_studies import balls, write_image

from deltarad.study.editing.log import read_decisions
from deltarad.study.overview.roster import read_roster

HTML = "<img src=x onerror=alert(1)>&\"'</script>"


def write_unoutlined(folder, patients, **columns):
    rows = [
        (one, visit, f"{at}/{visit}.nii", "") for at, one in enumerate(patients) for visit in ("T0", "T1")
    ]
    pd.DataFrame(rows, columns=["patient", "timepoint", "image", "mask"]).to_csv(
        folder / "scans.csv", index=False
    )
    pd.DataFrame({"patient": patients, "excluded": "", **columns}).to_csv(
        folder / "patients.csv", index=False
    )
    return folder


def begin_exclusion(page, reason):
    page.get_by_role("button", name="Exclude…").click()
    page.get_by_label("Reason", exact=True).fill(reason)


def test_a_stale_tab_and_a_killed_server_lose_nothing(tmp_path, open_workbench, open_tab, client_of):
    workbench = open_workbench(write_unoutlined(tmp_path, ["A", "B"]))
    first, second = (open_tab(workbench, "/patients?patient=A") for _ in range(2))
    begin_exclusion(second, "the second tab's reason")
    begin_exclusion(first, "the first tab's reason")
    first.keyboard.press("Enter")
    expect(first.locator("#panel h2")).to_have_text("Patient A Excluded")
    second.keyboard.press("Enter")
    expect(second.get_by_role("dialog")).to_contain_text("changed in another tab")
    second.keyboard.press("Escape")
    expect(second.locator("#panel")).to_contain_text("Excluded: the first tab's reason")

    second.get_by_role("button", name="Undo").click()
    expect(first.locator("#panel h2")).to_have_text("Patient A To outline")
    begin_exclusion(first, "the first tab's reason")
    first.keyboard.press("Enter")
    expect(first.locator("#panel h2")).to_have_text("Patient A Excluded")

    first.locator("#list a", has_text="B").first.click()
    expect(first.locator("#panel h2")).to_have_text("Patient B To outline")
    begin_exclusion(first, "half done")
    children = psutil.Process(workbench.process.pid).children(recursive=True)
    workbench.process.kill()
    first.keyboard.press("Enter")
    expect(first.get_by_role("dialog")).to_contain_text("does not answer")
    assert children and not still_running(children)

    roster = read_roster(tmp_path)
    assert roster.excluded == {"A": "the first tab's reason"}
    seen = {"patient": "A", "version": roster.entries["A"].version}
    client_of(tmp_path).post("/patients/include", json=seen).raise_for_status()
    assert read_roster(tmp_path).excluded == {}
    assert [one.action for one in read_decisions(tmp_path)] == [
        "excluded",
        "undid: excluded",
        "excluded",
        "included",
    ]


def still_running(processes):
    """An orphan that has ended stays a zombie where nothing collects it."""

    def is_running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    for _ in range(600):
        if not (processes := list(filter(is_running, processes))):
            break
        psutil.wait_procs(processes, timeout=0.1)
    return processes


def test_names_stay_text_and_a_long_list_is_searched_by_keyboard(tmp_path, open_workbench, open_tab):
    (folder := tmp_path / "<b>study").mkdir()
    patients = [HTML, *(f"P{number}" for number in range(1, 2000))]
    write_unoutlined(folder, patients, **{f"{HTML} column": [f"{HTML} level", "secret outcome"] * 1000})
    workbench = open_workbench(folder)
    page = open_tab(workbench)
    page.on("dialog", lambda _: page.evaluate("throw new Error('a name ran as a script')"))
    expect(page.locator("#list a")).to_have_count(100)
    page.get_by_role("searchbox").fill("p199")
    expect(page.locator("#list a")).to_have_count(11)
    page.locator("#list a").first.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#panel h2")).to_contain_text("Patient P1990")
    expect(page.locator("#list a").nth(1)).to_be_focused()

    page.get_by_label("Working as").fill(HTML)
    page.get_by_role("searchbox").fill("onerror")
    expect(page.locator("#list strong")).to_have_text([HTML])
    page.locator("#list a").click()
    expect(page.locator("#panel h2")).to_contain_text(HTML)
    begin_exclusion(page, "<b>bold reason")
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_contain_text(f"{HTML} · excluded: <b>bold reason")
    assert page.locator("img, b").count() == 0
    answers = [workbench.client.get(path).text for path in ("/patients/list", "/patients/one?patient=P1")]
    assert "secret outcome" not in "".join(answers)

    page.get_by_role("link", name="3 Set-up").click()
    expect(page.get_by_label("Working as")).to_have_value(HTML)
    page.get_by_role("checkbox", name="column").check()
    expect(page.locator("#tables")).to_contain_text("clinical factor")
    expect(page.locator("#tables")).to_contain_text(f"{HTML} level (1000)")
    assert page.locator("img, b").count() == 0
    assert read_roster(folder).settings.clinical.factors == (f"{HTML} column",)


def test_an_export_is_drafted_and_a_stopped_run_leaves_nothing(tmp_path, open_workbench, open_tab):
    for number, visit in [(1, "baseline"), (1, "followup"), (2, "baseline")]:
        (place := tmp_path / f"P0{number}" / visit).mkdir(parents=True)
        write_image(place / "ct.nii.gz", balls(8 + number).astype("int16") * 830 - 800)
    workbench = open_workbench(tmp_path)
    page = open_tab(workbench, "/")
    assert (page.url, page.evaluate("document.cookie")) == (f"{workbench.origin}/patients", "")
    expect(page.locator("#list strong")).to_have_text(["P01", "P02"])
    expect(page.locator("#next")).to_contain_text("2 patients wait for outlines")
    workbench.client.post("/jobs/start/run").raise_for_status()
    assert "Wait for that" in workbench.client.post("/jobs/start/track").text
    workbench.client.post("/jobs/stop").raise_for_status()
    page.get_by_role("link", name="4 Run").click()
    expect(page.locator("#job")).to_contain_text("was stopped")
    assert not (tmp_path / "results").exists()
