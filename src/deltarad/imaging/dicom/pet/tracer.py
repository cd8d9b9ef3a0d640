"""What was injected: the dose, and the radionuclide's half-life."""

import re

from deltarad.imaging.dicom.pet.header import SliceHeader

# Classic files state Bq and enhanced ones MBq, but writers mix them up, so the size decides.
_MIN_DOSE_MBQ, _MAX_DOSE_MBQ = 25, 1e4
_MIN_DOSE_BQ = 1e6
_HALF_LIVES_S = {
    ("11", "c", "carbon"): 1221.8,
    ("13", "n", "nitrogen"): 597.9,
    ("15", "o", "oxygen"): 122.24,
    ("18", "f", "fluorine"): 6586.2,
    ("64", "cu", "copper"): 45_724.0,
    ("68", "ga", "gallium"): 4062.6,
    ("68", "ge", "germanium"): 23_410_000.0,
    ("82", "rb", "rubidium"): 75.45,
    ("89", "zr", "zirconium"): 282_280.0,
    ("124", "i", "iodine"): 360_810.0,
}


def injected_bq(header: SliceHeader) -> float:
    injections = header.items("RadiopharmaceuticalInformationSequence")
    if len({item.number("RadionuclideTotalDose", 0) for item in injections} - {0}) > 1:
        raise header.refusal("RadiopharmaceuticalInformationSequence", "lists several doses")
    dose = header.positive("RadionuclideTotalDose")
    if _MAX_DOSE_MBQ <= dose < _MIN_DOSE_BQ:
        raise header.refusal("RadionuclideTotalDose", f"is {dose:g}, too much for MBq and too little for Bq")
    if dose < _MIN_DOSE_MBQ:
        raise header.refusal(
            "RadionuclideTotalDose", f"is {dose:g}, too little for MBq, so it is probably in mCi"
        )
    return dose * 1e6 if dose < _MAX_DOSE_MBQ else dose


def half_life_s(header: SliceHeader) -> float:
    if not header.number("RadionuclideHalfLife"):
        # By the code's meaning, such as `^18^Fluorine`, since its value differs between coding schemes.
        for item in header.items("RadionuclideCodeSequence"):
            words = set(re.findall(r"\d+|[a-z]+", item.text("CodeMeaning").lower()))
            for (mass_number, *names), seconds in _HALF_LIVES_S.items():
                if mass_number in words and words.intersection(names):
                    return seconds
    return header.positive("RadionuclideHalfLife")
