"""The base of every table in `study.toml`, and the types that several share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


def as_list(given: Any) -> list[Any]:
    """Accept one value where a list belongs."""
    return list(given) if isinstance(given, list | tuple) else [given]


Texts = Annotated[tuple[str, ...], BeforeValidator(as_list)]
"""One text or number, or a list of them."""
