"""Decisions that users have stored must mean the same in every later release."""

from pathlib import Path

import pandas as pd

from deltarad.criteria.readings import Role
from deltarad.errors import Place, Problems
from deltarad.settings.loading import load_settings
from deltarad.study.columns import OF_SCANS, understood
from deltarad.study.lesions.scan_rows import read_scan_rows
from deltarad.study.proposals.marks import Mark
from deltarad.study.proposals.table import open_proposals
from deltarad.tables.reading import read_table


def test_the_first_format_of_proposals_opens_whole():
    with open_proposals(Path(__file__).parent / "proposals-1") as sheet:
        sheet.problems.raise_if_any()
        first, paired, gone = sheet.proposals
    assert (first.name, first.decision, first.role, first.organ) == (
        "1",
        "accepted",
        "non-target",
        "lymph node",
    )
    assert first.has_mask and first.is_as_proposed(902, (-66.02, 0, 35.1))
    line = Mark(Place(), "T0", "1", ((-81, 0, 35), (-51, 0, 35)), Role.NON_TARGET, "lymph node")
    assert first.mark == line.text
    assert (paired.label, paired.name, paired.decision, paired.reader) == ("3", "1", "rejected", "AB")
    assert gone.is_undecided and gone.is_doubtful and gone.state.word == "vanished"


def test_a_scans_code_stays_as_it_was_stored():
    settings = load_settings()
    frame = pd.DataFrame({"patient": ["A"], "image": ["A\\ct.nii.gz"], "mask": [""]})
    table = understood(read_table(frame, ["patient"]), OF_SCANS, settings.columns)
    (row,) = read_scan_rows(table, Path("anywhere"), settings.visits, Problems())
    assert row.image.key == "s722929"
