"""The rows that show a tire's radii: those in which it rolls straight, or stands."""

import numpy as np

from mfjax.measurements.sampling import Columns

LEAST, MOST = 0.005, 3.0
"""No tire's radius lies outside these [m]."""
_STRAIGHT = {"alpha": np.radians(1), "kappa": 0.02, "gamma": np.radians(5)}


def is_possible(radius: np.ndarray) -> np.ndarray:
    return (radius > LEAST) & (radius < MOST)


def distortion(columns: Columns) -> np.ndarray:
    """How far each row is from rolling straight. Up to 1, slip and camber leave the radii alone."""
    shares = [np.abs(columns[name]) / most for name, most in _STRAIGHT.items() if name in columns]
    return np.max([np.zeros(len(columns["fz"])), *shares], axis=0)
