"""Score proposed outlines on the held-out patients, and print the tables of docs/measured/outlining.md.

PYTHONPATH=tools python benchmarks/outlining/accuracy.py DATA [--tuning] [--save scores.csv]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from cases import Case, held_out, tuning
from scipy.stats import spearmanr
from scoring import FOLLOW_UPS, corrected, prompts_for, score
from sklearn.metrics import roc_auc_score

import deltarad
from deltarad.imaging.whole_scan import itk_image
from deltarad.modelling.preprocessing.reliability import MeanSquares
from deltarad.tracking.outlining.prompt import Prompt
from deltarad.tracking.outlining.proposing import DOUBTFUL, propose_outline

POOR_DICE = 0.6
MAIN_PROMPTS = ("line", "click")
_SMALL_NODULE_PROMPTS = (*MAIN_PROMPTS, "hurried line", "follow-up, shrunk", "follow-up, grown")
_EMPTY_PLACES, _CLEARANCE_MM = 6, 25


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def score_all(cases):
    """One row for each lesion and prompt, and the masks from the main prompts."""
    rows, masks = [], {}
    for case in cases:
        for name, prompt in prompts_for(case).items():
            if case.kind.startswith("the same") and name not in MAIN_PROMPTS:
                continue
            if case.kind == "nodules under 0.5 ml" and name not in _SMALL_NODULE_PROMPTS:
                continue
            row, mask = score(case, prompt)
            rows.append(row | {"prompt": name})
            if name in MAIN_PROMPTS and case.kind.startswith("nodules"):
                masks[case, name] = mask
            if name == "line" and not case.kind.startswith(("the same", "nodules under")):
                rows.append(corrected(case, prompt, mask) | {"prompt": "line and 3 clicks"})
    return pd.DataFrame(rows), masks


def volume_bias(scores):
    """The geometric mean of proposed over drawn volume, in percent, with its 95% margin."""
    ratios = scores.groupby(["kind", "prompt"], sort=False).log_volume_ratio
    return pd.DataFrame({"bias, %": 100 * np.expm1(ratios.mean()), "±": 196 * ratios.sem()})


def change_bias(scores):
    """A lesion's volume should not depend on its earlier size. If it does, changes are biased by as much."""
    ratios = scores.pivot(index=["kind", "name"], columns="prompt", values="log_volume_ratio")
    changes = ratios[list(FOLLOW_UPS)].sub(ratios["line"], axis=0).groupby("kind", sort=False)
    return 100 * np.expm1(pd.concat({"mean": changes.mean(), "median": changes.median()}))


def doubt_quality(scores):
    poor, doubtful = scores.dice < POOR_DICE, scores.doubt >= DOUBTFUL
    return pd.Series(
        {
            "proposals": len(scores),
            "poor": poor.sum(),
            "AUC": roc_auc_score(poor, scores.doubt) if 0 < poor.sum() < len(poor) else np.nan,
            "Spearman": spearmanr(scores.doubt, 1 - scores.dice).statistic,
            "mean doubt": scores.doubt.mean(),
            "mean 1 - Dice": 1 - scores.dice.mean(),
            "poor flagged": doubtful[poor].mean(),
            "good flagged": doubtful[scores.dice >= 0.8].mean(),
            "seen as present": (scores.presence >= 0.5).mean(),
        }
    )


def features(case: Case, mask):
    """The standard preset's features, or NaN for a mask that extraction refuses as too small."""
    images = (itk_image(values, case.scan.grid) for values in (case.scan.values, mask.astype(np.uint8)))
    try:
        return deltarad.extract(*images).loc[0, "morph_volume":].astype(float)
    except deltarad.InputError:
        return pd.Series(dtype=float)


def feature_agreement(cases, masks):
    """Median ICC(2,1) against a second reader, who had no part in the prompt."""
    nodules = [case for case in cases if case.kind.startswith("nodules")]
    outlines = {name: [masks[case, name] for case in nodules] for name in MAIN_PROMPTS}
    outlines |= {name: [case.readers[k] for case in nodules] for k, name in enumerate(("reader", "second"))}
    tables = {name: pd.DataFrame(map(features, nodules, drawn)) for name, drawn in outlines.items()}
    print(
        "\nToo small to extract:", {name: int(one.isna().all(axis=1).sum()) for name, one in tables.items()}
    )
    kinds = np.array([case.kind for case in nodules])
    in_all = np.all([table.notna().any(axis=1) for table in tables.values()], axis=0)
    groups = {"all": in_all} | {kind: in_all & (kinds == kind) for kind in np.unique(kinds)}
    second = tables.pop("second")
    return pd.DataFrame(
        {
            group: {"nodules": rows.sum(), "features": second.shape[1]}
            | {
                name: np.nanmedian(MeanSquares.of(np.stack([table[rows], second[rows]])).agreement())
                for name, table in tables.items()
            }
            for group, rows in groups.items()
        }
    ).T


def presence_without_a_lesion(cases):
    """Follow-up prompts at random places in the body, well clear of every outlined lesion."""
    rng, rows = np.random.default_rng(0), []
    for case in cases:
        if case.kind not in ("lung cancers and nodes", "liver cancers"):
            continue
        scan, found = case.scan, 0
        drawn = np.any([other.readers[0] for other in cases if other.scan is scan], axis=0)
        lesions = scan.grid.to_world(np.argwhere(drawn))
        for z, y, x in rng.integers(
            np.array(scan.grid.shape) * 0.2, np.array(scan.grid.shape) * 0.8, (200, 3)
        ):
            point, row = scan.grid.to_world((z, y, x)), scan.values[z, y]
            in_body = min(row[:x].max(), row[x:].max()) > -100 and row[x] < 200
            if (
                in_body
                and found < _EMPTY_PLACES
                and np.linalg.norm(lesions - point, axis=1).min() > _CLEARANCE_MM
            ):
                found += 1
                proposal = propose_outline(scan, Prompt(point=point, size_hint_mm=rng.uniform(10, 30)))
                absent, tissue = proposal.presence < 0.5, "lung" if row[x] < -400 else "soft tissue"
                rows.append((tissue, absent, absent or proposal.doubt >= DOUBTFUL))
    table = pd.DataFrame(rows, columns=["tissue", "absent", "absent or doubtful"])
    return table.groupby("tissue").agg(["size", "sum"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true", help="use the lesions that settings are chosen on")
    parser.add_argument("--save", type=Path, help="a CSV file for every score")
    options = parser.parse_args()
    cases = (tuning if options.tuning else held_out)(options.data)
    scores, masks = score_all(cases)
    if options.save:
        scores.to_csv(options.save, index=False)
    show("Mean Dice", scores.pivot_table("dice", "prompt", "kind", sort=False).T)
    lines = scores[scores.prompt == "line"].groupby("kind", sort=False)
    show(
        "From a line",
        lines.dice.agg(["size", "min", "sem"]).join(lines[["with_others", "between_readers"]].mean()),
    )
    show("Volume", volume_bias(scores[scores.prompt.isin([*MAIN_PROMPTS, "hurried line"])]))
    scores = scores[~scores.kind.str.startswith("the same")]
    show("Volume at follow-up against that from a line, %", change_bias(scores))
    families = scores.prompt.str.extract("(line|click|follow-up)")[0]
    show("Doubt", scores.groupby(families).apply(doubt_quality))
    show("Doubt by kind", scores.groupby("kind").apply(doubt_quality))
    show("Median ICC with a second reader", feature_agreement(cases, masks))
    if not options.tuning:
        show("Places with no lesion", presence_without_a_lesion(cases))


if __name__ == "__main__":
    main()
