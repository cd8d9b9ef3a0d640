"""The rows of TU and TR."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from deltarad.study.assessments.entries import MM_IN
from deltarad.tables.numbers import parse_alone
from deltarad.tables.table import Table, level_key

SUBJECT = "USUBJID"
VARIABLES = {
    "LNKID": "lesion",
    "GRPID": "lesions that split or merged",
    "TESTCD": "test",
    "STRESC": "result",
    "STRESU": "unit",
    "STAT": "whether it was done",
    "LOC": "organ",
    "EVAL": "reader",
    "EVALID": "reader",
    "ACPTFL": "accepted reader",
    "DTC": "date",
    "VISITNUM": "visit",
}
"""What is read, by the name after the domain's two letters."""
NOT_DONE = "not evaluated"


@dataclass
class SdtmRecord:
    """One row of TU or TR. `line` points into the export."""

    patient: str
    evaluator: tuple[str, str]
    """--EVAL, and --EVALID where several have that role."""
    is_accepted: bool
    timepoint: str
    date: str
    lesion: str
    test: str
    result: str
    line: str
    group: str
    organ: str


def by_subject(records: Iterator[SdtmRecord]) -> dict[str, list[SdtmRecord]]:
    groups: dict[str, list[SdtmRecord]] = {}
    for one in records:
        groups.setdefault(one.patient, []).append(one)
    return groups


def read_records(table: Table, domain: str) -> Iterator[SdtmRecord]:
    """Read the rows of TU or TR, with diameters converted to millimetres."""

    def optional(name: str) -> list[str]:
        return [text if level_key(text) else "" for text in table.text(table.find(domain + name))]

    for name in ("VISITNUM", f"{domain}LNKID", "TULOC" if domain == "TU" else "TRTESTCD"):
        table.require(name, "an SDTM variable")
    if not table.find(f"{domain}STRESC", f"{domain}STRESN"):
        table.require(f"{domain}ORRES", "an SDTM variable")
    results = [
        NOT_DONE
        if level_key(status) == "not done"
        else _in_mm(text or number, unit) or _in_mm(original, own_unit)
        for status, text, number, unit, original, own_unit in zip(
            *map(optional, ("STAT", "STRESC", "STRESN", "STRESU", "ORRES", "ORRESU")), strict=True
        )
    ]
    cells = zip(
        table.ids,
        zip(optional("EVAL"), optional("EVALID"), strict=True),
        (flag.upper() == "Y" for flag in optional("ACPTFL")),
        map(level_key, table.text(table.find("VISITNUM"))),
        (date.partition("T")[0] if re.match(r"\d{4}-", date) else date for date in optional("DTC")),
        optional("LNKID"),
        map(str.upper, optional("TESTCD")),
        results,
        (f"{line} of {table.name}" for line in table.lines),
        optional("GRPID"),
        optional("LOC"),
        strict=True,
    )
    return (SdtmRecord(*row) for row in cells)


def _in_mm(value: str, unit: str) -> str:
    number = parse_alone(value)
    if number is None or not value or MM_IN.get(level_key(unit)) == 1:
        return value
    return f"{MM_IN[level_key(unit)] * number:.4f}" if level_key(unit) in MM_IN else f"{value} {unit}"
