"""Whether each of several follow-ups can have a model."""

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.cohort import Cohort, Patients, shortage
from deltarad.errors import WHOLE_STUDY
from deltarad.study.followups.landmarks import Landmark
from deltarad.study.study import Study
from deltarad.study.visits import followup_timepoints


def check_enough_scanned(landmark: Landmark, patients: Patients) -> None:
    """Report a follow-up that too few patients have, from the tables and before any scan is read."""
    study, table = landmark.study, landmark.tables.lesions
    scanned = followup_timepoints(table, study.settings.visits) if table else {}
    _check_enough(study, patients, np.isin(patients.ids, list(scanned)), "have this scan")


def check_landmark(cohort: Cohort, study: Study) -> None:
    """Report a follow-up that too few patients reach before their outcome, or that lacks a time."""
    outcome = cohort.patients.outcome
    who = "have this scan before their outcome is known"
    _check_enough(study, cohort.patients, cohort.lesions.has_followup, who)
    if outcome.survival and outcome.followup_time is None:
        study.problems.add(
            WHOLE_STUDY.problem(
                "date",
                "Survival must count from the follow-up scan, but its time is not known.",
                "Date the scans, or give [survival] followup_time a list with one time for each follow-up.",
            )
        )


def _check_enough(study: Study, patients: Patients, rows: Bools, who: str) -> None:
    if reason := shortage(patients, rows, study.settings):
        remedy = "Take it out of [visits] followup."
        study.problems.add(WHOLE_STUDY.problem("too-few", f"Too few patients {who}: {reason}.", remedy))
