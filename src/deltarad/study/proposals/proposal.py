"""One row of `proposals.csv`: what is proposed of one lesion at one visit, and what a person decided."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from deltarad.arrays import Point
from deltarad.cohort.lesion_table import State
from deltarad.criteria.readings import Role
from deltarad.errors import InputError, Place, lesion_called
from deltarad.study.visits import Timepoint, timepoint_key

PROPOSALS_TABLE, PROPOSALS_FOLDER = "proposals.csv", "proposals"
DOUBTFUL = 0.5
# A spreadsheet may round a centre, to whole millimetres at worst.
_SAME_CENTRE_MM, _UNCHANGED_MM, _SAME_LESION_MM = 1.0, 0.1, 10.0
_FOLLOWS = re.compile(r"\((-?\d+) (-?\d+) (-?\d+)\) (.+)")


class Finding(StrEnum):
    MATCHED = "matched"
    PROPOSED = "proposed"
    VANISHED = "vanished"
    MERGED = "merged"
    NEW = "new"
    NOT_FOUND = "not found"


class Decision(StrEnum):
    UNDECIDED = ""
    ACCEPTED = "accepted"
    REJECTED = "rejected"


STATES = {
    Finding.VANISHED: State.VANISHED,
    Finding.MERGED: State.MERGED,
    Finding.NOT_FOUND: State.NOT_EVALUATED,
}
"""What the findings without an outline mean, once they are accepted."""


@dataclass(frozen=True)
class Proposal:
    patient: str
    timepoint: str
    lesion: str
    finding: Finding
    matches: str = ""
    """The lesion's name at the visit where it was first outlined. Empty at that visit itself."""
    centre_mm: Point | None = None
    """Of the outline as it was proposed, or where a lesion without one should have been."""
    mask: str = ""
    """The proposed outline's file, from the study's folder. Empty where the user's own mask serves."""
    doubt: float | None = None
    decision: Decision = Decision.UNDECIDED
    reason: str = ""
    role: Role | None = None
    organ: str = ""
    label: str = ""
    """The lesion of the user's own mask that this row renames or stands in for."""
    method: str = ""
    """How the outline or the pairing was made: `line`, `click`, `registration` or `brush`."""
    voxels: int | None = None
    """Of the outline as the network proposed it. With the centre, it shows whether someone edited it."""
    mark: str = ""
    """The coordinates of the user's mark, so that a moved mark is noticed."""
    reader: str = ""
    scan: str = ""
    """The image that it was made on, as `VisitScan.key` names it."""
    checksum: str = ""
    """Of that image's contents, so that a scan that is replaced under the same name is noticed."""
    follows: str = ""
    """The centre and the name of the earlier lesion that it was matched to, as they were then."""
    line: int | None = field(default=None, compare=False)
    """Its row in the table, once it has been read from there."""

    @property
    def name(self) -> str:
        """What the study calls the lesion, if this is accepted."""
        return self.matches or self.lesion

    @property
    def visit_key(self) -> Timepoint:
        return timepoint_key(self.timepoint)

    @property
    def key(self) -> tuple[str, Timepoint, str, str]:
        """No two rows share it."""
        return self.patient, self.visit_key, self.name.casefold(), self.label.casefold()

    @property
    def place(self) -> Place:
        return Place(PROPOSALS_TABLE, self.line, self.patient)

    @property
    def state(self) -> State:
        return STATES.get(self.finding, State.MEASURED)

    @property
    def has_mask(self) -> bool:
        """A row that was changed to `vanished` may still name the outline that was proposed."""
        return bool(self.mask) and self.state is State.MEASURED

    @property
    def is_undecided(self) -> bool:
        return self.decision is Decision.UNDECIDED

    @property
    def is_accepted(self) -> bool:
        return self.decision is Decision.ACCEPTED

    @property
    def is_rejected(self) -> bool:
        return self.decision is Decision.REJECTED

    @property
    def is_doubtful(self) -> bool:
        return (self.doubt or 0) >= DOUBTFUL

    @property
    def changes_nothing(self) -> bool:
        """Whether it only confirms the user's own label, and so needs no decision."""
        is_same_name = self.label.casefold() == self.name.casefold()
        return is_same_name and not self.mask and self.finding in (Finding.MATCHED, Finding.NEW)

    def other_scan(self) -> InputError:
        message = (
            f"{lesion_called(self.name)} at {self.timepoint} was judged on a scan that is no longer listed "
            "there."
        )
        remedy = (
            "If the scan has only been renamed, empty this row's 'scan' cell. If it is another scan, remove "
            "the row and run `deltarad track`."
        )
        return self.place.error("other-scan", message, remedy)

    @property
    def rests_on_its_scan(self) -> bool:
        """A row that only renames a lesion rests on the user's mask instead."""
        return self.has_mask or not self.label

    @property
    def holds_its_scan(self) -> bool:
        """Whether it was accepted on a recorded scan, which must therefore be checked."""
        return self.is_accepted and self.rests_on_its_scan and bool(self.checksum)

    @property
    def lacks_grounds(self) -> bool:
        """Whether it fails to record its scan or its earlier lesion, so that a change would go unnoticed."""
        return (self.rests_on_its_scan and not self.checksum) or bool(self.matches and not self.followed_mm)

    def is_of_another_scan(self, checksum: str) -> bool:
        return self.rests_on_its_scan and self.checksum not in ("", checksum)

    def replaced_scan(self) -> InputError:
        message = (
            f"the scan at {self.timepoint} has changed since {lesion_called(self.name)} was judged on it."
        )
        remedy = (
            "If it is another scan, remove this visit's rows. If the same scan was only saved again, empty "
            "their 'checksum' cells. Then run `deltarad track`."
        )
        return self.place.error("replaced-scan", message, remedy)

    def reopened(self, reason: str) -> "Proposal":
        return replace(self, decision=Decision.UNDECIDED, doubt=1.0, reason=reason)

    def following(self, centroid_mm: tuple[float, ...]) -> "Proposal":
        """Record where the lesion that it matches lies at its first visit."""
        return replace(self, follows=f"({' '.join(str(round(one)) for one in centroid_mm)}) {self.matches}")

    @property
    def followed_mm(self) -> tuple[float, ...] | None:
        """The centre that `following` recorded, unless a person has since changed `matches`."""
        found = _FOLLOWS.fullmatch(self.follows)
        is_valid = found and found[4].casefold() == self.matches.casefold()
        return tuple(map(float, found.groups()[:3])) if found and is_valid else None

    def is_as_proposed(self, voxels: int, centroid_mm: tuple[float, ...]) -> bool:
        """Whether an outline of this size and place is the one that the network proposed."""
        centre = self.centre_mm or (math.inf,) * 3
        return voxels == self.voxels and math.dist(centroid_mm, centre) < _SAME_CENTRE_MM

    def is_about(self, centroid_mm: tuple[float, ...], long_axis_mm: float) -> bool:
        """Whether a lesion of the user's mask is still the one that this row was made for.

        It may have been touched up since, unless the row has a copy of it, joined to its other pieces.
        """
        if self.centre_mm and self.has_mask and self.method == "registration":
            return math.dist(centroid_mm, self.centre_mm) < _UNCHANGED_MM
        return is_still_at(self.centre_mm, centroid_mm, long_axis_mm)


