"""`assessments.csv`: one row for each lesion at each visit."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from deltarad.criteria.readings import LYMPH_NODE, NORMAL_NODE_MM, Role, Seen
from deltarad.errors import InputError, Place, Problems
from deltarad.study.columns import unit_of
from deltarad.study.visits import dates_of
from deltarad.tables.dates import When
from deltarad.tables.numbers import parse_column
from deltarad.tables.table import Table, level_key, name_key, tidy_name

LARGEST_DIAMETER_MM, MISSING_CODES = 2000, (777, 888, 999)
_ROLES = {name_key(role): role for role in Role} | {"newtarget": Role.NEW, "newnontarget": Role.NEW}
_NODE = re.compile(
    r"\b(lymph ?nodes?|nodes?|nodal|ln ?\d*[rl]?|(lymph)?ad[eé]nopath?\w+)\b"
    r"|lymphknoten|\bganglio(ns?|s)?\b|linfonod|淋巴[结結]|リンパ節|림프절|лимфоуз"
)
_ORGANS = re.compile(
    r"\b(lymph node|lungs?|pulmonary|lobe|[rl][uml]l|liver|hepatic|adrenal|kidney|renal|bones?|brain|spleen"
    r"|pancreas|pleura\w*|peritone\w+|oment\w+|skin|subcutaneous|soft tissue|muscle|breast|bladder|prostate"
    r"|ovary|uterus|stomach|colon|rectum|bowel|o?esophagus|thyroid|(chest|abdominal) wall|spine|vertebra\w*"
    r"|ribs?|heart|pericardium)\b"
)
_WITH_UNIT = re.compile(r"(.*\d) ?(mm|cm)")
MM_IN = {"": 1, "mm": 1, "cm": 10} | {
    stem + ending: mm
    for stem, mm in (("millimet", 1), ("centimet", 10), ("zentimet", 10))
    for ending in ("er", "ers", "re", "res")
}
STATES = {name_key(seen): seen for seen in Seen} | {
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
    "furtherenlargement": Seen.INCREASED,
    "furtherenlargementfromnadir": Seen.INCREASED,
    "increase": Seen.INCREASED,
    "decrease": Seen.DECREASED,
    "pathological": Seen.PRESENT,
    "nonpathological": Seen.ABSENT,
}


@dataclass(frozen=True)
class Entry:
    """One lesion at one visit, from a row of the assessments table or from a mask."""

    patient: str
    when: When
    lesion: str
    role: Role | None
    organ: str
    diameter_mm: Decimal | None
    seen: Seen | None
    place: Place
    visit: str = ""
    from_mask: bool = False
    may_be_summed: bool = True
    has_stated_unit: bool = False
    """Whether the settings or its own row give the unit. A column's name may be a template's."""

    @property
    def is_blank(self) -> bool:
        return self.diameter_mm is None and self.seen is None


@lru_cache(maxsize=1024)
def organ_key(text: str) -> str:
    """Normalise an organ's name. All lymph nodes count as one organ, and so do the two of a pair."""
    key = level_key(text).replace("_", " ").replace("-", " ")
    if _NODE.search(key) and not re.search(r"\b(non|extra) ?(nod|lymph)", key):
        return LYMPH_NODE
    return "lung" if re.search(r"\blungs?\b", key) else " ".join(re.sub(r"\b(left|right)\b", "", key).split())


def is_node(organ: str) -> bool:
    return organ_key(organ) == LYMPH_NODE


def is_known_organ(organ: str) -> bool:
    return bool(_ORGANS.search(organ))


class _Cells(NamedTuple):
    """One row of the table, as text but for `number`, which is the parsed diameter."""

    lesion: str
    number: float | None
    diameter: str
    date: str
    role: str
    organ: str
    state: str
    timepoint: str
    unit: str


def read_entries(table: Table, problems: Problems) -> list[Entry]:
    """Read the assessments table. A faulty row is recorded in `problems`, and gives no entry."""
    column = table.column_of("diameter_mm", "each lesion's size")
    dates = dates_of(table, problems)
    rows = map(
        _Cells,
        map(tidy_name, table.text_of("lesion")) if "lesion" in table.meanings else ["1"] * len(table),
        parse_column(table, column),
        table.text(column),
        *map(table.text_of, ("date", "role", "organ", "state", "timepoint", "unit")),
    )
    entries, nodes, usual_unit = [], _nodes(table), unit_of(table, column)
    for row, (when, typed) in enumerate(zip(dates, rows, strict=True)):
        patient, place, cells = table.ids[row], table.place(row), _with_unit_apart(typed)
        is_nodal = (patient, cells.lesion) in nodes
        try:
            role_key = _checked_role(cells, place, has_states="state" in table.meanings)
            diameter, seen = _measurement(cells, usual_unit, place, is_nodal=is_nodal)
        except InputError as error:
            problems.add(*error.found)
            continue
        if when:
            entries.append(
                Entry(
                    patient,
                    when,
                    cells.lesion,
                    _ROLES.get(role_key),
                    LYMPH_NODE if is_nodal else organ_key(cells.organ),
                    diameter,
                    seen,
                    place,
                    level_key(cells.timepoint),
                    may_be_summed=role_key != "newnontarget",
                    has_stated_unit=bool(level_key(cells.unit)) or column in table.units,
                )
            )
    return entries


