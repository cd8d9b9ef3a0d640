"""Which scans without a mask are listed, and as which visit.

The outlined scans are numbered among themselves, so the baseline and follow-up that a study compares by
default are outlined ones wherever a patient has two.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

from deltarad.commands.init.finding import FoundScan
from deltarad.commands.init.layout.tree import Placed
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.preference import TIED, fault_of, ranked
from deltarad.commands.init.visits import Numbering, Visits, group_visits
from deltarad.imaging.dicom.technique import REGIONS, Technique

_Visit = list[Placed]
_TO_LIST = "To use it, give it a row in scans.csv."


@dataclass
class Listing:
    """The scans that go into `scans.csv`, and an account of the others."""

    visits: dict[Patient, Visits] = field(default_factory=dict)
    acquisitions: dict[FoundScan, str] = field(default_factory=dict)
    tied: set[FoundScan] = field(default_factory=set)
    """Those that were chosen from several equally good series."""
    unplaced: list[str] = field(default_factory=list)
    left_out: set[FoundScan] = field(default_factory=set)

    def leave_out(self, scan: FoundScan, reason: str) -> None:
        self.left_out.add(scan)
        self.unplaced.append(f"{scan.alone}: this scan has no mask, and {reason}")


def list_scans(patients: Sequence[Patient], outlined: Collection[FoundScan]) -> Listing:
    """List every outlined scan, and one series of each other visit that has a place in the order."""
    listing = Listing()
    numbering = Numbering([one for one in patients if not outlined or _drawn(one.placed, outlined)])
    are_dated, has_folders = _export_traits([scan for patient in patients for scan in patient.scans])
    for patient in patients:
        drawn = _drawn(patient.placed, outlined)
        if not drawn and has_folders and _is_stray(patient):
            listing.leave_out(patient.scans[0], "nothing says whose it is.")
            continue
        visits = group_visits(patient.placed, are_dated=are_dated)
        bare = [visit for visit in visits if not _drawn(visit, outlined)]
        if drawn:
            numbers = _around_outlined(patient, drawn, bare, numbering, listing)
        else:
            numbers = _without_outlines(patient, bare, numbering, listing, may_be_unordered=not outlined)
        if numbers:
            listing.visits[patient] = numbers
        _name_spare_files(patient, numbers, listing)
    return listing


def _drawn(placed: list[Placed], outlined: Collection[FoundScan]) -> list[Placed]:
    return [one for one in placed if one.scan in outlined]


def _export_traits(scans: list[FoundScan]) -> tuple[bool, bool]:
    """Whether the dates differ, as they may not after anonymising; and whether any scan is no loose file."""
    return len({scan.date for scan in scans} - {""}) > 1, any(
        "/" in scan.path or scan.header for scan in scans
    )


def _name_spare_files(patient: Patient, listed: Visits, listing: Listing) -> None:
    """Report each image file that is not listed. Spare DICOM series are too common to report."""
    for scan in patient.scans:
        if not (scan.header or scan in listed or scan in listing.left_out):
            listing.unplaced.append(f"{scan.path}: another series of its visit is preferred.")


def _is_stray(patient: Patient) -> bool:
    """Whether it is one file such as `template.nii`, beside the patients' folders."""
    scan, *others = patient.scans
    return not (others or scan.header or "/" in scan.path or any(map(str.isdigit, scan.path)))


def _around_outlined(
    patient: Patient, drawn: _Visit, bare: list[_Visit], numbering: Numbering, listing: Listing
) -> Visits:
    """Number the outlined scans, and add the visits round them, each with the series most like theirs."""
    numbers = numbering.number(patient, drawn)
    if not bare:
        return numbers
    like = min(numbers, key=lambda scan: numbers[scan] or 0).techniques[0]
    chosen = list(filter(None, (_choose(visit, like, listing) for visit in bare)))
    if not (order := _order_among(patient, drawn, chosen, numbering, listing)):
        return numbers
    held = {order[one.scan] for one in drawn}
    free = [one for one in chosen if one.scan in order and order[one.scan] not in held]
    return _with_other_visits(
        _ordered(numbers), _one_a_visit(free, order, like, listing), order, held, listing
    )


def _order_among(
    patient: Patient, drawn: _Visit, chosen: _Visit, numbering: Numbering, listing: Listing
) -> dict[FoundScan, int]:
    """The order of the outlined scans and the chosen ones. Those that have no place in it are left out."""
    orderable = [one for one in chosen if None not in numbering.number(patient, [*drawn, one]).values()]
    order = _ordered(numbering.number(patient, [*drawn, *orderable]))
    for one in chosen:
        if one.scan not in order:
            listing.leave_out(one.scan, f"nothing says which visit it is. {_TO_LIST}")
    return order


