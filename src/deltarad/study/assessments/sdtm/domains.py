"""CDISC SDTM's TU, TR and DM domains, as a table of assessments."""

from collections.abc import Mapping

from deltarad.study.assessments.sdtm.lesions import (
    LESION_TESTS,
    NODE_TESTS,
    STATE_TESTS,
    LesionReading,
    Tumours,
    lesion_readings,
)
from deltarad.study.assessments.sdtm.readers import chosen_readers, reader_sentences
from deltarad.study.assessments.sdtm.records import SdtmRecord, by_subject, read_records
from deltarad.tables.table import Table, level_key

_COLUMNS = ("patient", "date", "timepoint", "lesion", "role", "organ", "diameter_mm", "state")


def sdtm_assessments(domains: Mapping[str, Table], reader: str | None) -> Table:
    """Join TU, TR and DM into a table of assessments, with one reader for each patient."""
    tumours, results = (by_subject(read_records(domains[name], name.upper())) for name in ("tu", "tr"))
    chosen, readings, used = chosen_readers(results, reader), [], 0
    for patient in sorted({*tumours, *results}):
        evaluator = chosen.get(patient)
        own = [one for one in results.get(patient, []) if one.evaluator == evaluator and _is_used(one)]
        used += len(own)
        readings += _patient_readings(tumours.get(patient, []), own, evaluator)
    unused = reader_sentences(chosen, results)
    if rest := len(domains["tr"]) - used:
        unused.append(f"Rows of other readers, sums and other tests are not used ({rest}).")
    columns, lines = _as_columns(readings, domains.get("dm")), [one.line for one in readings]
    return Table("SDTM", {**columns}, lines, "patient", domains["tr"].decimal_marks, unused=tuple(unused))


def _is_used(result: SdtmRecord) -> bool:
    """Whether a row of TR gives one lesion's diameter or state."""
    return bool(level_key(result.lesion)) and result.test in (*NODE_TESTS, *LESION_TESTS, *STATE_TESTS)


def _patient_readings(
    tumours: list[SdtmRecord], results: list[SdtmRecord], evaluator: tuple[str, str] | None
) -> list[LesionReading]:
    identified = [one for one in tumours if one.evaluator == evaluator]
    # TU may identify the lesions once for all readers.
    known = Tumours({one.lesion: one for one in (*reversed(tumours), *reversed(identified))})
    if not identified and len({one.evaluator for one in tumours}) == 1:
        identified = tumours
    return lesion_readings(results, identified, known)


def _as_columns(readings: list[LesionReading], demographics: Table | None) -> dict[str, list[str]]:
    """The readings as columns, with DM's dates of treatment and death on each of a patient's rows."""
    columns = {name: [getattr(one, name) for one in readings] for name in _COLUMNS}
    if demographics:
        for meaning, column in demographics.meanings.items():
            dates = dict(zip(demographics.ids, demographics.text(column), strict=True))
            columns[meaning] = [dates.get(one.patient, "") for one in readings]
    return columns
