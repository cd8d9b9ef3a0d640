import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from manual import commands

import deltarad

MODEL = Path(__file__).parents[1] / "stored" / "format-1" / "model.json"


@pytest.fixture(scope="session")
def model():
    return deltarad.load_model(MODEL)


@pytest.fixture(scope="session")
def patients(model, tmp_path_factory):
    """Ten patients' form entries, each with the probability that the model gives without the server."""
    folder, random = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)
    z, y, x = np.indices((20, 20, 40))
    people, scans = [], []
    for number in range(10):
        factors = {
            term.factor: random.choice(list(term.coefficients)).item() for term in model.formula.factor_terms
        }
        data, files = {"patient": f"{number:03}"} | factors, {}
        for visit, radius in (("baseline", 7), ("followup", random.uniform(6, 8))):
            mask = sum(n * (np.hypot(np.hypot(z - 10, y - 10), x - 20 * n + 10) < radius) for n in (1, 2))
            image = np.where(mask, 30, -800) + random.normal(0, 30, mask.shape)
            paths = {}
            for kind, array in (("image", image), ("mask", mask)):
                volume = sitk.GetImageFromArray(array.astype(np.int16))
                volume.SetSpacing((1.5, 1.5, 1.5))
                paths[kind] = folder / f"{kind} {number} {visit[0]}{'.nrrd' if number % 2 else '.nii.gz'}"
                sitk.WriteImage(volume, str(paths[kind]))
                files[f"{visit}_{kind}"] = paths[kind]
            scans.append({"patient": data["patient"], "timepoint": visit} | paths)
        people.append(SimpleNamespace(data=data, files=files))
    pd.DataFrame(scans).to_csv(folder / "scans.csv", index=False)
    pd.DataFrame([person.data for person in people]).to_csv(folder / "patients.csv", index=False)
    lesions = deltarad.extract(folder, settings={"extraction": model.extraction.model_dump()}, jobs=1)
    scores = model.predict(lesions, folder / "patients.csv")
    for person, probability in zip(people, scores.probability, strict=True):
        person.probability = probability
    return people


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """The manual's command, with a temporary folder of its own."""
    scratch, log = tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("log") / "stderr"
    shutil.copytree(MODEL.parent, log.parent / "results")
    command = [sys.executable, "-m", *commands("browser/serving.md")[0], "--port", "0"]
    environment = os.environ | {"TMPDIR": str(scratch), "DELTARAD_CACHE": str(scratch / "cache")}
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment, cwd=log.parent
        ) as process,
    ):
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), log.read_text()
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield SimpleNamespace(url=url, client=client, scratch=scratch)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not re.search("Traceback|patient|scored", log.read_text(), re.IGNORECASE)


@pytest.fixture
def server(running):
    """A test fails if it leaves an upload behind."""
    yield running
    # A page lists the lesions after each change of files, so a request may still be under way.
    deadline = time.monotonic() + 30
    while (left := list(running.scratch.iterdir())) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left


@pytest.fixture
def tab(browser):
    """A test fails if a script in its tab does."""
    errors = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
