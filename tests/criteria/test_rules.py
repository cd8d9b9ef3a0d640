"""The guidelines' own cases, and the boundaries of each rule."""

from dataclasses import replace
from itertools import product

import pytest
from histories import responses, visits
from hypothesis import given, settings
from hypothesis import strategies as st

from deltarad.criteria.irecist import assess
from deltarad.criteria.labels import label_patient
from deltarad.criteria.patterns import (
    growth_rates,
    hyper_progression,
    is_mixed_response,
    is_pseudo_progression,
)
from deltarad.criteria.readings import ImmuneResponse
from deltarad.criteria.summary import (
    best_immune_response,
    best_response,
    immune_progression_day,
    recist_progression_day,
)
from deltarad.settings.study import ResponseSettings

_ = None
NODE = {"organ": "lymph node"}


def immune(found):
    return " ".join(visit.irecist for visit in found)


@pytest.mark.parametrize(
    ("sizes", "options", "expected"),
    [
        ([100, 70], {}, "PR"),
        ([100, 70.1], {}, "SD"),
        ([100, 120], {}, "PD"),
        ([100, 119.9], {}, "SD"),
        ([(10.1, 20.2), (12.12, 24.24)], {}, "PD"),
        ([20, 24], {}, "SD"),
        ([20, 25], {}, "PD"),
        ([165, 63, 65], {}, "PR PR"),
        ([100, 70, 70, 80, 80, 80], {}, "PR PR PR PR PR"),
        ([100, 40, 50], {}, "PR PD"),
        ([18, 9], NODE, "CR"),
        ([(16, 16), (4, 4), (9, 9)], NODE, "CR CR"),
        ([18, 9, 10], NODE, "CR PD"),
        ([15, "too small"], {}, "PR"),
        ([15, 3], {}, "PR"),
        ([15, 0, 3], {}, "CR PD"),
        ([15, 0, 3, 5], {"non_target": ["present"] * 4}, "PR PR PD"),
        ([(30, 20), (0, 20), (3, 20)], {}, "PR PR"),
        ([(30, 20), (10, _)], {}, "NE"),
        ([(30, 20), (62, _)], {}, "PD"),
        ([(30, 20), (10, _), (30, 20)], {}, "NE SD"),
        ([(20, 20), (35, "merged")], {}, "SD"),
        ([20, 0, 0], {"non_target": ["present", "not evaluated", "absent"]}, "PR CR"),
        ([20, 0, 0], {"non_target": ["present", "absent", "present"]}, "CR PD"),
        ([20, 20, 20], {"non_target": ["present", "increased", "progression"]}, "SD PD"),
        (
            [(), (), (), ()],
            {"non_target": ["present", "present", "not evaluated", "absent"]},
            "NON-CR/NON-PD NE CR",
        ),
        ([20, 20], {"new": [[_, 2]]}, "PD"),
        ([20, 20, 20], {"new": [[_, "equivocal", 12]]}, "PD PD"),
        ([20, 20, 20], {"new": [[_, "equivocal", "absent"]]}, "SD SD"),
    ],
)
def test_recist(sizes, options, expected):
    assert " ".join(visit.recist for visit in responses(*sizes, **options)) == expected


def test_sums_and_reasons():
    assert [responses(15, size)[0].target_sum_mm for size in ("too small", 3)] == [5, 3]
    assert responses(50, 62)[0].reason == "sum 62 mm, up 24% and 12 mm from the nadir"
    assert "lone node" in responses(18, 9, 10, **NODE)[1].reason


