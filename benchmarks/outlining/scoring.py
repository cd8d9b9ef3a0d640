"""The prompts that a lesion is given, and the score of each proposal."""

import time
import zlib

import numpy as np
from cases import Case
from outline_training import prompts
from scipy import ndimage

from deltarad.imaging.box import Box
from deltarad.tracking.outlining.channels import registration_error_mm
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.proposing import propose_outline

# The lesion's size now, over its earlier size.
FOLLOW_UPS = {"follow-up, shrunk": 0.5, "follow-up, stable": 1.0, "follow-up, grown": 1.6}
CORRECTIONS = 3


def prompts_for(case: Case) -> dict[str, Prompt]:
    rng = np.random.default_rng(zlib.crc32(case.name.encode()))
    grid, mask = case.scan.grid, case.readers[0]
    spacing = np.array(grid.spacing_mm)
    voxels, depths = _depths(mask, spacing)
    places = voxels * spacing

    def world(place):
        return grid.to_world(np.clip(place / spacing, 0, np.array(grid.shape) - 1))

    chord, centre = prompts.longest_chord(places), places.mean(axis=0)
    found = {
        "line": Prompt(line=world(chord)),
        "hurried line": Prompt(line=world(prompts.hurried_line(places, rng))),
        "coronal line": Prompt(line=world(prompts.longest_chord(places, axis=1))),
        "click": Prompt(point=world(places[np.linalg.norm(places - centre, axis=1).argmin()])),
        "off-centre click": Prompt(point=world(rng.choice(places[depths >= depths.max() / 2]))),
    }
    for name, change in FOLLOW_UPS.items():
        earlier = (np.linalg.norm(chord[1] - chord[0]) + spacing[1]) / change
        miss = rng.normal(0, 0.7 * registration_error_mm(earlier), 3)
        found[name] = Prompt(point=world(centre + miss), size_hint_mm=earlier)
    return found


def _depths(mask, spacing):
    """The mask's voxels, and how many mm inside it each lies."""
    box = Box.around(mask)
    padded = np.pad(mask[box.slices], 1)
    return np.argwhere(padded) - 1 + box.start, ndimage.distance_transform_edt(padded, spacing)[padded]


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


def score(case: Case, prompt: Prompt) -> tuple[dict, np.ndarray]:
    started = time.process_time()
    proposal = propose_outline(case.scan, prompt)
    seconds = time.process_time() - started
    mask = np.zeros(case.scan.grid.shape, dtype=bool)
    mask[proposal.outline.box.slices] = proposal.outline.inside
    first, *others = case.readers
    row = {
        "kind": case.kind,
        "name": case.name,
        "dice": dice(mask, first),
        "with_others": np.mean([dice(mask, other) for other in others]) if others else np.nan,
        "between_readers": np.mean([dice(first, other) for other in others]) if others else np.nan,
        "log_volume_ratio": np.log(mask.sum()) - np.mean([np.log(one.sum()) for one in case.readers]),
        "doubt": proposal.doubt,
        "presence": proposal.presence,
        "seconds": seconds,
    }
    return row, mask


def corrected(case: Case, prompt: Prompt, mask: np.ndarray) -> dict:
    """The score after a few clicks, each in the depth of the worst fault that is left."""
    grid, truth = case.scan.grid, case.readers[0]
    add, remove = [], []
    for _ in range(CORRECTIONS):
        faults = [
            (*_depths(wrong, grid.spacing_mm), clicks)
            for wrong, clicks in ((truth & ~mask, add), (mask & ~truth, remove))
            if wrong.any()
        ]
        voxels, depths, clicks = max(faults, key=lambda fault: fault[1].max())
        clicks.append(grid.to_world(voxels[depths.argmax()]))
        row, mask = score(case, Prompt(prompt.line, prompt.point, tuple(add), tuple(remove)))
    return row
