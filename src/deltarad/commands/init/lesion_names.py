"""Keeping people's names and record numbers out of the lesion names that paths give."""

import re
from collections import Counter
from dataclasses import replace

from deltarad.commands.init.finding import FoundScan, Header
from deltarad.commands.init.identifiers import shows_header
from deltarad.commands.init.pairing import MaskRow
from deltarad.commands.init.patients import Patient
from deltarad.commands.init.vocabulary import ANATOMY_WORDS
from deltarad.errors import listing
from deltarad.study.lesions.path_names import natural_key

Masked = dict[FoundScan, list[MaskRow]]
_LESION_WORD = re.compile(
    rf"(?:(?:{ANATOMY_WORDS}|lesion|tumou?r|nodule|mass|met|metastas[ie]s|primary|(?:non)?target|non|new|n?tl?"
    r"|gtv[a-z]?|voi|left|right|upper|middle|lower|lobe|segment|[lr][uml]l|[a-z]|非?靶?病灶|肿瘤|结节)s?)?\d{0,3}",
    re.IGNORECASE,
)


def without_identifiers(patients: dict[str, Patient], masked: Masked, notes: list[str]) -> Masked:
    """Return the masks with lesion names of only those words that cannot be a person's name or number.

    Such a word is a known one for a lesion, or one that tells lesions apart in several patients.
    """
    own = {name: _masks_of(patient, masked) for name, patient in patients.items()}
    uses = Counter(word for masks in own.values() for word in _telling_words(masks))
    cleaned, changed = Masked(), []
    for name, masks in own.items():
        names = _kept_distinct(_safe_names(masks, uses, patients[name].headers), masks)
        if list(names) != list(names.values()) and max(map(len, masks.values())) > 1:
            changed.append(name)
        for scan, rows in masks.items():
            cleaned[scan] = [replace(row, lesion=names[row.lesion]) for row in rows]
    if changed:
        notes.append(
            "Words of the masks' file names that could be a person's name or a record number are left out "
            f"of the lesion names of: {listing(changed)}. You may rename the lesions in scans.csv."
        )
    return cleaned


def _masks_of(patient: Patient, masked: Masked) -> Masked:
    return {scan: masked[scan] for scan in patient.scans if scan in masked}


def _safe_names(masks: Masked, uses: Counter[str], headers: list[Header]) -> dict[str, str]:
    """Each of one patient's lesion names with only its safe words. `uses` counts patients for each word."""
    shared = {word for word in _telling_words(masks) if uses[word] > 1 and not re.search(r"\d{4}", word)}

    def is_safe(word: str) -> bool:
        is_known = bool(_LESION_WORD.fullmatch(word)) or word.casefold() in shared
        return is_known and (len(word) < 3 or not shows_header(word, headers))

    lesions = (row.lesion for rows in masks.values() for row in rows)
    return {lesion: " ".join(filter(is_safe, lesion.split())) for lesion in lesions}


def _telling_words(masks: Masked) -> set[str]:
    """The words that some, but not all, of a scan's masks have. A patient's name would be on all."""
    telling, common = set[str](), set[str]()
    for rows in masks.values():
        words = [set(row.lesion.casefold().split()) for row in rows]
        if len(words) > 1:
            telling |= set.union(*words)
            common |= set.intersection(*words)
    return telling - common


def _lost_names(names: dict[str, str], masks: Masked) -> set[str]:
    """The old names whose new one is empty, or is shared with another lesion of the same scan."""
    lost = {old for old, new in names.items() if old and not new}
    for rows in masks.values():
        uses = Counter(names[old] for old in {row.lesion for row in rows})
        lost |= {row.lesion for row in rows if row.lesion and uses[names[row.lesion]] > 1}
    return lost


def _kept_distinct(names: dict[str, str], masks: Masked) -> dict[str, str]:
    """Number the lesions that lost their names, or what told them apart, alike at every visit."""
    numbered = dict(names)
    for old in sorted(_lost_names(names, masks), key=natural_key):
        options = (f"{names[old] or 'lesion'} {number}" for number in range(1, len(names) + 2))
        numbered[old] = next(option for option in options if option not in numbered.values())
    return numbered
