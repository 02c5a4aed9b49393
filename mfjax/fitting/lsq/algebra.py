"""Linear algebra that several solvers share, for NumPy and JAX arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np


def sandwich(scores: Any, inverse: Any, product: Callable[[Any, Any], Any] = np.matmul) -> Any:
    """The covariance of a fit whose errors are correlated within clusters of rows.

    It is the scatter of the shifts that the clusters give the unknowns.

    Args:
        scores: Jᵀr of each cluster at the optimum, as (clusters, unknowns).
        inverse: The inverse of JᵀJ over all rows.
        product: The matrix product. JAX arrays need `compiler.product`, which keeps their digits.
    """
    shifts = product(scores - scores.mean(axis=0), inverse)
    return product(shifts.T, shifts) * len(scores) / (len(scores) - 1)


def solve(matrix: Mapping[tuple[int, int], Any], right: Sequence[Any]) -> list[Any]:
    """Solve a small positive definite system, given its lower triangle.

    The elimination is written out, so that a batch of systems stays one elementwise loop.
    """
    a, b, size = dict(matrix), list(right), len(right)
    for k in range(size):
        a[k, k] = 1 / a[k, k]
        for i in range(k + 1, size):
            factor = a[i, k] * a[k, k]
            b[i] -= factor * b[k]
            for j in range(k + 1, i + 1):
                a[i, j] -= factor * a[j, k]
    for k in reversed(range(size)):
        b[k] = (b[k] - sum(a[i, k] * b[i] for i in range(k + 1, size))) * a[k, k]
    return b
