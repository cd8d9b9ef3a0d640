"""Quick resampling, blur and random fields. A scene must cost far less than a training step on it."""

import numba
import numpy as np

from deltarad.tracking.outlining.window import along_axes, averaging_matrix


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def blur(values, sigmas):
    """A Gaussian blur, with its widths in voxels."""
    matrices = []
    for count, sigma in zip(values.shape, np.broadcast_to(sigmas, 3), strict=True):
        squares = ((np.arange(count)[:, None] - np.arange(count)) / max(sigma, 0.05)) ** 2
        weights = np.exp(-np.minimum(squares, 25) / 2) * (squares < 25)
        matrices.append((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
    return along_axes(values.astype(np.float32, copy=False), matrices)


def smooth_field(rng, shape, knots):
    """Random values with a spread of about 1, which vary over a `knots`-th of each side."""
    matrices = [averaging_matrix(np.linspace(0.5, knots + 0.5, count), knots + 2, 1.7) for count in shape]
    return along_axes(2.7 * rng.standard_normal([knots + 2] * 3, dtype=np.float32), matrices)


_WHITE = np.random.default_rng(0).standard_normal(4_000_000, dtype=np.float32)


def noise(rng, shape, grain):
    """Noise with a spread of 1, correlated over `grain` voxels within each slice."""
    count = int(np.prod(shape))
    first = rng.integers(len(_WHITE) - count)
    values = blur(_WHITE[first : first + count].reshape(shape), (0, grain, grain))
    return values / values.std()


def turn(rng, tilt):
    """A random turn or mirror image about the body's axis, tipped by about `tilt` radians."""
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    tipped, triangle = np.linalg.qr(np.eye(3) + tilt * rng.standard_normal((3, 3)))
    spun = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) * rng.choice([-1, 1], 3)
    return tipped * np.sign(np.diag(triangle)) @ spun


def look_up(values, spacing, centre, matrix, places, *, mirror):
    """`values` at `centre + matrix @ places`, in mm. Beyond its border it is mirrored or repeated."""
    indices = (matrix / spacing[:, None]).astype(np.float32) @ places.reshape(3, -1)
    indices += (centre / spacing).astype(np.float32)[:, None]
    return _trilinear(values, indices, mirror).reshape(places.shape[1:])


@numba.njit(inline="always")
def _fold(index, count, mirror):
    last = np.float32(count - 1.001)
    if mirror and not 0 <= index <= last:
        index = last - abs(index - 2 * last * np.floor(index / (2 * last)) - last)
    index = min(max(index, np.float32(0)), last)
    return int(index), index - int(index)


@numba.njit(cache=True)
def _trilinear(values, indices, mirror):
    result = np.empty(indices.shape[1], dtype=np.float32)
    for n in range(len(result)):
        z, c = _fold(indices[0, n], values.shape[0], mirror)
        y, b = _fold(indices[1, n], values.shape[1], mirror)
        x, a = _fold(indices[2, n], values.shape[2], mirror)
        total = 0.0
        for k in range(2):
            near = values[z + k, y, x] * (1 - a) + values[z + k, y, x + 1] * a
            far = values[z + k, y + 1, x] * (1 - a) + values[z + k, y + 1, x + 1] * a
            total += (near * (1 - b) + far * b) * (c if k else 1 - c)
        result[n] = total
    return result
