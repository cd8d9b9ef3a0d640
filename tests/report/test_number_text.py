"""Numbers that a sentence compares must read as it says that they stand."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deltarad.evaluation.statistics.intervals import Auc, Difference
from deltarad.modelling.card import Spread
from deltarad.modelling.case_mix import Departure
from deltarad.report.number_text import (
    auc_phrase,
    change_text,
    difference_text,
    p_text,
    padded,
    percents_apart,
    ratio_text,
)
from deltarad.report.patient_page import departure_text

NEARLY = st.integers(2, 8).flatmap(lambda power: st.sampled_from([10.0**-power, -(10.0**-power)]))


def numbers(text):
    return [float(one) for one in re.findall(r"-?\d[\d.]*", text.replace("−", "-"))]


@given(st.floats(0.011, 0.989), NEARLY)
def test_a_probability_reads_on_its_own_side_of_the_threshold(threshold, gap):
    probability, limit = percents_apart(threshold + gap, threshold)
    assert probability != limit
    assert probability[0] in "<>" or (numbers(probability) > numbers(limit)) == (gap > 0)


def test_only_close_probabilities_get_more_digits():
    assert percents_apart(0.377, 0.382) == ("37.7%", "38.2%")
    assert percents_apart(0.26, 0.382) == ("26%", "38%")
    assert percents_apart(0.382, 0.382) == ("38%", "38%")
    assert percents_apart(0.002, 0.006) == ("0.2%", "0.6%")


@given(NEARLY)
def test_other_numbers_read_on_their_own_side_of_their_limits(gap):
    is_over = gap > 0
    assert (numbers(p_text(0.05 + gap))[0] >= 0.05) == is_over
    assert (numbers(auc_phrase("AUC", Auc(auc=0.6, low=0.5 + gap, high=0.7)))[2] > 0.5) == is_over
    assert numbers(difference_text(Difference(difference=0.1, low=gap, high=0.2, p=0.05)))[1] * gap > 0
    assert (numbers(change_text(-30 + gap))[0] + 30) * gap > 0
    assert (numbers(ratio_text(2, 1 + gap, 4))[1] - 1) * gap > 0


def test_a_value_outside_the_training_range_does_not_read_as_its_end():
    spread = Spread.model_construct(least=1000, most=1002)
    assert "1004 (in training, 1000 to 1002)" in departure_text([Departure("Density", 1004, spread)])


@pytest.mark.parametrize(
    ("ratio", "text"),
    [
        ((1.5, 0.987, 12.3), "1.50 (0.99 to 12.30)"),
        ((1.00021, 1.00008, 1.00034), "1.0002 (1.0001 to 1.0003)"),
        ((0.05, 0.004, 0.6), "0.050 (0.004 to 0.600)"),
        ((3, 1e-9, 1e12), "3.00 (<0.001 to >1000)"),
        ((3, 2, None), "3.00 (2.00 to –)"),
    ],
)
def test_a_ratio_and_its_interval_have_the_same_decimals(ratio, text):
    assert ratio_text(*ratio) == text


def test_a_coefficient_keeps_its_last_zeros():
    values = [1.3, -0.5, 12, 99.99, 1234, 0.0002]
    assert list(map(padded, values)) == ["1.30", "−0.500", "12.0", "100", "1230", "0.000200"]
