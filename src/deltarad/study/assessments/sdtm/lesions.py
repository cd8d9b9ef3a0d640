"""One reader's lesions at each visit, followed through splits and merges."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, product
from operator import attrgetter

from deltarad.study.assessments.entries import is_node
from deltarad.study.assessments.sdtm.records import NOT_DONE, SdtmRecord
from deltarad.tables.numbers import parse_alone
from deltarad.tables.table import level_key, name_key

# The first that a lesion has is used. DIAMETER is the one that RECIST sums, whichever axis that is.
NODE_TESTS, LESION_TESTS = ("DIAMETER", "SAXIS", "LPERP"), ("DIAMETER", "LDIAM")
STATE_TESTS = ("TUMSTATE", "LNSTATE")


@dataclass
class LesionReading:
    """One lesion at one visit."""

    patient: str
    timepoint: str
    date: str
    lesion: str
    line: str
    role: str = ""
    organ: str = ""
    diameter_mm: str = ""
    state: str = ""


@dataclass
class Tumours:
    """One patient's lesions, as TU identifies them for one reader."""

    identified: dict[str, SdtmRecord] = field(default_factory=dict)

    def origins(self, lesion: str) -> list[str]:
        """The lesions that this one came from: one for a fragment, several for a mass, or else itself."""
        record = self.identified.get(lesion)
        if parts := self._parts_in_name(lesion):
            return list(dict.fromkeys(origin for part in parts for origin in self.origins(part)))
        if record and record.test not in ("TUSPLIT", "TUMERGE"):
            return [lesion]
        if (parent := lesion.rpartition(".")[0]) in self.identified:
            return self.origins(parent)
        return (record and self._origins_by_group(record)) or [lesion]

    def _parts_in_name(self, lesion: str) -> list[str]:
        """The lesions that a name such as `T01/T02` lists, if TU has them all."""
        parts = [part.strip() for part in re.split(r"[/+,&]", lesion)]
        return parts if len(parts) > 1 and all(part in self.identified for part in parts) else []

    def _origins_by_group(self, record: SdtmRecord) -> list[str]:
        """The original lesions that share a split or merged lesion's TUGRPID. A fragment has only one."""
        grouped = [
            name
            for name, one in self.identified.items()
            if record.group and record.group in (name, one.group) and one.test not in ("TUSPLIT", "TUMERGE")
        ]
        return grouped if len(grouped) == 1 or record.test == "TUMERGE" else []


def lesion_readings(
    results: list[SdtmRecord], identified: list[SdtmRecord], known: Tumours
) -> list[LesionReading]:
    """Combine one patient's TR `results` and TU records into a reading of each lesion at each visit."""
    _complete_dates([*results, *identified])
    # Unplanned visits may share a number, so a visit is its number and its date.
    key = attrgetter("timepoint", "date", "lesion")
    readings = [
        reading
        for _, own in groupby(sorted(results, key=key), key)
        for reading in _measured(list(own), known)
    ]
    # A lesion that TU identifies is there, even if TR says nothing of it.
    recorded = {(one.timepoint, one.lesion) for one in readings}
    readings += [
        LesionReading(one.patient, one.timepoint, one.date, one.lesion, one.line, one.result, one.organ)
        for one in identified
        if (one.timepoint, one.lesion) not in recorded and known.origins(one.lesion) == [one.lesion]
    ]
    return _under_first_names([one for one in readings if one.date or one.state != NOT_DONE], known)


def _complete_dates(records: list[SdtmRecord]) -> None:
    """Fill in a missing or partial date from its visit's other records, if only one date fits."""
    dates: dict[str, set[str]] = {}
    for one in records:
        dates.setdefault(one.timepoint, set()).update(filter(None, [one.date]))
    for one in records:
        whole = {date for date in dates[one.timepoint] if len(date) >= 10 and date.startswith(one.date)}
        if len(whole) == 1:
            one.date = whole.pop()
        elif not one.date and len(dates[one.timepoint]) == 1:
            (one.date,) = dates[one.timepoint]