@pytest.mark.parametrize(
    ("sizes", "options", "expected", "best", "progression", "recist_progression"),
    [
        ([125] * 3, {"non_target": ["present"] * 3 + ["progression"]}, "iUPD iUPD iCPD", "iCPD", 1, 1),
        (
            [125, 50, 50, 50, 120],
            {"new": [[_, 14, 14, 14, 14, 14], [_, _, _, _, 12, 20]]},
            "iUPD iPR iPR iUPD iCPD",
            "iPR",
            4,
            1,
        ),
        ([125, 130], {}, "iUPD iCPD", "iCPD", 1, 1),
        ([50, 50, 75, 50, 50], {"new": [[_, _, _, 12, 12, 12]]}, "iPR iPR iUPD iPR iPR", "iPR", _, 3),
        ([50, 50, 75, _, _], {"new": [[_, _, _, 12, _, _]]}, "iPR iPR iUPD NE NE", "iPR", 3, 3),
        ([50, 50, 50, _, _], {"new": [[_, _, 12, 12, _, _]]}, "iPR iUPD iUPD NE NE", "iPR", 2, 2),
        ([125, 129, 131], {}, "iUPD iUPD iCPD", "iCPD", 1, 1),
        ([125, 110, 126, 131], {}, "iUPD iSD iUPD iCPD", "iSD", 3, 1),
        ([125, _, 131], {}, "iUPD NE iCPD", "iCPD", 1, 1),
        ([125, 125], {"new": [[_, _, 12]]}, "iUPD iCPD", "iCPD", 1, 1),
        ([100] * 3, {"new": [[_, 10, 14, 16]]}, "iUPD iUPD iCPD", "iCPD", 1, 1),
        ([130, 122, 128], {}, "iUPD iUPD iCPD", "iCPD", 1, 1),
        ([50, 75, 68], {}, "iPR iUPD iUPD", "iPR", 2, 2),
    ],
    ids=[*"ABCDEF", *map(str, range(7))],
)
def test_seymours_scenarios_and_boundaries(sizes, options, expected, best, progression, recist_progression):
    found = responses(100, *sizes, **options)
    assert (immune(found), best_immune_response(found, stable_days=42)) == (expected, best)
    assert immune_progression_day(found) == (progression and 42 * progression)
    assert recist_progression_day(found) == 42 * recist_progression


@pytest.mark.parametrize(
    ("sizes", "options", "expected"),
    [
        ([125, 0], {"non_target": ["present", "present", "absent"]}, "iUPD iCR"),
        ([125, 0, 0], {"new": [[_, 12, 12, 0]]}, "iUPD iPR iCR"),
        ([100, 100], {"new": [[_, 12, "absent"]]}, "iUPD iSD"),
        ([100, 100], {"new": [[_, 6, 7]]}, "iUPD iCPD"),
        ([100, 125], {"new": [[_, 12, 12]]}, "iUPD iCPD"),
        ([100, 50, 50, 50], {"new": [[_, 20, 20, 24, 25]]}, "iUPD iPR iPR iUPD"),
        ([100] * 3, {"non_target": ["present", "progression", "progression", "increased"]}, "iUPD iUPD iCPD"),
        ([100, 100], {"non_target": ["present", "progression", "present"]}, "iUPD iUPD"),
        ([100, 100], {"non_target": ["present", "progression", "decreased"]}, "iUPD iSD"),
        ([100, 50], {"non_target": ["present", "progression", "present"]}, "iUPD iPR"),
        ([125, 50], {"non_target": ["present", "progression", "progression"]}, "iUPD iUPD"),
        ([100, 50], {"new": [[_, 20, "not evaluated"]]}, "iUPD iUPD"),
        ([90, 60, 60], {"new": [[_, 8, 8, 30]]}, "iUPD iPR iUPD"),
        ([125] * 3, {"new": [[_, _, 12, "absent"]], "days": [0, 42, 56, 84]}, "iUPD iUPD iUPD"),
        ([125, 140, 140], {"days": [0, 42, 69, 70]}, "iUPD iUPD iCPD"),
        ([100] * 3, {"new": [[_, 12, 12, 12], [_, _, 12, 12]], "days": [0, 42, 56, 84]}, "iUPD iUPD iCPD"),
    ],
)
def test_confirmation_and_reset_in_each_category(sizes, options, expected):
    assert immune(responses(100, *sizes, **options)) == expected


