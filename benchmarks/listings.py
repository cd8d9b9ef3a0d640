"""Time the page of responses for a synthetic study of 2,000 patients: writing, opening and searching it.

python benchmarks/listings.py FOLDER CHROMIUM
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import deltarad
from deltarad.criteria.course import ResponseResults
from deltarad.report.listings import RESPONSES_PAGE, render_responses
from deltarad.settings.loading import load_settings

PATIENTS, DAYS = 2000, (0, 42, 84, 126, 183, 240, 300)
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def write_study(folder: Path) -> None:
    growth = np.random.default_rng(0).lognormal(-0.05, 0.2, (PATIENTS, len(DAYS)))
    rows = [
        (f"P{patient:04}", day, "liver", "target", round(size))
        for patient, sizes in enumerate(40 * growth.cumprod(axis=1))
        for day, size in zip(DAYS, sizes, strict=True)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(rows, columns=["patient", "day", "lesion", "role", "diameter_mm"])
    table.to_csv(folder / "assessments.csv", index=False)


def main(folder: Path, chromium: str) -> None:
    write_study(folder)
    results = deltarad.response(folder, folder / "results", jobs=1).report.parent.resolve()
    responses = ResponseResults.model_validate_json((results / "responses.json").read_bytes())
    started = time.process_time()
    page = render_responses(responses, load_settings(None))
    print(f"writing {len(page) / 1e6:.1f} MB: {time.process_time() - started:.2f} s of CPU")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        session, used = tab.context.new_cdp_session(tab), 0.0
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        for text in (None, "P1999", "", "iCPD"):
            started = time.perf_counter()
            if text is None:
                tab.goto((results / RESPONSES_PAGE).as_uri())
            else:
                tab.fill("input", text)
            tab.evaluate(PAINTED)
            wall = time.perf_counter() - started
            metrics = {one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]}
            doing = "opening" if text is None else f"searching for {text!r}"
            print(f"{doing}: {wall:.2f} s, with {metrics['TaskDuration'] - used:.2f} s of the page's CPU")
            used = metrics["TaskDuration"]


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
