"""Body-weight SUV: closed forms on headers built here, and the reference objects with their variants."""

import gzip
import io
import zipfile

import nibabel
import numpy as np
import pytest
from pydicom import Dataset, dcmread, dcmwrite
from scipy.integrate import quad

from deltarad.errors import InputError
from deltarad.imaging.dicom.files import read_header
from deltarad.imaging.dicom.pet import suv_factor, uptake_minutes

HALF_LIFE = 6586.2
GE_SCAN, GE_INJECTION, SIEMENS, PHILIPS_SUV, PHILIPS_BQ = (
    0x0009100D,
    0x0009103B,
    0x00711022,
    0x70531000,
    0x70531009,
)
TIME, DATE_TIME = "RadiopharmaceuticalStartTime", "RadiopharmaceuticalStartDateTime"
CLASSIC = {
    "PatientName": "Doe^Jane",
    "PatientWeight": 80,
    "PatientSize": 1.6,
    "PatientSex": "F",
    "Units": "BQML",
    "DecayCorrection": "START",
    "CorrectedImage": ["NORM", "ATTN", "DECY"],
    "RescaleSlope": 2,
    "RescaleIntercept": 0,
    "PixelSpacing": [4, 5],
    "SliceThickness": 2,
    "SeriesDate": "20240310",
    "SeriesTime": "110000",
    "AcquisitionDate": "20240310",
    "AcquisitionTime": "111000",
    "ActualFrameDuration": 120_000,
    "FrameReferenceTime": 660_000,
    "RadionuclideTotalDose": 2e8,
    "RadionuclideHalfLife": HALF_LIFE,
    TIME: "100000",
    DATE_TIME: "20240310100000",
}


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def edited(dataset, changes):
    """None removes an attribute."""
    for key, value in changes.items():
        if isinstance(key, int):
            dataset.add_new(
                key, "LO" if key & 0xFF00 == 0 else "DT" if isinstance(value, str) else "DS", value
            )
            continue
        place = dataset.RadiopharmaceuticalInformationSequence[0] if key.startswith("Radio") else dataset
        if value is None:
            place.pop(key, None)
        else:
            setattr(place, key, value)
    return dataset


def header(changes, *, implicit=False):
    """Written and read again, since a file's values are bytes, and its private ones may have no type."""
    dataset, file = (
        edited(item(RadiopharmaceuticalInformationSequence=[Dataset()]), CLASSIC | changes),
        io.BytesIO(),
    )
    dcmwrite(file, dataset, implicit_vr=implicit, little_endian=True)
    return read_header(io.BytesIO(file.getvalue()))


def parsed(dataset):
    dcmwrite(file := io.BytesIO(), dataset)
    return read_header(io.BytesIO(file.getvalue()))


def left(seconds, half_life=HALF_LIFE):
    return 0.5 ** (seconds / half_life)


def mean_left(start, duration):
    return quad(left, start, start + duration)[0] / duration


