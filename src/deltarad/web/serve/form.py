"""What a model needs to be told about one patient, and reading the answers."""

import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import BinaryIO, Literal, get_args

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from starlette.datastructures import FormData, UploadFile

from deltarad.cohort.lesion_table import FIRST_RESPONSE
from deltarad.errors import InputError, Problems, listing, suggestion
from deltarad.modelling.model import Model
from deltarad.modelling.terms import CategoricalTerm, term_name
from deltarad.report.words import capitalised
from deltarad.study.assessments.first_response import LEVELS
from deltarad.tables.table import level_key

VISIT_TITLES = {"baseline": "Baseline", "followup": "Follow-up"}
FILE_TITLES = {"image": "scan", "mask": "mask"}
LESIONS_TITLE = "Lesions"
PAIRING_TITLE = "I have checked the lesions’ pairing"
SAME_PERSON_TITLE = "These scans are of one person"
SPACING_TITLE = "A scan really has voxels of 1 mm"
UNNAMED = "unnamed"
LONGEST_TEXT = 200

Role = Literal["target", "non-target", "ignored"]
State = Literal["vanished", "merged", "not evaluated"]


class StatedLesion(BaseModel):
    """One lesion, by the names of its outlines. One with no `baseline` outline is new."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    baseline: str = ""
    followup: str = ""
    state: State | Literal[""] = ""
    role: Role = "target"
    node: bool = False


@dataclass(frozen=True)
class Field:
    name: str
    title: str
    kind: str
    """`file`, `text`, `number`, `date`, `choice` or `json`."""
    group: str
    """`patient`, a visit, `lesions`, or `checks` for what the user may vouch for."""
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
    lesions: Sequence[StatedLesion] = ()

    @property
    def patient(self) -> str:
        return self.texts.get("patient") or UNNAMED


def visits_needed(model: Model) -> list[str]:
    """The visits whose scans the model takes. A follow-up model needs the baseline's targets too."""
    if not model.formula.feature_inputs:
        return []
    return ["baseline"] if model.formula.timing == "baseline" else ["baseline", "followup"]


def centre_column(model: Model) -> str | None:
    """The field that names the centre, if the model adjusts for it."""
    centres = model.formula.signature.centres if model.formula.signature else None
    return centres.column if centres else None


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


def lab_units(model: Model) -> dict[str, str]:
    """The unit of each of the model's laboratory tests, where it records one."""
    scales = model.card.labs if model.card else {}
    return {test: scale.unit for test, scale in scales.items() if scale.unit and test in model.formula.labs}


def lab_fields(model: Model) -> dict[tuple[str, str], Field]:
    """The form's field for each laboratory test and visit."""
    hint = f"The latest value of the {model.layout.labs.max_age_days} days up to that scan."
    units = {test: f" ({unit})" for test, unit in lab_units(model).items() if unit not in test}
    return {
        (test, visit): Field(
            f"{visit}_lab_{at}",
            f"{test} at {VISIT_TITLES[visit].lower()}{units.get(test, '')}",
            "number",
            "patient",
            False,
            hint=hint,
        )
        for at, test in enumerate(model.formula.labs)
        for visit in visits_needed(model)
    }


def form_fields(model: Model) -> list[Field]:
    fields = [Field("patient", "Patient id", "text", "patient", False, hint="It only heads the page.")]
    fields += [*clinical_fields(model), *lab_fields(model).values()]
    visits = visits_needed(model)
    fields += [field for visit in visits for field in _visit_fields(visit)]
    if visits:
        hint = "A list of lesions, each with any of: baseline, followup, state, role, node."
        fields.append(Field("lesion_list", LESIONS_TITLE, "json", "lesions", False, hint=hint))
    if "followup" in visits:
        title, hint = "A baseline lesion with no follow-up outline", "Only if the follow-up mask lacks one."
        fields.append(Field("absent_lesions", title, "choice", "lesions", False, get_args(State), hint))
        checks = {
            "pairing_checked": PAIRING_TITLE,
            "same_person": SAME_PERSON_TITLE,
            "spacing_checked": SPACING_TITLE,
        }
        hint = "Only if a refusal asks for it."
        fields += [
            Field(name, title, "choice", "checks", False, ("yes",), hint) for name, title in checks.items()
        ]
    return fields


def _visit_fields(visit: str) -> list[Field]:
    title = VISIT_TITLES[visit]
    optional = [
        ("date", "date", "DICOM gives its own."),
        ("label", "text", "Takes part of a mask: a name, or a pattern such as GTV*."),
        ("acquisition", "text", "Only if a refusal asks for it."),
    ]
    return [
        *(Field(f"{visit}_{kind}", f"{title} {word}", "file", visit) for kind, word in FILE_TITLES.items()),
        *(
            Field(f"{visit}_{name}", f"{title} {name}", kind, visit, False, hint=hint)
            for name, kind, hint in optional
        ),
    ]


def read_entries(fields: list[Field], sent: FormData) -> Entries:
    """Check the submitted form against its fields, and raise all its faults at once."""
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
    texts, uploads, lesions = {}, {}, list[StatedLesion]()
    for field in fields:
        with problems.gathering(f"{field.title}: "):
            if field.kind == "file":
                uploads[field.name] = _upload(field, given.get(field.name, ""))
            elif field.kind == "json":
                lesions = _lesions(given.get(field.name, ""))
            else:
                texts[field.name] = _text(field, given.get(field.name, ""))
    problems.raise_if_any()
    if len({bool(texts[field.name]) for field in fields if field.kind == "date"}) > 1:
        raise InputError(
            "Only one visit has a date. Give both “Baseline date” and “Follow-up date”, or neither."
        )
    return Entries(texts, uploads, lesions)


def _title(column: str) -> str:
    return capitalised(column.replace("_", " "))


def _upload(field: Field, value: str | UploadFile) -> Upload:
    if isinstance(value, str) or not value.filename:
        raise InputError(f"the model needs it. Give a file as '{field.name}'.")
    if not value.size:
        raise InputError(f"{value.filename} is empty. Copy it again.")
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
    return _PARSERS.get(field.kind, str)(text)


def _number(text: str) -> str:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"'{text}' is no number. Give a plain number.")
    return repr(number)


def _date(text: str) -> str:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise InputError(f"'{text}' is no date. Write it as 2019-04-03.") from None
    if day > date.today():
        raise InputError(f"{day} lies in the future. Correct the year.")
    return day.isoformat()


_PARSERS: dict[str, Callable[[str], str]] = {"number": _number, "date": _date}


def _lesions(value: str | UploadFile) -> list[StatedLesion]:
    remedy = 'Give a JSON list such as [{"baseline": "2", "node": true}].'
    if not isinstance(value, str):
        raise InputError(f"this is a file. {remedy}")
    try:
        lesions = TypeAdapter(list[StatedLesion]).validate_json(value or "[]")
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['msg']} ({listing(first['loc'][1:2]) or 'the list'}). {remedy}") from None
    if any(not (one.baseline or one.followup) or (one.state and one.followup) for one in lesions):
        raise InputError("each lesion needs an outline, and has a state only if it has no follow-up outline.")
    return lesions
