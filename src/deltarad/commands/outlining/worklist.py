"""Which patients wait for a reader, told from the tables alone."""

from deltarad.commands.outlining.reading import Reader
from deltarad.study.lesions.visit_scans import ListedVisit
from deltarad.study.proposals.proposal import Proposal, standing


def waiting_patients(reader: Reader, after: int = 0) -> list[str]:
    """The patients with undecided or missing outlines: most doubtful first, then from `after` on."""
    proposals, doubts = reader.proposals().by_patient, {}
    listed = list(reader.listing().visits.items())
    for patient, visits in (*listed[after:], *listed[:after]):
        rows = standing(proposals.get(patient, []))
        undecided = [row.doubt or 0 for row in rows if row.is_undecided and not row.changes_nothing]
        if undecided or _lacks_outlines(visits, rows):
            doubts[patient] = max(undecided, default=0)
    return sorted(doubts, key=lambda patient: -doubts[patient])


def _lacks_outlines(visits: list[ListedVisit], rows: list[Proposal]) -> bool:
    earlier: set[str] = set()
    for visit in visits:
        names = {row.name.casefold() for row in rows if row.visit_key == visit.key} | set(visit.states)
        if visit.awaits_outlines and "" not in names and (not names or earlier - names):
            return True
        earlier |= names - {""}
    return False
