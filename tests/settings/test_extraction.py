"""The `[extraction]` table."""

import tomllib

import pytest
from pydantic import ValidationError

from deltarad.settings.extraction import PAPER_EXTRACTION, ExtractionSettings

OVERRIDES = [
    "grey_levels = 32",
    'spacing_mm = "native"',
    "spacing_mm = 2",
    'grid = "image"',
    'interpolation = "cubic"',
    "range_hu = [-1000, 400]",
    "outlier_sd = 3",
    "ivh_levels = 1000",
    'intensities = "hu"',
    'features = "ibsi"',
    "round_hu = false",
]


@pytest.mark.parametrize("preset", [{}, PAPER_EXTRACTION], ids=["standard", "paper"])
@pytest.mark.parametrize("line", OVERRIDES)
def test_any_one_key_overrides_either_preset_and_survives_json(preset, line):
    ((key, value),) = tomllib.loads(line).items()
    settings = ExtractionSettings(**preset | {key: value})
    assert settings.model_dump(mode="json")[key] == value
    assert ExtractionSettings.model_validate_json(settings.model_dump_json()) == settings


@pytest.mark.parametrize(
    "keys",
    [
        {"intensities": "z-score"},
        PAPER_EXTRACTION | {"grey_levels": "25 HU"},
        PAPER_EXTRACTION | {"ivh_levels": "5 HU"},
    ],
)
def test_a_z_score_with_a_bin_width_is_refused(keys):
    with pytest.raises(ValidationError, match="one grey level"):
        ExtractionSettings(**keys)


@pytest.mark.parametrize(
    "line",
    [
        "grey_levels = 1",
        "grey_levels = 2.5",
        "grey_levels = 100000",
        'grey_levels = "0 HU"',
        'grey_levels = "auto"',
        "spacing_mm = 0",
        "spacing_mm = true",
        "spacing_mm = nan",
        "range_hu = [400, -1000]",
        "outlier_sd = -1",
    ],
)
def test_a_bad_value_gets_one_message_that_says_what_is_expected(line):
    with pytest.raises(ValidationError, match="expected a") as caught:
        ExtractionSettings(**tomllib.loads(line))
    assert caught.value.error_count() == 1