PER_BQ = 80_000 / 2e8
USUAL = PER_BQ / left(3600)
NO_FRAME_TIMES = {"FrameReferenceTime": None}
MIDNIGHT = {TIME: "233000", DATE_TIME: None, "SeriesTime": "003000", "AcquisitionTime": "004000"}
CALIBRATED = {"CorrectedImage": ["NORM", "ATTN", "DCAL"]}
FACTORS = {
    "usual": ({}, USUAL),
    "MBq": ({"RadionuclideTotalDose": 200}, USUAL),
    "grams": ({"PatientWeight": 80_000}, USUAL),
    "time alone": ({DATE_TIME: None}, USUAL),
    "date and time alone": ({TIME: None}, USUAL),
    "a date with no time": ({DATE_TIME: "20240310"}, USUAL),
    "GE's injection": ({TIME: None, DATE_TIME: None, GE_INJECTION: "20240310100000.00"}, USUAL),
    "midnight": (MIDNIGHT, USUAL),
    "midnight, dated by the scan": (MIDNIGHT | {DATE_TIME: "20240310233000"}, USUAL),
    "midnight within the scan": (
        {DATE_TIME: None, TIME: "225500", "SeriesTime": "235500", "AcquisitionTime": "000500"},
        USUAL,
    ),
    "dates shifted": ({DATE_TIME: "20190704100000"}, USUAL),
    "time zones": ({DATE_TIME: "20240310090000+0000", "TimezoneOffsetFromUTC": "+0100"}, USUAL),
    "days of zirconium": (
        {"RadionuclideHalfLife": 282_280, DATE_TIME: "20240306100000"},
        PER_BQ / left(97 * 3600, 282_280),
    ),
    "half-life by code": (
        {"RadionuclideHalfLife": None, "RadionuclideCodeSequence": [item(CodeMeaning="^68^Gallium")]},
        PER_BQ / left(3600, 4062.6),
    ),
    "series time later": ({"SeriesTime": "130000"}, PER_BQ * left(660) / mean_left(4200, 120)),
    "series time earlier": ({"SeriesTime": "103000"}, PER_BQ * left(660) / mean_left(4200, 120)),
    "offset to the frame's start": ({"FrameReferenceTime": 600_000}, USUAL),
    "offset of 0": ({"FrameReferenceTime": 0}, USUAL),
    "no offset": (NO_FRAME_TIMES, USUAL),
    "GE": ({GE_SCAN: "20240310105000"}, PER_BQ / left(3000)),
    "GE in its second block": (
        {0x00090010: "GEMS_IDEN_01", 0x00090011: "GEMS_PETD_01", 0x0009110D: "20240310105000"},
        PER_BQ / left(3000),
    ),
    "another vendor's block": ({0x00090010: "OTHER", GE_SCAN: "20240310105000"}, USUAL),
    "Siemens": ({0x00710010: "SIEMENS MED PT", SIEMENS: "20240310105000"}, PER_BQ / left(3000)),
    "ADMIN": ({"DecayCorrection": "ADMIN", TIME: None, DATE_TIME: None}, PER_BQ),
    "NONE": ({"DecayCorrection": "NONE"}, PER_BQ / mean_left(4200, 120)),
    "SUV": ({"Units": "GML", "PatientWeight": None, "RadionuclideTotalDose": None}, 1),
    "LBM, woman": ({"Units": "GML", "SUVType": "LBM"}, 80 / 48.6),
    "LBM, man": ({"Units": "GML", "SUVType": "LBM", "PatientSex": "M"}, 80 / 58),
    "James, man": ({"Units": "GML", "SUVType": "LBMJAMES128", "PatientSex": "M"}, 80 / 56),
    "Janmahasatian, woman": ({"Units": "GML", "SUVType": "LBMJANMA"}, 16405 / 9270),
    "Janmahasatian, man": ({"Units": "GML", "SUVType": "LBMJANMA", "PatientSex": "M"}, 13430 / 9270),
    "IBW, other": ({"Units": "GML", "SUVType": "IBW", "PatientSex": "O"}, 160 / (56.48 + 52.78)),
    "height in cm": ({"Units": "GML", "SUVType": "IBW", "PatientSize": 160}, 80 / 52.78),
    "BSA": ({"Units": "CM2ML"}, 8 / (0.007184 * 160**0.725 * 80**0.425)),
    "Philips' SUV": ({"Units": "CNTS", PHILIPS_SUV: 0.002, PHILIPS_BQ: 3}, 0.002),
    "Philips' activity": ({"Units": "CNTS", PHILIPS_SUV: 0, PHILIPS_BQ: 3}, 3 * USUAL),
    "calibrated rate": (CALIBRATED | {"Units": "CPS", "DoseCalibrationFactor": 7}, USUAL / 0.04),
    "rate": ({"Units": "CPS", "DoseCalibrationFactor": 7}, 7 * USUAL / 0.04),
    "counts": (CALIBRATED | {"Units": "CNTS"}, USUAL / 0.04 / 120),
}


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize("kind", FACTORS)
def test_the_factor_is_the_closed_form(kind, implicit):
    changes, expected = FACTORS[kind]
    assert suv_factor(header(changes, implicit=implicit), 0, "pet") == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"PatientWeight": None}, "Patient's Weight (0010,1030) is missing"),
        ({"PatientWeight": 0}, "(0010,1030) is not above 0"),
        ({"PatientWeight": 1.6, "PatientSize": 80}, "(0010,1030) seems to be swapped"),
        ({"RadionuclideTotalDose": ""}, "(0018,1074) is missing"),
        ({"RadionuclideTotalDose": 200_000}, "(0018,1074) is 200000"),
        ({"RadionuclideHalfLife": None}, "(0018,1075)"),
        ({TIME: None, DATE_TIME: None}, "(0018,1072) is missing"),
        ({DATE_TIME: "20240310113000"}, "(0018,1078) puts the injection after"),
        ({DATE_TIME: None, TIME: "113000"}, "(0018,1072) puts the injection after"),
        ({"RadionuclideHalfLife": 109.77}, "5 half-lives"),
        ({"RadionuclideHalfLife": 282_280, DATE_TIME: None}, "(0018,1078) is missing"),
        (NO_FRAME_TIMES | {"SeriesTime": "130000"}, "(0054,1300) is missing"),
        ({"AcquisitionTime": None}, "(0008,0032)"),
        ({"DecayCorrection": None}, "(0054,1102)"),
        ({"DecayCorrection": "NONE", "ActualFrameDuration": None}, "(0018,1242)"),
        ({"RescaleIntercept": 5}, "(0028,1052)"),
        ({"RescaleSlope": None}, "(0028,1053)"),
        ({"CorrectedImage": ["NORM", "DECY"]}, "(0028,0051)"),
        ({"Units": None}, "Units (0054,1001) is missing"),
        *(({"Units": unit}, f"(0054,1001) is {unit}") for unit in ("PROPCNTS", "PROPCPS", "1CM")),
        ({"Units": "CNTS"}, "(7053,1000)"),
        ({"Units": "CPS"}, "(0054,1322)"),
        ({"Units": "CPS", "CorrectedImage": ["ATTN", "DCAL"]}, "(0028,0051)"),
        ({"Units": "GML", "SUVType": "BSA"}, "(0054,1006)"),
        ({"Units": "CM2ML", "SUVType": "BW"}, "(0054,1006)"),
        ({"Units": "GML", "SUVType": "LBM", "PatientSex": ""}, "(0010,0040)"),
        ({"Units": "CM2ML", "PatientSize": None}, "(0010,1020) is missing"),
        ({"Units": "CM2ML", "PatientSize": 80}, "(0010,1020) is no possible height"),
    ],
)
def test_a_refusal_names_the_attribute_and_not_the_patient(changes, words):
    with pytest.raises(InputError, match=r"^the series cannot be converted to SUV") as refusal:
        suv_factor(header(changes), 0, "the series")
    assert words in str(refusal.value)
    assert "Doe" not in str(refusal.value) and "2024" not in str(refusal.value)


