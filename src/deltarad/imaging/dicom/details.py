"""How a series was acquired. Free text, where staff type names, is never taken."""

import re

from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import printable
from deltarad.imaging.dicom.identity import person_and_date
from deltarad.imaging.dicom.index import Series
from deltarad.imaging.readers.volume import SeriesDetails, uid_digest

_NO_CONTRAST = ("", "none", "no", "n", "0", "native")
# `US`, unspecified, is common on plain scans too. Any other rescale type names another quantity.
_HOUNSFIELD_TYPE = re.compile(
    r"|H\.?U\.?|HOUN.*|.*HNSF.*|US|UNSPECIFIED|UNKNOWN|NONE|NORMALI[SZ]ED|\d+", re.I
)
_SPECTRAL_IMAGE = re.compile(
    r"MAT_(SPECIFIC|FRACTIONAL|MODIFIED|VALUE_BASED)|EFF_ATOMIC_NUM|ELECTRON_DENSITY"
)
# A bare `T1` or `T2` is a weighting, and no map.
_MR_MAP_IMAGE = re.compile(
    r"E?ADC([ _]?MAP)?|FA|DIFFUSION[ _](MAP|ANISO)|[TR][12](RHO|[ _]?STAR|\*)?[ _]?MAP|FAT_FRACTION"
)
_MR_MAP_UNIT = re.compile(r".*m\^?2/m?s.*|ms|s|/s|Hz|%", re.I)


def series_details(series: Series) -> SeriesDetails:
    """The scanner, kernel, thickness, contrast and kind of values, from the series' first header."""
    header = series.header
    thickness = header.frame_group(0, "PixelMeasuresSequence").number("SliceThickness", 0)
    kernels = header.frame_group(0, "CTReconstructionSequence").texts("ConvolutionKernel")
    person, date = person_and_date(header)
    first = series.frames[0].member
    return SeriesDetails(
        uid=uid_digest(series.uid),
        date=date,
        person=person,
        scanner=printable(f"{header.text('Manufacturer')} {header.text('ManufacturerModelName')}"),
        kernel=printable(kernels[0]) if kernels else "",
        thickness_mm=thickness if thickness > 0 else None,
        has_contrast=_has_contrast(header),
        has_intercept=header.frame_group(0, "PixelValueTransformationSequence").number("RescaleIntercept", 0)
        < 0,
        not_hu=_other_quantity(header),
        header_file=(first.path, first.inner),
        modality=printable(header.text("Modality")),
        is_quantitative=_is_mr_map(header),
    )


def describe_series(series: Series) -> str:
    """A phrase that tells the series from others in a message."""
    details = series_details(series)
    facts = [
        printable(series.header.text("Modality")),
        f"{len(series.frames)} slices",
        f"{details.thickness_mm:g} mm" if details.thickness_mm else "",
        f"kernel {details.kernel}" if details.kernel else "",
        f"with {series.frames[0].member}",
    ]
    number = series.header.integer("SeriesNumber", 0) or "without a number"
    return f"series {number} ({', '.join(filter(None, facts))})"


def _has_contrast(header: Dataset) -> bool:
    usage = header.frame_group(0, "ContrastBolusUsageSequence").text("ContrastBolusAgentAdministered")
    if usage:
        return usage == "YES"
    agent = printable(header.text("ContrastBolusAgent")).casefold()
    return agent not in _NO_CONTRAST or bool(header.items("ContrastBolusAgentSequence"))


def _other_quantity(header: Dataset) -> str:
    """Why the values are not Hounsfield units; empty if they are."""
    if (modality := printable(header.text("Modality"))) not in ("CT", ""):
        return f"its modality is {modality}"
    for unit in _mapped_units(header):
        if "hnsf" not in unit and unit not in ("HU", "1"):
            return f"it is a map in {unit}"
    kinds = list(filter(_SPECTRAL_IMAGE.fullmatch, _image_types(header, "CTImageFrameTypeSequence")))
    if not _HOUNSFIELD_TYPE.fullmatch(rescale_type := _rescale_type(header)):
        kinds.insert(0, rescale_type)
    return f"it is a map of type {kinds[0]}" if kinds else ""


def _is_mr_map(header: Dataset) -> bool:
    return header.text("Modality") == "MR" and (
        any(map(_MR_MAP_IMAGE.fullmatch, _image_types(header, "MRImageFrameTypeSequence")))
        or any(map(_MR_MAP_UNIT.fullmatch, [*_mapped_units(header), _rescale_type(header)]))
    )


def _mapped_units(header: Dataset) -> list[str]:
    mapping = header.frame_group(0, "RealWorldValueMappingSequence")
    # A single-frame image has the sequence at its top level.
    mappings = [mapping, *mapping.items("RealWorldValueMappingSequence")[:1]]
    return [
        printable(units.text("CodeValue"))
        for one in mappings
        for units in one.items("MeasurementUnitsCodeSequence")
    ]


def _rescale_type(header: Dataset) -> str:
    return printable(header.frame_group(0, "PixelValueTransformationSequence").text("RescaleType"))


def _image_types(header: Dataset, frame_sequence: str) -> list[str]:
    stated = header.texts("ImageType") + header.frame_group(0, frame_sequence).texts("FrameType")
    return [printable(one).upper() for one in stated]
