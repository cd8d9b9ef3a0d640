"""How long `deltarad serve` takes to answer for two full-size scans, from the upload's last byte.

python benchmarks/serving.py MODEL FOLDER

MODEL is a delta model, such as the demo's, and FOLDER keeps the scans.
"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import httpx
from extraction.scans import LESIONS, write_chest

REPEATS = 5
CASES = {"one 40 mm lesion": LESIONS[1:2], "lesions of 15, 40 and 90 mm": LESIONS}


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
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            client = httpx.Client(base_url=server.stdout.readline().strip(), timeout=None, trust_env=False)
            asked = client.get("/model").json()["fields"]
            needed = [field for field in asked if field["required"] and field["kind"] != "file"]
            factors = {field["name"]: (field["choices"] or ["1"])[0] for field in needed}
            for case, lesions in CASES.items():
                shrunk = [(round(0.8 * size), centre) for size, centre in lesions]
                files = {
                    f"{visit}_{kind}": (Path(path).name, Path(path).read_bytes())
                    for visit, seen in (("baseline", lesions), ("followup", shrunk))
                    for kind, path in zip(
                        ("image", "mask"), write_chest(Path(folder), lesions=seen), strict=True
                    )
                }
                uploads, answers = zip(*(timed(client, factors, files) for _ in range(REPEATS)), strict=True)
                print(
                    f"512 x 512 x 300, {case}: upload {statistics.median(uploads):.2f} s; answer "
                    f"{statistics.median(answers):.2f} s "
                    f"(medians; first answer {answers[0]:.2f}, slowest {max(answers):.2f})"
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
