"""What a command says of a study, beside its files."""

from collections.abc import Sequence

from deltarad.cohort.cohort import Cohort
from deltarad.criteria.course import ResponseResults
from deltarad.errors import listing
from deltarad.execution.progress import log
from deltarad.report.blocks import Answer
from deltarad.settings.study import Settings

REMARKS_SHOWN = 5


def announce(cohort: Cohort) -> None:
    for reason in sorted(set(cohort.excluded.values())):
        patients = sorted(patient for patient, given in cohort.excluded.items() if given == reason)
        log.warning(f"Excluded, {reason} ({len(patients)}): {listing(patients, most=5)}.")
    for note in cohort.notes:
        log.info(note)
    if cohort.response:
        announce_remarks(cohort.response, said=cohort.notes)
    for item in cohort.acquisition:
        if item.changed:
            log.info(
                f"{item.name} changed between the visits ({len(item.changed)}): {listing(item.changed)}."
            )


def announce_remarks(results: ResponseResults, *, said: Sequence[str]) -> None:
    """Log the first of the remarks on the measurements, leaving out those that were `said` already."""
    unsaid = [remark for remark in results.remarks if remark not in said]
    for remark in unsaid[:REMARKS_SHOWN]:
        log.warning(remark)
    if (rest := len(unsaid) - REMARKS_SHOWN) > 0:
        log.warning(f"The report lists {rest} more remarks on the measurements.")


def announce_answer(answer: Answer, settings: Settings) -> None:
    log.info(("On synthetic data: " if settings.report.synthetic else "") + answer.sentence)
