"""Tracking one patient: from their scans, marks and earlier rows to the rows that are lacking."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from deltarad.commands.track.held_scans import HeldScans
from deltarad.commands.track.pairing import Draft, match_sightings, seek_lesions
from deltarad.commands.track.renewal import Renewal, with_known_names
from deltarad.commands.track.sightings import (
    Sighting,
    check_one_mark_each,
    doubted_if_repeated,
    free_name,
    marked_sighting,
    proposed_sighting,
    without_repeats,
)
from deltarad.criteria.readings import Role
from deltarad.errors import lesion_called
from deltarad.study.lesions.visit_scans import ListedVisit
from deltarad.study.proposals.following import OUTLINED_ANEW, follows_another
from deltarad.study.proposals.marks import Mark
from deltarad.study.proposals.proposal import Finding, Proposal, standing
from deltarad.study.proposals.saving import as_proposed, mask_content
from deltarad.tracking.matching import Match


@dataclass(frozen=True)
class PatientWork:
    visits: Sequence[ListedVisit]
    marks: Sequence[Mark]
    rows: Sequence[Proposal]
    """The patient's present rows of `proposals.csv`."""
    is_outdated: bool = True
    """Whether a scan, mask or mark has changed since the undecided rows were proposed."""
    edited: Collection[object] = ()
    """The keys of the rows whose cells someone has changed."""

    @property
    def patient(self) -> str:
        return self.visits[0].patient


@dataclass
class PatientProposals:
    added: list[tuple[Proposal, bytes | None]] = field(default_factory=list)
    """Each new row, with the content of its mask's file."""
    removed: list[Proposal] = field(default_factory=list)
    """Rows that are outdated, and that nobody has edited."""
    revised: list[Proposal] = field(default_factory=list)
    """Rows whose outlines stay, but that must be decided on again, or that lacked a checksum or `follows`."""


def track_patient(work: PatientWork, held: HeldScans) -> PatientProposals:
    """Propose what is lacking at each visit. Each lesion is sought from the visit that first showed it."""
    check_one_mark_each(work.marks)
    proposals, known = PatientProposals(), dict[str, Sighting]()
    for visit in (visit for visit in work.visits if visit.scans):
        tracker = _VisitTracker(work, visit, known, held, proposals)
        for draft in tracker.drafts():
            row, outline = replace(draft.row, checksum=held.checksum(draft.scan)), draft.outline
            if first := known.get(row.matches.casefold()):
                row = row.following(first.outline.centroid_mm)
            content = mask_content(held.whole(draft.scan), outline) if outline else None
            # The joined pieces of a split lesion are still the user's own outline.
            proposals.added.append((as_proposed(row, outline) if outline and not row.label else row, content))
        known |= {one.row.name.casefold(): one for one in without_repeats(tracker.firsts)}
    return proposals


