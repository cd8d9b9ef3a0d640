"""Whose readings count, where TR has several readers."""

from collections import Counter
from collections.abc import Mapping

from deltarad.errors import WHOLE_STUDY, listing
from deltarad.study.assessments.sdtm.records import SdtmRecord
from deltarad.tables.table import level_key


def chosen_readers(results: Mapping[str, list[SdtmRecord]], named: str | None) -> dict[str, tuple[str, str]]:
    """Choose one reader for each patient: the one `named`, or else the one whom TRACPTFL accepts."""
    chosen, is_named_found = {}, False
    for patient, records in results.items():
        own = [one for one in records if named and level_key(named) in map(level_key, one.evaluator)]
        is_named_found |= bool(own)
        if (reader := _accepted_reader(own or records)) is None:
            message = (
                f"TR has readings by {listing(_everyone(results))}, and for patient {patient} no TRACPTFL "
                "says which is accepted."
            )
            raise WHOLE_STUDY.error("reader", message, "Choose one of them with [response] reader.")
        chosen[patient] = reader
    if named and not is_named_found:
        message = f"TR has readings by {listing(filter(None, _everyone(results))) or 'no named reader'}."
        raise WHOLE_STUDY.error("reader", message, "Choose one of them with [response] reader.")
    return chosen


def _accepted_reader(records: list[SdtmRecord]) -> tuple[str, str] | None:
    """The reader with the most accepted records, or else the only reader."""
    if accepted := Counter(sorted(one.evaluator for one in records if one.is_accepted)):
        return accepted.most_common(1)[0][0]
    readers = {one.evaluator for one in records}
    return readers.pop() if len(readers) == 1 else None


def _everyone(results: Mapping[str, list[SdtmRecord]]) -> list[str]:
    return sorted({_name(one.evaluator) for own in results.values() for one in own})


def reader_sentences(
    chosen: Mapping[str, tuple[str, str]], results: Mapping[str, list[SdtmRecord]]
) -> list[str]:
    """Sentences that say whose readings count, if the export has others too."""
    if all(one.evaluator == chosen[patient] for patient, own in results.items() for one in own):
        return []
    counts = Counter(map(_name, chosen.values())).most_common()
    sentences = [
        f"The reader who counts is {listing(f'{name} (patients: {count})' for name, count in counts)}."
    ]
    if mixed := [
        patient
        for patient, own in results.items()
        if len({one.evaluator for one in own if one.is_accepted}) > 1
    ]:
        sentences.append(
            "Where the accepted reader changes between visits, one reader is followed throughout: "
            f"{listing(mixed)}."
        )
    return sentences


def _name(evaluator: tuple[str, str]) -> str:
    return evaluator[1] or evaluator[0]
