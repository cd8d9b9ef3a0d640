"""Linear algebra for matrices so small that a call to BLAS or LAPACK costs more than the arithmetic."""

import math

import numpy as np

from deltarad.arrays import Bools, Floats
from deltarad.compiled import summing_kernel

# `multiply` and `add_rows` take this many rows of a matrix at a time.
ROW_GROUP = 4
ALIASED = 1e-7


def by_column(matrix: Floats) -> Floats:
    """The transpose, with each column's values adjacent in memory. Not a copy if they already are."""
    return np.ascontiguousarray(matrix.T, dtype=np.float64)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line. NumPy's may not, which slows a kernel's vector loads by a tenth."""
    count = math.prod(shape)
    memory = np.zeros(count + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + count].reshape(shape)


def independent_columns(design: Floats) -> Bools:
    """False for each column that the columns before it already span."""
    independent = np.zeros(design.shape[1], dtype=bool)
    _gram_schmidt(np.array(design.T, dtype=np.float64, order="C"), independent)
    return independent


@summing_kernel
def _gram_schmidt(columns: Floats, independent: Bools) -> None:
    for j in range(len(columns)):
        whole = dot(columns[j], columns[j])
        for k in range(j):
            if independent[k]:
                share = dot(columns[j], columns[k]) / dot(columns[k], columns[k])
                for i in range(columns.shape[1]):
                    columns[j, i] -= share * columns[k, i]
        independent[j] = math.sqrt(dot(columns[j], columns[j])) > ALIASED * math.sqrt(whole)


@summing_kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@summing_kernel
def multiply(matrix: Floats, vector: Floats, product: Floats, start: int, stop: int) -> None:
    """Fill `product[start:stop]` with those rows of `matrix @ vector`, rounded out to whole row groups."""
    for group in range(start // ROW_GROUP, (stop + ROW_GROUP - 1) // ROW_GROUP):
        j = ROW_GROUP * group
        a = b = c = d = 0.0
        for i in range(len(vector)):
            a += matrix[j, i] * vector[i]
            b += matrix[j + 1, i] * vector[i]
            c += matrix[j + 2, i] * vector[i]
            d += matrix[j + 3, i] * vector[i]
        product[j], product[j + 1], product[j + 2], product[j + 3] = a, b, c, d


@summing_kernel
def add_rows(matrix: Floats, weights: Floats, total: Floats, start: int, stop: int) -> None:
    """Add `weights[start:stop] @ matrix[start:stop]` to `total`. Both ends must be whole row groups."""
    for group in range(start // ROW_GROUP, stop // ROW_GROUP):
        j = ROW_GROUP * group
        a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        if a != 0 or b != 0 or c != 0 or d != 0:
            for i in range(len(total)):
                total[i] += (
                    a * matrix[j, i] + b * matrix[j + 1, i] + c * matrix[j + 2, i] + d * matrix[j + 3, i]
                )


@summing_kernel
def solve_in_place(matrix: Floats, vector: Floats) -> None:
    """Solve a positive definite system. `vector` becomes the answer, which is not finite if singular."""
    size = len(vector)
    for j in range(size):
        for k in range(j + 1, size):
            factor = matrix[j, k] / matrix[j, j]
            vector[k] -= factor * vector[j]
            for m in range(k, size):
                matrix[k, m] -= factor * matrix[j, m]
    for j in range(size - 1, -1, -1):
        for k in range(j + 1, size):
            vector[j] -= matrix[j, k] * vector[k]
        vector[j] /= matrix[j, j]


@summing_kernel
def exp_of_minus(value: float) -> float:
    """exp(-value) within 1e-13, by a series and eight squarings. `math.exp` does not vectorise."""
    x = -(value if value < 64 else 64.0) / 256
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(8):
        power *= power
    return power
