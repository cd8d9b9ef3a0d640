"""Whether a folder's name could identify a person.

Dates and the spellings of a name are `imaging.privacy`'s. The words that pass are fewer than there, since a
folder is named after its patient far more often than a lesion is.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from unicodedata import normalize

from deltarad.commands.init.finding import Header
from deltarad.commands.init.vocabulary import ANATOMY_WORDS, PATIENT_WORDS, is_group, is_site
from deltarad.imaging.privacy import identifiers
from deltarad.study.lesions.path_names import split_words, without_roles

RECORD_NUMBER = re.compile(r"\d{6}|\d{2}[-. ]\d{2,4}[-. ]\d{2}|(?i:mrn)")
_NO_NAME = re.compile(f"[a-z]|no|nr|mri?|pet|exam|study|{PATIENT_WORDS}|{ANATOMY_WORDS}", re.IGNORECASE)


def like_identifiers(names: Collection[str]) -> set[str]:
    """Return those of the patients' folder names that look like a person's name or a record number."""
    words = {name: _free_words(name) for name in names}
    uses = Counter(own for name in names if (own := words[name]))
    # A project's prefix, such as `LIDC-IDRI`, recurs. Names differ from one patient to the next.
    coded = [name for name in names if re.search(r"\d", name) and not RECORD_NUMBER.search(name)]
    are_all_different = sum(uses[words[name]] == 1 for name in coded) > max(2, len(coded) / 2)

    def is_name(name: str) -> bool:
        own = words[name]
        if not own or not re.search(r"\d", name):
            return bool(own)
        is_spelt_as_one = (len(own) > 1 and not "".join(own).isupper()) or not "".join(own).isascii()
        is_prefix = uses[own] > 2 or uses[own] == len(names) > 1
        return not is_prefix and bool(is_spelt_as_one or are_all_different or re.search(r"\d{5}", name))

    return {
        name for name in names if RECORD_NUMBER.search(name) or identifiers.holds_date(name) or is_name(name)
    }


def _free_words(name: str) -> tuple[str, ...]:
    """The words that are not known to be something else than a person's name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", normalize("NFC", name))
    words = re.findall(r"[^\W\d_]+", spaced)
    if not re.search(r"\d", name):
        are_initials = len(words) > 1 and all(len(word) == 1 for word in words)
        return tuple(words) if are_initials or not all(map(_NO_NAME.fullmatch, words)) else ()
    return tuple(
        word
        for word in words
        if without_roles(word) and not (_NO_NAME.fullmatch(word) or is_group(word) or is_site(word))
    )


def shows_header(name: str, headers: Iterable[Header]) -> bool:
    """Whether it shows the patient's name or birth date, or the id that a header gives beside a real name."""
    words = {plain(word) for word in (*split_words(name), *identifiers.words_of(name), name)}
    for header in headers:
        year, month, day = header.birth_date[:4], header.birth_date[4:6], header.birth_date[6:]
        secrets = [year + month + day, day + month + year, month + day + year]
        if real_name := name_words(header):
            secrets += [*real_name, plain(header.patient_id) if header.person else ""]
        for secret in filter(None, secrets):
            # A short word in Latin letters turns up inside others by chance.
            if secret in (plain(name) if len(secret) > 3 or not secret.isascii() else words):
                return True
    return False


def name_words(header: Header) -> list[str]:
    """Return the words of the patient's name: none if an anonymiser put an id in its place."""
    if re.search(r"\d", header.patient_name) and plain(header.patient_name) in plain(header.patient_id):
        return []
    words = identifiers.name_words(header.patient_name)
    return [plain(word) for word in words if not re.fullmatch(PATIENT_WORDS, word, re.IGNORECASE)]


def plain(text: str) -> str:
    """Folded, and without spaces or punctuation."""
    return identifiers.folded("".join(split_words(normalize("NFC", text))))
