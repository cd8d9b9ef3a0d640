"""A reader's decisions, as changes to the patient's rows of `proposals.csv`."""

from dataclasses import dataclass, field, replace

from deltarad.cohort.lesion_table import State
from deltarad.commands.outlining.case import Case, Entry, rows_for
from deltarad.commands.outlining.edits import Describe, Pair, Verdict
from deltarad.commands.outlining.measuring import is_node
from deltarad.criteria.readings import LYMPH_NODE, Role
from deltarad.errors import InputError, lesion_called, lesion_title
from deltarad.study.lesions.visit_scans import ListedVisit
from deltarad.study.proposals.proposal import Decision, Finding, Proposal

_STATES = {"vanished": Finding.VANISHED, "merged": Finding.MERGED, "not evaluated": Finding.NOT_FOUND}
# An empty cell would leave the organ that the scans table gives.
_NO_NODE = "extranodal"


@dataclass(frozen=True)
class Change:
    """The rows of proposals to `put` in place of those with their keys, and those to remove."""

    lesion: str
    detail: str
    put: list[Proposal]
    removed: list[Proposal] = field(default_factory=list)

    def applied_to(self, rows: list[Proposal]) -> list[Proposal]:
        gone = {row.key for row in (*self.removed, *self.put)}
        return [*(row for row in rows if row.key not in gone), *self.put]


def decide(case: Case, edit: Verdict | Pair | Describe) -> Change:
    """Work out the change to the patient's proposals that a decision makes, without saving it."""
    if not case.course(edit.lesion):
        raise InputError(f"This patient has no {lesion_called(edit.lesion)}.")
    if isinstance(edit, Describe):
        return _describe(case, edit)
    visit = next((one for one in case.visits if one.timepoint == edit.visit and one.scans), None)
    if visit is None:
        raise InputError(f"This patient has no scan at {edit.visit}.")
    if isinstance(edit, Pair):
        return _pair(case, _outlined(case, edit.lesion, visit), edit.other)
    if edit.action == "new":
        return _call_new(case, _outlined(case, edit.lesion, visit))
    judge = {"accept": _accepted, "reject": _rejected}.get(edit.action)
    rows = judge(case, edit.lesion, visit) if judge else _stated(case, edit.lesion, visit, edit.action)
    return Change(edit.lesion, f"{lesion_called(edit.lesion)} at {visit.timepoint}: {rows[0].finding}", rows)


def _outlined(case: Case, lesion: str, visit: ListedVisit) -> Entry:
    if (entry := case.entry(lesion, visit)) is None or entry.outline is None:
        raise InputError(
            f"{lesion_title(lesion)} has no outline at {visit.timepoint}. Draw a line across it first."
        )
    return entry


def _accepted(case: Case, lesion: str, visit: ListedVisit) -> list[Proposal]:
    if (entry := case.entry(lesion, visit)) is None or entry.state is State.MEASURED:
        _outlined(case, lesion, visit)
    return [replace(row, decision=Decision.ACCEPTED) for row in rows_for(case, lesion, visit)]


def _rejected(case: Case, lesion: str, visit: ListedVisit) -> list[Proposal]:
    if (entry := case.entry(lesion, visit)) is None or not entry.rows:
        raise InputError(
            f"Nothing is proposed for {lesion_called(lesion)} at {visit.timepoint}, and your own masks are "
            "never changed. To keep a lesion out of the models, make it a non-target."
        )
    return [replace(row, decision=Decision.REJECTED) for row in entry.rows]


def _stated(case: Case, lesion: str, visit: ListedVisit, state: str) -> list[Proposal]:
    """The rows that record a lesion as vanished, merged or not evaluated at this visit."""
    if case.visits.index(visit) <= case.visits.index(case.course(lesion)[0].visit):
        raise InputError(f"A lesion can be {state} only after the visit where it was first seen.")
    others = _beside_merged(case, lesion, visit) if state == "merged" else []
    rows = rows_for(case, lesion, visit)
    return [*(replace(row, finding=_STATES[state], decision=Decision.ACCEPTED) for row in rows), *others]


