"""The loops over voxels and nodes. A cell is the cube of voxels round one node."""

import numpy as np
from numpy.typing import NDArray

from deltarad.arrays import Singles
from deltarad.compiled import inner_kernel, kernel, summing_kernel


@inner_kernel
def _between_nodes(voxel: int, cell: int, count: int) -> tuple[int, float]:
    place = (voxel - (cell - 1) / 2) / cell
    node = min(max(int(place), 0), count - 2)
    return node, place - node


@inner_kernel
def _sample(image: Singles, z: float, y: float, x: float) -> float:
    depth, rows, columns = image.shape
    if not (-0.5 <= z <= depth - 0.5 and -0.5 <= y <= rows - 0.5 and -0.5 <= x <= columns - 0.5):
        return np.nan
    k, j, i = min(int(z), depth - 2), min(int(y), rows - 2), min(int(x), columns - 2)
    z, y, x = z - k, y - j, x - i
    a = image[k, j, i] + x * (image[k, j, i + 1] - image[k, j, i])
    b = image[k, j + 1, i] + x * (image[k, j + 1, i + 1] - image[k, j + 1, i])
    c = image[k + 1, j, i] + x * (image[k + 1, j, i + 1] - image[k + 1, j, i])
    d = image[k + 1, j + 1, i] + x * (image[k + 1, j + 1, i + 1] - image[k + 1, j + 1, i])
    near, far = a + y * (b - a), c + y * (d - c)
    return near + z * (far - near)  # type: ignore[no-any-return]


@summing_kernel
def warp(moving: Singles, targets: Singles, cell: int, warped: Singles) -> None:
    """`targets` has each node's indices in `moving`, which has two voxels or more along each axis."""
    line = np.empty((targets.shape[2], 3), np.float32)
    lefts, shares = np.empty(warped.shape[2], np.int64), np.empty(warped.shape[2])
    for x in range(warped.shape[2]):
        lefts[x], shares[x] = _between_nodes(x, cell, targets.shape[2])
    for z in range(warped.shape[0]):
        k, up = _between_nodes(z, cell, targets.shape[0])
        for y in range(warped.shape[1]):
            j, back = _between_nodes(y, cell, targets.shape[1])
            for i in range(len(line)):
                for axis in range(3):
                    near = (1 - back) * targets[k, j, i, axis] + back * targets[k, j + 1, i, axis]
                    far = (1 - back) * targets[k + 1, j, i, axis] + back * targets[k + 1, j + 1, i, axis]
                    line[i, axis] = near + up * (far - near)
            for x in range(warped.shape[2]):
                i, share = lefts[x], shares[x]
                warped[z, y, x] = _sample(
                    moving,
                    line[i, 0] + share * (line[i + 1, 0] - line[i, 0]),
                    line[i, 1] + share * (line[i + 1, 1] - line[i, 1]),
                    line[i, 2] + share * (line[i + 1, 2] - line[i, 2]),
                )


@summing_kernel
def correlate(fixed: Singles, padded: Singles, shifts: NDArray[np.int64], cell: int, sums: Singles) -> None:
    """For each cell and shift, the sum of products of `fixed` with `padded`, shifted from its corner."""
    depth, rows, columns = fixed.shape
    line = np.empty(columns, np.float32)
    for k, j in np.ndindex(sums.shape[0], sums.shape[1]):
        for shift in range(len(shifts)):
            dz, dy, dx = shifts[shift, 0], shifts[shift, 1], np.uint64(shifts[shift, 2])
            line[:] = 0
            for z in range(k * cell, min((k + 1) * cell, depth)):
                for y in range(j * cell, min((j + 1) * cell, rows)):
                    for x in range(np.uint64(columns)):
                        line[x] += fixed[z, y, x] * padded[z + dz, y + dy, x + dx]
            for i in range(sums.shape[2]):
                total = np.float32(0)
                for column in range(i * cell, min((i + 1) * cell, columns)):
                    total += line[np.uint64(column)]
                sums[k, j, i, shift] = total


