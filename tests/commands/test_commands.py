import json
import subprocess
import sys

import pandas as pd
import pytest
from manual import blocks, follow
from studies import wide_table

from deltarad import InputError
from deltarad.commands.demo.writing import STAMP_FILE, _is_untouched


def deltarad(*arguments, cwd=None):
    command = [sys.executable, "-m", "deltarad", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", cwd=cwd)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "deltarad-demo", deltarad("demo", cwd=folder)


def test_the_demo_is_a_study_like_the_papers(demo):
    study, finished = demo
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.strip() == str((study / "results" / "report.html").resolve())
    assert "Warning" not in finished.stderr
    patients, lesions = pd.read_csv(study / "patients.csv"), pd.read_csv(study / "results" / "lesions.csv")
    assert (len(patients), patients.hospital.nunique(), patients.pd_l1_tps.count()) == (200, 9, 66)
    scans = pd.read_csv(study / "scans.csv")
    assert set(scans[scans.image.notna() & scans["mask"].isna()].patient) == {"S198", "S199", "S200"}
    assert (lesions.timepoint == "baseline").sum() == 322
    assert lesions.query("timepoint == 'followup'").patient.nunique() == 161
    report = study / "results" / "report.html"
    assert report.stat().st_size < 15e6
    assert "Synthetic data." in report.read_text(encoding="utf-8")


def test_the_demos_planted_effects_are_recovered(demo):
    results = json.loads((demo[0] / "results" / "results.json").read_text(encoding="utf-8"))
    auc = {name: model["cross_validated"] for name, model in results["models"].items()}
    assert results["verdict"] == "adds value"
    assert auc["size"]["low"] > 0.5
    assert auc["baseline-TL-signature"]["low"] <= 0.5 <= auc["baseline-TL-signature"]["high"]
    lesions, predictions = (
        pd.read_csv(demo[0] / "results" / name) for name in ("lesions.csv", "predictions.csv")
    )
    left = lesions.query("timepoint == 'followup'").groupby("patient").volume_mm3.sum()
    responders = (
        predictions.query("model == 'delta-TL-combined' and outcome == 0").set_index("patient").probability
    )
    assert responders[left.index[left == 0]].max() < responders.median()


def test_the_python_page_runs(demo):
    snippets = blocks("python.md", "python")
    assert len(snippets) == 6
    (demo[0].parent / "script.py").write_text("\n".join(snippets), encoding="utf-8")
    subprocess.run([sys.executable, "script.py"], cwd=demo[0].parent, check=True)


def test_the_demo_does_not_write_over_a_users_study(demo, tmp_path):
    (tmp_path / "patients.csv").write_text("mine")
    assert _is_untouched(demo[0])
    mask = next(demo[0].glob("scans/*mask*"))
    mask.write_bytes(mask.read_bytes())
    assert not _is_untouched(demo[0])
    (demo[0] / STAMP_FILE).touch()
    with (demo[0] / "study.toml").open("a") as settings:
        settings.write("# my own note\n")
    for folder in (tmp_path, demo[0]):
        with pytest.raises(InputError, match="files that the demo did not write"):
            follow(["deltarad", "demo", str(folder)])
    assert (tmp_path / "patients.csv").read_text() == "mine"


def test_extract_writes_a_table_but_not_over_one_of_the_users(demo, tmp_path):
    row = pd.read_csv(demo[0] / "scans.csv").iloc[0]
    files = demo[0] / row["image"], demo[0] / row["mask"]
    for _ in range(2):
        follow(["deltarad", "extract", *map(str, files), "--label", "1", "-o", str(tmp_path / "f.csv")])
    expected = pd.read_csv(demo[0] / "results" / "lesions.csv")[:1]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "f.csv").iloc[:, 1:], expected.iloc[:, 1:])
    assert deltarad("extract", *files, "-o", demo[0] / "scans.csv").returncode == 2
    (tmp_path / "f.csv").write_bytes((tmp_path / "f.csv").read_bytes().replace(b"baseline", b"T0"))
    for theirs in (tmp_path / "f.csv", demo[0] / "results" / "lesions.csv"):
        with pytest.raises(InputError, match="extract did not write it or it has been edited"):
            follow(["deltarad", "extract", *map(str, files), "-o", str(theirs)])


def test_fit_and_its_refusal(tmp_path, undrawn):
    table = wide_table().rename(columns={"patient": "Case no", "outcome": "status"})
    table.assign(status=table.status.map({0: "PR", 1: "PD"})).to_csv(
        tmp_path / "t.csv", index=False, sep=";", decimal=","
    )
    arguments = ["fit", tmp_path / "t.csv", "--outcome", "status", "--id", "Case no", "-o", tmp_path / "out"]
    refused = deltarad(*arguments, "--ignore", "f99")
    assert refused.returncode == 2
    assert "2 problems" in refused.stderr
    assert "Traceback" not in refused.stderr
    follow(
        ["deltarad", *map(str, arguments), "--event", "PD", "--ignore", "f1", "--preset", "paper", "-j", "1"]
    )
    results = json.loads((tmp_path / "out" / "results.json").read_text(encoding="utf-8"))
    assert (results["headline"], results["lasso"]["signature"]["offered"]) == ("signature", 11)


def test_help_loads_no_heavy_library():
    code = "import sys, deltarad.cli; print(*{'numpy', 'pandas', 'numba', 'pydantic'} & set(sys.modules))"
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.strip()
        == ""
    )
    assert "demo" in deltarad("--help").stdout
