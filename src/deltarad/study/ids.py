"""Who is in a study: whether its tables name the same patients, each once, and whom they leave out."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from deltarad.errors import Place, Problems, listing
from deltarad.imaging.privacy.identifiers import without_record_numbers
from deltarad.settings.columns import ColumnSettings
from deltarad.tables.table import Table, level_key

_KEPT = re.compile(
    r"|0|n|no|false|none|keep|kept|ok|eligible|inclu\w*|(not|no|non|never)[ -](to be )?exclu\w*"
    r"|nein|non|nee|nej|não|nie|нет|否|无|纳入|[未不]排除|いいえ|なし|아니오"
)
_EXCLUDED_WITHOUT_REASON = re.compile(r"1|y|yes|true|x|excluded?|ja|oui|s[ií]|sì|sim|да|是|排除|はい|예")
_PATH = re.compile(r"[^\s,;]*(?:\\[^,;]*|/[^\s/,;]+/[^,;]*|\.(?:dcm|nii|nrrd|mha|zip)[^\s,;]*)")
SHORTEST_REASON, LEAST_TO_JUDGE_SHARE = 4, 4


def stated_exclusions(table: Table, chosen: ColumnSettings) -> dict[str, str]:
    """Each excluded patient's reason. Refuse a value that could be a way of saying no."""
    texts = table.text_of("excluded")
    keys = list(map(level_key, texts))
    declared = {level_key(value) for values in chosen.values.values() for value in values.values()}
    for key, count in Counter(keys).items():
        if key in declared or _KEPT.fullmatch(key) or _EXCLUDED_WITHOUT_REASON.fullmatch(key):
            continue
        is_usual = not table.is_read_by_id and len(table) >= LEAST_TO_JUDGE_SHARE and 2 * count > len(table)
        if is_usual or len(key) < SHORTEST_REASON:
            typed = texts[keys.index(key)]
            raise table.error(
                "excluded-value",
                f"'{table.meanings['excluded']}' is '{typed}' for {count} of {len(table)} patients, which "
                "could be a reason to leave them out or a way of saying no.",
                f'Empty those cells; or write values.excluded."{typed}" = "no" under [columns] in the '
                'settings, or the reason in place of "no".',
            )
    return {
        patient: "excluded by the study team" if _EXCLUDED_WITHOUT_REASON.fullmatch(key) else _as_quoted(text)
        for patient, text, key in zip(table.ids, texts, keys, strict=True)
        if not _KEPT.fullmatch(key)
    }


def _as_quoted(reason: str) -> str:
    """The reason without any path, record number or date, since results quote it."""
    return without_record_numbers(_PATH.sub("a file", reason)) or "excluded by the study team"


def check_same_patients(
    patients: Table, lesions: Table, excluded: Collection[str], problems: Problems
) -> None:
    """Report each id that only one of the two tables has, unless the patient is excluded."""
    listed, accounted_for = set(patients.ids), {*lesions.ids, *excluded}
    unknown = {patient: row for row, patient in enumerate(lesions.ids) if patient not in listed}
    lacking = [row for row, patient in enumerate(patients.ids) if patient not in accounted_for]
    loosely = {_loose(patients.ids[row]): patients.ids[row] for row in lacking}
    for patient, row in unknown.items():
        hint = f" Is it '{loosely[_loose(patient)]}'?" if _loose(patient) in loosely else ""
        remedy = "Spell it the same in both, or add the patient there."
        problems.add(
            lesions.place(row).problem("unknown-id", f"this id is not in {patients.name}.{hint}", remedy)
        )
    for row in lacking:
        remedy = "Add the patient there, or give a reason in an 'excluded' column."
        problems.add(patients.place(row).problem("unknown-id", f"this id is not in {lesions.name}.", remedy))


def of_listed_patients(
    table: Table, patients: Collection[str], problems: Problems, *, refuse_others: bool
) -> Table:
    """Drop a table's rows of unlisted patients, and report them if `refuse_others`."""
    ids = with_lost_zeros(table.ids, patients)
    marks = table.marks_by_id and {
        new: table.marks_by_id[old] for new, old in zip(ids, table.ids, strict=True)
    }
    table = replace(table, columns=table.columns | {table.id_column: ids}, marks_by_id=marks)
    others = set(ids) - set(patients)
    if others and refuse_others:
        row = next(row for row, patient in enumerate(ids) if patient in others)
        more = f" Nor are {len(others) - 1} more of its ids." * (len(others) > 1)
        remedy = "Spell it the same in both, or remove those rows."
        problems.add(
            table.place(row).problem("unknown-id", f"this id is not among the patients.{more}", remedy)
        )
    return table.without(others)


def _loose(patient: str) -> str:
    return patient.casefold().lstrip("0")


def check_one_row_each(table: Table, problems: Problems) -> None:
    for patient, rows in table.rows_by_id().items():
        if len(rows) > 1:
            problems.add(
                Place(table.name).problem(
                    "repeated-id",
                    f"patient {patient} is on rows {listing(table.lines[row] for row in rows)}.",
                    "Keep one row for each patient; several lesions or visits belong in a study's scans.csv "
                    "or features.csv.",
                )
            )


def with_lost_zeros(typed: Sequence[str], listed: Collection[str]) -> list[str]:
    """Restore leading zeros that a spreadsheet dropped, where only one listed id can be meant."""
    known, meant = set(listed), dict[str, list[str]]()
    for patient in filter(str.isdigit, known):
        meant.setdefault(_loose(patient), []).append(patient)
    only = {key: ids[0] for key, ids in meant.items() if len(ids) == 1}
    return [one if one in known or not one.isdigit() else only.get(_loose(one), one) for one in typed]