@pytest.mark.parametrize(
    ("changes", "minutes"),
    [
        ({}, 60),
        (MIDNIGHT, 60),
        ({"SeriesTime": "130000"}, 60),
        ({"Units": "GML", "DecayCorrection": "ADMIN"}, 60),
        (NO_FRAME_TIMES | {"SeriesTime": None}, 70),
        ({TIME: None, DATE_TIME: None}, None),
        ({DATE_TIME: "20240310113000"}, None),
    ],
)
def test_uptake_time(changes, minutes):
    assert uptake_minutes(header(changes)) == pytest.approx(minutes, abs=0.01)


def enhanced(unit, **changes):
    mapping = item(
        RealWorldValueSlope=6.0,
        RealWorldValueIntercept=0.0,
        MeasurementUnitsCodeSequence=[item(CodeValue=unit)],
    )
    frames = [
        item(
            FrameContentSequence=[item(FrameAcquisitionDateTime=start, FrameAcquisitionDuration=120_000.0)],
            PixelValueTransformationSequence=[item(RescaleSlope=slope, RescaleIntercept=0)],
        )
        for start, slope in (("20240310110000", 6), ("20240310111000", 3))
    ]
    classic = "Units DecayCorrection CorrectedImage RescaleSlope AcquisitionTime ActualFrameDuration"
    return header(
        dict.fromkeys([*classic.split(), "FrameReferenceTime"])
        | {
            "RadionuclideTotalDose": 200,
            "DecayCorrected": "YES",
            "DecayCorrectionDateTime": "20240310105000",
            "SharedFunctionalGroupsSequence": [item(RealWorldValueMappingSequence=[mapping])],
            "PerFrameFunctionalGroupsSequence": frames,
        }
        | changes
    )