def _measured(records: list[SdtmRecord], known: Tumours) -> Iterator[LesionReading]:
    """Yield one lesion's reading at one visit. Conflicting results give several, to be refused later."""
    first = records[0]
    origin = known.identified.get(known.origins(first.lesion)[0])
    reading = LesionReading(first.patient, first.timepoint, first.date, first.lesion, first.line)
    reading.role, reading.organ = (origin.result, origin.organ) if origin else ("", "")
    sizes, states = _sizes_and_states(_results_by_test(records), reading)
    for state, size in product(states or [""], sizes or [""]):
        # Of a new lesion, UNEQUIVOCAL says only that it is real.
        is_real = name_key(reading.role).startswith("new") and level_key(state) == "unequivocal"
        is_void = is_real or (size and state == NOT_DONE)
        yield replace(reading, diameter_mm=size, state="present" if is_void else state)


def _results_by_test(records: list[SdtmRecord]) -> dict[str, list[str]]:
    by_test: dict[str, list[str]] = {}
    for one in records:
        results = by_test.setdefault(one.test, [])
        if one.result and one.result not in results:
            results.append(one.result)
    return by_test


def _sizes_and_states(by_test: dict[str, list[str]], lesion: LesionReading) -> tuple[list[str], list[str]]:
    """The results of the test that RECIST measures this lesion by, and those of its state."""
    tests = NODE_TESTS if is_node(lesion.organ) else LESION_TESTS
    measured = list(filter(None, map(by_test.get, tests)))
    sizes = next((results for results in measured if results != [NOT_DONE]), [])
    states = next(filter(None, map(by_test.get, STATE_TESTS)), list[str]())
    if sizes or states:
        return sizes, states
    if measured:
        return [], [NOT_DONE]
    if any(by_test.values()) and level_key(lesion.role) == "target":
        # As text in the diameter's cell, this is refused with the row.
        return [f"{' and '.join(sorted(by_test))} only, the wrong axis for {lesion.organ}"], []
    return [], []


def _under_first_names(readings: list[LesionReading], known: Tumours) -> list[LesionReading]:
    """Sum fragments under the lesion that split, and put a merged mass under its first part."""
    visits: dict[tuple[str, str], list[LesionReading]] = {}
    for one in readings:
        if (origins := known.origins(one.lesion)) != [one.lesion]:
            visits.setdefault((one.timepoint, origins[0]), []).append(replace(one, lesion=origins[0]))
            for other in origins[1:]:
                state = "merged" if level_key(one.role) == "target" else one.state
                visits.setdefault((one.timepoint, other), []).append(
                    replace(one, lesion=other, diameter_mm="", state=state)
                )
    joined = [
        _joined(list(parts))
        for own in visits.values()
        for _, parts in groupby(sorted(own, key=lambda one: one.date), lambda one: one.date)
    ]
    replaced = {(one.timepoint, one.date, one.lesion) for one in joined}
    whole = [one for one in readings if known.origins(one.lesion) == [one.lesion]]
    return [*(one for one in whole if (one.timepoint, one.date, one.lesion) not in replaced), *joined]


def _joined(fragments: list[LesionReading]) -> LesionReading:
    """Combine a split lesion's fragments: the sum of their diameters, or else their worst state."""
    states = [level_key(one.state) for one in fragments]
    if NOT_DONE in states:
        return replace(fragments[0], diameter_mm="", state=NOT_DONE)
    if typed := [one.diameter_mm for one in fragments if one.diameter_mm]:
        sizes = [5.0 if name_key(text) == "toosmalltomeasure" else parse_alone(text) for text in typed]
        total = "+".join(typed) if None in sizes else f"{sum(filter(None, sizes)):.4f}"
        return replace(fragments[0], diameter_mm=total, state="")
    return max(
        fragments,
        key=lambda one: (level_key(one.state).startswith("unequivocal"), level_key(one.state) != "absent"),
    )
