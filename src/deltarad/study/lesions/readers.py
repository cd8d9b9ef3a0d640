"""Several readings of one lesion. One enters the models, and the rest show how reliable its features are."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256

from deltarad.errors import Problems, listing
from deltarad.study.lesions.lesion import Lesion, Observation
from deltarad.study.visits import Timepoint, timepoint_key
from deltarad.tables.table import level_key

PERTURBED = "perturbed"
_CODE = re.compile(r"#[0-9a-f]{4}")


def reader_code(name: str) -> str:
    """What a model stores for a reader: enough to tell a study's readers apart, and too short to name one."""
    return name if _CODE.fullmatch(name) else f"#{sha256(level_key(name).encode()).hexdigest()[:4]}"


def _is_reader(key: str, preferred: str | None) -> bool:
    return preferred is not None and level_key(preferred) in (key, reader_code(key))


def mark_repeats(
    rows: Sequence[Observation], preferred: str | None, *, every_timepoint: bool = False
) -> list[Observation]:
    """Choose the reader who counts for each patient, and mark the other readers' rows as repeats.

    One reader counts, so that a change between visits is no change of reader. It is whoever read the most of
    the patient's visits: baseline and follow-up, or `every_timepoint`. Among equals it is the preferred
    reader, or else whoever read the most patients. A visit that they lack goes to the next.
    """
    readers = [level_key(row.reader) for row in rows]
    if len(set(readers)) < 2:
        return list(rows)
    # A state with no reader is everyone's, unless the patient has a reading with no reader too.
    pairs = list(zip(rows, readers, strict=True))
    unnamed = {row.patient for row, reader in pairs if not reader and row.is_measured}
    owned = {at: (row, reader) for at, (row, reader) in enumerate(pairs) if reader or row.patient in unnamed}
    chosen = _chosen_readers(owned.values(), preferred, every_timepoint=every_timepoint)
    marked = list(rows)
    for at, (row, reader) in owned.items():
        if chosen[row.patient, timepoint_key(row.timepoint)] != reader:
            marked[at] = replace(row, visit=None, is_repeat=True)
    return marked


def _chosen_readers(
    readings: Iterable[tuple[Observation, str]], preferred: str | None, *, every_timepoint: bool
) -> dict[tuple[str, Timepoint], str]:
    """Return the reader who counts, by patient and time point."""
    visits: dict[tuple[str, str], set[Timepoint]] = {}
    present: dict[tuple[str, Timepoint], set[str]] = {}
    for row, reader in readings:
        timepoint = timepoint_key(row.timepoint)
        present.setdefault((row.patient, timepoint), set()).add(reader)
        read = visits.setdefault((row.patient, reader), set())
        if every_timepoint or row.visit is not None:
            read.add(timepoint)
    patients = Counter(reader for (_, reader), read in visits.items() if read)

    def rank(patient: str, reader: str) -> tuple[bool, int, bool, int, str]:
        is_preferred = _is_reader(reader, preferred)
        coverage = len(visits[patient, reader])
        return reader.startswith(PERTURBED), -coverage, not is_preferred, -patients[reader], reader

    return {visit: min(names, key=partial(rank, visit[0])) for visit, names in present.items()}


def usual_reader(lesions: Sequence[Lesion]) -> str | None:
    """Return the reader who counts for the most patients, or None if there was no choice of reader."""
    if all(level_key(one.reader).startswith(PERTURBED) for lesion in lesions for one in lesion.repeats):
        return None
    patients = Counter(sorted(reader for readers in _counted(lesions).values() for reader in readers))
    return max(patients, key=patients.__getitem__, default=None) or None


def note_readers(lesions: Sequence[Lesion], preferred: str | None, problems: Problems) -> None:
    """Record a note where the readings that count are not those that the user may expect."""
    counted, wanted = _counted(lesions), "the model's own" if _CODE.fullmatch(preferred or "") else preferred
    found = {
        "Patients whose visits have different readers": [name for name, by in counted.items() if len(by) > 1],
        f"Patients for whom another reader than {wanted} read more visits, and counts": [
            name
            for name, by in counted.items()
            if preferred and not any(_is_reader(one, preferred) for one in by)
        ],
        "Patients with a lesion that is not used, since only a second reader outlined it": sorted(
            _with_second_readers_lesion(lesions)
        ),
    }
    for text, names in found.items():
        if names:
            problems.note("readers", f"{text} ({len(names)}): {listing(names)}.")


def _with_second_readers_lesion(lesions: Sequence[Lesion]) -> set[str]:
    """Return the patients with a lesion that, at baseline or follow-up, only a second reader outlined."""
    visits = {
        (one.patient, key)
        for lesion in lesions
        for key, one in lesion.observations.items()
        if one.visit is not None
    }
    return {
        lesion.patient
        for lesion in lesions
        for key in (timepoint_key(one.timepoint) for one in lesion.repeats if one.is_measured)
        if (lesion.patient, key) in visits and key not in lesion.observations
    }


def _counted(lesions: Sequence[Lesion]) -> dict[str, set[str]]:
    """By patient, the readers whose measurements enter the models."""
    counted: dict[str, set[str]] = {}
    for one in (one for lesion in lesions for one in lesion.observations.values()):
        if one.visit is not None and one.is_measured:
            counted.setdefault(one.patient, set()).add(level_key(one.reader))
    return counted
