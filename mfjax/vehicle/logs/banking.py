"""The road's slope across a car, from what its motion has and its accelerometer lacks."""

import numpy as np

from mfjax.vehicle.car import GRAVITY
from mfjax.vehicle.logs.motion import DrivingLog, accelerometers, turning
from mfjax.vehicle.logs.signals import smoothed

_CUTOFF = 0.5
"""A road's banking does not change more quickly than this [Hz]."""
_STEEPEST = 0.7


def of(log: DrivingLog) -> np.ndarray:
    """The angle [rad] at each sample, which is positive if the road rises to the left.

    It is zero unless the log has both vy and an accelerometer. An accelerometer that reads more
    than the motion in all turns alike is taken to roll with the body, since few bends lean out.
    """
    if log.vy is None or "ay" not in accelerometers(log):
        return np.zeros(len(log.vx))
    motion, felt = (smoothed(x, _CUTOFF, log.dt) for x in (turning(log), log.ay))
    known = np.isfinite(motion + felt)
    (spread, shared), _ = np.cov(motion[known], felt[known])
    gap = log.ay / max(shared / (spread + 1e-9), 1.0) - turning(log)
    slow = smoothed(gap, _CUTOFF, log.dt)
    # The sensors' own errors are quick as well as slow, so the quick part tells their share.
    quick = smoothed(gap, min(4 * _CUTOFF, 0.4 / log.dt), log.dt) - slow
    real = 1 - np.nanmean(quick**2) / (np.nanmean(slow**2) + 1e-12)
    return angle(max(real, 0.0) * slow)


def angle(pull: np.ndarray) -> np.ndarray:
    """The banking [rad] at which gravity pulls a car to the right with this acceleration."""
    return np.arcsin(np.clip(np.nan_to_num(pull) / GRAVITY, -_STEEPEST, _STEEPEST))


def pressed(log: DrivingLog, bank: np.ndarray) -> np.ndarray:
    """The car's load on the road, over its weight."""
    return np.clip(np.cos(bank) - np.tan(bank) * log.vx * log.yaw_rate / GRAVITY, 0.3, 5)