def test_each_frame_of_an_enhanced_file_has_its_own_scale_and_time():
    def factors(dataset):
        return [suv_factor(dataset, frame, "pet") for frame in (0, 1)]

    assert factors(enhanced("Bq/ml")) == pytest.approx(PER_BQ / left(3000) * np.array([1, 2]))
    assert factors(enhanced("Bq/ml", DecayCorrected="NO")) == pytest.approx(
        [PER_BQ / mean_left(3600, 120), 2 * PER_BQ / mean_left(4200, 120)]
    )
    assert factors(enhanced("{SUVbw}g/ml")) == factors(enhanced("g/ml{SUVbw}")) == [1, 2]
    assert uptake_minutes(enhanced("Bq/ml")) == 60
    for dataset, tag in (
        (enhanced("{propcounts}"), "0040,9096"),
        (enhanced("Bq/ml", AttenuationCorrected="NO"), "0018,9759"),
        (enhanced("Bq/ml", DecayCorrectionDateTime=None), "0018,9701"),
    ):
        with pytest.raises(InputError, match=tag):
            factors(dataset)


def reference_object(folder, number):
    with zipfile.ZipFile(folder / "pet_suv" / f"DRO_{number}.zip") as archive:
        names = sorted(
            name for name in archive.namelist() if name.startswith("PT/") and name.endswith(".dcm")
        )
        mask = nibabel.Nifti1Image.from_bytes(gzip.decompress(archive.read("mask/DRO_mask.nii.gz")))
        return [dcmread(io.BytesIO(archive.read(name))) for name in names], np.asarray(mask.dataobj).T > 0


def least_median_most(slices, inside):
    suv = np.stack(
        [one.pixel_array * float(one.RescaleSlope) * suv_factor(parsed(one), 0, "pet") for one in slices]
    )
    return np.percentile(suv[inside], (0, 50, 100)).round(2).tolist()


@pytest.mark.parametrize(
    "number", ["0_0", "1_0", "2_0", "2_1", "2_3", "2_4", "3_0", "3_1", "3_3", "4_0", "4_1", "5_0"]
)
def test_the_reference_objects(reference_data, number):
    slices, inside = reference_object(reference_data, number)
    # The object by surface area stores 5, 26 and 105, cut from 5.28, 26.4 and 105.6. No factor restores them.
    expected = [0.19, 0.98, 3.98] if number == "2_3" else [0.2, 1, 4]
    assert least_median_most(slices, inside) == expected
    assert uptake_minutes(parsed(slices[0])) == pytest.approx(60, abs=0.01)


def bed(minute):
    return {"AcquisitionTime": f"11{minute:02}00", "FrameReferenceTime": (minute * 60 + 149.6) * 1000}


# For a slice so many minutes into the scan: its header, and what its values are multiplied by.
VARIANTS = {
    "ideal weight": lambda _: ({"Units": "GML", "SUVType": "IBW", "RescaleSlope": 1e-3}, 69.405 / 70 / 3.6),
    "activity scale": lambda _: ({"Units": "CNTS", PHILIPS_BQ: 0.5}, 2),
    "late series time": lambda minute: (bed(minute) | {"SeriesTime": "113000"}, 1),
    "series time amid the beds": lambda minute: (bed(minute) | {"SeriesTime": "110700"}, 1),
    "no decay correction": lambda minute: (
        bed(minute) | {"DecayCorrection": "NONE"},
        mean_left(minute * 60, 300),
    ),
    "midnight": lambda _: (MIDNIGHT | {"AcquisitionTime": "003000"}, 1),
}


@pytest.mark.parametrize("kind", VARIANTS)
def test_the_manuals_other_objects(reference_data, kind):
    slices, inside = reference_object(reference_data, "0_0")
    for number, one in enumerate(slices):
        changes, scale = VARIANTS[kind](number // 5 * 5)
        one.PixelData = np.rint(one.pixel_array * scale).astype("<i2").tobytes()
        edited(one, changes)
    assert least_median_most(slices, inside) == [0.2, 1, 4]