def _beside_merged(case: Case, lesion: str, visit: ListedVisit) -> list[Proposal]:
    """Rows that mark the visit's new lesions as new, since the study could take one for the merged mass."""
    own = case.entry(lesion, visit)
    masses = [one for one in case.entries if one.visit is visit and one.outline and one is not own]
    new = [one for one in masses if case.role(one.name) is Role.NEW]
    if len(new) == len(masses):
        raise InputError("First outline the merged mass, as the other lesion that it is made of.")
    return [replace(rows_for(case, one.name, visit)[0], role=Role.NEW) for one in new if not one.rows]


def _describe(case: Case, edit: Describe) -> Change:
    """Set a lesion's role, and whether it is a lymph node, at every visit."""
    role = (
        Role.NEW if case.role(edit.lesion) is Role.NEW else Role.TARGET if edit.is_target else Role.NON_TARGET
    )
    entries = [one for one in case.course(edit.lesion) if one.rows or one.label]
    rows = [replace(row, role=role) for one in entries for row in rows_for(case, one.name, one.visit)]
    if edit.is_node != is_node(case, edit.lesion):
        rows = [replace(row, organ=LYMPH_NODE if edit.is_node else _NO_NODE) for row in rows]
    return Change(
        edit.lesion, f"{lesion_called(edit.lesion)}: {role}, {'a' if edit.is_node else 'no'} lymph node", rows
    )


def _call_new(case: Case, entry: Entry) -> Change:
    if entry.visit is case.visits[0]:
        raise InputError("A lesion can be new only at a follow-up.")
    is_first = case.course(entry.name)[0] is entry
    name = entry.name if is_first else case.unused_name(entry.visit)
    put = [*_renamed(case, entry, name, Decision.ACCEPTED), *_left_behind(case, entry)]
    return Change(
        name, f"{lesion_called(entry.name)} at {entry.visit.timepoint} is {name}", put, list(entry.rows)
    )


def _pair(case: Case, entry: Entry, name: str) -> Change:
    """Give the entry's outline to lesion `name`. If that has an outline here, the two are swapped."""
    course, other = case.course(name), case.entry(name, entry.visit)
    if not course or other is entry or case.visits.index(course[0].visit) >= case.visits.index(entry.visit):
        raise InputError(f"{lesion_title(name)} is not another lesion of an earlier visit.")
    rows_for(case, name, entry.visit)  # which refuses a lesion whose state the scans table gives
    put, removed = (
        _renamed(case, entry, name, Decision.ACCEPTED),
        [*entry.rows, *(other.rows if other else ())],
    )
    removed += [row for row in case.rows if row.is_rejected and row.key[:3] == put[0].key[:3]]
    if other and other.outline:
        put += _renamed(case, other, entry.name, Decision.UNDECIDED)
    elif case.course(entry.name)[0] is entry:
        removed += [row for one in case.course(entry.name) for row in one.rows if row.is_undecided]
    else:
        put += _left_behind(case, entry)
    return Change(name, f"{lesion_called(entry.name)} at {entry.visit.timepoint} is {name}", put, removed)


def _renamed(case: Case, entry: Entry, name: str, decision: Decision) -> list[Proposal]:
    course = case.course(name)
    is_new = not course or course[0].visit is entry.visit
    return [
        replace(
            row,
            lesion=name if is_new else row.label or name,
            matches="" if is_new else name,
            finding=Finding.NEW if is_new else Finding.PROPOSED if row.mask else Finding.MATCHED,
            role=Role.NEW if is_new else case.role(name),
            organ=course[0].organ if course else "",
            decision=decision,
            reason=""
            if decision is Decision.ACCEPTED
            else f"It was paired with {lesion_called(entry.name)} before.",
        )
        for row in rows_for(case, entry.name, entry.visit)
    ]


def _left_behind(case: Case, entry: Entry) -> list[Proposal]:
    """A rejected row for a lesion that has lost its outline, so that the same is not proposed again."""
    if case.course(entry.name)[0] is entry:
        return []
    row = rows_for(case, entry.name, entry.visit)[0]
    named = row.patient, row.timepoint, entry.name, Finding.NOT_FOUND, entry.name
    return [Proposal(*named, decision=Decision.REJECTED, reader=row.reader, scan=row.scan)]
