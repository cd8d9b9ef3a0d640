"""The manual's commands work, and its links lead somewhere."""

import logging
import re
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster
from manual import DOCS, ROOT, blocks, commands, follow
from scan_studies import PATIENTS, write_scan_study
from studies import QUICK, wide_table

import deltarad
from deltarad.cli.commands import app
from deltarad.settings.loading import load_settings

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
FOLLOWED_HERE = {
    "tutorial",
    "study",
    "predicting",
    "extraction",
    "response",
    "survival",
    "large-studies",
    "features",
    "figures",
}
# By the tests of maps and of the server, on the demo, as a benchmark, and as the README's command.
FOLLOWED_ELSEWHERE = {"maps", "tracking", "serving", "python", "performance", "index"}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch, undrawn):
    monkeypatch.chdir(tmp_path)
    # Workers would take longer to start than these studies take.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


def test_no_page_has_commands_that_nothing_runs():
    pages = {page.stem for page in DOCS.rglob("*.md") if blocks(page, "sh") or blocks(page, "python")}
    assert pages == FOLLOWED_HERE | FOLLOWED_ELSEWHERE


def test_the_tutorial_goes_from_files_to_a_report_and_new_scores(caplog):
    caplog.set_level(logging.INFO, "deltarad")
    source = write_scan_study(Path("source"))
    for patient in PATIENTS[1:]:
        for file in source.glob(f"{patient}T*"):
            visit = "baseline" if "T0" in file.name else "followup"
            folder = Path("new" if patient == "001" else "export", f"case{patient}", visit)
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / ("mask.nii.gz" if "mask" in file.name else "ct.nii.gz"))
    for command in commands("tutorial.md"):
        follow(command)
        if command[1:] == ["init", "export"]:
            people = pd.read_csv("export/patients.csv")
            people["response"] = [
                "non-responder" if int(name[-1]) % 2 else "responder" for name in people.patient
            ]
            people.to_csv("export/patients.csv", index=False)
    assert "Extracting features from 47 scans: done before" in caplog.text
    assert Path("export/results/report.html").is_file()
    assert pd.read_csv("new/scores/predictions.csv").probability.between(0, 1).tolist() == [True]


def test_a_study_is_run_and_its_model_scores_new_patients():
    write_scan_study(Path("my-study"))
    follow(commands("study.md")[0])
    shutil.move("my-study/results", "results")
    Path("my-study").rename("new-patients")
    follow(commands("predicting.md")[0])
    assert pd.read_csv("scored/predictions.csv").probability.count() == 25


def test_a_study_is_run_on_a_cluster():
    write_scan_study(Path("my-study"))
    ((*command, _),) = commands("large-studies.md")
    options = {
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": None,
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
        follow([*command, cluster.scheduler_address])
    assert Path("results/report.html").is_file()


@pytest.mark.parametrize(("page", "metric"), [("study.md", "AUC"), ("analyses/survival.md", "C-index")])
def test_a_table_is_fitted(page, metric):
    table = (
        wide_table(40, 4)
        .rename(columns={"patient": "id"})
        .assign(months=[3.5 + 7 * n % 40 for n in range(40)])
    )
    table.rename(columns={"outcome": "outcome" if metric == "AUC" else "died"}).to_csv(
        "table.csv", index=False
    )
    follow(commands(page)[-1])
    assert f'"metric": "{metric}"' in Path("results/results.json").read_text(encoding="utf-8")


def test_results_are_drawn_again_for_a_journal():
    deltarad.fit(wide_table(40, 4), "results", settings=QUICK, jobs=1)
    # Not every machine has the sample's font, or its stand-in.
    Path("journal.toml").write_text(
        blocks("analyses/figures.md", "toml")[0].replace("Times New Roman", "DejaVu Serif")
    )
    follow(*commands("analyses/figures.md"))
    assert {path.suffix for path in Path("journal/figures").iterdir()} == {".tiff", ".svg", ".csv"}


def test_one_scan_is_extracted():
    study = write_scan_study(Path("study"))
    shutil.copy(study / "001T0image.nii.gz", "scan.nii.gz")
    shutil.copy(study / "001T0mask.nii.gz", "mask.nii.gz")
    follow(*commands("extraction.md"))
    assert pd.read_csv("lesions.csv").lesion.tolist() == [1, 2]


def test_the_sample_assessments_give_a_response():
    Path("my-study").mkdir()
    Path("my-study/assessments.csv").write_text(*blocks("response.md", "csv"))
    follow(*commands("response.md"))
    visit = pd.read_csv("responses/responses.csv").iloc[0]
    assert (visit.target_sum_mm, visit.recist, visit.irecist) == (35, "PD", "iUPD")


def test_the_catalogue_is_listed(capsys):
    exec(*blocks("features.md", "python"))
    assert "morph_volume Volume (mesh)" in capsys.readouterr().out


def test_every_sample_of_settings_loads():
    samples = [tomllib.loads(block) for page in DOCS.rglob("*.md") for block in blocks(page, "toml")]
    assert samples and all(load_settings(sample) != load_settings() for sample in samples)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
    ):
        text = (page.parent / target if target else page).read_text(encoding="utf-8")
        headings = [
            re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in re.findall(r"(?m)^#+ (.*)", text)
        ]
        assert not anchor or anchor in headings, f"{target}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pictures_are_files_of_the_project(page):
    for source in re.findall(r'<img src="([^"]+)"', page.read_text(encoding="utf-8")):
        assert (page.parent / source).is_file(), source


def test_the_start_page_installs_as_the_readme_does_and_lists_every_command():
    (install,) = blocks("index.md", "sh")
    assert install in (ROOT / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| `deltarad (\w+)", (DOCS / "index.md").read_text(encoding="utf-8"))
    assert set(listed) == {command.name or command.callback.__name__ for command in app.registered_commands}


def test_the_api_reference_has_every_public_name():
    listed = re.findall(r"(?m)^::: deltarad\.(\w+)$", (DOCS / "reference/api.md").read_text(encoding="utf-8"))
    assert sorted(listed) == sorted(deltarad.__all__)


def test_the_citation_has_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
