"""Takes out the noise of a slip's sensor, which a fit would take for the tire."""

import itertools

import numpy as np

from mfjax.measurements.quantiles import median, quantile

_FEWEST_STEEP = 12
_LEAST_NOISE, _MOST_NOISE = 0.03, 0.5
"""Over the slip at which the tangent reaches the peak. Less does no harm, and more is disorder."""
_WINDOWS = 5, 41
_LEAST_TURNS = 0.15
"""A measured signal turns up or down in at least this share of its rows, through its own noise."""


def without_noise(slip: np.ndarray, force: np.ndarray, fz: np.ndarray) -> np.ndarray | None:
    """The slip smoothed along the rows, if it jitters and the grip does not follow; or else None.

    Rows that noise brings near zero slip have the force of larger slips. That flattens a curve, and
    in a test of one side it passes for a force at zero slip.
    """
    if len(slip) < 2 * _WINDOWS[1]:
        return None
    grip = force / fz
    jitter, answer = np.diff(slip, 2), np.diff(grip, 2)
    noise = 1.48 * median(np.abs(jitter)) / 6**0.5
    if not noise:
        return None
    rate = median(np.abs(slip[_WINDOWS[1] :] - slip[: -_WINDOWS[1]])) / _WINDOWS[1]
    window = int(min(3 * noise / (rate or 1e-9), _WINDOWS[1])) // 2 * 2 + 1
    if window < _WINDOWS[0]:
        return None
    # A slip is rough too if it goes in steps, or if the rows were sorted by their force.
    for steps in (np.diff(slip), np.diff(force), np.diff(grip)):
        if np.mean(steps[1:] * steps[:-1] < 0) < _LEAST_TURNS:
            return None
    size = np.abs(grip)
    peak = quantile(size, 0.9)
    steep = (0.2 * peak < size) & (size < 0.6 * peak) & (slip != 0)
    steep[[0, -1]], steep[1:-1] = False, steep[1:-1] & (np.abs(jitter) < 12 * noise)
    if steep.sum() < _FEWEST_STEEP:
        return None
    slope = median(grip[steep] / slip[steep])
    follows = np.sign(jitter[steep[1:-1]]) * answer[steep[1:-1]]
    # A real jitter, such as that of shuffled rows, moves the grip by the curve's slope.
    is_noise = abs(median(follows)) < 0.3 * abs(slope) * median(np.abs(jitter[steep[1:-1]]))
    does_harm = _LEAST_NOISE < noise * abs(slope) / peak < _MOST_NOISE
    return _smoothed(slip, window, 6 * noise) if is_noise and does_harm else None


def _smoothed(slip: np.ndarray, window: int, jump: float) -> np.ndarray:
    """Straight lines through each window of rows, which never reach across a jump."""
    from scipy.signal import savgol_filter

    smooth = slip.copy()
    edges = [0, *(np.flatnonzero(np.abs(np.diff(slip)) > jump) + 1), len(slip)]
    for first, last in itertools.pairwise(edges):
        if last - first >= _WINDOWS[0]:
            smooth[first:last] = savgol_filter(slip[first:last], min(window, last - first), 1)
    return smooth
