"""Repairing decided outlines that no longer fit the patient's scans or masks."""

from collections.abc import Sequence
from dataclasses import replace

from deltarad.errors import InputError, Problems
from deltarad.features.scan import scan_checksum
from deltarad.study.lesions.visit_scans import ListedVisit, VisitScan, list_visits
from deltarad.study.overview.roster import Entry, Roster
from deltarad.study.proposals.proposal import Proposal


def keep_on_moved_scan(entry: Entry, roster: Roster, at: int) -> Entry:
    """Point the decisions made on proposal `at`'s scan to the scan that its visit has now."""
    assert roster.files is not None
    chosen = _proposal_at(entry, at)
    scan = _scan_meant(
        chosen, entry.proposals, list_visits(roster.files, Problems())[0].get(entry.patient, [])
    )
    checksum = scan_checksum(scan.request, roster.settings.extraction.modality)
    moved = (
        replace(one, scan=scan.key, checksum=checksum)
        if (one.visit_key, one.scan) == (chosen.visit_key, chosen.scan)
        else one
        for one in entry.proposals
    )
    return replace(entry, proposals=tuple(moved))


def _scan_meant(chosen: Proposal, proposals: Sequence[Proposal], visits: Sequence[ListedVisit]) -> VisitScan:
    """The scan that the proposal names, or else the one that has taken its place."""
    scans = [scan for visit in visits if visit.key == chosen.visit_key for scan in visit.scans]
    known = {one.scan for one in proposals if one.visit_key == chosen.visit_key}
    named = [scan for scan in scans if scan.key == chosen.scan]
    meant = named or [scan for scan in scans if len(scans) == 1 or scan.key not in known]
    if len(meant) != 1:
        raise InputError(f"It is not clear which scan at {chosen.timepoint} is meant. Outline it afresh.")
    return meant[0]


def reopen_visit(entry: Entry, at: int) -> Entry:
    """Remove every proposal of proposal `at`'s visit. Their masks are kept, so that it can be undone."""
    key = _proposal_at(entry, at).visit_key
    # The name of a lesion that was first outlined here may next be given to another.
    firsts = {one.name.casefold() for one in entry.proposals if one.visit_key == key and _is_first(one)}
    kept = (one for one in entry.proposals if one.visit_key != key and one.matches.casefold() not in firsts)
    return replace(entry, proposals=tuple(kept))


def _is_first(proposal: Proposal) -> bool:
    return not (proposal.matches or proposal.label)


def _proposal_at(entry: Entry, at: int) -> Proposal:
    if not 0 <= at < len(entry.proposals):
        raise InputError("This patient has no such outline.")
    return entry.proposals[at]