@pytest.mark.parametrize(
    ("row", "best"),
    [
        ("iCR iCR/iPR/iUPD/NE iCR/iPR/iUPD/NE iUPD iCPD", "iCR"),
        ("iUPD iPR/iSD/NE iCR iCR/iUPD/NE iCR/iPR/iSD/iUPD/iCPD/NE", "iCR"),
        ("iUPD iPR iPR/iSD/iUPD/NE iPR/iSD/iUPD/NE/iCPD iPR/iSD/iUPD/NE/iCPD", "iPR"),
        ("iUPD iSD/NE iPR iPR/iSD/iUPD/NE iPR/iSD/iUPD/iCPD/NE", "iPR"),
        ("iUPD iSD iSD/iUPD/NE iSD/iUPD/iCPD/NE iSD/iUPD/iCPD/NE", "iSD"),
        ("iUPD iCPD iCR/iSD/NE iPR/iUPD", "iCPD"),
        ("iUPD iUPD iCPD iCR/iPR/NE", "iCPD"),
        ("iUPD NE NE NE NE", "iUPD"),
    ],
)
def test_seymours_table_of_best_responses(row, best):
    blank = responses(*[100] * 6)
    for course in product(*(choices.split("/") for choices in row.split())):
        found = [
            replace(visit, irecist=ImmuneResponse(name)) for visit, name in zip(blank, course, strict=False)
        ]
        assert best_immune_response(found, stable_days=42) == best


@pytest.mark.parametrize(
    ("sizes", "days", "best", "confirmed"),
    [
        ([0, 0], _, "CR", "CR"),
        ([50, 0], _, "CR", "PR"),
        ([50, _, 50], _, "PR", "PR"),
        ([50, 100], _, "PR", "SD"),
        ([50, 100], [0, 21, 42], "PR", "PD"),
        ([100], [0, 21], "NE", "NE"),
        ([130, 50], _, "PD", "PD"),
    ],
)
def test_best_recist_response(sizes, days, best, confirmed):
    found = responses(100, *sizes, days=days)
    assert [best_response(found, stable_days=42, confirmed=choice) for choice in (False, True)] == [
        best,
        confirmed,
    ]


@pytest.mark.parametrize(
    ("course", "events", "label"),
    [
        ({60: 90, 180: 90}, {}, "responder"),
        ({60: 130, 120: 90, 155: 90}, {}, "responder"),
        ({60: 130, 100: 140}, {}, "non-responder"),
        ({180: 130, 230: 140}, {}, "non-responder"),
        ({180: 130, 230: 130, 280: 90}, {}, "responder"),
        ({180: 130, 230: 130}, {}, _),
        ({180: 90, 210: 130, 250: 150}, {}, "responder"),
        ({60: 90, 154: 90}, {}, _),
        ({60: 90, 180: _}, {}, _),
        ({60: 90, 260: 90}, {}, "responder"),
        ({2600: 90}, {}, _),
        ({60: 90, 260: 130, 300: 150}, {}, _),
        ({60: 90}, {"death": 100}, "non-responder"),
        ({}, {"death": 20}, "non-responder"),
        ({60: 90, 180: 90}, {"clinical progression": 150}, "non-responder"),
        ({60: 90, 180: 90}, {"death": 200}, "responder"),
        ({60: 90}, {"death": 400}, _),
    ],
)
def test_the_six_month_label(course, events, label):
    found = responses(100, *course.values(), days=[0, *course])
    assert label_patient(found, events, ResponseSettings(unconfirmed="no label")).value == label


@pytest.mark.parametrize(
    ("chosen", "course", "events", "label", "day"),
    [
        ({}, {60: 130}, {}, "non-responder", 60),
        ({}, {60: 130, 120: 131}, {}, "non-responder", 120),
        ({}, {60: 130}, {"death": 150}, "non-responder", 150),
        ({}, {60: 130, 100: 150, 180: 170}, {}, "non-responder", 100),
        ({}, {60: 130, 120: 60, 180: 60}, {}, "responder", 180),
        ({"unconfirmed": "no label"}, {60: 130}, {}, _, _),
        ({"label": "recist"}, {60: 130, 120: 60, 180: 60}, {}, "non-responder", 60),
        ({"label": "recist"}, {60: 100, 180: 110}, {}, "responder", 180),
        ({"label": "recist"}, {60: 100}, {}, _, _),
        ({"label": "objective response"}, {60: 90, 120: 70, 180: 130}, {}, "responder", 120),
        ({"label": "objective response"}, {60: 90, 120: 71}, {}, "non-responder", 120),
        ({"label": "objective response"}, {60: 130, 120: 60}, {}, "non-responder", 60),
        (
            {"label": "objective response"},
            {60: 90, 120: 60},
            {"clinical progression": 90},
            "non-responder",
            90,
        ),
        ({"label": "objective response"}, {20: 90}, {}, _, _),
        ({"label": "confirmed objective response"}, {60: 70, 120: 130}, {}, "non-responder", 120),
        ({"label": "confirmed objective response"}, {60: 70, 80: 70, 88: 70}, {}, "responder", 88),
    ],
)
def test_each_label_and_the_day_that_settles_it(chosen, course, events, label, day):
    found = label_patient(
        responses(100, *course.values(), days=[0, *course]), events, ResponseSettings(**chosen)
    )
    assert (found.value, found.day) == (label, day)


