"""What a model needs to be told about one patient, and reading the answers."""

import math
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO

from starlette.datastructures import FormData, UploadFile

from deltarad.cohort.lesion_table import FIRST_RESPONSE, State
from deltarad.errors import InputError, Problems, listing, suggestion
from deltarad.modelling.model import Model
from deltarad.modelling.terms import CategoricalTerm, term_name
from deltarad.report.words import capitalised
from deltarad.study.assessments.first_response import LEVELS
from deltarad.tables.table import level_key

VISIT_TITLES = {"baseline": "Baseline", "followup": "Follow-up"}
FILE_TITLES = {"image": "scan", "mask": "mask"}
ABSENT_TITLE = "A baseline lesion with no follow-up outline"
PAIRING_TITLE = "I have checked the lesions’ pairing"
UNNAMED = "unnamed"
LONGEST_TEXT = 200


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    kind: str
    """`file`, `text`, `number` or `choice`."""
    group: str
    """`patient`, a visit, or `lesions`."""
    required: bool = True
    choices: tuple[str, ...] = ()
    hint: str = ""


@dataclass(frozen=True)
class Upload:
    name: str
    """As the sender calls it. It is for messages, and never part of a path."""
    content: BinaryIO


@dataclass(frozen=True)
class Entries:
    texts: Mapping[str, str]
    """Every field that is no file, empty if it was left out."""
    uploads: Mapping[str, Upload]


def visits_needed(model: Model) -> list[str]:
    """A follow-up model needs the baseline too, since that says which lesions are targets."""
    if not model.formula.feature_inputs:
        return []
    return ["baseline"] if model.formula.timing == "baseline" else ["baseline", "followup"]


def clinical_fields(model: Model) -> list[Field]:
    fields, titles = {}, {}
    if model.card:
        titles = dict(zip(map(term_name, model.formula.terms), model.card.term_titles, strict=True))
    for term in model.formula.stated_terms:
        choices = tuple(term.coefficients) if isinstance(term, CategoricalTerm) else ()
        kind = "choice" if choices else "number"
        title = titles.get(term.factor) or _title(term.factor)
        fields[term.factor] = Field(term.factor, title, kind, "patient", choices=choices)
    if model.formula.needs_first_response:
        title = titles.get(FIRST_RESPONSE, _title(FIRST_RESPONSE))
        is_needed = not visits_needed(model)
        hint = "" if is_needed else "Leave it empty to judge by the outlined lesions alone."
        fields[FIRST_RESPONSE] = Field(FIRST_RESPONSE, title, "choice", "patient", is_needed, LEVELS, hint)
    if model.formula.signature and (centres := model.formula.signature.centres):
        name, hint = centres.column, "Leave it empty for any other centre."
        fields.setdefault(
            name, Field(name, _title(name), "choice", "patient", False, tuple(centres.lines), hint)
        )
    return list(fields.values())


def form_fields(model: Model) -> list[Field]:
    fields = [Field("patient", "Patient id", "text", "patient", False, hint="It only heads the page.")]
    fields += clinical_fields(model)
    for visit in (visits := visits_needed(model)):
        title = VISIT_TITLES[visit]
        fields += [
            Field(f"{visit}_{kind}", f"{title} {word}", "file", visit) for kind, word in FILE_TITLES.items()
        ]
        hint = "If the mask outlines more than lesions: a name, or a pattern such as GTV*."
        fields.append(Field(f"{visit}_label", f"{title} label", "text", visit, False, hint=hint))
    if "followup" in visits:
        states = tuple(state.word for state in (State.VANISHED, State.MERGED, State.NOT_EVALUATED))
        hint = "Only if the follow-up mask lacks one."
        fields.append(Field("absent_lesions", ABSENT_TITLE, "choice", "lesions", False, states, hint))
        hint = "Only if the pairing was refused, and is right."
        fields.append(Field("pairing_checked", PAIRING_TITLE, "choice", "lesions", False, ("yes",), hint))
    return fields


def read_entries(fields: list[Field], sent: FormData) -> Entries:
    problems, names = Problems(), [field.name for field in fields]
    given: dict[str, str | UploadFile] = {}
    for key, value in sent.multi_items():
        name = key.replace("%22", '"')  # as a browser sends a quote
        if name not in names:
            remedy = suggestion(name, names) or f" It takes {listing(names, most=40)}."
            problems.add(f"This model has no field '{name}'.{remedy}")
        elif name in given:
            problems.add(f"'{name}' is given twice. Give it once; a DICOM series goes in one zip.")
        given[name] = value
    texts, uploads = {}, {}
    for field in fields:
        with problems.gathering(f"{field.title}: "):
            if field.kind == "file":
                uploads[field.name] = _upload(field, given.get(field.name, ""))
            else:
                texts[field.name] = _text(field, given.get(field.name, ""))
    problems.raise_if_any()
    return Entries(texts, uploads)


def _title(column: str) -> str:
    return capitalised(column.replace("_", " "))


def _upload(field: Field, value: str | UploadFile) -> Upload:
    if isinstance(value, str) or not value.filename:
        raise InputError(f"the model needs it. Give a file as '{field.name}'.")
    if not value.size:
        raise InputError(f"{value.filename} is empty. Copy it again; if it is a folder, zip it first.")
    return Upload(value.filename, value.file)


def _text(field: Field, value: str | UploadFile) -> str:
    if not isinstance(value, str):
        raise InputError("this is a file. Give a value.")
    text = " ".join(value.split())
    if len(text) > LONGEST_TEXT or "Cc" in map(unicodedata.category, text):
        raise InputError(f"this is too long, or no plain text. Give at most {LONGEST_TEXT} characters.")
    remedy = f"Give one of: {listing(field.choices, most=40)}." if field.choices else "Give a plain number."
    if not text:
        if field.required:
            raise InputError(f"the model needs it. {remedy}")
        return ""
    if field.kind == "choice":
        choices = {level_key(choice) or choice: choice for choice in field.choices}
        if (choice := choices.get(level_key(text) or text)) is None:
            raise InputError(f"the model does not know '{text}'. {remedy}")
        return choice
    if field.kind == "number":
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"'{text}' is no number. {remedy}")
        return repr(number)
    return text
