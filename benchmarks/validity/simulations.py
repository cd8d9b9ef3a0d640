"""How often deltarad is right on synthetic cohorts whose truth is known.

python benchmarks/validity/simulations.py verdicts|permutations|calibration [COHORTS]
"""

import sys
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from deltarad.cohort.feature_study import feature_cohort
from deltarad.cohort.reading import id_names, read_table
from deltarad.evaluation.trials import choose_design
from deltarad.modelling.training import fit_models
from deltarad.report.answer import answer
from deltarad.settings.loading import load_settings
from deltarad.workflow.validating import validate
from deltarad.workflow.workers import InThisProcess, worker_pool

PATIENTS, FEATURES, GROUP = 161, 200, 10
SIZE_AUC = 0.70


def separation(auc):
    return np.sqrt(2) * stats.norm.ppf(auc)


def cohort(seed, *, patients=PATIENTS, size_auc=SIZE_AUC, gain=0.0, by_centre=False, signal_features=GROUP):
    """One row a patient, of changes. Features come in correlated groups, and one group follows size.

    The true texture change lifts size's AUC by `gain`; `signal_features` show it, each with r = 0.9.
    """
    random = np.random.default_rng(seed)
    outcome = random.permutation(np.arange(patients) < 0.45 * patients)
    causes = random.normal(size=(patients, FEATURES // GROUP))
    causes[:, 0] += separation(size_auc) * outcome
    values = np.repeat(causes, GROUP, axis=1)
    texture = np.sqrt(separation(size_auc + gain) ** 2 - separation(size_auc) ** 2)
    values[:, GROUP : GROUP + signal_features] += texture * outcome[:, None]
    values = 0.9 * values + np.sqrt(1 - 0.9**2) * random.normal(size=values.shape)
    site = random.binomial(4, np.where(outcome, 0.6, 0.4) if by_centre else 0.5, patients)
    values += by_centre * random.normal(size=(5, FEATURES))[site]
    table = pd.DataFrame(values).add_prefix("f")
    known = {"patient": range(patients), "outcome": outcome * 1, "volume": causes[:, 0] + 10}
    known |= {"site": [f"S{one}" for one in site], "marker": random.normal(separation(0.7) * outcome)}
    return pd.concat([pd.DataFrame(known), table], axis=1)


def loaded(table, **given):
    used = {given.get("clinical", {}).get("centre"), *given.get("clinical", {}).get("factors", [])}
    settings = load_settings({"outcome": {"column": "outcome"}, "columns": {"volume": "volume"}} | given)
    table = table.drop(columns=[name for name in ("site", "marker") if name not in used])
    return feature_cohort(read_table(table, id_names(settings.columns)), None, settings), settings


def verdict_of(options, seed):
    given = {"clinical": {"centre": "site"}} if options.get("by_centre") else {}
    results = validate(*loaded(cohort(seed, **options), **given), InThisProcess())[1]
    gain = results.against_comparators[0].cross_validated.difference
    return results.verdict, "adds nothing" in " ".join(answer(results).comparisons), gain


def verdicts(count, executor):
    for name, options in {
        "centre only": {"size_auc": 0.5, "by_centre": True},
        "size only": {},
        "size, and texture worth 0.15": {"gain": 0.15},
        "size, and texture worth 0.20": {"gain": 0.20},
    }.items():
        found, nothing, gains = zip(*executor.map(partial(verdict_of, options), range(count)), strict=True)
        print(f"{name}: {dict(Counter(found))}; 'adds nothing' in {sum(nothing)} of {count}")
        print(f"  the signature's mean AUC less size's: {np.mean(gains):.3f}", flush=True)


def permutation_p(seed):
    table = cohort(seed, patients=60, size_auc=0.5).iloc[:, :35]
    validation = {"repeats": 1, "permutations": 19}
    return validate(*loaded(table, validation=validation), InThisProcess())[1].permutation.p


def permutations(count, executor):
    found = np.array(list(executor.map(permutation_p, range(count))))
    fifths = np.bincount(np.round(found * 20 - 1).astype(int) // 4, minlength=5)
    print(f"mean P {found.mean():.3f} (0.525 if uniform); P <= 0.05 in {(found <= 0.05).mean():.1%}")
    print(f"by fifths {fifths}; chi-squared P against uniform {stats.chisquare(fifths).pvalue:.2f}")


def on_new_patients(gain, seed):
    """The slope, log loss and AUC of each way, on 3,000 patients of the same population."""
    rows = []
    for way in ("in-sample", "out-of-fold"):
        given = {"clinical": {"factors": ["marker"]}, "combined": {"radscores": way}}
        study, settings = loaded(cohort(seed, patients=3112, size_auc=0.6, gain=gain), **given)
        is_new, outcome = np.arange(3112) >= 112, study.patients.outcome
        plan = choose_design(study, settings).plans[0]
        fitted = fit_models([plan], study.lesions[~is_new], outcome[~is_new], settings)[plan.name]
        risk, truth = fitted.formula.score(study.lesions[is_new]).probability, outcome.happened[is_new]
        slope = LogisticRegression(C=np.inf).fit(logit(risk)[:, None], truth).coef_[0, 0]
        rows.append([slope, log_loss(truth, risk), roc_auc_score(truth, risk)])
    return rows


def calibration(count, executor):
    for gain in (0.0, 0.15, 0.25):
        found = np.array(list(executor.map(partial(on_new_patients, gain), range(count))))
        slopes, (_, losses, aucs) = np.median(found[:, :, 0], axis=0), found.mean(axis=0).T
        print(
            f"features worth {0.6 + gain:.2f}, in-sample then out-of-fold: median slope {slopes.round(2)}",
            end="",
        )
        print(f", log loss {losses.round(3)}, AUC {aucs.round(3)}", flush=True)


if __name__ == "__main__":
    with worker_pool(None) as pool:
        work = {"verdicts": verdicts, "permutations": permutations, "calibration": calibration}[sys.argv[1]]
        work(int(sys.argv[2]) if sys.argv[2:] else 100, pool)
