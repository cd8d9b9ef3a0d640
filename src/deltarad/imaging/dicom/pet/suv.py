"""Body-weight SUV: the activity in a millilitre, over the dose that is left for each gram of the patient."""

import math
import re

from deltarad.imaging.dicom.dataset import Dataset
from deltarad.imaging.dicom.files import parsing
from deltarad.imaging.dicom.pet.body import weight_kg, weight_per_mass, weight_per_surface
from deltarad.imaging.dicom.pet.header import Private, SliceHeader, title
from deltarad.imaging.dicom.pet.timing import frame_duration_s, remaining_fraction
from deltarad.imaging.dicom.pet.tracer import injected_bq
from deltarad.imaging.dicom.pet.units import Unit, stored_unit

_PHILIPS_SUV = Private("Philips' SUV Scale Factor", "Philips PET Private Group", 0x7053, 0x00)
_PHILIPS_ACTIVITY = Private(
    "Philips' Activity Concentration Scale Factor", "Philips PET Private Group", 0x7053, 0x09
)
# Enhanced files have an attribute for each correction.
_CORRECTIONS = {
    "ATTN": "AttenuationCorrected",
    "NORM": "DetectorNormalizationCorrection",
    "DCAL": "SensitivityCalibrated",
}
_QUANTITATIVE = "Give the attenuation-corrected series, exported in Bq/ml or as SUV."


def suv_factor(dataset: Dataset, frame_number: int, name: str) -> float:
    """What turns a slice's rescaled values into body-weight SUV in g/ml.

    `frame_number` counts from 0 within the file, and `name` is how a refusal refers to the series.
    """
    with parsing(name):
        header = SliceHeader.of(dataset, frame_number, name)
        corrections = _corrections(header)
        if header.text("AttenuationCorrected") == "NO":
            raise header.refusal("AttenuationCorrected", "is NO", _QUANTITATIVE)
        if header.text("CorrectedImage") and "ATTN" not in corrections:
            raise header.refusal("CorrectedImage", "lists no attenuation correction", _QUANTITATIVE)
        unit = stored_unit(header, dataset, frame_number)
        return unit.scale * _suv_per_unit(header, unit)


def _suv_per_unit(header: SliceHeader, unit: Unit) -> float:
    if unit.name == "GML":
        return weight_per_mass(header, unit.suv_type)
    if unit.name == "CM2ML":
        if unit.suv_type not in ("", "BSA"):
            raise header.refusal("SUVType", "is not BSA, as a unit of cm²/ml needs")
        return weight_per_surface(header)
    if unit.name == "CNTS" and unit.suv_type in ("", "BW") and header.number(_PHILIPS_SUV):
        return header.positive(_PHILIPS_SUV)
    bq_per_ml, weight_g = _bq_per_ml(header, unit.name), weight_kg(header) * 1000
    return bq_per_ml * weight_g / (injected_bq(header) * remaining_fraction(header))


def _bq_per_ml(header: SliceHeader, unit: str) -> float:
    if unit == "BQML":
        return 1.0
    if unit == "CNTS" and header.number(_PHILIPS_ACTIVITY):
        return header.positive(_PHILIPS_ACTIVITY)
    if unit not in ("CNTS", "CPS"):
        shown = unit if re.fullmatch(r"[A-Z0-9]{1,16}", unit) else "unknown"
        raise header.refusal("Units", f"is {shown}, which is no measure of activity", _QUANTITATIVE)
    per_second = _calibration(header, unit) / _voxel_ml(header)
    return per_second / frame_duration_s(header) if unit == "CNTS" else per_second


def _calibration(header: SliceHeader, unit: str) -> float:
    """Becquerels for a count a second."""
    corrections = _corrections(header)
    if "DCAL" not in corrections and not header.number("DoseCalibrationFactor"):
        others = f", as are {title(_PHILIPS_SUV)} and {title(_PHILIPS_ACTIVITY)}" if unit == "CNTS" else ""
        raise header.refusal(
            "DoseCalibrationFactor",
            f"is missing{others}, so its counts are not calibrated",
            "Export the series in Bq/ml or as SUV, or have the anonymiser keep these attributes.",
        )
    # Series in counts are often the uncorrected ones, so here the corrections must be stated.
    if not corrections >= {"ATTN", "NORM"}:
        raise header.refusal("CorrectedImage", "does not list both ATTN and NORM", _QUANTITATIVE)
    return 1.0 if "DCAL" in corrections else header.positive("DoseCalibrationFactor")


def _corrections(header: SliceHeader) -> set[str]:
    listed = set(re.findall(r"[A-Z]+", header.text("CorrectedImage").upper()))
    return listed | {term for term, keyword in _CORRECTIONS.items() if header.text(keyword) == "YES"}


def _voxel_ml(header: SliceHeader) -> float:
    pixel_mm = header.values("PixelSpacing")
    if len(pixel_mm) != 2 or min(pixel_mm) <= 0:
        raise header.refusal("PixelSpacing", "is not two lengths")
    return math.prod(pixel_mm) * header.positive("SliceThickness") / 1000
