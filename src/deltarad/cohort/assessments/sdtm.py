"""CDISC SDTM's TU and TR domains, as a table of assessments."""

from dataclasses import replace

from deltarad.cohort.assessments.entries import organ_key
from deltarad.cohort.table import Table
from deltarad.criteria.readings import LYMPH_NODE

SUBJECT = "USUBJID"
_SHORT_AXIS_TESTS, _LONG_AXIS_TESTS = ("DIAMETER", "SAXIS", "LPERP"), ("DIAMETER", "LDIAM")
_MM_PER_UNIT = {"cm": 10}


def sdtm_assessments(tumours: Table, results: Table) -> Table:
    """The rows keep their TR line numbers, so that a message points into the export."""
    lesions = {}
    for patient, reader, link, role, site in zip(
        tumours.ids,
        _readers(tumours, "TU"),
        _required(tumours, "TULNKID"),
        _result(tumours, "TU"),
        _required(tumours, "TULOC"),
        strict=True,
    ):
        lesions[patient, reader, link] = lesions[patient, "", link] = (role, site)

    readers, links, tests = (
        _readers(results, "TR"),
        _required(results, "TRLNKID"),
        _required(results, "TRTESTCD"),
    )
    visits, values = _required(results, "VISITNUM"), _result(results, "TR")
    units, statuses = (results.text(results.find(name)) for name in ("TRSTRESU", "TRSTAT"))
    found: dict[tuple[str, ...], tuple[int, dict[str, object]]] = {}
    for row, (patient, reader, link, test) in enumerate(zip(results.ids, readers, links, tests, strict=True)):
        role, site = lesions.get((patient, reader, link)) or lesions.get((patient, "", link), ("", ""))
        is_size = test in (_SHORT_AXIS_TESTS if organ_key(site) == LYMPH_NODE else _LONG_AXIS_TESTS)
        # Sums and other derived results name no lesion.
        if not link or link == "NA" or not (is_size or test == "TUMSTATE"):
            continue
        described = {"reader": reader, "visit": visits[row], "lesion": link, "role": role, "organ": site}
        key: tuple[str, ...] = (patient, reader, visits[row], link)
        column = "diameter_mm" if is_size else "state"
        value: object = "not evaluated" if statuses[row].upper() == "NOT DONE" else values[row]
        if is_size and units[row].lower() in _MM_PER_UNIT and values[row].replace(".", "", 1).isdigit():
            value = float(values[row]) * _MM_PER_UNIT[units[row].lower()]
        # A second, different result stays a row of its own, to be reported as a repeat.
        if key in found and found[key][1].get(column, value) != value:
            key = (*key, str(row))
        found.setdefault(key, (row, dict(described)))[1][column] = value
    kept = results.take(row for row, _ in found.values())
    names = ("reader", "visit", "lesion", "role", "organ", "diameter_mm", "state")
    columns = {name: [cells.get(name, "") for _, cells in found.values()] for name in names}
    return replace(kept, columns={kept.id_column: kept.ids, "date": _required(kept, "TRDTC"), **columns})


def _required(table: Table, name: str) -> list[str]:
    return table.text(table.require(name, "an SDTM variable"))


def _result(table: Table, domain: str) -> list[str]:
    return table.text(table.find(f"{domain}STRESC") or table.require(f"{domain}ORRES", "an SDTM variable"))


def _readers(table: Table, domain: str) -> list[str]:
    named, kinds = (table.text(table.find(f"{domain}{name}")) for name in ("EVALID", "EVAL"))
    return [kind if name in ("", "NA") else name for name, kind in zip(named, kinds, strict=True)]
