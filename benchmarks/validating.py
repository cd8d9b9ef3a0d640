"""The CPU time of fitting, cross-validating and evaluating a study, without loading or drawing it.

python benchmarks/validating.py STUDY [REPEATS]

The demo takes about 15 s once its scans are cached and the kernels are compiled.
"""

import sys
import time
from pathlib import Path

from deltarad.evaluation.validation import validate
from deltarad.execution.workers import worker_pool
from deltarad.process_wide import collect_garbage_seldom
from deltarad.study.folder import open_study
from deltarad.study.loading import load_study

if __name__ == "__main__":
    collect_garbage_seldom()
    overrides = {"validation": {"repeats": int(sys.argv[2])}} if len(sys.argv) > 2 else None
    with worker_pool(1) as executor:
        study = load_study(open_study(Path(sys.argv[1]), overrides, None), executor=executor)
        start = time.process_time()
        trials, results = validate(study.sound_cohort(), study.settings, executor)
    wanted = study.settings.validation
    seconds = time.process_time() - start
    print(f"{len(trials)} models, {wanted.repeats} x {wanted.folds} folds: {seconds:.1f} s CPU")
    print(f"The headline's {results.metric} is {results.headline_figure.auc:.6f}.")
