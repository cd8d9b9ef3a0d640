"""A scan's value summary against plain counting."""

import numpy as np
import pytest

from deltarad.imaging.summarising import summarise
from deltarad.imaging.survey import Survey
from deltarad.imaging.value_summary import PERCENTS, End


def expected_end(levels, counts):
    beside = min(1, len(levels) - 1)
    is_pile = counts[0] >= 5 * counts[beside]
    return End(levels[0], counts[0] / counts.sum() if is_pile else 0, abs(levels[beside] - levels[0]))


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_levels_ends_and_percentiles_are_those_of_counting(dtype):
    random = np.random.default_rng(0)
    for _ in range(200):
        levels = random.choice([-2048, -1000, 0, 1, 40, 255], random.integers(1, 6), replace=False)
        sample = random.choice(levels, random.integers(1, 80), p=random.dirichlet(np.ones(len(levels))))
        extra = [np.nan, np.inf, -np.inf] if dtype != "i2" else []
        found = summarise(np.array([*extra, *sample], dtype=dtype), scan_mm3=1, is_normalised=False)
        levels, counts = np.unique(sample, return_counts=True)
        assert (found.count, found.distinct) == (len(sample), len(levels))
        assert found.low == expected_end(levels, counts)
        assert found.high == expected_end(levels[::-1], counts[::-1])
        assert list(found.percentiles.values()) == np.percentile(sample, PERCENTS, method="lower").tolist()


def test_the_sample_of_an_8_bit_picture_keeps_its_single_extreme_voxels():
    slab = np.full((4, 100, 100), 90, dtype=np.int16)
    slab[0, 0, 1:3] = 0, 255
    survey = Survey(slab.shape, lowest_hu=0, moments=False)
    survey.add(0, slab)
    assert len(survey.sample()) < slab.size / 10
    assert set(survey.sample().tolist()) == {0, 90, 255}
