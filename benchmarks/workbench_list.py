"""How quick the workbench's Patients screen is in Chromium, on a synthetic study of many patients.

python benchmarks/workbench_list.py FOLDER [PATIENTS]

FOLDER keeps the study. Each patient has two tiny scans of their own, so the figures are those of the list and
not of reading scans. Each is the median wall time from an action to its result, and the server's CPU time.
"""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import expect, sync_playwright

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from scan_studies import balls, write_image

REPEATS = 5
expect.set_options(timeout=3_600_000)


def write_study(folder, count):
    """The first patients lack a lesion at follow-up."""
    folder.mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(0), []
    masks = {"first": balls(9, 6), "later": balls(8, 5), "lacking": balls(8)}
    for name, mask in masks.items():
        write_image(folder / f"{name}.nii.gz", mask)
    for number in range(count):
        for visit, name in [("baseline", "first"), ("followup", "lacking" if number < REPEATS else "later")]:
            image = Path(f"P{number:04}", f"{visit}.nii")
            if not (folder / image).exists():
                (folder / image).parent.mkdir(exist_ok=True)
                noisy = np.where(masks[name], 30, -800) + random.normal(0, 30, masks[name].shape)
                write_image(folder / image, noisy.astype(np.int16))
            rows.append((image.parent.name, visit, image, f"{name}.nii.gz"))
    scans = pd.DataFrame(rows, columns=["patient", "timepoint", "image", "mask"])
    scans.to_csv(folder / "scans.csv", index=False)
    scans[["patient"]].drop_duplicates().assign(excluded="").to_csv(folder / "patients.csv", index=False)


def measure(server, name, action, repeats=REPEATS):
    walls, cpus = [], []
    for number in range(repeats):
        start, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
        action(number)
        walls.append(time.perf_counter() - start)
        cpus.append(sum(server.cpu_times()[:2]) - cpu)
    print(
        f"{name}: {statistics.median(walls):.2f} s (server CPU {statistics.median(cpus):.2f} s)", flush=True
    )


def use(page, url, server):
    def load(_):
        page.goto(url)
        page.locator("#panel h2").wait_for()

    def search(number):
        page.get_by_role("searchbox").fill(f"P01{number}7")
        page.locator("#list li:only-child", has_text=f"P01{number}7").wait_for()

    def mend(number):
        page.locator(f"#list a[data-key='P{number:04}']").click()
        page.get_by_role("button", name="Say what became of it").click()
        page.get_by_label("It has vanished").check()
        page.keyboard.press("Enter")
        page.locator("#panel h2", has_text="Ready").wait_for()

    measure(server, "The list, on first opening", load, repeats=1)
    measure(server, "The list, on a reload", load)
    expect(page.locator("#filters")).to_contain_text(f"Problem {REPEATS}")
    measure(server, "Opening a patient, giving a state, and seeing them checked again", mend)
    measure(server, "A search", search)


def main(folder, count="2000"):
    write_study(Path(folder), int(count))
    command = [sys.executable, "-m", "deltarad", "open", folder]
    with (
        subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | {"DISPLAY": ""}
        ) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(600_000)
            print(f"{count} patients, while their scans are being checked in the background")
            use(page, server.stdout.readline().strip(), psutil.Process(server.pid))
        finally:
            server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main(*sys.argv[1:])
