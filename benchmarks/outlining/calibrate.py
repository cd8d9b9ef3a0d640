"""Fit the numbers in deltarad/tracking/outlining/calibration.py. No held-out patient is used.

PYTHONPATH=tools python benchmarks/outlining/calibrate.py DATA
"""

import sys
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from cases import nodules, tuning
from scoring import FOLLOW_UPS, prompts_for

from deltarad.tracking.outlining import calibration
from deltarad.tracking.outlining.checking import checked_marks
from deltarad.tracking.outlining.painting import paint
from deltarad.tracking.outlining.search import Search

SIZES = ("nodules under 0.5 ml", "nodules over 0.5 ml")
_LOG_VOLUME_A_THRESHOLD = -1.4  # roughly, which is all that Newton's method needs


def searched(cases, names):
    """Each case with one of the named prompts in turn, and what the network makes of it."""
    for turn, (case, prompts) in enumerate(cases):
        marks = checked_marks(prompts[names[turn % len(names)]], case.scan.grid)
        yield case, marks, Search(case.scan.values, np.array(case.scan.grid.spacing_mm), marks).consensus()


def painted(case, marks, found, thresholds):
    level = calibration.threshold(found, marks, tuple(thresholds))
    return paint(found, level, marks, case.scan.grid)


def unbiased_thresholds(results):
    thresholds = np.array([0.5, 0.5])
    for _ in range(6):
        ratios = {size: [] for size in SIZES}
        for case, marks, found in results:
            if case.kind in SIZES:
                volume = painted(case, marks, found, thresholds).inside.sum()
                ratios[case.kind].append(np.log(volume / np.sum(case.readers, axis=(1, 2, 3))).mean())
        thresholds -= [np.mean(ratios[size]) / _LOG_VOLUME_A_THRESHOLD for size in SIZES]
    return tuple(thresholds.round(3).tolist())


def main(data: Path):
    unseen = tuning(data)
    # Too few nodules are set aside for tuning to show a bias of 5%, so those of training join them.
    seen = nodules(data, "training")
    cases = [(case, prompts_for(case)) for case in unseen + seen]
    thresholds, signs, dice = {}, [], []
    for kind, names in {"line": ["line"], "click": ["click"], "follow-up": list(FOLLOW_UPS)}.items():
        results = list(searched(cases, names))
        thresholds[kind] = unbiased_thresholds(results)
        for case, marks, found in results[: len(unseen)]:
            outline, truth = painted(case, marks, found, thresholds[kind]), case.readers[0]
            shared = truth[outline.box.slices] & outline.inside
            dice.append(2 * shared.sum() / (truth.sum() + outline.inside.sum()))
            signs.append(calibration.signs_of_quality(found))
        print(kind, thresholds[kind], f"mean Dice {np.mean(dice[-len(unseen) :]):.3f}", flush=True)
    fit = sm.GLM(dice, np.array(signs), family=sm.families.Binomial()).fit()
    print(f"THRESHOLDS = {thresholds}\nDICE_COEFFICIENTS = {tuple(fit.params.round(3).tolist())}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
