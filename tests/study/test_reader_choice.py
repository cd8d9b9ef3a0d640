"""Whose reading counts, when a patient has several."""

import pytest

from deltarad.cohort.lesion_table import State, Visit
from deltarad.errors import Problems
from deltarad.settings.study import Settings
from deltarad.study.lesions.following import follow_lesions
from deltarad.study.lesions.lesion import Observation
from deltarad.study.lesions.readers import mark_repeats, note_readers, reader_code
from deltarad.study.study import Study


def rows_of(text):
    """`Ann:0:1` is Ann's outline of lesion 1 at T0. A final `:gone` says that it vanished."""
    rows = []
    for word in text.split():
        reader, timepoint, lesion, *gone = word.split(":")
        visit = Visit(int(timepoint)) if timepoint < "2" else None
        state = State.VANISHED if gone else State.MEASURED
        rows.append(Observation("P", word, f"T{timepoint}", visit, lesion, state, reader=reader))
    return rows


def followed(text, preferred, problems):
    study = Study(Settings().with_visits(absent_means_vanished=True))
    return follow_lesions(study, mark_repeats(rows_of(text), preferred), problems, must_pair=True)


def counted(text, preferred, **options):
    return " ".join(
        row.place for row in mark_repeats(rows_of(text), preferred, **options) if not row.is_repeat
    )


@pytest.mark.parametrize(
    ("kept", "repeats", "states"),
    [
        ("Bo:0:1 Bo:1:1", "Ann:0:1", ["measured"]),
        ("Ann:0:1 Ann:0:2 Ann:1:2", "Bo:0:1 Bo:0:2 Bo:1:1 Bo:1:2", ["vanished", "measured"]),
        ("Ann:0:1 Ann:1:1", "Bo:0:1 Bo:0:2", ["measured"]),
        ("Ann:0:1 Ann:1::gone", "Bo:0:1 Bo:1:1", ["vanished"]),
        ("Ann:0:1 Ann:1:1", "Bo:1:1:gone", ["measured"]),
        ("Ann:0:1 Bo:1:1", "", ["measured"]),
        ("Ann:0:1 Ann:0:2 Ann:1:2 :1:1:gone", "Bo:0:1 Bo:1:2", ["vanished", "measured"]),
        (":0:1 :1:1:gone", "Bo:0:1", ["vanished"]),
    ],
)
@pytest.mark.parametrize("preferred", ["Ann", None])
def test_one_reader_counts_for_a_patient(kept, repeats, states, preferred):
    assert counted(f"{repeats} {kept}", preferred) == kept
    lesions = followed(f"{repeats} {kept}", preferred, problems := Problems())
    assert ([lesion.state.word for lesion in lesions if lesion.is_target], problems.found) == (states, [])


def test_a_model_prefers_its_reader_by_a_code():
    assert counted("Ann:0:1 Bo:0:1", reader_code("BO")) == "Bo:0:1"
    note_readers(followed("Bo:0:1 Bo:1:1", None, Problems()), reader_code("Bo"), notes := Problems())
    assert not notes.found


def test_later_visits_choose_the_reader_only_for_the_response():
    text = "Ann:0:1 Ann:1:1 Bo:0:1 Bo:1:1 Bo:2:1"
    assert counted(text, "Ann") == "Ann:0:1 Ann:1:1 Bo:2:1"
    assert counted(text, "Ann", every_timepoint=True) == "Bo:0:1 Bo:1:1 Bo:2:1"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ann:0:1 Ann:1:1 Bo:0:1 Bo:2:1", []),
        ("Ann:0:1 Bo:1:1", ["different readers"]),
        ("Ann:0:1 Bo:0:1 Bo:1:1", ["another reader than Ann"]),
        ("Ann:0:1 Ann:1:1 Bo:0:2", ["only a second reader"]),
    ],
)
def test_an_unexpected_choice_is_noted(text, words):
    note_readers(followed(text, "Ann", Problems()), "Ann", notes := Problems())
    assert all(part in note for part, note in zip(words, notes.remarks, strict=True))