def is_still_at(
    recorded_mm: tuple[float, ...] | None, centroid_mm: tuple[float, ...], long_axis_mm: float
) -> bool:
    """Whether a lesion, which may have been touched up, is the one whose centre was recorded, if any was."""
    return recorded_mm is None or math.dist(centroid_mm, recorded_mm) < max(_SAME_LESION_MM, long_axis_mm / 2)


def by_patient(proposals: Iterable[Proposal]) -> dict[str, list[Proposal]]:
    rows: dict[str, list[Proposal]] = {}
    for one in proposals:
        rows.setdefault(one.patient, []).append(one)
    return rows


def of_kept_lesions(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Those that do not follow a lesion whose first outline was rejected."""
    firsts = [one for one in proposals if not (one.matches or one.label)]
    gone = {(one.patient, one.name.casefold()) for one in firsts if one.is_rejected}
    gone -= {(one.patient, one.name.casefold()) for one in firsts if not one.is_rejected}
    return [one for one in proposals if (one.patient, one.matches.casefold()) not in gone]


def standing(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Those of the kept lesions that are not rejected."""
    # The pieces of a split lesion share one mask, which is wrong once any piece is rejected.
    broken = {one.mask for one in proposals if one.is_rejected and one.label}
    return [
        replace(one, mask="") if one.mask in broken and one.label else one
        for one in of_kept_lesions(proposals)
        if not one.is_rejected
    ]
