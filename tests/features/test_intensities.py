"""Statistics, histogram, intensity-volume and preprocessing, against NumPy, SciPy and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from imaging.builders import features_of, nodule
from scipy import stats

from deltarad.settings.extraction import PAPER_EXTRACTION, ExtractionSettings

samples = st.lists(st.integers(-1000, 1500), min_size=5, max_size=60).filter(lambda hu: np.ptp(hu) > 50)


def of_row(hu, **overrides):
    image = np.reshape(hu, (1, 1, -1))
    settings = ExtractionSettings(spacing_mm="native", **overrides)
    return features_of(image, np.ones(image.shape), settings, spacing_mm=(1, 1, 1))


def expected_statistics(x):
    p10, p25, p75, p90 = np.percentile(x, [10, 25, 75, 90])
    middle = x[(x >= p10 - 1e-9) & (x <= p90 + 1e-9)]
    return {
        "mean": x.mean(),
        "var": x.var(),
        "skew": stats.skew(x),
        "kurt": stats.kurtosis(x),
        "median": np.median(x),
        "min": x.min(),
        "p10": p10,
        "p90": p90,
        "max": x.max(),
        "iqr": stats.iqr(x),
        "range": np.ptp(x),
        "mad": np.abs(x - x.mean()).mean(),
        "rmad": np.abs(middle - middle.mean()).mean(),
        "medad": np.abs(x - np.median(x)).mean(),
        "cov": stats.variation(x) if x.sum() else np.nan,
        "qcod": (p75 - p25) / (p75 + p25) if p75 + p25 else np.nan,
    }


def assert_has(found, prefix, expected):
    assert {stem: found[prefix + stem] for stem in expected} == pytest.approx(expected, abs=1e-9, nan_ok=True)


@given(samples)
def test_statistics(hu):
    x = np.array(hu, dtype=float)
    assert_has(
        of_row(hu), "stat_", expected_statistics(x) | {"energy": x @ x, "rms": np.sqrt(x @ x / len(x))}
    )


@given(samples, st.sampled_from(["25 HU", 7, 256]))
def test_histogram_of_either_kind_of_bins(hu, grey_levels):
    x = np.array(hu)
    by_width = grey_levels == "25 HU"
    levels = 1 + (
        (x + 1024) // 25
        if by_width
        else np.minimum(grey_levels * (x - x.min()) // np.ptp(x), grey_levels - 1)
    )
    counts = np.bincount(levels)[1:]
    slopes = [counts[1] - counts[0], *((counts[2:] - counts[:-2]) / 2), counts[-1] - counts[-2]]
    expected = expected_statistics(levels) | {
        "mode": min(np.flatnonzero(counts == counts.max()) + 1, key=lambda level: abs(level - levels.mean())),
        "entropy": stats.entropy(counts, base=2),
        "uniformity": counts @ counts / len(x) ** 2,
        "max_grad": max(slopes),
        "max_grad_g": np.argmax(slopes) + 1,
        "min_grad": min(slopes),
        "min_grad_g": np.argmin(slopes) + 1,
    }
    assert_has(of_row(hu, grey_levels=grey_levels), "ih_", expected)


@given(samples, st.sampled_from(["all", (-1000, 1500)]))
def test_intensity_volume_histogram(hu, range_hu):
    low, high = (min(hu), max(hu)) if range_hu == "all" else range_hu
    axis = np.arange(low, high + 1)
    volume, fraction = (np.array(hu) >= axis[:, None]).mean(axis=1), (axis - low) / (high - low)
    v10, v90 = (volume[fraction >= share].max() for share in (0.1, 0.9))
    i10, i90 = (axis[volume <= share].min(initial=high) for share in (0.1, 0.9))
    expected = {
        "v10": v10,
        "v90": v90,
        "i10": i10,
        "i90": i90,
        "diff_v10_v90": v10 - v90,
        "diff_i10_i90": i10 - i90,
    }
    assert_has(of_row(hu, range_hu=range_hu), "ivh_", expected)


def test_intensity_volume_bins_report_their_centre_or_their_number():
    assert of_row(range(100), ivh_levels="10 HU")["ivh_i90"] == 15
    assert of_row(range(100), ivh_levels=10)["ivh_i90"] == 2


def test_resegmentation_is_by_range_and_then_by_outliers_and_spares_the_shape():
    found = of_row([*range(10, 30), 300, 3000], range_hu=(0, 400), outlier_sd=3)
    assert (found["stat_max"], found["morph_vol_approx"], found["ih_min"]) == (29, 22, 1)


def test_paper_histogram_is_of_z_scores_over_the_whole_scan_with_padding_raised():
    image, mask = nodule()
    image[:, :4] = -3024
    scan = np.maximum(image, -1024).astype(float)
    z = ((scan - scan.mean()) / scan.std())[mask > 0]
    settings = ExtractionSettings(**PAPER_EXTRACTION, spacing_mm="native")
    found = list(features_of(image, mask, settings, spacing_mm=(1, 1, 1)).values())
    counts, deviation = np.histogram(image[mask > 0], 256)[0], np.abs(z - z.mean()).mean()
    expected = [
        *(z.min(), z.max(), np.median(z), z.mean(), z.std(), z.var(), len(z), z.sum(), np.ptp(z)),
        *(np.sqrt(z @ z / len(z)), deviation, deviation / abs(z.mean()), stats.skew(z), stats.kurtosis(z)),
        *(1 - z.std() / z.mean(), counts @ counts / len(z) ** 2, stats.entropy(counts, base=2), len(z)),
        *np.percentile(z, [*range(5, 100, 5), 2.5, 25, 50, 75, 97.5]),
    ]
    assert found[:42] == pytest.approx(expected, rel=1e-9)