def test_a_partial_sum_is_compared_lesion_for_lesion():
    assert immune(responses((30, 20), (62, _), (120, 40))) == "iUPD iCPD"
    assert immune(responses((30, 20), (62, _), (62, 20))) == "iUPD iUPD"
    assert immune(responses((30, 20, 10), (65, _, 10), (60, 20, _))) == "iUPD iUPD"


def test_patterns():
    assert [is_pseudo_progression(responses(100, 130, size)) for size in (90, 130, 140)] == [
        True,
        False,
        False,
    ]
    for later, expected in [
        ((13, 25), True),
        ((14, 25), False),
        ((13, 24.5), False),
        (("merged", 38), False),
    ]:
        baseline, followup = visits((20, 20), later)
        assert is_mixed_response(baseline, [followup]) == expected
    for size, day, expected in [(140, 56, ["Matos 2020"]), (139, 56, []), (140, 70, [])]:
        baseline, first = visits(100, size, days=[0, day])
        assert hyper_progression(None, baseline, first, assess(baseline, [first])[0]) == expected


def test_growth_rates_match_the_check_values():
    earlier, baseline, first = visits(40, 44, 66, days=[-60.875, 0, 60.875])
    assert [*growth_rates(earlier, baseline), *growth_rates(baseline, first)] == pytest.approx(
        [15.4, 2, 83.7, 11], abs=0.05
    )
    met = hyper_progression(earlier, baseline, first, assess(baseline, [first])[0])
    assert met == ["Matos 2020", "Champiat 2017", "Saada-Bouzid 2017", "Ferrara 2018"]


SIZE = st.one_of(st.integers(0, 90), st.sampled_from([None, "absent", "too small"]))
NON_TARGET = st.sampled_from(["present", "absent", "progression", "increased", "decreased", "not evaluated"])


@settings(max_examples=400)
@given(st.lists(st.tuples(SIZE, SIZE, NON_TARGET, SIZE, st.integers(7, 70)), min_size=1, max_size=8))
def test_icpd_needs_an_open_iupd_and_is_final(rows):
    first, second, non_target, new, gaps = zip(*rows, strict=True)
    days = [sum(gaps[:count]) for count in range(len(gaps) + 1)]
    found = responses(
        (30, 40),
        *zip(first, second, strict=True),
        non_target=["present", *non_target],
        new=[[None, *new]],
        days=days,
    )
    evaluable = [visit.irecist for visit in found if visit.irecist != "NE"]
    if "iCPD" in evaluable:
        assert evaluable.index("iCPD") > 0
        assert evaluable[evaluable.index("iCPD") - 1] == "iUPD"
        confirmed = next(visit.day for visit in found if visit.irecist == "iCPD")
        assert all(visit.irecist == "iCPD" for visit in found if visit.day > confirmed)
        assert confirmed - immune_progression_day(found) >= 28
    # Up to the first progression the two systems agree.
    for visit in found:
        assert visit.irecist.replace("iUPD", "PD").replace("i", "") == visit.recist
        if visit.recist == "PD":
            break


def test_a_non_target_that_is_back_after_a_complete_response_is_unconfirmed_until_it_goes():
    seen = ["present", "absent", "present", "decreased", "present", "absent"]
    found = responses(20, 0, 0, 0, 0, 0, non_target=seen)
    assert [visit.irecist for visit in found] == ["iCR", "iUPD", "iUPD", "iUPD", "iCR"]