def _with_other_visits(
    outlined: dict[FoundScan, int],
    others: list[FoundScan],
    order: dict[FoundScan, int],
    held: set[int],
    listing: Listing,
) -> Visits:
    """Add a baseline and the later visits from `others`, which are in order, and leave out the rest.

    `held` has the outlined scans' places in `order`.
    """
    first, last = min(held), max(held)
    earlier = [scan for scan in others if order[scan] < first]
    later = [scan for scan in others if order[scan] > last]
    numbers = _with_baseline(outlined, earlier, has_later=bool(later))
    highest = max(filter(None, numbers.values()), default=0)
    numbers |= {scan: number for number, scan in enumerate(later, start=highest + 1)}
    for scan in filterfalse(numbers.__contains__, others):
        is_prior = order[scan] < min(order[one] for one in numbers)
        where = "before the baseline" if is_prior else "between the baseline and an outlined visit"
        listing.leave_out(scan, f"lies {where}. {_TO_LIST}")
    return numbers


def _with_baseline(numbers: dict[FoundScan, int], earlier: list[FoundScan], *, has_later: bool) -> Visits:
    """Add the baseline, if that is not outlined. A lone outline on the last visit is a follow-up's."""
    is_lone_last = set(numbers.values()) == {0} and not has_later
    if earlier and is_lone_last and all(scan.names.rank != 0 for scan in numbers):
        numbers = dict.fromkeys(numbers, 1)
    if not earlier or 0 in numbers.values():
        return dict(numbers)
    return {next((scan for scan in earlier if scan.names.rank is not None), earlier[-1]): 0, **numbers}


def _without_outlines(
    patient: Patient, bare: list[_Visit], numbering: Numbering, listing: Listing, *, may_be_unordered: bool
) -> Visits:
    """Number a patient's visits, none of which is outlined. The baseline's series is chosen on its merits."""
    wanted = Technique(regions=_usual_region(bare))
    firsts = {one.scan: visit for visit in bare if (one := _choose(visit, wanted, listing))}
    placed = [one for one in patient.placed if one.scan in firsts]
    if not placed:
        return {}
    order = _ordered(numbering.number(patient, placed))
    if not order and may_be_unordered:
        return dict.fromkeys(firsts)
    if not order:
        for scan in firsts:
            listing.leave_out(scan, f"nothing says which visit it is. {_TO_LIST}")
        return {}
    scans = _one_a_visit(placed, order, wanted, listing)
    matched = _from_baseline(scans, firsts, listing) if scans else []
    return {scan: order[scans[0]] + step for step, scan in enumerate(matched)}


def _from_baseline(
    scans: list[FoundScan], visits: dict[FoundScan, _Visit], listing: Listing
) -> list[FoundScan]:
    """The baseline among scans that are in order, and for each later visit the series most like it."""
    start = next((at for at, scan in enumerate(scans) if scan.names.rank == 0), 0)
    for scan in scans[:start]:
        listing.leave_out(scan, f"lies before the baseline. {_TO_LIST}")
    baseline, *rest = scans[start:]
    like = next(one for one in baseline.techniques if one.acquisition == listing.acquisitions[baseline])
    return [baseline, *(one.scan for scan in rest if (one := _choose(visits[scan], like, listing)))]


def _ordered(numbers: Visits) -> dict[FoundScan, int]:
    """The scans that have a number: none, if nothing says which came first."""
    return {scan: number for scan, number in numbers.items() if number is not None}


def _one_a_visit(
    placed: _Visit, order: dict[FoundScan, int], like: Technique, listing: Listing
) -> list[FoundScan]:
    """The best scan of each visit, in order. Two examinations may be one visit by their folders' names."""
    numbers = sorted({order[one.scan] for one in placed})
    visits = ([one for one in placed if order[one.scan] == number] for number in numbers)
    chosen = (_choose(visit, like, listing) if len(visit) > 1 else visit[0] for visit in visits)
    return [one.scan for one in chosen if one]


def _usual_region(visits: list[_Visit]) -> tuple[str, ...]:
    """The region that most visits cover, and of those the one where most measurable lesions lie."""
    counts = Counter(
        region
        for visit in visits
        for region in {name for one in visit for own in one.scan.techniques for name in own.regions}
    )
    from_chest = sorted(counts, key=lambda name: (name in ("head", "neck"), list(REGIONS).index(name)))
    return (max(from_chest, key=counts.__getitem__),) if counts else ()


def _choose(visit: _Visit, like: Technique, listing: Listing) -> Placed | None:
    """The visit's best series, or None if it has no usable one."""
    options = [(one, technique) for one in visit for technique in one.scan.techniques]
    order = ranked([technique for _, technique in options], like)
    best, technique = options[order[0][0]]
    if fault := fault_of(technique, like):
        listing.leave_out(best.scan, f"is {fault}. Its visit has no better series.")
        return None
    listing.acquisitions[best.scan] = technique.acquisition
    listing.tied.discard(best.scan)
    if any(reason == TIED for _, reason in order):
        listing.tied.add(best.scan)
    return best