class _VisitTracker:
    """`known` has the lesions of earlier visits by lower-case name, and `firsts` gathers this visit's."""

    def __init__(
        self,
        work: PatientWork,
        visit: ListedVisit,
        known: dict[str, Sighting],
        held: HeldScans,
        proposals: PatientProposals,
    ) -> None:
        self._visit, self._known, self._held, self._is_first = visit, known, held, visit is work.visits[0]
        rows = [row for row in work.rows if row.visit_key == visit.key]
        self._marks = with_known_names([mark for mark in work.marks if mark.visit_key == visit.key], rows)
        self._renewal = Renewal(visit, self._marks, held, work.edited, is_outdated=work.is_outdated)
        # The keys of the rows whose first lesion is gone or elsewhere. No lesion may merge into those.
        self._astray: set[object] = set()
        self._rows = [row for row in rows if self._is_kept(row, work.rows, proposals)]
        kept = {row.key for row in self._rows}
        self._standing = [row for row in standing(work.rows) if row.key in kept]
        self._names = {*known, *(row.name.casefold() for row in work.rows if row not in proposals.removed)}
        self._names |= {mark.lesion.casefold() for mark in self._marks}
        self.firsts: list[Sighting] = []

    def _is_kept(self, row: Proposal, rows: Sequence[Proposal], proposals: PatientProposals) -> bool:
        """Whether a present row stays. One that is outdated is added to the removed or the revised."""
        first = self._known.get(row.matches.casefold())
        has_strayed = first is not None and follows_another(
            row, first.outline, [one for one in rows if one.key == first.row.key]
        )
        if self._renewal.is_due(row) or (has_strayed and self._renewal.is_made_by_tracking(row)):
            proposals.removed.append(row)
            return False
        if has_strayed or (row.matches and not first):
            self._astray.add(row.key)
        if (revised := self._revised(row, first, has_strayed=has_strayed)) != row:
            proposals.revised.append(revised)
        return True

    def _revised(self, row: Proposal, first: Sighting | None, *, has_strayed: bool) -> Proposal:
        """A row that stays, with its present scan and first lesion recorded."""
        revised = row if row.is_rejected else self._renewal.on_present_scan(row)
        if first and (has_strayed or not row.followed_mm):
            revised = revised.following(first.outline.centroid_mm)
        return revised.reopened(OUTLINED_ANEW) if has_strayed else revised

    def drafts(self) -> Iterator[Draft]:
        settled, loose = self._present()
        self.firsts += [one for one in settled if one.row.name.casefold() not in self._known]
        named = [one for one in loose if one.row.mark and one.row.lesion.casefold() in self._known]
        for one in named:
            name = self._known[one.row.lesion.casefold()].row.name
            yield Draft(replace(one.row, lesion=name, matches=name), one.scan, one.outline)
        yield from self._paired([*settled, *named], [one for one in loose if one not in named])

    def _paired(self, settled: list[Sighting], loose: list[Sighting]) -> Iterator[Draft]:
        """Pair the loose outlines with the known lesions. Those left over are first seen here."""
        lacking = self._unanswered(settled)
        later = [one for one in loose if one.row.role is not Role.NEW or self._was_new(one)]
        fates, unpaired = match_sightings(self._visit, lacking, later, self._held)
        present = [one for one in (*settled, *loose) if one.row.key not in self._astray]
        yield from self._of_known(lacking, fates, present)
        for one in (one for one in loose if one in unpaired or one not in later):
            yield from self._of_first(one, unpaired.get(one, []))

    def _unanswered(self, settled: list[Sighting]) -> list[Sighting]:
        """The known lesions that have no outline, state or row at this visit."""
        answered = {one.row.name.casefold() for one in settled} | set(self._visit.states)
        answered |= {row.name.casefold() for row in self._rows if not (row.is_rejected and row.label)}
        return [one for name, one in self._known.items() if name not in answered]

    def _was_new(self, one: Sighting) -> bool:
        return one.row.lesion.casefold() in self._known

    def _present(self) -> tuple[list[Sighting], list[Sighting]]:
        """The visit's outlines: those whose lesion is settled, and those that are still to be paired."""
        settled = [proposed_sighting(self._visit, row, self._held) for row in self._standing if row.has_mask]
        by_label, loose = {row.label.casefold(): row for row in (*self._rows, *self._standing)}, []
        for one in self._renewal.drawn:
            self._names.add(label := one.row.label.casefold())
            row = by_label.get(label)
            if row is None:
                loose.append(one)
            elif row.is_rejected:
                settled.append(one)
            elif row.finding in (Finding.MATCHED, Finding.NEW) and not row.mask:
                settled.append(replace(one, row=row))
        for one in self._marked({one.row.name.casefold() for one in (*settled, *loose)}):
            loose.append(doubted_if_repeated(one, [*settled, *loose]))
        return settled, loose

    def _marked(self, outlined: set[str]) -> Iterator[Sighting]:
        done = {row.mark for row in self._rows}
        for mark in (mark for mark in self._marks if mark.text not in done):
            if mark.lesion.casefold() in outlined | {row.name.casefold() for row in self._standing}:
                message = (
                    f"{lesion_called(mark.lesion)} already has a mask, or an outline that someone made or "
                    "edited."
                )
                remedy = (
                    "Remove the mark, or undo any change to it: a role or an organ can be changed in "
                    "proposals.csv. To outline from the mark, reject the lesion's row there."
                )
                raise mark.place.error("mark", message, remedy)
            yield marked_sighting(self._visit, mark, self._held)

    def _of_known(
        self, lacking: list[Sighting], fates: dict[Sighting, list[Draft]], present: list[Sighting]
    ) -> Iterator[Draft]:
        unseen = []
        for first in lacking:
            drafts = fates.get(first, [])
            is_seen = bool(drafts) and drafts[0].row.finding not in (Finding.VANISHED, Finding.NOT_FOUND)
            if is_seen:
                yield from drafts
            # A state for the whole visit explains any lesion, and masks need not show a non-target again.
            elif "" not in self._visit.states and (self._is_sought or first.row.role is not Role.NON_TARGET):
                unseen.append(first)
        for draft in seek_lesions(self._visit, unseen, present, self._held):
            yield draft if self._is_sought else _not_outlined(draft)

    @property
    def _is_sought(self) -> bool:
        return self._visit.awaits_outlines or not any(scan.drawn for scan in self._visit.scans)

    def _of_first(self, one: Sighting, as_new: Sequence[Match]) -> Iterator[Draft]:
        """An outline of a lesion that no earlier visit has. `as_new` is what matching made of it."""
        name = one.row.lesion
        if not name or name.casefold() in self._known:
            name = free_name(self._names, "" if self._is_first else "new ")
            self._names.add(name)
        finding = one.row.finding if self._is_first else Finding.NEW
        x, y, z = one.outline.centroid_mm
        one = one.with_row(lesion=name, finding=finding, centre_mm=(x, y, z))
        self.firsts.append(one)
        if one.row.mark:
            yield Draft(one.row, one.scan, one.outline)
        elif not self._is_first:
            # Of several earlier scans, one that shows its place is enough.
            doubt, reason = min(((match.doubt, match.reason) for match in as_new), default=(0.0, ""))
            yield Draft(replace(one.row, method="registration", doubt=doubt, reason=reason), one.scan)


def _not_outlined(draft: Draft) -> Draft:
    """The reader outlined this visit and left the lesion out, so whatever is still there is only a doubt."""
    if draft.row.finding is not Finding.PROPOSED:
        return draft
    reason = "It is not outlined, but something is still at its place. Check that it was not forgotten."
    doubt = 1 - min(draft.row.doubt or 0, 0.5)
    return Draft(replace(draft.row, finding=Finding.VANISHED, doubt=doubt, reason=reason), draft.scan)
