"""Why each patient is missing from a follow-up's model."""

from collections.abc import Iterator

import numpy as np

from deltarad.cohort.cohort import Cohort
from deltarad.cohort.lesion_table import State, Visit
from deltarad.study.landmark import followup_days
from deltarad.study.study import Study
from deltarad.study.survival import SAYS_DEATH

DIED = "died before the visit"


def left_out_by_visit(study: Study) -> dict[str, dict[str, str]]:
    """By follow-up and patient, why an included patient is not in that follow-up's model."""
    return {
        one.settings.visits.followup: _reasons(one, one.cohort)
        for one in (*study.earlier, study)
        if one.cohort
    }


def _reasons(study: Study, cohort: Cohort) -> dict[str, str]:
    """Why each patient lacks this follow-up. A reason that is added later replaces an earlier one."""
    too_late = (
        "follow-up had ended by the scan" if cohort.patients.outcome.survival else "scan not before the label"
    )
    reasons = dict.fromkeys(cohort.patients.ids, "no scan at this visit")
    reasons |= {patient: why for patient, why in _ended(study, cohort) if patient not in study.seen_later}
    reasons |= {
        one: "lesions not evaluated" for one, own in study.visit_times.items() if Visit.FOLLOWUP in own
    }
    reasons |= {
        one.patient: too_late
        for one in study.lesions
        if one.is_target and one.state is not State.NOT_EVALUATED
    }
    lesions = cohort.lesions
    return {patient: reasons[patient] for patient in lesions[~lesions.has_followup].patients}


def _ended(study: Study, cohort: Cohort) -> list[tuple[str, str]]:
    """The patients whose follow-up ended before this scan's median time, and why. Deaths come last."""
    found = [*_ended_by_endpoints(study, cohort)]
    if cohort.response and (days := followup_days(study)):
        due = np.median(list(days.values()))
        deaths = ((one.patient, one.death_day) for one in cohort.response.courses)
        found += [(patient, DIED) for patient, day in deaths if day is not None and day <= due]
    return sorted(found, key=lambda pair: pair[1] == DIED)


def _ended_by_endpoints(study: Study, cohort: Cohort) -> Iterator[tuple[str, str]]:
    """Yield each patient whose survival time ended before this scan was due, and why."""
    patients, chosen = cohort.patients, study.settings.survival
    says_death = bool(SAYS_DEATH.search(f"{chosen.time} {chosen.event}".casefold()))
    for endpoint, due in zip(patients.endpoints, cohort.clock_starts, strict=False):
        is_death = endpoint.name == "Overall survival" or (endpoint.name == "Survival" and says_death)
        what = "progressed or died" if endpoint.name.startswith("Progression") else "had the event"
        event = DIED if is_death else f"{what} before the visit"
        for row in np.flatnonzero(endpoint.survival.time <= due) if due is not None else ():
            happened = endpoint.survival.happened[row]
            yield patients.ids[row], event if happened else "not followed as far as the visit"
