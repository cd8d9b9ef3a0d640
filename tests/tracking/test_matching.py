"""Matching outlines whose truth is known, in a synthetic body."""

import numpy as np
import pytest
from bodies import ball, body_scan, moved
from hypothesis import given
from hypothesis import strategies as st

from deltarad.tracking.matching import match_outlines
from deltarad.tracking.registration.registering import Registration, register_scans

APART = [(-50, 0, -10), (0, 30, 30), (45, -20, 0), (0, -35, 40), (-45, 20, 45)]


@pytest.fixture(scope="module")
def match():
    """Lesions are (place at baseline, radius). The follow-up does not reach below z = -50."""
    baseline, followup = body_scan(z_mm=(-90, 65)), body_scan(is_moved=True, z_mm=(-45, 100))
    registered = register_scans(baseline, followup)

    def run(earlier, later, registration=registered):
        first = [ball(baseline.grid, place, radius) for place, radius in earlier]
        second = [ball(followup.grid, moved(np.array(place, float)), radius) for place, radius in later]
        return match_outlines(registration, first, second, followup.grid)

    return run


def findings(matches):
    return [(one.finding, one.earlier, one.later) for one in matches]


@given(st.permutations(range(5)), st.lists(st.floats(3, 14), min_size=10, max_size=10))
def test_order_and_sizes_do_not_matter(match, order, radii):
    found = match(zip(APART, radii, strict=False), [(APART[i], radii[5 + i]) for i in order])
    assert findings(found) == [("matched", i, order.index(i)) for i in range(5)]
    assert max(one.doubt for one in found) < 0.5


def test_a_new_lesion_does_not_stand_in_for_one_that_vanished(match):
    gone, new = match([(APART[0], 8)], [(APART[2], 8)])
    assert findings([gone, new]) == [("vanished", 0, None), ("new", None, 0)]
    assert np.allclose(gone.centre_mm, moved(np.array(APART[0], float)), atol=2)
    assert max(gone.doubt, new.doubt) < 0.5


def test_close_neighbours_that_exchange_sizes_keep_their_places(match):
    found = match([((0, 0, 0), 9), ((18, 0, 0), 4)], [((18, 0, 0), 9), ((0, 0, 0), 4)])
    assert findings(found) == [("matched", 0, 1), ("matched", 1, 0)]


def test_a_neighbour_that_vanished_has_not_merged(match):
    found = match([((0, 0, 0), 10), ((22, 0, 0), 5)], [((0, 0, 0), 10)])
    assert findings(found) == [("matched", 0, 0), ("vanished", 1, None)]


def test_the_largest_part_of_a_merged_mass_is_matched(match):
    found = match([((0, 0, 0), 5), ((18, 0, 0), 9)], [((6, 0, 0), 24)])
    assert findings(found) == [("merged", 0, 0), ("matched", 1, 0)]


def test_a_split_lesion_is_matched_to_each_part(match):
    found = match([((0, 0, 0), 20)], [((-11, 0, 0), 6), (APART[4], 6), ((11, 0, 0), 5)])
    assert findings(found) == [("matched", 0, 0), ("matched", 0, 2), ("new", None, 1)]


def test_a_lesion_that_one_scan_does_not_reach_is_neither_surely_gone_nor_surely_new(match):
    outside, new = match([((0, 0, -78), 6)], [((0, 0, 78), 6)])
    assert findings([outside, new]) == [("not found", 0, None), ("new", None, 0)]
    assert "outside" in outside.reason
    assert new.doubt >= 0.5
    assert "earlier scan" in new.reason


def test_a_lesion_at_the_end_of_the_scan_has_not_surely_vanished(match):
    (found,) = match([((0, 0, -53), 10)], [])
    assert found.doubt >= 0.5


def test_two_equal_candidates_are_doubtful(match):
    found = match([((0, 0, 0), 3)], [((-9, 0, 0), 3), ((9, 0, 0), 3)])
    assert all(one.doubt >= 0.5 and one.reason for one in found)


@pytest.mark.parametrize("options", [(), (Registration("It failed."),)])
def test_a_visit_may_have_no_lesion(match, options):
    assert match([], [], *options) == []
    assert findings(match([], [(APART[0], 5)], *options)) == [("new", None, 0)]
    assert [one.later for one in match([(APART[0], 5)], [], *options)] == [None]


def test_without_a_registration_relative_positions_decide_and_all_is_doubtful(match):
    found = match([(p, 6) for p in APART[:4]], [(APART[i], 6) for i in (2, 0, 1)], Registration("It failed."))
    assert findings(found) == [
        ("matched", 0, 1),
        ("matched", 1, 2),
        ("matched", 2, 0),
        ("not found", 3, None),
    ]
    assert all(one.doubt >= 0.5 and "relative positions" in one.reason for one in found)
