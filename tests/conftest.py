import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data and reference answers, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("DELTARAD_REFERENCE_DATA", default))
    if not folder.is_dir():
        reason = "no reference data: set DELTARAD_REFERENCE_DATA to its folder"
        if os.environ.get("DELTARAD_REQUIRE_REFERENCE_DATA"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder
