"""How quick the workbench's Outlines screen is in Chromium, on synthetic scans of 512 x 512 x 300 voxels.

python benchmarks/workbench.py FOLDER [OTHERS]

FOLDER keeps the scans. OTHERS is how many further patients, each with six proposals, fill the tables.
Each figure is the time on the page from the reader's action to the frame that shows its result.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from extraction.scans import LESIONS, PIXEL_MM, chest, write_chest
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

REPEATS = 3
SHRUNK = tuple((round(0.8 * size), centre) for size, centre in LESIONS)
IDLE = "document.querySelector('#reading').ariaBusy === 'false'"
AXIAL_DRAWN = "document.querySelectorAll('.pane.main[data-slice]').length === 2"
ALL_DRAWN = "document.querySelectorAll('.pane[data-slice]').length === 6"
# Milliseconds until the frame after the one in which `isDone` holds.
UNTIL = """const until = async (start, isDone) => {
  do await new Promise(requestAnimationFrame); while (!isDone());
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - start;
};"""
SCROLL = f"""(key) => {{ {UNTIL}
  const [left, right] = document.querySelectorAll('.pane.main');
  const [before, start] = [left.dataset.slice, performance.now()];
  document.body.dispatchEvent(new KeyboardEvent('keydown', {{key, bubbles: true}}));
  return until(start, () => left.dataset.slice !== before && right.ariaBusy === 'false');
}}"""
AFTER_RELEASE = f"""() => {{ {UNTIL}
  window.timing = new Promise((resolve) => addEventListener('pointerup', () =>
    resolve(until(performance.now(), () => {IDLE})), {{once: true}}));
}}"""


def write_series(folder, lesions):
    from imaging.dicom_builders import ct_slices, save_series

    series = folder / f"series-{'-'.join(str(size) for size, _ in lesions)}"
    if not series.exists():
        place = {"spacing": (PIXEL_MM, PIXEL_MM, 1.25), "origin": (0, 0, 0)}
        save_series(ct_slices(chest(lesions=lesions)[0], intercept=-1024, **place), series)
    return series


def write_study(study, folder, others):
    """Every patient has files under their own names, so that none is found in memory."""
    rows = ["patient,timepoint,image,mask"]
    for visit, lesions in (("baseline", LESIONS), ("followup", SHRUNK)):
        (image, mask), series = write_chest(folder, lesions=lesions), write_series(folder, lesions)
        for number in range(REPEATS + 1):
            os.link(image, study / f"{number}-{visit}.nii.gz")
            shutil.copytree(series, study / f"{number}-{visit}", copy_function=os.link)
            rows += [f"NIfTI{number},{visit},{number}-{visit}.nii.gz,{mask}"]
            rows += [f"DICOM{number},{visit},{number}-{visit},"]
        rows += [f"P{number},{visit},{image}," for number in range(others)]
    (study / "scans.csv").write_text("\n".join(rows))
    proposals = [
        f"P{number},{visit},{lesion},proposed,{lesion * (visit == 'followup')},none.nii.gz,accepted"
        for number in range(others)
        for visit in ("baseline", "followup")
        for lesion in "123"
    ]
    header = "patient,timepoint,lesion,finding,matches,mask,decision"
    (study / "proposals.csv").write_text("\n".join([header, *proposals]))


class Figures:
    def __init__(self, server):
        self.server, self.found = psutil.Process(server.pid), {}
        self.browser = [one for one in psutil.Process().children(recursive=True) if "chrom" in one.name()]

    def cpu_ms(self):
        groups = [self.server], [one for one in self.browser if one.is_running()]
        return np.array([1000 * sum(sum(one.cpu_times()[:2]) for one in group) for group in groups])

    def take(self, name, measure, *arguments, wait_seconds=0):
        time.sleep(wait_seconds)
        before, milliseconds = self.cpu_ms(), measure(*arguments)
        self.found.setdefault(name, []).append((milliseconds, *(self.cpu_ms() - before)))

    def show(self):
        print(f"{'in ms':50}{'median':>8}{'slowest':>9}{'server CPU':>12}{'browser CPU':>13}")
        for name, rows in self.found.items():
            waits, server, browser = np.transpose(rows)
            print(
                f"{name:50}{np.median(waits):8.0f}{waits.max():9.0f}{server.mean():12.0f}{browser.mean():13.0f}"
            )
        print(f"The server holds {self.server.memory_info().rss / 2**30:.1f} GB.")


def open_patient(page, origin, patient):
    page.goto(f"{origin}/outlines?patient={patient}", wait_until="commit")
    return since_opening(page, AXIAL_DRAWN)


def since_opening(page, condition):
    return page.evaluate(f"() => {{ {UNTIL} return until(0, () => {condition}); }}")


def next_patient(page):
    """By Enter, from a patient for whom all is decided."""
    press = "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', bubbles: true}))"
    wait = f"const start = performance.now(); {press}; return until(start, () => {ALL_DRAWN} && {IDLE});"
    return page.evaluate(f"() => {{ {UNTIL} {wait} }}")


def drag(page, across_mm):
    """Across the 90 mm lesion in the right lung, in the whole view of the baseline."""
    box = page.locator(".pane.main").first.bounding_box()
    scale = min(box["width"], box["height"]) / (512 * PIXEL_MM)
    start, end = (box["x"] + box["width"] / 2 + mm * scale for mm in across_mm)
    page.evaluate(AFTER_RELEASE)
    page.mouse.move(start, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(end, box["y"] + box["height"] / 2, steps=4)
    page.mouse.up()
    milliseconds = page.evaluate("window.timing")
    assert not page.inner_text("#failed") and "to accept" in page.inner_text("#lesions")
    return milliseconds


def read_patient(page, origin, patient, figures):
    kind = "NIfTI with masks" if patient.startswith("NIfTI") else "DICOM"
    with page.expect_response("**/link?*roughly=false"):
        figures.take(f"open a patient, {kind}", open_patient, page, origin, patient)
        figures.take(f"  until its other planes show, {kind}", since_opening, page, ALL_DRAWN)
        for key in ["ArrowUp"] * 5 + ["ArrowDown"] * 5:
            figures.take("next slice, while the scans are registered", page.evaluate, SCROLL, key)
    for key in ["ArrowUp"] * 8:
        figures.take("next slice", page.evaluate, SCROLL, key, wait_seconds=0.05)
    if kind == "DICOM":
        figures.take("outline of a 90 mm lesion from a line", drag, page, (-120, -30))
        page.keyboard.press("b")
        figures.take("brush stroke", drag, page, (-35, -20))
    for key in ["PageDown"] * 4:
        figures.take("jump to slices that were not read ahead", page.evaluate, SCROLL, key)


def main(folder, others):
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as study, sync_playwright() as playwright:
        write_study(Path(study), folder, others)
        command = [sys.executable, "-m", "deltarad", "open", study]
        environment = os.environ | {"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": "true"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
            try:
                url = server.stdout.readline().strip()
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1600, "height": 900})
                page.set_default_timeout(300_000)
                # The worst case: no patient has been read ahead.
                network = page.context.new_cdp_session(page)
                network.send("Network.enable")
                network.send("Network.setBlockedURLs", {"urls": ["*/prefetch"]})
                page.goto(url.replace("/?", "/static/icon.svg?"))
                first, later = Figures(server), Figures(server)
                for number in range(REPEATS + 1):
                    for kind in ("DICOM", "NIfTI"):
                        read_patient(
                            page, url.partition("/?")[0], f"{kind}{number}", later if number else first
                        )
                network.send("Network.setBlockedURLs", {"urls": []})
                for number in range(REPEATS):
                    open_patient(page, url.partition("/?")[0], f"NIfTI{number}")
                    later.take("next patient, after 15 s on this one", next_patient, page, wait_seconds=15)
                for title, figures in (("The first patients after the start", first), ("Later ones", later)):
                    print(title)
                    figures.show()
            finally:
                server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 0)
