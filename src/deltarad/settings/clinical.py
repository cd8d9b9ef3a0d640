"""The `[outcome]`, `[clinical]` and `[biomarker]` tables: the uses of the patients table's columns."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from deltarad.settings.section import Section, as_list

Cutpoints = Annotated[tuple[float, ...], BeforeValidator(as_list)]
"""One number, or a list of them."""


class OutcomeSettings(Section):
    column: str | None = None
    event: str | None = None
    event_is_good: bool | None = None


def _with_others(names: tuple[str, ...], others: Iterable[str]) -> tuple[str, ...]:
    listed = set(map(str.casefold, names))
    return (*names, *(name for name in others if name.casefold() not in listed))


class ClinicalSettings(Section):
    forced: tuple[str, ...] = ()
    factors: tuple[str, ...] = Field(default=(), validate_default=True)
    categorical: tuple[str, ...] = ()
    cutpoints: dict[str, Cutpoints] = Field(default_factory=dict)
    subgroups: tuple[str, ...] = Field(default=(), validate_default=True)
    centre: str | None = None

    @field_validator("subgroups")
    @classmethod
    def _holds_those_cut(cls, subgroups: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        return _with_others(subgroups, known.data.get("cutpoints", ()))

    def cutpoints_of(self, factor: str) -> tuple[float, ...]:
        return next(
            (cuts for name, cuts in self.cutpoints.items() if name.casefold() == factor.casefold()), ()
        )

    @field_validator("factors")
    @classmethod
    def _holds_the_forced(cls, factors: tuple[str, ...], known: ValidationInfo) -> tuple[str, ...]:
        return _with_others(factors, known.data.get("forced", ()))

    def is_forced(self, factor: str) -> bool:
        return factor.casefold() in map(str.casefold, self.forced)


class BiomarkerSettings(Section):
    column: str | None = None
    threshold: float = 1.0
    positive_predicts_event: bool | None = None
