"""Which of a visit's rows to propose again. A person's edits are never among them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from deltarad.commands.track.held_scans import HeldScans
from deltarad.commands.track.sightings import Sighting, drawn_sightings, proposed_sighting
from deltarad.features.diameters import measure_diameters
from deltarad.study.lesions.scan_rows import study_path
from deltarad.study.lesions.visit_scans import ListedVisit
from deltarad.study.proposals.marks import Mark
from deltarad.study.proposals.proposal import Finding, Proposal

_MOVED_MARK_MM = 15.0


def with_known_names(marks: Sequence[Mark], rows: Sequence[Proposal]) -> list[Mark]:
    """A mark without a name keeps the one that it was given before, even if it has been moved a little."""
    texts, named = {mark.text for mark in marks}, []
    names = {row.mark: row.name for row in rows if row.mark}
    left = [row for row in rows if row.mark and row.mark not in texts and row.centre_mm]
    for mark in marks:
        middle = np.mean(mark.points, axis=0).tolist()
        distances = [math.dist(middle, row.centre_mm or ()) for row in left]
        name = mark.lesion or names.get(mark.text, "")
        if not name and min(distances, default=math.inf) < _MOVED_MARK_MM:
            name = left.pop(int(np.argmin(distances))).name
        named.append(replace(mark, lesion=name))
    return named


class Renewal:
    """`edited` has the keys of the rows whose cells someone has changed."""

    def __init__(
        self,
        visit: ListedVisit,
        marks: Sequence[Mark],
        held: HeldScans,
        edited: Collection[object],
        *,
        is_outdated: bool,
    ) -> None:
        self._visit, self._held, self._edited, self._is_outdated = visit, held, edited, is_outdated
        self._marks = {mark.lesion.casefold(): mark.text for mark in marks}

    @cached_property
    def drawn(self) -> list[Sighting]:
        return list(drawn_sightings(self._visit, self._held))

    def on_present_scan(self, row: Proposal) -> Proposal:
        """Give a row that stays its scan's checksum. If the scan was replaced, refuse or doubt the row."""
        checked = replace(row, checksum=self._present_checksum(row))
        if not row.is_of_another_scan(checked.checksum):
            return checked
        if row.is_accepted:
            raise row.replaced_scan()
        return checked.reopened("The scan has changed since this was edited.")

    def _present_checksum(self, row: Proposal) -> str:
        """That of the row's scan as it now is, or the row's own if it rests on no listed scan."""
        scan = self._visit.scan_called(row.scan) if row.rests_on_its_scan else None
        return self._held.checksum(scan) if scan else row.checksum

    def is_made_by_tracking(self, row: Proposal) -> bool:
        """Whether proposing it again would lose no mark's outline, and nothing that a person drew."""
        if row.is_rejected or not row.has_mask:
            return True
        return row.method == "registration" and not row.mark and self._has_its_outline(row)

    def is_due(self, row: Proposal) -> bool:
        is_marked_anew = not row.label and self._marks.get(row.name.casefold(), row.mark) != row.mark
        if row.label and self._is_of_another_outline(row):
            return True
        if row.is_rejected:
            return is_marked_anew or self._was_sought_on_another_scan(row)
        if not (row.mark or row.method == "registration"):
            return False
        if row.has_mask and not study_path(self._held.folder, row.mask).exists():
            return True
        is_stale = is_marked_anew or self._is_drawn_since(row) or self._is_open(row)
        return is_stale and self._has_its_outline(row)

    def _was_sought_on_another_scan(self, row: Proposal) -> bool:
        return bool(row.matches and row.checksum) and row.is_of_another_scan(self._present_checksum(row))

    def _is_open(self, row: Proposal) -> bool:
        """Whether it is undecided and unedited, and what it was made from may have changed."""
        # A merging also rests on the visit's other outlines, which may have been rejected since.
        is_outdated = self._is_outdated or row.finding is Finding.MERGED
        return is_outdated and row.is_undecided and row.key not in self._edited

    def _is_of_another_outline(self, row: Proposal) -> bool:
        """Whether the user's mask has changed under a proposed pairing."""
        own = next((one for one in self.drawn if one.row.label.casefold() == row.label.casefold()), None)
        if row.method != "registration" and (row.has_mask or not row.centre_mm):
            return False
        return not (own and row.is_about(own.outline.centroid_mm, measure_diameters(own.outline).long_mm))

    def _is_drawn_since(self, row: Proposal) -> bool:
        """Whether the user has given a mask of their own for the same lesion, which then counts."""
        if not (row.has_mask and self.drawn and self._visit.scan_called(row.scan)) or row.label:
            return False
        proposed = proposed_sighting(self._visit, row, self._held)
        here = (one.outline for one in self.drawn if one.scan == proposed.scan)
        return any(proposed.outline.is_same_lesion(outline) for outline in here)

    def _has_its_outline(self, row: Proposal) -> bool:
        """Whether nobody has edited the outline that was proposed, if there is one."""
        if not row.has_mask or row.label or self._visit.scan_called(row.scan) is None:
            return True
        outline = proposed_sighting(self._visit, row, self._held).outline
        return row.is_as_proposed(int(outline.inside.sum()), outline.centroid_mm)
