"""A robust fit of a few terms in NumPy. Such work is too small to repay a compilation."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mfjax.fitting.lsq import lm
from mfjax.models.backend.pointwise import NUDGE

_INDEPENDENT_ROWS = 30
"""The errors of a rig drift slowly, so its rows count as no more than this against the priors."""


class Term(NamedTuple):
    usual: float
    """The start, and the mean of its prior."""
    spread: float
    low: float = -np.inf
    high: float = np.inf


def solve(
    errors: Callable[[dict[str, float]], np.ndarray], terms: Mapping[str, Term], finest: float
) -> dict[str, float]:
    """The values that make the errors least. Their noise is taken to be at least `finest`."""
    usual, spread, low, high = np.array(list(terms.values())).T

    def named(x: np.ndarray) -> dict[str, float]:
        return dict(zip(terms, (usual + spread * x).tolist(), strict=True))

    def residuals(x: np.ndarray, noise: float) -> np.ndarray:
        r = errors(named(x)) / noise
        # Cauchy's loss, as a residual.
        bent = np.sign(r) * 3 * np.sqrt(np.log1p((r / 3) ** 2))
        return np.concatenate([bent * min(1, np.sqrt(_INDEPENDENT_ROWS / len(r))), x])

    def quadratic(noise: float, x: np.ndarray) -> lm.Quadratic:
        here = residuals(x, noise)
        slopes = [(residuals(x + step, noise) - here) / NUDGE for step in NUDGE * np.eye(len(x))]
        both = np.array([*slopes, here])
        return lm.Quadratic.of(both @ both.T, np.ones(len(x)))

    x: Any = np.zeros(len(terms))
    box = (low - usual) / spread, (high - usual) / spread
    for _ in range(4):
        noise = max(1.48 * float(np.median(np.abs(errors(named(x))))), finest)
        x = lm.minimise_on_host(partial(quadratic, noise), x, 100, 1e-6, box).point
    return named(x)
