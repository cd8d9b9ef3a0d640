"""Counts and lesions' names in messages."""

import pytest

from deltarad.errors import counted, lesion_called, lesion_title, two_lesions


def test_only_one_is_singular():
    assert [counted(count, "scan") for count in range(3)] == ["0 scans", "1 scan", "2 scans"]
    assert counted(2, "patient is", "patients are") == "2 patients are"


@pytest.mark.parametrize(
    ("name", "called", "title"),
    [
        ("1", "lesion 1", "Lesion 1"),
        ("lesion 1", "lesion 1", "Lesion 1"),
        ("Lesion_2", "Lesion_2", "Lesion_2"),
        ("lesional", "lesion lesional", "Lesion lesional"),
    ],
)
def test_a_lesion_is_called_one_once(name, called, title):
    assert (lesion_called(name), lesion_title(name)) == (called, title)


def test_two_lesions():
    assert two_lesions("1", "2") == "lesions 1 and 2"
    assert two_lesions("lesion 1", "2") == "lesion 1 and lesion 2"
