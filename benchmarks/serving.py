"""How long `deltarad serve` takes to answer for two full-size scans, from the upload's last byte.

python benchmarks/serving.py MODEL FOLDER

MODEL is a delta model, such as the demo's, and FOLDER keeps the scans.
"""

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from extraction.scans import LESIONS, PIXEL_MM, chest, write_chest

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

REPEATS = 5


def zipped_series(folder, lesions):
    """The chest as a zip of DICOM slices, with its mask as NIfTI."""
    from imaging.dicom_builders import ct_slices, save_series

    mask = write_chest(folder, lesions=lesions)[1]
    stem = folder / f"series-{'-'.join(str(size) for size, _ in lesions)}"
    if not stem.with_suffix(".zip").exists():
        place = {"spacing": (PIXEL_MM, PIXEL_MM, 1.25), "origin": (0, 0, 0)}
        with TemporaryDirectory() as slices:
            save_series(ct_slices(chest(lesions=lesions)[0], intercept=-1024, **place), Path(slices))
            shutil.make_archive(str(stem), "zip", slices)
    return stem.with_suffix(".zip"), mask


def timed(client, factors, files):
    """Seconds for the upload, and from its end to the whole page."""
    request = client.build_request("POST", "/page", data=factors, files=files)
    body, sent = request.read(), []

    def chunks():
        yield body
        sent.append(time.perf_counter())

    start = time.perf_counter()
    reply = client.post("/page", content=chunks(), headers=request.headers)
    assert reply.is_success, reply.text
    return sent[0] - start, time.perf_counter() - sent[0]


def main(model, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "deltarad", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip() or sys.exit("The server did not start.")
            client = httpx.Client(base_url=url, timeout=None, trust_env=False)
            asked = client.get("/model").json()["fields"]
            needed = [field for field in asked if field["required"] and field["kind"] != "file"]
            factors = {field["name"]: (field["choices"] or ["1"])[0] for field in needed}
            shrunk = [(round(0.8 * size), centre) for size, centre in LESIONS]
            for case, write in {"NIfTI": write_chest, "zipped DICOM": zipped_series}.items():
                files = {
                    f"{visit}_{kind}": (Path(path).name, Path(path).read_bytes())
                    for visit, seen in (("baseline", LESIONS), ("followup", shrunk))
                    for kind, path in zip(("image", "mask"), write(Path(folder), lesions=seen), strict=True)
                }
                uploads, answers = zip(*(timed(client, factors, files) for _ in range(REPEATS)), strict=True)
                print(
                    f"512 x 512 x 300, 3 lesions, {case}: upload {statistics.median(uploads):.2f} s; answer "
                    f"{statistics.median(answers):.2f} s "
                    f"(medians; first answer {answers[0]:.2f}, slowest {max(answers):.2f})"
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
