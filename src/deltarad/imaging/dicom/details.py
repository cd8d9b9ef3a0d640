"""How a series was acquired. Free text, where staff type names, is never taken."""

from hashlib import sha256

from pydicom import Dataset
from pydicom.multival import MultiValue

from deltarad.imaging.dicom.files import frame_item, numbers
from deltarad.imaging.dicom.index import Series
from deltarad.imaging.readers.volume import SeriesDetails

_SLICE_THICKNESS = 0x00180050
_NO_CONTRAST = ("", "none", "no", "n", "0", "native")
# The standard's rescale types for spectral maps. `US`, unspecified, is common on plain scans too.
_OTHER_QUANTITIES = ("MGML", "Z_EFF", "ED", "EDW", "PCT", "OD")


def series_details(series: Series) -> SeriesDetails:
    header = series.header
    thickness = numbers(frame_item(header, 0, "PixelMeasuresSequence"), _SLICE_THICKNESS)
    kernel = frame_item(header, 0, "CTReconstructionSequence").get("ConvolutionKernel")
    return SeriesDetails(
        uid=series.uid,
        date=_text(header.get("StudyDate") or header.get("SeriesDate") or header.get("AcquisitionDate")),
        person=sha256(_text(header.get("PatientID")).encode()).hexdigest(),
        scanner=_text(f"{header.get('Manufacturer') or ''} {header.get('ManufacturerModelName') or ''}"),
        kernel=_text(kernel[0] if isinstance(kernel, MultiValue) else kernel),
        thickness_mm=float(thickness[0]) if len(thickness) and thickness[0] > 0 else None,
        has_contrast=_has_contrast(header),
        not_hu=_other_quantity(header),
    )


def describe_series(series: Series) -> str:
    details = series_details(series)
    facts = [
        _text(series.header.get("Modality")),
        f"{len(series.frames)} slices",
        f"{details.thickness_mm:g} mm" if details.thickness_mm else "",
        f"kernel {details.kernel}" if details.kernel else "",
        f"with {series.frames[0].member}",
    ]
    return (
        f"series {series.header.get('SeriesNumber') or 'without a number'} ({', '.join(filter(None, facts))})"
    )


def _text(value: object) -> str:
    return " ".join("".join(filter(str.isprintable, str(value or ""))).split())


def _has_contrast(header: Dataset) -> bool:
    usage = frame_item(header, 0, "ContrastBolusUsageSequence").get("ContrastBolusAgentAdministered")
    if usage:
        return bool(usage == "YES")
    agent = _text(header.get("ContrastBolusAgent")).casefold()
    return agent not in _NO_CONTRAST or bool(header.get("ContrastBolusAgentSequence"))


def _other_quantity(header: Dataset) -> str:
    if (modality := _text(header.get("Modality"))) not in ("CT", ""):
        return f"its modality is {modality}"
    mapping = frame_item(header, 0, "RealWorldValueMappingSequence")
    for units in mapping.get("MeasurementUnitsCodeSequence") or ():
        if "hnsf" not in (unit := _text(units.get("CodeValue"))) and unit not in ("HU", "1"):
            return f"it is a map in {unit}"
    kind = _text(frame_item(header, 0, "PixelValueTransformationSequence").get("RescaleType"))
    return f"it is a map of type {kind}" if kind in _OTHER_QUANTITIES else ""
