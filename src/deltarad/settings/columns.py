"""The `[columns]` table: how the user's tables are laid out, and what their columns and codes mean."""

import codecs
from collections.abc import Mapping
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from deltarad.files import ENCODING_EXAMPLES
from deltarad.settings.section import Section, Texts

Meaning = Literal[
    "timepoint",
    "lesion",
    "date",
    "state",
    "role",
    "organ",
    "reader",
    "image",
    "mask",
    "label",
    "acquisition",
    "diameter_mm",
    "unit",
    "test",
    "value",
    "treatment_start",
    "death_date",
    "clinical_progression_date",
    "response_at_followup",
]
EVERY_COLUMN = "*"


class ColumnSettings(Section):
    patient: str = "patient"
    diameter: str | None = None
    volume: str | None = None
    sizes: tuple[str, ...] = ()
    excluded: str = "excluded"
    ignore: tuple[str, ...] = ()
    trusted: tuple[str, ...] = ()
    names: dict[Meaning, Texts] = Field(default_factory=dict)
    missing: dict[str, Texts] = Field(default_factory=dict)
    values: dict[str, dict[str, str]] = Field(default_factory=dict)
    units: dict[str, str] = Field(default_factory=dict)
    nodes: tuple[str, ...] = ()
    sheet: str | None = None
    encoding: str | None = None

    @field_validator("missing", mode="before")
    @classmethod
    def _is_by_column(cls, codes: Any) -> Any:
        return codes if isinstance(codes, Mapping) else {EVERY_COLUMN: codes}

    @field_validator("names", mode="before")
    @classmethod
    def _has_known_meanings(cls, names: Any) -> Any:
        if not isinstance(names, Mapping):
            return names
        known = get_args(Meaning)
        for meaning in names:
            if str(meaning).lower() not in known:
                raise ValueError(f"'{meaning}' is none of {', '.join(known)}")
        return {meaning.lower(): column for meaning, column in names.items()}

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"no such encoding. {ENCODING_EXAMPLES}") from None
