"""One patient's entries, written as a study of their own."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from deltarad.criteria.readings import LYMPH_NODE
from deltarad.modelling.model import Model
from deltarad.tables.table import tidy_name
from deltarad.tables.writing import write_csv
from deltarad.web.serve.form import (
    FILE_TITLES,
    Entries,
    StatedLesion,
    clinical_fields,
    lab_fields,
    lab_units,
    visits_needed,
)

Row = dict[str, str]
_CONFIRMATIONS = {"pairing_checked": "confirmed_pairing", "spacing_checked": "confirmed_spacing"}


def write_study(
    model: Model, entries: Entries, lesions: Sequence[StatedLesion], paths: Mapping[str, Path], study: Path
) -> list[str]:
    """Write the entries as a study's tables and settings. Return the visit of each row of scans."""
    patient = {model.layout.patient: entries.patient}
    factors = {field.name: entries.texts[field.name] for field in clinical_fields(model)}
    # A second column shows which separator is meant, even if the id holds another.
    write_csv(pd.DataFrame([patient | {"excluded": ""} | factors]), study / "patients.csv")
    rows = []
    for visit in visits_needed(model):
        scan = {kind: paths[f"{visit}_{kind}"].relative_to(study).as_posix() for kind in FILE_TITLES}
        scan["acquisition"] = entries.texts[f"{visit}_acquisition"]
        when = {"timepoint": visit, "date": entries.texts[f"{visit}_date"]}
        when |= {
            test: entries.texts[one.name] for (test, at), one in lab_fields(model).items() if at == visit
        }
        rows += [patient | when | row for row in _rows(visit, lesions, scan)]
    if rows:
        write_csv(pd.DataFrame(rows), study / "scans.csv")
    confirmed = f"[{_quoted(entries.patient)}]"
    lines = [f"visits.{key} = {confirmed}" for name, key in _CONFIRMATIONS.items() if entries.texts.get(name)]
    # The form names these units.
    lines += [f"columns.units.{_quoted(test)} = {_quoted(unit)}" for test, unit in lab_units(model).items()]
    (study / "study.toml").write_text("\n".join(lines), encoding="utf-8")
    return [row["timepoint"] for row in rows]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # which is TOML too


def _rows(visit: str, lesions: Sequence[StatedLesion], scan: Row) -> Iterator[Row]:
    kept = [one for one in lesions if one.role != "ignored"]
    is_read = any(getattr(one, visit) for one in kept)
    for one in kept:
        row = _lesion_cells(one, kept)
        if outline := getattr(one, visit):
            yield row | scan | {"label": as_label(outline)}
        elif visit == "followup" and one.state:
            # With no lesion left, the scan is still read and checked.
            files = {} if is_read else scan | {"label": as_label(one.baseline)}
            yield row | files | {"state": one.state}
            is_read = True


def _lesion_cells(lesion: StatedLesion, lesions: Sequence[StatedLesion]) -> Row:
    is_name_taken = lesion.followup.casefold() in {one.baseline.casefold() for one in lesions}
    return {
        "lesion": lesion.baseline or (f"{lesion.followup} (new)" if is_name_taken else lesion.followup),
        "role": lesion.role if lesion.baseline or lesion.role == "non-target" else "new",
        "organ": LYMPH_NODE if lesion.node else "",
    }


def as_label(name: str) -> str:
    """The `label` cell that picks this outline. `01` becomes a pattern, or a table would read 1."""
    return name if tidy_name(name) == name else f"{name}*"
