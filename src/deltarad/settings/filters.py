"""The `[[extraction.filters]]` tables: IBSI's image filters. Each one gives a further set of features."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from deltarad.settings.section import Section

Boundary = Literal["mirror", "nearest", "zero", "periodic"]
Pooling = Literal["max", "average"]
Length = Annotated[float, Field(ge=0.1, le=50)]
Order = Annotated[int, Field(ge=0, le=4)]
_EXPANDED = ("sigma_mm", "band", "level", "kernels", "wavelength_mm", "theta_deg")


class _Filter(Section):
    name: str | None = Field(
        default=None,
        pattern=r"^[A-Za-z][\w.\-]*$",
        description="a letter, then letters, digits, points and hyphens",
    )
    boundary: Boundary = "mirror"
    # The keys that are always in its name, with their units. Others are only if they are not the default.
    TITLE: ClassVar[dict[str, str]]

    @property
    def title(self) -> str:
        """The prefix of the names of this filter's features."""
        if self.name:
            return self.name
        values = self.model_dump(exclude={"name"})
        words = [values.pop("type"), *(f"{_word(values.pop(key))}{unit}" for key, unit in self.TITLE.items())]
        for key, value in values.items():
            if value != type(self).model_fields[key].default:
                stem = key.split("_")[0]
                words.append(
                    stem if value is True else value if isinstance(value, str) else stem + _word(value)
                )
        return "-".join(words)


class _Fourier(_Filter):
    """A filter in the Fourier domain. `riesz` gives the order of its Riesz transform along x, y and z."""

    in_slice: bool = False
    riesz: tuple[Order, Order, Order] = (0, 0, 0)
    rotation_invariant: bool = False
    tensor_sigma_mm: Length = 1.0

    @model_validator(mode="after")
    def _is_meaningful(self) -> Self:
        if self.in_slice and self.riesz[2]:
            raise ValueError("a filter in the slice has no Riesz order along z")
        if self.rotation_invariant and not any(self.riesz):
            raise ValueError("without a Riesz order this filter is already the same in every direction")
        return self


class _Separable(_Filter):
    """A filter with one kernel each for x, y and z; or for x and y, to work in the slice."""

    rotation_invariant: bool = False


class MeanFilter(_Filter):
    type: Literal["mean"]
    side_voxels: int = Field(ge=3, le=51)
    in_slice: bool = False
    TITLE = {"side_voxels": ""}  # noqa: RUF012

    @model_validator(mode="after")
    def _has_a_centre(self) -> Self:
        if self.side_voxels % 2 == 0:
            raise ValueError("side_voxels must be odd")
        return self


class LogFilter(_Fourier):
    type: Literal["log"]
    sigma_mm: Length
    cutoff_sigmas: float = Field(default=4, ge=1, le=10)
    TITLE = {"sigma_mm": "mm"}  # noqa: RUF012


class LawsFilter(_Separable):
    type: Literal["laws"]
    kernels: str = Field(
        pattern=r"^([LES][35]|[WR]5){2,3}$",
        description="two or three of L3, E3, S3, L5, E5, S5, W5 and R5, such as L5E5E5",
    )
    pooling: Pooling = "max"
    energy_voxels: int | None = Field(default=None, ge=0, le=25)
    TITLE = {"kernels": ""}  # noqa: RUF012


class GaborFilter(_Filter):
    type: Literal["gabor"]
    sigma_mm: Length
    wavelength_mm: Length
    gamma: float = Field(default=1, ge=0.2, le=5)
    theta_deg: float = 0
    step_deg: float | None = Field(default=None, ge=5, le=90)
    pooling: Pooling = "average"
    three_planes: bool = False
    TITLE = {"sigma_mm": "mm", "wavelength_mm": "mm"}  # noqa: RUF012


class WaveletFilter(_Separable):
    type: Literal["wavelet"]
    wavelet: str = Field(
        default="coif1",
        pattern=r"^(haar|db(10|[1-9])|sym(10|[2-9])|coif[1-5]|(bior|rbio)(1\.[135]|2\.[2468]|3\.[13579]|4\.4|5\.5|6\.8))$",
        description="haar, db1 to db10, sym2 to sym10, coif1 to coif5, or a bior or rbio wavelet",
    )
    band: str = Field(
        pattern=r"^[LH]{2,3}$", description="L or H for x, y and z, such as LLH; or for x and y; or all"
    )
    level: int = Field(default=1, ge=1, le=4)
    pooling: Pooling = "average"
    TITLE = {"wavelet": "", "band": ""}  # noqa: RUF012


class SimoncelliFilter(_Fourier):
    type: Literal["simoncelli"]
    level: int = Field(default=1, ge=1, le=4)
    TITLE = {"level": ""}  # noqa: RUF012


Filter = Annotated[
    MeanFilter | LogFilter | LawsFilter | GaborFilter | WaveletFilter | SimoncelliFilter,
    Field(discriminator="type"),
]


def one_by_one(table: Any) -> Iterator[Any]:
    """Expand a filter table with lists of values, or with `band = "all"`, into every combination."""
    if not isinstance(table, Mapping):
        yield table
        return
    typed = {str(key).lower(): _in_its_case(str(key).lower(), value) for key, value in table.items()}
    if typed.get("type") == "wavelet" and typed.get("band", "ALL") == "ALL":
        typed["band"] = ["".join(letters) for letters in product("LH", repeat=3)]
    lists = {key: typed[key] for key in _EXPANDED if isinstance(typed.get(key), list | tuple) and typed[key]}
    for values in product(*lists.values()):
        yield typed | {key: _in_its_case(key, value) for key, value in zip(lists, values, strict=True)}


def _in_its_case(key: str, value: Any) -> Any:
    if not isinstance(value, str) or key == "name":
        return value
    return value.strip().upper() if key in ("band", "kernels") else value.strip().lower()


def _word(value: object) -> str:
    if isinstance(value, tuple):
        return "".join(map(str, value))
    return f"{value:g}" if isinstance(value, float) else str(value)