@kernel
def choose_shifts(
    scores: Singles, shifts: Singles, expected: Singles, coupling: float, chosen: Singles
) -> None:
    """For each node, the shift with the best score, less a penalty for leaving the expected one."""
    for node in range(len(scores)):
        z, y, x = expected[node, 0], expected[node, 1], expected[node, 2]
        best, best_score = 0, -np.inf
        for shift in range(len(shifts)):
            distance = (shifts[shift, 0] - z) ** 2 + (shifts[shift, 1] - y) ** 2 + (shifts[shift, 2] - x) ** 2
            score = scores[node, shift] - coupling * distance
            if score > best_score:
                best, best_score = shift, score
        for axis in range(3):
            chosen[node, axis] = shifts[best, axis]


@summing_kernel
def sum_moments(fixed: Singles, warped: Singles, cell: int, sums: Singles) -> None:
    """For each cell: the gradient's products zz, yy, xx, zy, zx, yx; the gradient times the difference;
    the products fixed x warped, fixed x fixed and warped x warped; and the count of voxels in both scans."""
    depth, rows, columns = fixed.shape
    lines = np.empty((13, columns), np.float32)
    for k, j in np.ndindex(sums.shape[0], sums.shape[1]):
        lines[:] = 0
        for z in range(max(k * cell, 1), min((k + 1) * cell, depth - 1)):
            for y in range(max(j * cell, 1), min((j + 1) * cell, rows - 1)):
                _add_row(fixed, warped, z, y, lines)
        for moment in range(13):
            for i in range(sums.shape[2]):
                total = np.float32(0)
                for x in range(i * cell, min((i + 1) * cell, columns)):
                    total += lines[moment, np.uint64(x)]
                sums[k, j, i, moment] = total


@inner_kernel
def _add_row(fixed: Singles, warped: Singles, z: int, y: int, lines: Singles) -> None:
    quarter, one = np.float32(0.25), np.uint64(1)
    for x in range(one, np.uint64(fixed.shape[2] - 1)):
        f, w = fixed[z, y, x], warped[z, y, x]
        gz = quarter * (fixed[z + 1, y, x] - fixed[z - 1, y, x] + warped[z + 1, y, x] - warped[z - 1, y, x])
        gy = quarter * (fixed[z, y + 1, x] - fixed[z, y - 1, x] + warped[z, y + 1, x] - warped[z, y - 1, x])
        gx = fixed[z, y, x + one] - fixed[z, y, x - one] + warped[z, y, x + one] - warped[z, y, x - one]
        gx *= quarter
        if np.isnan(gz + gy + gx + f + w):
            continue
        lines[0, x] += gz * gz
        lines[1, x] += gy * gy
        lines[2, x] += gx * gx
        lines[3, x] += gz * gy
        lines[4, x] += gz * gx
        lines[5, x] += gy * gx
        lines[6, x] += gz * (f - w)
        lines[7, x] += gy * (f - w)
        lines[8, x] += gx * (f - w)
        lines[9, x] += f * w
        lines[10, x] += f * f
        lines[11, x] += w * w
        lines[12, x] += 1


@summing_kernel
def relax(moments: Singles, start: Singles, stiffness: float, sweeps: int, field: Singles) -> None:
    """Gauss-Seidel sweeps on the normal equations of the images' misfit plus a membrane's energy."""
    depth, rows, columns, _ = field.shape
    for _ in range(sweeps):
        for k, j, i in np.ndindex(depth, rows, columns):
            # At the border a node is its own neighbour, which leaves the solution as it is.
            k0, j0, i0 = max(k - 1, 0), max(j - 1, 0), max(i - 1, 0)
            k1, j1, i1 = min(k + 1, depth - 1), min(j + 1, rows - 1), min(i + 1, columns - 1)
            for a in range(3):
                pull = field[k0, j, i, a] + field[k1, j, i, a] + field[k, j0, i, a] + field[k, j1, i, a]
                pull += field[k, j, i0, a] + field[k, j, i1, a] - 6 * field[k, j, i, a]
                force = stiffness * pull + moments[k, j, i, 6 + a]
                for b in range(3):
                    force -= moments[k, j, i, a if a == b else 2 + a + b] * (
                        field[k, j, i, b] - start[k, j, i, b]
                    )
                field[k, j, i, a] += 1.5 * force / (moments[k, j, i, a] + 6 * stiffness)
