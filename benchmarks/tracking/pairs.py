"""Match and follow the lesions of simulated pairs, and score that against their truth.

python benchmarks/tracking/pairs.py [PAIRS [FIRST_SEED]]
"""

import sys
import time

import numpy as np
import pandas as pd
from simulation import FIRST_REPORTED_SEED, simulate_pair

from deltarad.tracking.following import follow_outlines
from deltarad.tracking.matching import match_outlines
from deltarad.tracking.places import dice, volume_mm3
from deltarad.tracking.registration.registering import register_scans

ONE_TO_ONE = ("shrunk", "stable", "grown")


def score(pair):
    """A row for each lesion: each earlier one, and each new one."""
    registration = register_scans(pair.baseline, pair.followup)
    matches = match_outlines(registration, pair.earlier, pair.later, pair.followup.grid)
    start = time.process_time()
    followed = follow_outlines(registration, pair.baseline, pair.earlier, pair.followup)
    shared = {"seconds": (time.process_time() - start) / max(len(followed), 1), "error_mm": np.nan}
    shared["organ"] = "liver" if pair.kind.startswith("abdomen") else "lung"
    if not registration.failure:
        shared["error_mm"] = np.linalg.norm(
            registration.map_points(pair.points[0]) - pair.points[1], axis=1
        ).mean()
    rows = []
    for key in dict.fromkeys(map(lesion_of, pair.truths)):
        truths, found = ([one for one in ones if lesion_of(one) == key] for ones in (pair.truths, matches))
        row = shared | {"event": truths[0].event, "is_right": links(truths) == links(found)}
        row["is_match_doubtful"] = any(one.doubt >= 0.5 for one in found)
        rows.append(row | ({} if key[0] is None else following(pair, truths[0], followed[key[0]])))
    return rows


def lesion_of(one):
    return one.earlier, one.later if one.earlier is None else None


def links(ones):
    return {(one.finding, one.later) for one in ones}


def following(pair, truth, found):
    """A lesion that is there and was not proposed has a Dice of 0."""
    row = {"finding": found.finding, "is_doubtful": found.doubt >= 0.5}
    if truth.event in ONE_TO_ONE:
        true = pair.later[truth.later]
        row["dice"] = dice(found.outline, true) if found.outline else 0.0
        row["ratio"] = volume_mm3(found.outline) / volume_mm3(true) if found.outline else np.nan
        if found.outline:
            own, right = (pair.followup.values[one.box.slices][one.inside] for one in (found.outline, true))
            row |= {"hu_error": own.mean() - right.mean(), "sd_ratio": own.std() / right.std()}
    return row


def bias(ratios):
    """The earlier volume is the true one, so the ratio of later volumes is that of the changes."""
    logs = np.log(ratios.dropna())
    low, mean, high = np.exp(logs.mean() + np.array([-1.96, 0, 1.96]) * logs.sem()) - 1
    plain = f"median {ratios.median() - 1:+.1%}, mean {ratios.mean() - 1:+.1%}"
    return f"{plain}, geometric mean {mean:+.1%} ({low:+.1%} to {high:+.1%})"


def summarise(name, rows):
    wrong = rows[~rows.is_right]
    print(f"\n{name}: {rows.seed.nunique()} pairs, {len(rows)} lesions", rows.event.value_counts().to_dict())
    errors = rows.groupby("seed").error_mm.first()
    print(f"registration: {errors.isna().sum()} failed; mean error {errors.mean():.2f} mm")
    print(f"matched rightly {rows.is_right.mean():.1%}; doubtful {rows.is_match_doubtful.mean():.1%}")
    print(
        f"  wrong: {wrong.event.value_counts().to_dict()}, of which doubtful {wrong.is_match_doubtful.sum()}"
    )
    present = rows[rows.event.isin(ONE_TO_ONE)]
    doubtful, gone = present.is_doubtful.astype(bool), present.finding == "vanished"
    print(f"Dice of {len(present)}: mean {present.dice.mean():.3f}, median {present.dice.median():.3f}")
    print(f"  doubtful {doubtful.mean():.1%}, with {present.dice[doubtful].mean():.3f}")
    print(f"  the others {present.dice[~doubtful].mean():.3f}")
    print(
        f"  under 0.5: {(present.dice < 0.5).sum()}, of which doubtful {doubtful[present.dice < 0.5].sum()}"
    )
    print(f"  called vanished {gone.sum()}, of which doubtful {doubtful[gone].sum()}")
    for event in ONE_TO_ONE:
        own = present[present.event == event]
        print(f"  {event}: Dice {own.dice.mean():.3f}; bias in the change of volume: {bias(own.ratio)}")
        print(f"    of those not doubtful: {bias(own.ratio[~doubtful])}")
        print(f"    error in the mean: {own.hu_error.mean():+.0f} HU; in the SD: {bias(own.sd_ratio)}")
    for event in ("vanished", "outside", "merged", "split"):
        print(f"{event}:", rows[rows.event == event].groupby(["finding", "is_doubtful"]).size().to_dict())
    print(f"following takes {rows.seconds.mean():.2f} CPU s a lesion")


def report(rows):
    summarise("all", rows)
    for organ, own in rows.groupby("organ"):
        summarise(organ, own)


if __name__ == "__main__":
    count, first = (*map(int, sys.argv[1:]), *(100, FIRST_REPORTED_SEED)[len(sys.argv) - 1 :])
    seeds = range(first, first + count)
    report(pd.DataFrame([row | {"seed": seed} for seed in seeds for row in score(simulate_pair(seed))]))
