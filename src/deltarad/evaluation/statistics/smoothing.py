"""Cleveland's LOWESS without robustness iterations, as `rms` uses it for calibration curves."""

import numpy as np

from deltarad.arrays import Floats, Ints

SPAN = 2 / 3
# Points closer than this share of the range are interpolated, and not fitted.
STEP_SHARE = 0.01
_LEAST_VARIANCE = 1e-12


def lowess(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return `x` in ascending order, and the locally weighted linear fit of `y` at each."""
    order = np.argsort(x)
    x, y = x[order], y[order]
    fitted_at = x[_fitted_points(x)]
    offsets = x - fitted_at[:, None]
    nearest = max(int(SPAN * len(x) + 1e-10), 2) - 1
    radii = np.partition(np.abs(offsets), nearest, axis=1)[:, nearest, None]
    # Where a whole span is tied, the fit is the mean of the ties.
    scaled = np.where(radii > 0, np.minimum(np.abs(offsets) / np.where(radii > 0, radii, 1), 1), offsets != 0)
    weights = 1 - scaled * scaled * scaled
    weights *= weights * weights
    weights /= weights.sum(axis=1, keepdims=True)
    centres = (weights * offsets).sum(axis=1)
    offsets -= centres[:, None]
    slopes = (weights * offsets) @ y / np.maximum((weights * offsets**2).sum(axis=1), _LEAST_VARIANCE)
    return x, np.interp(x, fitted_at, weights @ y - centres * slopes)


def _fitted_points(x: Floats) -> Ints:
    """From each fitted point, the furthest within a step, or else the next that differs."""
    within_step = np.searchsorted(x[:-1], x + STEP_SHARE * np.ptp(x), "right") - 1
    following = np.maximum(within_step, np.searchsorted(x, x, "right")).tolist()
    points = [0]
    while following[points[-1]] < len(x):
        points.append(following[points[-1]])
    return np.array(points)
