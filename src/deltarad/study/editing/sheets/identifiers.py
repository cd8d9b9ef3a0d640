"""The columns of a hospital's sheet that identify a patient, and so are not copied into the study."""

import re
from collections.abc import Sequence

from deltarad.imaging.privacy.identifiers import RECORD_NUMBER_DIGITS, folded, unusual_words
from deltarad.study.columns import USUAL_ID_NAMES
from deltarad.tables.table import level_key, name_key

MOST, LEAST_TO_JUDGE = 0.8, 5
_PATIENT = r"(?:patient(?:s|en|in)?|pat|pt|subject|participant|paciente|paziente|患者|病人)"
_OF_PATIENT = rf"(?:(?:ofthe|of|des|du|del|de|do|la)?{_PATIENT})"
# Titles are compared without case, accents, spaces or punctuation.
_IDENTIFYING = re.compile(
    rf"{_PATIENT}?(?:"
    r"(?:full|first|last|middle|given|family|maiden|fore|sur|vor|nach|familien|geburts|[fl])names?"
    r"|namevorname|nom(?:et)?prenom|prenom|nomdefamille|apellidos?|nombreyapellidos?|cognome|sobrenome"
    r"|(?:voor|achter)naam|nazwisko|imie|фамилия|имя|фио|姓名?|氏名|名前|성명|이름|initial[se]n?"
    r"|dob|dateofbirth|birth(?:date|day)|geburtsdatum|datedenaissance|fechadenacimiento|出生日期|生年月日"
    r"|(?:home|postal|street|email)?address|adresse|anschrift|(?:post|postal|zip)code|email|住址|地址"
    r"|(?:tele|cell|mobile)?phone(?:number|no)?|telefon(?:nummer)?|(?:联系)?电话"
    r"|mrn|ssn|(?:medicalrecord|nhs|hospital|insurance|socialsecurity)(?:number|no)|accession(?:number|no)?"
    rf"|身份证号?|住院号|病案号){_OF_PATIENT}?"
    rf"|{_PATIENT}(?:name|naam)|(?:name|nom|nombre|nome){_OF_PATIENT}"
)
_NAME_ALONE = {"name", "names", "nom", "nombre", "nome", "naam", "namn", "navn"}
_FULL_NAME = re.compile(r"[^\W\d_][^\W\d]*(?:[-'’.,^ ]+[^\W\d_]+){1,4}\.?|[\u4e00-\u9fff\uac00-\ud7af]{2,4}")
_NUMBER_TITLE = re.compile(r"(?:(?<![a-z])(?:id|no|nr)|number|nummer|numero|号)\W*$", re.IGNORECASE)


def identifies_patients(title: str, cells: Sequence[str], ids: Sequence[str]) -> bool:
    """Whether a column holds names, birth dates, contact details or record numbers.

    A telling title settles it. Otherwise its cells are judged, with `ids` giving each row's patient.
    """
    key = re.sub(r"[\W_]", "", folded(re.sub(r"\(.*\)", "", title)))
    if _IDENTIFYING.fullmatch(key):
        return True
    by_patient = _one_value_each(cells, ids)
    if key in _NAME_ALONE:
        # Among measurements, it may be the lesion's name.
        return any(any(unusual_words(value)) for value in by_patient)
    values = set(by_patient)
    if not values or len(values) < MOST * len(by_patient):
        return False
    if name_key(title) in map(name_key, USUAL_ID_NAMES) or _NUMBER_TITLE.search(title):
        return _are_most(list(map(_is_name_or_record_number, values)))
    return len(values) >= LEAST_TO_JUDGE and _are_most(list(map(_is_full_name, values)))


def _one_value_each(cells: Sequence[str], ids: Sequence[str]) -> list[str]:
    """Each patient's value, or nothing if many patients have several."""
    pairs = {(patient, cell) for patient, cell in zip(ids, cells, strict=True) if level_key(cell)}
    return [cell for _, cell in pairs] if len(dict(pairs)) >= MOST * len(pairs) else []


def _is_name_or_record_number(text: str) -> bool:
    digits = sum(map(str.isdigit, text))
    return digits == 0 or digits >= RECORD_NUMBER_DIGITS


def _is_full_name(text: str) -> bool:
    """Whether it is a few words, of which the first and last are capitalised, and not all medical."""
    words = re.findall(r"[^\W\d_]+", text)
    if not _FULL_NAME.fullmatch(text) or words[0][0].islower() or words[-1][0].islower():
        return False
    return any(unusual_words(text))


def _are_most(found: Sequence[bool]) -> bool:
    return sum(found) >= MOST * len(found)
