"""Robust losses, as maps of the residual whose square is the loss, so any solver can use them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.models.backend.maths import NUMPY, Maths, Value

HUBER, TUKEY = 0.0, 1.0
NAMES = ("tukey", "huber", "cauchy", "squared")

# Huber's and Cauchy's are 95 % efficient on normal noise. Tukey's is wider, as it drops rows.
_SIGMAS = {"tukey": 8.0, "huber": 1.345, "cauchy": 2.385}
# These are shares of the largest measured value.
_LEAST_THRESHOLD = {"tukey": 0.03, "huber": 0.002, "cauchy": 0.002}
_FIRST_THRESHOLD, _NO_THRESHOLD = 0.05, 1e3


@dataclass(frozen=True)
class Loss:
    name: str = "tukey"
    own: Callable[[Any, Any], Any] | None = None
    """The user's own loss, which takes over once the named one has found the optimum."""
    optimizer: Any = None
    steps: int = 0

    def thresholds(self, noise: Any, xp: Maths = NUMPY) -> tuple[Any, float]:
        """Each row's threshold, and HUBER or TUKEY. While the noise is None, no row is ignored."""
        if self.name == "squared":
            return _NO_THRESHOLD, HUBER
        if noise is None:
            return _FIRST_THRESHOLD, HUBER
        threshold = xp.maximum(_SIGMAS[self.name] * noise, _LEAST_THRESHOLD[self.name])
        return threshold, TUKEY if self.name == "tukey" else HUBER

    def soften(self) -> Callable[..., Value]:
        return cauchy if self.name == "cauchy" else softened

    def outlier_threshold(self, noise: Any) -> Any:
        """The error beyond which a row has little or no influence."""
        return np.inf if self.name == "squared" or self.own else Loss().thresholds(noise)[0]


def softened(residual: Value, threshold: Value, kind: Value, xp: Maths) -> Value:
    """The signed root of Huber's or Tukey's loss. Small residuals stay as they are."""
    ratio = residual * (1 / threshold)
    near = xp.clip(ratio, -1.0, 1.0)
    square = near * near
    tukey = 1 - square + square * square * (1 / 3)
    huber = 2 * xp.maximum(xp.where(ratio < 0, -ratio, ratio), 1.0) - 1
    return threshold * near * xp.sqrt(xp.where(kind == TUKEY, tukey, huber))


def cauchy(residual: Value, threshold: Value, kind: Value, xp: Maths) -> Value:
    """The signed root of Cauchy's loss. It is compiled apart, since its logarithm is slow."""
    square = (residual * (1 / threshold)) ** 2
    large = xp.maximum(square, 1e-3)
    series = 1 - square * (1 / 2 - square * (1 / 3))
    return residual * xp.sqrt(xp.where(square < 1e-3, series, xp.log(1 + large) / large))


def robust_sigma(residuals: np.ndarray) -> float:
    """The standard deviation of normal noise with this upper quartile of sizes.

    Where sweeps up and down form a loop, the median would describe only one of its branches.
    """
    size = np.abs(residuals)
    place = 3 * (len(size) - 1) // 4
    return float(np.partition(size, place)[place]) / 1.15