def _with_unit_apart(cells: _Cells) -> _Cells:
    """Move the unit of a diameter such as `2.4 cm` into the unit's cell."""
    found = _WITH_UNIT.fullmatch(cells.diameter.lower())
    return cells._replace(diameter=found[1], unit=found[2]) if found else cells


def _checked_role(cells: _Cells, place: Place, *, has_states: bool) -> str:
    """Return the role's key in `_ROLES`, or "". Refuse a row that lacks its lesion or its date."""
    key = name_key(level_key(cells.role))
    if not cells.lesion or not level_key(cells.date):
        raise place.error("empty-cell", f"no {'date' if cells.lesion else 'lesion name'}.", "Fill it in.")
    if key and key not in _ROLES:
        raise place.error("role", f"role '{cells.role}' is not known.", "Write target, non-target or new.")
    if _ROLES.get(key) is Role.NON_TARGET and not has_states:
        raise place.error("no-column", "a non-target lesion needs a 'state' column.", "Add one.")
    return key


def _measurement(
    cells: _Cells, usual_unit: str, place: Place, *, is_nodal: bool
) -> tuple[Decimal | None, Seen | None]:
    """The row's diameter in millimetres and its state, which must not contradict each other."""
    diameter, seen = _size_and_state(cells.number, cells.diameter, cells.state, place)
    if diameter is not None:
        diameter = _in_mm(diameter, level_key(cells.unit) or usual_unit, place)
    if diameter and seen is Seen.ABSENT and diameter < NORMAL_NODE_MM and is_nodal:
        # A node that is back to normal still counts in the sum.
        return diameter, None
    if diameter and seen in (Seen.ABSENT, Seen.MERGED, Seen.NOT_EVALUATED):
        message = f"the lesion is {seen}, but has a diameter of {cells.diameter}."
        raise place.error("state", message, "Correct one of them.")
    return diameter, seen


def _nodes(table: Table) -> set[tuple[str, str]]:
    """The (patient, lesion) pairs that are lymph nodes: by their organ, or else by their name."""
    organs: dict[tuple[str, str], str] = {}
    for patient, lesion, organ in zip(
        table.ids, table.text_of("lesion"), table.text_of("organ"), strict=True
    ):
        key = patient, tidy_name(lesion) or "1"
        organs[key] = organs.get(key) or level_key(organ)
    return {key for key, organ in organs.items() if is_node(organ or key[1])}


def _in_mm(diameter: Decimal, unit: str, place: Place) -> Decimal:
    if unit not in MM_IN:
        raise place.error("unit", f"the unit '{unit}' is not known.", "Write mm or cm.")
    if diameter in MISSING_CODES:
        remedy = f"Leave the cell empty, or write missing.diameter_mm = [{diameter:f}] under [columns]."
        raise place.error(
            "missing-code", f"the diameter {diameter:f} looks like a code for a missing value.", remedy
        )
    return diameter * MM_IN[unit]


def _size_and_state(
    number: float | None, typed: str, state: str, place: Place
) -> tuple[Decimal | None, Seen | None]:
    """Read the diameter's cell and the state's. The diameter's may hold a state instead."""
    state_key = name_key(level_key(state))
    if state_key and state_key not in STATES:
        raise place.error("state", f"state '{state}' is not known.", f"Write one of: {', '.join(Seen)}.")
    seen = STATES.get(state_key)
    if number is None and (typed_state := STATES.get(name_key(level_key(typed)))):
        return None, seen or typed_state
    diameter = _diameter(number, typed, place)
    # Spreadsheets hold 0 where nothing was measured, and the state says what is meant.
    return (None if diameter == 0 and seen in (Seen.TOO_SMALL, Seen.NOT_EVALUATED) else diameter), seen


def _diameter(number: float | None, typed: str, place: Place) -> Decimal | None:
    """The diameter in the table's own unit, or None if the cell is empty."""
    if number is None:
        # A lesion that has split counts as the sum of its fragments.
        fragments = typed.lower().removesuffix("mm").replace(" ", "").replace(",", ".").split("+")
        if not all(re.fullmatch(r"\d+(\.\d{1,2})?", fragment) for fragment in fragments):
            raise place.error(
                "not-a-number", f"the diameter '{typed}' is not a number.", "Write it in mm, or give a state."
            )
        diameter = sum(map(Decimal, fragments), Decimal(0))
    elif math.isnan(number):
        return None
    else:
        diameter = Decimal(f"{number:.6f}").normalize()
    if not 0 <= diameter <= LARGEST_DIAMETER_MM:
        fault = "negative" if diameter < 0 else "impossibly large"
        raise place.error("diameter", f"the diameter {typed} is {fault}.", "Correct it.")
    return diameter
