"""Two faults of sensors that a fit would take for the tire: a stop, and noise in the slip."""

import itertools

import numpy as np

_FEWEST, _BESIDE, _FEWEST_OTHERS = 5, 9, 12
_TANGENT = 0.04
"""A curve that runs into a true plateau has less than this share of its steepest slope left."""
_LEAST_NOISE = 0.03
"""Less noise than this share of the slip at which the tangent reaches the peak does no harm."""
_WINDOWS = 5, 41


def is_clipped(signal: np.ndarray) -> np.ndarray:
    """A mask of the rows that are piled up at either extreme of a signal, which may have NaN."""
    clipped, known = np.zeros(len(signal), bool), signal[np.isfinite(signal)]
    for side in (1, -1):
        stop = np.max(side * known, initial=0)
        is_piled = stop > 0 and np.count_nonzero(side * known == stop) >= _FEWEST
        if is_piled and _is_a_stop(known, side * known == stop):
            # Rows among those escaped the stop only by their noise.
            beside = np.convolve(side * signal == stop, np.ones(_BESIDE), "same") > 0
            clipped |= beside & (side * signal > 0.8 * stop)
    return clipped


def _is_a_stop(signal: np.ndarray, pile: np.ndarray) -> bool:
    """Whether the pile is no plateau of a signal that has no noise, or that was rounded."""
    is_inner = (signal > signal.min()) & (signal < signal.max())
    values, counts = np.unique(signal[is_inner & (signal != 0)], return_counts=True)
    if len(values) < _FEWEST_OTHERS or pile.sum() <= 3 * counts.max():
        return False
    steps, is_inside = np.abs(np.diff(signal)), is_inner[1:] & is_inner[:-1]
    is_last = is_inside & (np.append(False, pile[:-2]) | np.append(pile[2:], False))
    if not is_last.any():
        return True
    least = np.diff(values).min()
    is_rounded = np.allclose(np.diff(values) / least, np.round(np.diff(values) / least), 0, 1e-3)
    slope = np.median(steps[is_last]) - least * is_rounded
    return bool(slope > _TANGENT * np.quantile(steps[is_inside], 0.9))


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
    size = np.abs(grip)
    peak = np.quantile(size, 0.9)
    steep = (0.2 * peak < size) & (size < 0.6 * peak) & (slip != 0)
    steep[[0, -1]], steep[1:-1] = False, steep[1:-1] & (np.abs(jitter) < 12 * noise)
    if steep.sum() < _FEWEST_OTHERS:
        return None
    slope = np.median(grip[steep] / slip[steep])
    follows = np.sign(jitter[steep[1:-1]]) * answer[steep[1:-1]]
    # A real jitter, such as that of shuffled rows, moves the grip by the curve's slope.
    is_noise = abs(np.median(follows)) < 0.3 * abs(slope) * np.median(np.abs(jitter[steep[1:-1]]))
    does_harm = noise * abs(slope) > _LEAST_NOISE * peak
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
