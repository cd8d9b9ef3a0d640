"""Laboratory results as they were read."""

from typing import NamedTuple

from deltarad.errors import WHOLE_STUDY, Place
from deltarad.study.visits import Timepoint
from deltarad.tables.dates import When

LEAST_PATIENTS = 10
"""A test that fewer have had is not used."""


class Result(NamedTuple):
    """It has a date, a time point, or both."""

    value: float
    when: When | None
    timepoint: Timepoint | None
    unit: str = ""
    place: Place = WHOLE_STUDY
    column: str = ""


Labs = dict[str, dict[str, list[Result]]]
"""By test, and then by patient."""
