"""The manual's commands work, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from scan_studies import PATIENTS, write_scan_study
from typer.main import get_command

from deltarad.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    return [
        shlex.split(line, comments=True)[1:] for line in blocks.splitlines() if line.startswith("deltarad ")
    ]


def test_the_tutorial_goes_from_files_to_a_report_and_new_scores(tmp_path):
    source = write_scan_study(tmp_path / "source")
    for patient in PATIENTS[1:]:
        for file in source.glob(f"{patient}T*"):
            visit = "baseline" if "T0" in file.name else "followup"
            folder = tmp_path / ("new" if patient == "001" else "export") / f"case{patient}" / visit
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder / ("mask.nii.gz" if "mask" in file.name else "ct.nii.gz"))
    for arguments in commands(ROOT / "docs" / "tutorial.md"):
        done = subprocess.run(
            [sys.executable, "-m", "deltarad", *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        if arguments == ["init", "export"]:
            people = pd.read_csv(table := tmp_path / "export" / "patients.csv")
            people["response"] = [
                "non-responder" if int(name[-1]) % 2 else "responder" for name in people.patient
            ]
            people.to_csv(table, index=False)
        if arguments[0] == "run":
            assert "Extracting features from 47 scans: done before" in done.stderr
    assert (tmp_path / "export" / "results" / "report.html").is_file()
    assert pd.read_csv(tmp_path / "new" / "scores" / "predictions.csv").probability.between(
        0, 1
    ).tolist() == [True]


def test_every_command_in_the_manual_is_one_that_deltarad_takes():
    found = [arguments for page in PAGES for arguments in commands(page)]
    assert len(found) > 10
    for name, *arguments in found:
        get_command(app).commands[name].make_context(name, arguments)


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


def test_the_citation_has_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
