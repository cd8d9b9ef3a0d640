"""The settings of time: which visits a study uses, and how change between them is measured."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    field_serializer,
    model_validator,
)

from deltarad.settings.section import Section, as_list

ChangeKind = Literal["by sign", "relative", "absolute", "log ratio"]


def _last(given: Any) -> Any:
    names = as_list(given)
    if not names or not all(isinstance(name, str | int) and str(name).strip() for name in names):
        raise ValueError('it takes the name of a time point, or a list such as ["T1", "T2"]')
    return names[-1]


class VisitSettings(Section):
    """The `[visits]` table. Of a list under `followup`, that field keeps the last and `followups` all."""

    baseline: str = "baseline"
    followup: Annotated[str, BeforeValidator(_last, json_schema_input_type=str | list[str])] = "followup"
    days: Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(as_list)] = ()
    window_days: int = Field(default=14, ge=0)
    absent_means_vanished: bool = False
    reader: str | None = None
    confirmed_pairing: tuple[str, ...] = ()
    confirmed_spacing: tuple[str, ...] = ()
    _earlier: tuple[str, ...] = PrivateAttr(default=())

    @model_validator(mode="wrap")
    @classmethod
    def _keeps_every_followup(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(given, Mapping):
            return validate(given)
        if given.get("days") and "followup" not in given:
            given = {**given, "followup": [f"day {day}" for day in as_list(given["days"])]}
        visits = validate(given)
        visits._earlier = tuple(map(str, as_list(given.get("followup"))[:-1]))
        if visits.days and len(visits.days) != len(visits.followups):
            raise ValueError("days needs one number for each name under followup")
        if any(later <= day for day, later in pairwise(visits.days)):
            raise ValueError("days must rise from each follow-up to the next")
        return visits

    @field_serializer("followup")
    def _as_written(self, followup: str) -> str | list[str]:
        return list(self.followups) if self._earlier else followup

    @property
    def followups(self) -> tuple[str, ...]:
        return (*self._earlier, self.followup)

    def first(self, count: int) -> Self:
        """A copy of these settings with only the first `count` follow-ups."""
        return self.model_validate(
            self.model_dump() | {"followup": self.followups[:count], "days": self.days[:count]}
        )


class ChangeSettings(Section):
    kind: ChangeKind = "by sign"
    per_day: bool = False
    with_baseline: bool = False


class LabSettings(Section):
    tests: tuple[str, ...] = ()
    """With none, all those of the labs table."""
    max_age_days: int = Field(default=90, ge=0)
