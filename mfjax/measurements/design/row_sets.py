"""Sorts rows by what was swept in them, since each stage should see only its own sweeps."""

import math
from dataclasses import dataclass

import numpy as np

from mfjax.measurements.design.slopes import DRIVEN, response
from mfjax.measurements.quantiles import quantile
from mfjax.measurements.sampling import Columns, thinned

_STRAIGHT = math.radians(0.5)
_FREE_ROLLING = 0.01
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class RowSets:
    """Masks over the rows."""

    cornering: np.ndarray
    """Slip-angle sweeps of a freely rolling tire. Empty if the slips are scattered."""
    driven: np.ndarray
    """Slip-ratio sweeps, or scattered slips."""
    straight: np.ndarray
    """The driven rows without slip angle."""

    @property
    def combined(self) -> np.ndarray:
        return self.driven & ~self.straight

    @property
    def lateral(self) -> np.ndarray:
        """The rows for Fy's curve and for the moments."""
        return self.cornering if self.cornering.any() else self.driven


def row_sets(data: Columns) -> RowSets:
    cornering = _cornering(data)
    driven = ~cornering
    return RowSets(cornering, driven, driven & (np.abs(data["alpha"]) < _STRAIGHT))


def _cornering(data: Columns) -> np.ndarray:
    size = np.abs(data["kappa"])
    reach = quantile(thinned(size), 0.998)
    excited = "fx" in data and abs(response(data["kappa"], data["fx"], data["fz"]).size) > DRIVEN
    if not excited and reach < 2 * _FREE_ROLLING:
        return size < 4 * _FREE_ROLLING
    tolerance = min(_FREE_ROLLING, reach / 10)
    near = size <= tolerance
    rolling = near & ~_crossings(data, near)
    beside = np.sum((size > tolerance) & (size <= 2 * tolerance))
    # Rows that merely happen to lie near zero are no denser there than just beside it.
    deliberate = rolling.sum() >= max(2.5 * beside, _LEAST_SHARE * len(data["fz"]))
    return rolling & deliberate


def _crossings(data: Columns, near: np.ndarray) -> np.ndarray:
    """Rows where a slip-ratio sweep at a held slip angle passes through zero."""
    alpha, count = data["alpha"], len(data["fz"])
    same_sweep = np.diff(data["sweep"]) == 0 if "sweep" in data else np.ones(count - 1, bool)
    held = min(2 * _STRAIGHT, max(alpha.max(), -alpha.min()) / 2)
    changes = np.diff(near)
    firsts = np.concatenate([[0], np.flatnonzero(changes | ~same_sweep) + 1])
    # A run that leads into its neighbour at the same slip angle belongs to the neighbour's sweep.
    seams = firsts[1:] - 1
    smooth = changes[seams] & same_sweep[seams] & (np.abs(alpha[seams + 1] - alpha[seams]) <= held)
    joins = np.concatenate([[False], smooth, [False]])
    lasts = np.append(firsts[1:], count)
    steady = np.maximum.reduceat(alpha, firsts) - np.minimum.reduceat(alpha, firsts) <= held
    return np.repeat(steady & (joins[:-1] | joins[1:]), lasts - firsts)
