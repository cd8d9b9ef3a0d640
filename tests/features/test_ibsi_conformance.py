"""Every standardised 3D value of our families in IBSI's reference tables."""

import csv

import pytest

from deltarad.features.catalogue import catalogue
from deltarad.features.record import MaskRequest, ScanRequest
from deltarad.features.scan import extract_scan
from deltarad.settings.extraction import ExtractionSettings

RESAMPLED = {"spacing_mm": 2, "grid": "image"}
CONFIGURATIONS = {
    "digital_phantom": {"spacing_mm": "native", "grey_levels": "1 HU", "lowest_hu": 1},
    "C": RESAMPLED | {"range_hu": (-1000, 400), "grey_levels": "25 HU", "ivh_levels": "2.5 HU"},
    "D": RESAMPLED | {"outlier_sd": 3, "grey_levels": 32},
    "E": RESAMPLED
    | {
        "interpolation": "cubic",
        "range_hu": (-1000, 400),
        "outlier_sd": 3,
        "grey_levels": 32,
        "ivh_levels": 1000,
    },
}


def is_ours(row):
    other_family = row["family"].startswith("Diagnostics") or row["tag"].startswith("loc_")
    return row["value"] and not other_family and "_2D" not in row["tag"] and "_2_5D" not in row["tag"]


def agrees(value, row):
    """The tables give three significant figures, so a tolerance of 0 means equal when rounded to those."""
    expected, tolerance = float(row["value"]), float(row["tolerance"])
    return abs(value - expected) <= tolerance if tolerance else float(f"{value:.3g}") == expected


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_every_standardised_value_is_within_tolerance(reference_data, configuration):
    folder = reference_data / "ibsi1" / ("ct_phantom" if len(configuration) == 1 else "digital_phantom")
    settings = ExtractionSettings(**CONFIGURATIONS[configuration])
    request = ScanRequest(folder / "image.nii.gz", (MaskRequest(folder / "mask.nii.gz"),))
    (lesion,) = extract_scan(request, settings).lesions
    ours = dict(zip([feature.name for feature in catalogue(settings)], lesion.features, strict=True))
    with (reference_data / "ibsi1" / "reference_values.csv").open(encoding="utf-8") as file:
        rows = {
            row["tag"]: row for row in csv.DictReader(file) if row["config"] == configuration and is_ours(row)
        }

    assert set(rows) == set(ours)
    wrong = {
        tag: (ours[tag], row["value"], row["tolerance"])
        for tag, row in rows.items()
        if not agrees(ours[tag], row)
    }
    assert not wrong
