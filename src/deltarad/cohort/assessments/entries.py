"""`assessments.csv`: one row for each lesion at each visit."""

import math
import re
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from itertools import compress

from deltarad.cohort.dates import When, read_dates
from deltarad.cohort.lesion_rows import LESION_NAMES
from deltarad.cohort.numbers import parse_column
from deltarad.cohort.table import Table, level_key, name_key, tidy_name
from deltarad.criteria.readings import LYMPH_NODE, Role, Seen
from deltarad.errors import InputError, listing

LARGEST_DIAMETER_MM = 2000
_ROLES = {name_key(role): role for role in Role} | {"newtarget": Role.NEW, "newnontarget": Role.NEW}
_NODE = re.compile(r"\b(lymph ?nodes?|nodes?|nodal|ln ?\d*[rl]?|(lymph)?adenopath\w+)\b")
_STATES = {name_key(seen): seen for seen in Seen} | {
    "vanished": Seen.ABSENT,
    "toosmalltomeasure": Seen.TOO_SMALL,
    "notevaluable": Seen.NOT_EVALUATED,
    "notdone": Seen.NOT_EVALUATED,
    "ne": Seen.NOT_EVALUATED,
    "unequivocal": Seen.PROGRESSION,
    "unequivocalprogression": Seen.PROGRESSION,
    "unchanged": Seen.PRESENT,
    "enlargement": Seen.INCREASED,
    "enlargementfromnadir": Seen.INCREASED,
    "furtherincrease": Seen.INCREASED,
}


@dataclass(frozen=True)
class Entry:
    patient: str
    when: When
    lesion: str
    role: Role | None
    organ: str
    diameter_mm: Decimal | None
    seen: Seen | None
    place: str
    visit: str = ""
    from_mask: bool = False
    may_be_summed: bool = True

    @property
    def is_blank(self) -> bool:
        return self.diameter_mm is None and self.seen is None


@dataclass
class Remarks:
    """What is wrong with a patient's rows, and what is only worth a look."""

    faults: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def fault(self, patient: str, text: str) -> None:
        self.faults.setdefault(patient, []).append(text)


def organ_key(text: str) -> str:
    """All nodes count as one organ, and so do the two of a pair."""
    key = level_key(text).replace("_", " ").replace("-", " ")
    if _NODE.search(key) and not re.search(r"\b(non|extra) ?(nod|lymph)", key):
        return LYMPH_NODE
    return "lung" if re.search(r"\blungs?\b", key) else " ".join(re.sub(r"\b(left|right)\b", "", key).split())


def dates_of(table: Table, remarks: Remarks) -> list[When | None]:
    column = table.find("date", "day") or table.require("date", "when each scan was made")
    dates = read_dates(table, column)
    if len({when.is_calendar for when in dates if isinstance(when, When)}) > 1:
        raise InputError(f"{table.name}: '{column}' mixes dates with counts of days. Write one kind.")
    for row, when in enumerate(dates):
        if isinstance(when, When) and when.is_calendar and when.day > date.today().toordinal() + 365:
            remarks.fault(
                table.ids[row], f"{table.place(row)}: the date lies in the future. Correct the year."
            )
        elif isinstance(when, str):
            remarks.fault(table.ids[row], f"{table.place(row)}: '{when}' is no date. Write it as 2019-04-03.")
    return [when if isinstance(when, When) else None for when in dates]


def rows_of_reader(table: Table, reader: str | None) -> Table:
    readers = table.text(table.find("reader"))
    # Readers who take turns over one patient's visits are one reading.
    dates, lesions = table.text(table.find("date", "day")), table.text(table.find(*LESION_NAMES))
    readings = set(zip(table.ids, dates, lesions, strict=True))
    overlap = len(set(zip(table.ids, dates, lesions, map(level_key, readers), strict=True))) > len(readings)
    visits = [
        (patient, name or day)
        for patient, name, day in zip(
            table.ids, table.text(table.find("visit", "timepoint")), dates, strict=True
        )
    ]
    is_chosen = [level_key(name) == level_key(reader or "") for name in readers]
    chosen = set(compress(visits, is_chosen))
    if (reader and not chosen) or (overlap and not reader):
        raise InputError(
            f"{table.name} has readings by "
            f"{listing(sorted(set(filter(None, readers)))) or 'no named reader'}. "
            "Choose one of them with [response] reader."
        )
    # A visit that the chosen reader did not read keeps whoever did.
    return (
        table.take(row for row, visit in enumerate(visits) if is_chosen[row] or visit not in chosen)
        if reader
        else table
    )


