"""What follows from a scan's modality: its unit, its defaults, its display windows and its words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

ModalityName = Literal["ct", "pet", "mr"]
UNITLESS_IVH_BINS = 1000


@dataclass(frozen=True)
class Modality:
    name: ModalityName
    title: str
    dicom: str
    """Its code in a DICOM header."""
    expected: str
    """Ends the sentence "This is not ..."."""
    unit: str
    mean_column: str
    mean_label: str
    ivh_levels: int | str
    """What `ivh_levels = "auto"` stands for, where values are kept. `auto` itself is whole numbers."""
    windows: Mapping[str, tuple[float, float]]
    """To choose from for a lesion's pictures. Without any, one is fitted to them."""
    defaults: Mapping[str, Mapping[str, Any]]
    """By table. They outrank a preset, and any key that the user sets outranks them."""

    @property
    def setting(self) -> str:
        return f'modality = "{self.name}"'


_UNROUNDED = {"round_hu": False, "lowest_hu": "none"}

CT = Modality(
    name="ct",
    title="CT",
    dicom="CT",
    expected="a CT scan in HU",
    unit="HU",
    mean_column="mean_hu",
    mean_label="Mean HU",
    ivh_levels="auto",
    windows={"soft-tissue": (-160, 240), "lung": (-1100, 300)},
    defaults={},
)
PET = Modality(
    name="pet",
    title="PET",
    dicom="PT",
    expected="a PET scan in SUV",
    unit="SUV",
    mean_column="suv_mean",
    mean_label="SUVmean",
    ivh_levels="0.1 SUV",
    windows={f"SUV 0 to {top}": (0, top) for top in (5, 10, 20, 40, 80)},
    defaults={
        "extraction": _UNROUNDED | {"intensities": "native", "grey_levels": "0.25 SUV"},
        "perturbation": {"noise_hu": 0.1},
    },
)
MR = Modality(
    name="mr",
    title="MRI",
    dicom="MR",
    expected="an MRI scan",
    unit="units",
    mean_column="mean_intensity",
    mean_label="Mean intensity",
    ivh_levels=UNITLESS_IVH_BINS,
    windows={},
    defaults={
        "extraction": _UNROUNDED | {"intensities": "auto", "grey_levels": 32},
        "perturbation": {"noise_hu": 0.05},
    },
)
MODALITIES: dict[str, Modality] = {one.name: one for one in (CT, PET, MR)}
BY_DICOM_CODE = {one.dicom: one for one in MODALITIES.values()}


def defaults_for(extraction: object) -> Mapping[str, Mapping[str, Any]]:
    """The defaults of the modality that an `[extraction]` table names. An unknown one has none."""
    name = extraction.get("modality") if isinstance(extraction, Mapping) else None
    return MODALITIES.get(str(name), CT).defaults
