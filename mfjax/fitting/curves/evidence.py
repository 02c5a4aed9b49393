"""What the data of a fitted curve show: the formula at all, both of its sides, and its peak."""

import numpy as np

from mfjax.fitting.curves.kernel import End
from mfjax.fitting.curves.starts import BOTH_SIDES

EXACT = 1e-6
"""Data that are fitted to this share of their size are the formula itself."""
_CHANCE = 1e-3
"""The highest probability with which noise may pass for a curve."""
_OF_A_PATTERN = 8
"""A pattern in the residuals has this many degrees of freedom, however finely it is sampled."""
NEAR_THE_PEAK = 0.97
"""Some point must lie where the curve has this share of its peak."""
_CLEAR = 3.0
"""A rise or a fall is shown if it is this many standard errors."""


def confounds_Sv(end: End) -> np.ndarray:
    """Whether Sv was fitted to data that cannot tell it from D.

    One side of a curve shows only their sum. The split then follows from details of the shape,
    which only exact data share with the formula.
    """
    low, high = np.sin(np.clip(end.phases, -np.pi / 2, np.pi / 2)).T
    has_both_sides = np.minimum(-low, high) >= BOTH_SIDES * np.maximum(-low, high)
    return end.fits_Sv & ~(has_both_sides & end.crosses_an_axis) & ~(end.relative_error < EXACT)


def invents_peak(end: End) -> np.ndarray:
    """Whether the curve peaks between two points, well above all of them."""
    passes = np.abs(end.phases).max(axis=1) > np.pi / 2
    return passes & (end.highest < NEAR_THE_PEAK) & (end.relative_error > EXACT)


def is_explained(end: End, unknowns: np.ndarray) -> np.ndarray:
    """Fisher's F test of the fitted curve against a constant.

    The curve counts as four degrees of freedom more, for which the tail has a closed form. The
    test's level falls as the points grow in number, since they offer a steep curve more places.
    """
    freedom, left = _degrees_of_freedom(end, unknowns), np.minimum(end.unexplained, 1)
    chance = left ** (freedom / 2) * (1 + freedom / 2 * (1 - left))
    return chance < np.minimum(_CHANCE, freedom**-4)


def shows_peak(end: End, unknowns: np.ndarray) -> np.ndarray:
    """Whether on one side the data rise to the peak, come near it, and fall again."""
    first, last = end.phases.T
    # The rows are the positive side and the mirrored negative one.
    higher_end = np.maximum([first, -last], [np.pi - last, np.pi + first])
    drop = end.coefficients[:, 2] * (1 - np.sin(np.clip(higher_end, 0, np.pi / 2)))
    error = end.rmse * np.sqrt(unknowns / _degrees_of_freedom(end, unknowns))
    # The formula overshoots a plateau, so the points themselves must show much of the drop.
    is_shown = (drop > _CLEAR * error) & (drop / 2 < end.dips.T)
    return is_shown.any(axis=0) & (end.highest >= NEAR_THE_PEAK)


def _degrees_of_freedom(end: End, unknowns: np.ndarray) -> np.ndarray:
    """Those of the residuals. The share that neighbours have in common counts as a pattern."""
    spare = np.maximum(end.count - unknowns, 1e-9)
    common = np.clip(np.nan_to_num(end.correlation / np.sqrt(end.count)), 0, 1)
    return np.minimum(spare, 1 / ((1 - common) / spare + common / _OF_A_PATTERN))
