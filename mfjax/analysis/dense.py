"""The peak of one tire's curve by dense sampling in NumPy, for work that is done only once.

`mfjax.peak` is exact and differentiable, but it must be compiled first.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfjax.models import evaluation
from mfjax.models.quantities import SLIP_OF, Inputs


@dataclass(frozen=True)
class DenseCurve:
    slip: np.ndarray
    """(n,): the sizes of the slips, rising from zero."""
    force: np.ndarray
    """(..., 2, n): the force [N] at each condition, at positive slip and then at negative slip."""

    @property
    def peak_index(self) -> np.ndarray:
        """(..., 2): where the force is largest in size on each side."""
        return np.abs(self.force).argmax(axis=-1)

    @property
    def peak(self) -> np.ndarray:
        """(..., 2): the size of the force there."""
        return np.abs(self.force).max(axis=-1)


def sampled(
    force: Callable[[np.ndarray], np.ndarray], first: float, last: float, points: int = 600
) -> DenseCurve:
    """A force at zero slip, and at slips that rise geometrically from `first` to `last`.

    `force` takes slips of shape (2, n), which are positive and then negative.
    """
    slip = np.append(0, np.geomspace(first, last, points))
    return DenseCurve(slip, force(slip * [[1.0], [-1.0]]))


def dense_curve(
    tire: Any, channel: str, at: Inputs, first: float, last: float, points: int = 600
) -> DenseCurve:
    """A tire's force, `sampled` along its slip.

    `at` has the load, which may be an array, and single values of the other conditions.
    """

    def force(slip: np.ndarray) -> np.ndarray:
        sweep = {"fz": np.asarray(at.fz)[..., None, None], SLIP_OF[channel]: slip}
        return getattr(evaluation.on_host(tire, replace(at, **sweep), "capped"), channel)

    return sampled(force, first, last, points)
