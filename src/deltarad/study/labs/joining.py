"""Each visit takes the latest laboratory value that was known on the day of its scan."""

from collections.abc import Sequence
from itertools import compress
from statistics import fmean

import numpy as np

from deltarad.arrays import Bools
from deltarad.cohort.cohort import LabMatching
from deltarad.cohort.lesion_table import LesionTable, Visit
from deltarad.errors import WHOLE_STUDY, Place, listing
from deltarad.study.followups.history import last_visits
from deltarad.study.labs.results import LEAST_PATIENTS, Result
from deltarad.study.study import Study
from deltarad.study.visits import VisitTime
from deltarad.tables.dates import When

JUST_AFTER_DAYS = 14
# A date without a day stands for the 15th, but may be any day of its month.
_START_OF_MONTH_DAYS, _REST_OF_MONTH_DAYS = 14, 16
_UNKNOWN = (np.nan, np.nan)


def join_labs(study: Study, *, is_scoring: bool) -> None:
    """Fill in each patient's values at baseline and at this follow-up."""
    oldest, unplaced = study.settings.labs.max_age_days, set[str]()
    _check_kinds_of_date(study)
    for test, results in study.labs.items():
        values = study.lab_values[test] = {}
        for patient in results.keys() & study.visit_times.keys():
            own, times = results[patient], study.visit_times[patient]
            first, later = map(times.get, Visit)
            values[patient] = _value_at(own, first, None, oldest), _value_at(own, later, first, oldest)
            if not all(time.when for time in times.values()) and any(one.timepoint is None for one in own):
                unplaced.add(patient)
    remedy = "Give each scan its date in a 'date' column, or each laboratory value its 'timepoint'."
    if (
        unplaced
        and not is_scoring
        and not any(time.when for times in study.visit_times.values() for time in times.values())
    ):
        message = "The laboratory values go by date, but no scan is dated."
        study.problems.add(WHOLE_STUDY.problem("date", message, remedy))
    else:
        message = "a scan has no date, so the laboratory values cannot be joined to it."
        study.problems.add(*(Place(patient=one).problem("date", message, remedy) for one in sorted(unplaced)))


def _check_kinds_of_date(study: Study) -> None:
    drawn = (one.when for test in study.labs.values() for own in test.values() for one in own)
    scanned = (time.when for times in study.visit_times.values() for time in times.values())
    if len({when.is_calendar for when in (*drawn, *scanned) if when}) > 1:
        message = "Of the laboratory values and the scans, one has dates and the other counts of days."
        raise WHOLE_STUDY.error("date", message, "Write the same kind in both.")


def _value_at(
    results: Sequence[Result], scan: VisitTime | None, after: VisitTime | None, oldest: int
) -> float:
    """The mean of the latest day's results by the scan, at most `oldest` days old and later than `after`."""
    if scan is None:
        return np.nan
    since = after.when.day if after and after.when else -np.inf
    by_age: dict[int, list[float]] = {}
    for one in results:
        if one.when and scan.when:
            age = _age_days(one.when, scan.when)
            if 0 <= age <= oldest and _last_day(one.when) > since:
                by_age.setdefault(age, []).append(one.value)
        elif one.timepoint == scan.timepoint:
            by_age.setdefault(0, []).append(one.value)
    return fmean(by_age[min(by_age)]) if by_age else np.nan


def _age_days(sample: When, scan: When) -> int:
    """The fewest days by which the sample precedes the scan. It is negative if the sample may be later."""
    return scan.day - _START_OF_MONTH_DAYS * scan.is_month_only - _last_day(sample)


def _last_day(when: When) -> int:
    return when.day + _REST_OF_MONTH_DAYS * when.is_month_only


def lab_matching(study: Study, table: LesionTable) -> LabMatching | None:
    """How the values of the table's tests were matched to its patients' visits, if any were."""
    by_date = {
        bool(one.when and scan.when)
        for known in (*study.earlier, study)
        for patient in table.patients
        for scan in known.visit_times.get(patient, {}).values()
        for name in table.lab_names
        for one in study.labs[name].get(patient, ())
        if (one.when and scan.when) or one.timepoint == scan.timepoint
    }
    if len(by_date) == 1:
        return "date" if True in by_date else "timepoint"
    return "both" if by_date else None


def with_lab_values(table: LesionTable, study: Study, names: Sequence[str]) -> LesionTable:
    """Add the named tests to the lesion table, at baseline and at each follow-up so far."""
    if not names:
        return table
    last = last_visits(study)

    def history(patient: str, name: str) -> tuple[float, ...]:
        first, later = study.lab_values[name].get(patient, _UNKNOWN)
        before = last[patient].lab_values[name].get(patient, _UNKNOWN)[1] if patient in last else first
        course = (one.lab_values[name].get(patient, _UNKNOWN)[1] for one in study.earlier)
        return first, later, before, *course

    values = np.array([[history(patient, name) for name in names] for patient in table.patients])
    return table.with_labs(names, values.transpose(2, 0, 1))


def usable_labs(study: Study, patients: Sequence[str]) -> list[str]:
    """The tests that enough of these patients have had by this follow-up. What is missing is noted."""
    usable, rare, gaps = [], [], []
    seen = np.array([[visit in study.visit_times.get(one, ()) for visit in Visit] for one in patients])
    for name, values in study.lab_values.items():
        known = ~np.isnan([values.get(patient, _UNKNOWN) for patient in patients])
        _refuse_late_samples(study, name, patients, seen, known)
        if known.sum(axis=0).max() < LEAST_PATIENTS:
            rare.append(name)
            continue
        usable.append(name)
        counts = zip(Visit, (seen & ~known).sum(axis=0).tolist(), strict=True)
        gaps += [f"{name} at {visit.word} ({count})" for visit, count in counts if count]
    if rare:
        words = f"Laboratory tests that under {LEAST_PATIENTS} patients had in time for a scan are not used"
        remedy = "Check their dates, and [labs] max_age_days."
        study.problems.add(WHOLE_STUDY.doubt("rare-lab", f"{words}: {listing(rare)}.", remedy))
    if gaps:
        study.problems.note(
            "imputed", f"Missing laboratory values take the training median: {listing(gaps)}."
        )
    return usable


def _refuse_late_samples(study: Study, name: str, patients: Sequence[str], seen: Bools, known: Bools) -> None:
    """Stop the study if most patients lack a test at a visit because it was drawn just after the scan.

    That happens where blood is drawn on the first day of each cycle.
    """

    def is_just_after(patient: str, visit: Visit) -> bool:
        scan, results = study.visit_times[patient][visit].when, study.labs[name].get(patient, ())
        ages = (_age_days(one.when, scan) for one in results if scan and one.when)
        return any(-JUST_AFTER_DAYS <= age < 0 for age in ages)

    for visit in Visit:
        lacking = list(compress(patients, seen[:, visit] & ~known[:, visit]))
        late = sum(is_just_after(patient, visit) for patient in lacking)
        if 2 * len(lacking) > seen[:, visit].sum() and 2 * late > len(lacking):
            message = (
                f"Most patients have no {name} at {visit.word}, because their blood was drawn just after the "
                "scan. So the base model would lack it there, and the images could get its credit."
            )
            remedy = (
                "If those results are at hand when the model is used, replace the 'date' column of the labs "
                "table with a 'timepoint' column that names each sample's visit. Otherwise remove those "
                "rows, or list the test in [columns] ignore."
            )
            study.problems.add(WHOLE_STUDY.problem("late-lab", message, remedy))
