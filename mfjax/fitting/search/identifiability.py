"""Finds coefficients that a stage's rows leave undetermined, from the curvature of its cost."""

from collections.abc import Sequence

import numpy as np

_WIDEST_ERROR = 0.3
"""The standard deviation of a coefficient that is uniform within its bounds, over their width."""
_LEAST_NOISE = 1e-4


def undetermined(gram: np.ndarray, names: Sequence[str], noise: float, rows: int) -> dict[str, str]:
    """Each coefficient that adds nothing to those kept before it, with the reason.

    `gram` is the mean of JᵀJ per box width, and the errors, like `noise`, are shares of the peak.
    """
    least = (max(noise, _LEAST_NOISE) / _WIDEST_ERROR) ** 2 / rows
    rest, kept, reasons = gram.copy(), [], {}
    for index, name in enumerate(names):
        if rest[index, index] > least:
            kept.append(index)
            rest -= np.outer(rest[index], rest[index] / rest[index, index])
        elif gram[index, index] < 10 * least or not kept:
            reasons[name] = "next to no effect on these data"
        else:
            mix = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, index])
            shares = np.abs(mix) * np.sqrt(np.diag(gram)[kept])
            rivals = [
                names[kept[i]] for i in np.argsort(-shares)[:3] if shares[i] > max(shares) / 4
            ]
            reasons[name] = f"the data cannot tell it from {' and '.join(rivals)}"
    return reasons
