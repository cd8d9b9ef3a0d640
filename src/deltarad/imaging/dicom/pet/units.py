"""The unit of a slice's rescaled values, as classic and enhanced files state it."""

from typing import NamedTuple

from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.pet.header import SliceHeader

# UCUM codes, by their unit and annotation in lower case.
_CODES = {
    ("bq/ml", ""): ("BQML", ""),
    ("g/ml", "suvbw"): ("GML", "BW"),
    ("g/ml", "suvlbm"): ("GML", "LBM"),
    ("g/ml", "suvlbm(james128)"): ("GML", "LBMJAMES128"),
    ("g/ml", "suvlbm(janma)"): ("GML", "LBMJANMA"),
    ("g/ml", "suvibw"): ("GML", "IBW"),
    ("cm2/ml", "suvbsa"): ("CM2ML", "BSA"),
    ("", "counts"): ("CNTS", ""),
    ("/s", "counts"): ("CPS", ""),
}


class Unit(NamedTuple):
    """In the terms of Units and SUV Type. The rescaled values times `scale` are in that unit."""

    name: str
    suv_type: str
    scale: float = 1.0


def stored_unit(header: SliceHeader, dataset: Dataset, frame_number: int) -> Unit:
    if header.number("RescaleIntercept"):
        raise header.refusal("RescaleIntercept", "is not 0, as it must be in PET")
    slope, name = header.number("RescaleSlope"), header.text("Units").upper()
    if not name and (mappings := _mappings(dataset, frame_number)):
        return _mapped_unit(header, mappings, slope or 1.0)
    if not name:
        raise header.refusal("Units", "is missing")
    if slope is None or slope < 0:
        raise header.refusal("RescaleSlope", "is missing" if slope is None else "is negative")
    return Unit(name, header.text("SUVType").upper())


def _mappings(dataset: Dataset, frame_number: int) -> list[Dataset]:
    own = dataset.items("PerFrameFunctionalGroupsSequence")[frame_number : frame_number + 1]
    places = (*own, *dataset.items("SharedFunctionalGroupsSequence"), dataset)
    return SliceHeader("", places).items("RealWorldValueMappingSequence")


def _mapped_unit(header: SliceHeader, mappings: list[Dataset], rescale_slope: float) -> Unit:
    """A mapping starts from the stored values, so it replaces the rescale slope."""
    units = []
    for mapping in mappings:
        slope, intercept = (
            mapping.number("RealWorldValueSlope", 0),
            mapping.number("RealWorldValueIntercept", 0),
        )
        for item in mapping.items("MeasurementUnitsCodeSequence"):
            before, _, rest = item.text("CodeValue").lower().partition("{")
            annotation, _, after = rest.partition("}")
            if (known := _CODES.get((before + after, annotation))) and slope > 0 and not intercept:
                units.append(Unit(*known, slope / rescale_slope))
    if not units:
        raise header.refusal("RealWorldValueMappingSequence", "has no plain scale to Bq/ml, counts or SUV")
    # Of several, the one that needs the fewest other attributes.
    return min(units, key=lambda unit: (unit.suv_type != "BW", unit.name != "BQML"))
