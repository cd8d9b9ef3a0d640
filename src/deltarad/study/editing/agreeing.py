"""Recording that a person has looked at a doubt, and found nothing to mend."""

from pathlib import Path

from deltarad.errors import Severity
from deltarad.study.editing.entries import CHANGED
from deltarad.study.editing.log import log_decision
from deltarad.study.overview.standing import LOOKED, Standing, doubt_text
from deltarad.tables.rewriting.changes import Outdated


def agree_with_doubt(folder: Path, who: str, standing: Standing, message: str) -> None:
    """Log that a doubt was reviewed, which clears it from the patient list but not the report."""
    doubts = [one for one in standing.notes if one.severity is Severity.DOUBT and one.message == message]
    if not doubts:
        raise Outdated(CHANGED)
    log_decision(folder, who, standing.entry.patient, LOOKED, doubt_text(standing.entry, doubts[0]))
