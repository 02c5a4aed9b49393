"""Two faults of sensors that a fit would take for the tire: a stop, and noise in the slip."""

import itertools

import numpy as np

_FEWEST, _BESIDE = 5, 9
_NEAR, _FAR, _TANGENT = 3, 12, 14.0
"""Towards a true plateau the values crowd together, so the twelfth is over 14 times as far from it
as the third. Towards a stop they are spread evenly, and it is about four times as far. Noise crowds
them too, but leaves no true plateau."""
_LEAST_NOISE = 0.03
"""Less noise than this share of the slip at which the tangent reaches the peak does no harm."""
_WINDOWS = 5, 41


def is_clipped(signal: np.ndarray) -> np.ndarray:
    """A mask of the rows that are piled up at either extreme of a signal, which may have NaN."""
    clipped, known = np.zeros(len(signal), bool), signal[np.isfinite(signal)]
    for side in (1, -1):
        stop = np.max(side * known, initial=0)
        if stop > 0 and np.count_nonzero(pile := side * signal == stop) >= _FEWEST:
            inner = known[(known > known.min()) & (known < known.max()) & (known != 0)]
            values, counts = np.unique(stop - side * inner, return_counts=True)
            # In a rounded signal, or one without noise, other values are repeated as often.
            if len(values) >= _FAR and pile.sum() > 3 * counts.max():
                noise = np.median(np.abs(np.diff(inner, 2)))
                if values[_FAR - 1] < max(_TANGENT * values[_NEAR - 1], 6 * noise):
                    # Rows among those escaped the stop only by their noise.
                    beside = np.convolve(pile, np.ones(_BESIDE), "same") > 0
                    clipped |= beside & (side * signal > 0.8 * stop)
    return clipped


def without_noise(slip: np.ndarray, grip: np.ndarray) -> np.ndarray | None:
    """The slip smoothed along the rows, if it jitters and the grip does not follow; or else None.

    Rows that noise brings near zero slip have the force of larger slips. That flattens a curve, and
    in a test of one side it passes for a force at zero slip.
    """
    if len(slip) < 2 * _WINDOWS[1]:
        return None
    jitter, answer = np.diff(slip, 2), np.diff(grip, 2)
    noise = 1.48 * np.median(np.abs(jitter)) / 6**0.5
    if not noise:
        return None
    rate = np.median(np.abs(slip[_WINDOWS[1] :] - slip[: -_WINDOWS[1]])) / _WINDOWS[1]
    window = int(min(3 * noise / (rate or 1e-9), _WINDOWS[1])) // 2 * 2 + 1
    if window < _WINDOWS[0]:
        return None
    smooth, size = _smoothed(slip, window, 6 * noise), np.abs(grip)
    peak = np.quantile(size, 0.9)
    steep = (0.2 * peak < size) & (size < 0.6 * peak) & (smooth != 0)
    steep[[0, -1]], steep[1:-1] = False, steep[1:-1] & (np.abs(jitter) < 12 * noise)
    if steep.sum() < _FAR:
        return None
    slope = np.median(grip[steep] / smooth[steep])
    follows = np.sign(jitter[steep[1:-1]]) * answer[steep[1:-1]]
    # A real jitter, such as that of shuffled rows, moves the grip by the curve's slope.
    is_noise = abs(np.median(follows)) < 0.3 * abs(slope) * np.median(np.abs(jitter[steep[1:-1]]))
    return smooth if is_noise and noise * abs(slope) > _LEAST_NOISE * peak else None


def _smoothed(slip: np.ndarray, window: int, jump: float) -> np.ndarray:
    """Straight lines through each window of rows, which never reach across a jump."""
    from scipy.signal import savgol_filter

    smooth = slip.copy()
    edges = [0, *(np.flatnonzero(np.abs(np.diff(slip)) > jump) + 1), len(slip)]
    for first, last in itertools.pairwise(edges):
        if last - first >= _WINDOWS[0]:
            smooth[first:last] = savgol_filter(slip[first:last], min(window, last - first), 1)
    return smooth
