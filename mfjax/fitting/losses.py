"""Robust losses, as maps of the residual whose square is the loss, so any solver can use them."""

import numpy as np

from mfjax.models.elementwise import Maths, Value

HUBER, TUKEY = 0.0, 1.0


def softened(residual: Value, threshold: Value, kind: Value, xp: Maths) -> Value:
    """Unchanged when small. Past the threshold, Huber's pull is constant and Tukey's is nil."""
    ratio = residual * (1 / threshold)
    near = xp.clip(ratio, -1.0, 1.0)
    square = near * near
    tukey = 1 - square + square * square * (1 / 3)
    huber = 2 * xp.maximum(xp.where(ratio < 0, -ratio, ratio), 1.0) - 1
    return threshold * near * xp.sqrt(xp.where(kind == TUKEY, tukey, huber))


def robust_sigma(residuals: np.ndarray) -> float:
    """The standard deviation of normal noise with this median size."""
    return 1.4826 * float(np.median(np.abs(residuals)))
