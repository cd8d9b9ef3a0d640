"""How often the checks of a lesion's place, and of an outline's support, are right; and what they cost.

python benchmarks/checks.py DATA [PAIRS]
"""

import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from deltarad.features.diameters import measure_diameters
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.selection import select_lesions
from deltarad.features.support import is_supported
from deltarad.imaging.box import Box
from deltarad.imaging.coarse_copy import CoarseCopier
from deltarad.imaging.crops import Crop
from deltarad.imaging.outline import Outline
from deltarad.imaging.whole_scan import read_whole
from deltarad.settings.extraction import ExtractionSettings
from deltarad.study.checks.anatomy import ScanPair, find_places, judge_places
from deltarad.tracking.layout import Sighting

sys.path.insert(0, str(Path(__file__).parent / "tracking"))
from simulation import FIRST_REPORTED_SEED, simulate_pair

STRAYS = 600


def real_outlines(data):
    images = data / "images"
    for row in pd.read_csv(images / "lidc_nodules/nodules.csv").itertuples():
        yield "LIDC nodules", images / "lidc_nodules" / row.image, images / "lidc_nodules" / row.mask, None
    for row in pd.read_csv(data / "nsclc/patients.csv").itertuples():
        yield "cropped lung cancers", data / "nsclc" / row.image, data / "nsclc" / row.mask, None
    for path in sorted(data.glob("outlines/*_image.nii.gz")):
        kind = "sarcomas" if "STS" in path.name else "lung cancers"
        yield kind, path, path.with_name(path.name.replace("image", "mask")), None
    for n in "12":
        lung, liver = images / "pyradiomics_lung", data / "pairs/liver"
        yield "lung cancers", lung / f"lung{n}_image.nrrd", lung / f"lung{n}_label.nrrd", None
        yield "liver cancers", liver / "baseline.nii.gz", liver / f"baseline_lesion_{n}.nii.gz", None
    for case in ("rider_seg_rtstruct", "lung1_003_three_lesions", "interobserver_5_readers"):
        yield "lung cancers", images / case / "dicom.zip/ct", images / case / "dicom.zip/rtstruct.dcm", "GTV*"


def supported(scan, outline):
    box = outline.box.grown([0, 20, 20]).cut_to(scan.grid.shape)
    return is_supported(outline, Crop(box, np.maximum(scan.values[box.slices], -1000).astype(np.float32)))


def support(data):
    rows, hosts, shapes, random = [], [], {"small": [], "large": []}, np.random.default_rng(1)
    for kind, image, mask, label in real_outlines(data):
        chosen = select_lesions(ScanRequest(image, (MaskRequest(mask, label),)), ExtractionSettings())
        scan = read_whole(chosen.image)
        hosts += [scan] * (scan.grid.shape[1] >= 250)
        for lesion in chosen.lesions:
            rows.append((kind, not supported(scan, lesion.outline)))
            shapes["small" if "LIDC" in kind else "large"].append(lesion.outline)
    for size in list(shapes) * (STRAYS // 2):
        while True:
            scan, shape = hosts[random.integers(len(hosts))], random.choice(shapes[size])
            if (room := np.subtract(scan.grid.shape, shape.box.shape)).min() > 0:
                box = Box(tuple(start := random.integers(room)), tuple(start + shape.box.shape))
                if scan.values[box.slices][shape.inside].mean() > -950:
                    break
        rows.append(
            (f"{size} outlines put elsewhere", not supported(scan, Outline(scan.grid, box, shape.inside)))
        )
    print(pd.DataFrame(rows, columns=["kind", "doubted"]).groupby("kind")["doubted"].agg(["size", "sum"]))


def coarse(scan):
    copier = CoarseCopier(scan.grid)
    copier.add(0, scan.values)
    return copier.copy()


def sighting(name, outline):
    return Sighting(str(name), outline.centroid_mm, measure_diameters(outline).long_mm)


def verdict(findings):
    found = list(findings)
    return "stopped" if any(one.is_certain for one in found) else "doubted" if found else "passed"


def identity(count):
    tally, seconds, last = Counter(), [], None
    for seed in range(FIRST_REPORTED_SEED, FIRST_REPORTED_SEED + count):
        pair = simulate_pair(seed)
        before = [sighting(at, one) for at, one in enumerate(pair.earlier)]
        started = time.process_time()
        copies = ScanPair(
            coarse(pair.baseline), coarse(pair.followup), tuple(one.centre_mm for one in before)
        )
        places = find_places(copies)
        seconds.append(time.process_time() - started)
        true = [
            (one.earlier, one.later)
            for one in pair.truths
            if one.finding == "matched" and one.event != "split"
        ]
        after = [sighting(first, pair.later[later]) for first, later in true]
        tally["right pairs", verdict(judge_places(places, before, after, set()))] += 1
        for own, other in pairwise(after):
            # As if each visit had only one lesion, and not the same one.
            at = int(own.name)
            alone = replace(
                places,
                centres_mm=places.centres_mm[at : at + 1],
                is_reliable=places.is_reliable[at : at + 1],
                is_shown=places.is_shown[at : at + 1],
            )
            tally[
                "wrong only lesions",
                verdict(judge_places(alone, [before[at]], [replace(other, name=own.name)], set())),
            ] += 1
        if last and {last[0], pair.kind} != {"abdomen", "abdomen later"}:
            strangers = find_places(replace(copies, followup=last[1]))
            tally["two people", verdict(judge_places(strangers, before, [], set()))] += 1
        last = pair.kind, copies.followup
    print(pd.Series(tally).unstack(fill_value=0))
    print(
        f"CPU seconds a pair, with both copies: median {np.median(seconds):.3f}, most {max(seconds[1:]):.3f}"
    )


if __name__ == "__main__":
    support(Path(sys.argv[1]))
    identity(int(sys.argv[2]) if sys.argv[2:] else 100)