def read_entries(table: Table, remarks: Remarks) -> list[Entry]:
    column = table.find("diameter_mm", "diameter", "diameter (mm)") or table.require(
        "diameter_mm", "each lesion's size"
    )
    lesion_column = table.find(*LESION_NAMES)
    state_column = table.find("state", "status", "lesion state", "lesion status")
    cells = zip(
        dates_of(table, remarks),
        map(tidy_name, table.text(lesion_column)) if lesion_column else ["1"] * len(table),
        table.text(table.find("role")),
        table.text(table.find("organ", "site")),
        zip(parse_column(table, column), table.text(column), strict=True),
        table.text(state_column),
        table.text(table.find("visit", "timepoint")),
        strict=True,
    )
    has_text = [bool(level_key(text)) for text in table.text(table.find("date", "day"))]
    entries = []
    for row, (when, lesion, role, organ, (number, typed), state, visit) in enumerate(cells):
        patient, place = table.ids[row], table.place(row)
        try:
            role_key = name_key(level_key(role))
            if not lesion or not has_text[row]:
                raise InputError(f"no {'date' if lesion else 'lesion name'}. Fill it in.")
            if role_key and role_key not in _ROLES:
                raise InputError(f"role '{role}' is not known. Write target, non-target or new.")
            if _ROLES.get(role_key) is Role.NON_TARGET and state_column is None:
                raise InputError("a non-target lesion needs a 'state' column. Add one.")
            diameter, seen = _size_and_state(number, typed, state)
        except InputError as error:
            remarks.fault(patient, f"{place}: {error}")
            continue
        if when:
            entries.append(
                Entry(
                    patient,
                    when,
                    lesion,
                    _ROLES.get(role_key),
                    organ_key(organ),
                    diameter,
                    seen,
                    place,
                    level_key(visit),
                    may_be_summed=role_key != "newnontarget",
                )
            )
    return entries


def _size_and_state(number: float | None, typed: str, state: str) -> tuple[Decimal | None, Seen | None]:
    state_key, typed_key = name_key(level_key(state)), name_key(level_key(typed))
    if state_key and state_key not in _STATES:
        raise InputError(f"state '{state}' is not known. Write one of: {', '.join(Seen)}.")
    seen, diameter = _STATES.get(state_key), None
    if number is None and typed_key in _STATES:
        seen = seen or _STATES[typed_key]
    elif number is None:
        # A lesion that has split counts as the sum of its fragments.
        fragments = typed.lower().removesuffix("mm").replace(" ", "").replace(",", ".").split("+")
        if not all(re.fullmatch(r"\d+(\.\d{1,2})?", fragment) for fragment in fragments):
            raise InputError(f"the diameter '{typed}' is not a number. Write it in mm, or give a state.")
        diameter = sum(map(Decimal, fragments), Decimal(0))
    elif not math.isnan(number):
        diameter = Decimal(f"{number:.6f}").normalize()
    if diameter is not None and not 0 <= diameter <= LARGEST_DIAMETER_MM:
        raise InputError(
            f"the diameter {typed} is {'negative' if diameter < 0 else 'impossibly large'}. Correct it."
        )
    if diameter and seen in (Seen.ABSENT, Seen.MERGED, Seen.NOT_EVALUATED):
        raise InputError(f"the lesion is {seen}, but has a diameter of {typed}. Correct one of them.")
    # Spreadsheets hold 0 where nothing was measured, and the state says what is meant.
    return (None if diameter == 0 and seen in (Seen.TOO_SMALL, Seen.NOT_EVALUATED) else diameter), seen
