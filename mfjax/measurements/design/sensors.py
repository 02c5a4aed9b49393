"""Two faults of sensors that a fit would take for the tire: a stop, and noise in the slip."""

import itertools

import numpy as np

_FEWEST, _BESIDE, _FEWEST_OTHERS = 5, 9, 12
_TANGENT, _STEEPEST_TANGENT = 0.04, 0.45
"""A curve that runs into a true plateau has less than this share of its steepest slope left.

The second holds for a table with only two or three rows on the rise.
"""
_LEAST_NOISE, _MOST_NOISE = 0.03, 0.5
"""Over the slip at which the tangent reaches the peak. Less does no harm, and more is disorder."""
_WINDOWS = 5, 41
_LEAST_TURNS = 0.15
"""A measured force turns up or down in at least this share of its rows, through its own noise."""


def is_clipped(signal: np.ndarray, slip: np.ndarray) -> np.ndarray:
    """A mask of the rows that are piled up at either extreme of a signal, which may have NaN."""
    clipped, known = np.zeros(len(signal), bool), np.isfinite(signal)
    for side in (1, -1) if known.sum() > _FEWEST_OTHERS else ():
        own = side * signal[known]
        # A few spikes may pass the stop.
        stop = np.partition(own, -_FEWEST)[-_FEWEST]
        if stop > 0 and (least := _exact_stop(own, stop) or _blurred_stop(own, slip[known])):
            # Rows among those escaped the stop only by their noise.
            beside = np.convolve(side * signal >= least, np.ones(_BESIDE), "same") > 0
            clipped |= beside & (side * signal > 0.8 * least)
    return clipped


def _exact_stop(signal: np.ndarray, stop: float) -> float | None:
    """The stop, unless its rows are a plateau of a signal that has no noise or was rounded."""
    pile = signal == stop
    if pile.sum() < _FEWEST:
        return None
    is_inner = (signal > np.partition(signal, _FEWEST - 1)[_FEWEST - 1]) & (signal < stop)
    values, counts = np.unique(signal[is_inner & (signal != 0)], return_counts=True)
    rising = np.count_nonzero(values > 0)
    if rising < 2 or pile.sum() <= 3 * counts.max():
        return None
    steps, is_inside = np.abs(np.diff(signal)), is_inner[1:] & is_inner[:-1]
    is_last = is_inside & (np.append(False, pile[:-2]) | np.append(pile[2:], False))
    if not is_last.any():
        return stop
    least = np.diff(values).min()
    is_rounded = len(values) > 2 and np.allclose(
        np.diff(values) / least, np.round(np.diff(values) / least), 0, 1e-3
    )
    slope = np.median(steps[is_last]) - least * is_rounded
    # Long steps show less of the last flat part.
    tangent = np.clip((2 / rising) ** 2, _TANGENT, _STEEPEST_TANGENT)
    if is_rounded and rising < _FEWEST_OTHERS:
        return None
    return stop if slope > tangent * np.quantile(steps[is_inside], 0.9) else None


def _blurred_stop(signal: np.ndarray, slip: np.ndarray) -> float | None:
    """The least value of a stop that later noise has blurred. It is far quieter than the curve."""
    count = len(signal) // 10
    if count < _FEWEST_OTHERS:
        return None
    low, high = np.partition(signal, [-count, -count // 10])[[-count, -count // 10]]
    if not high - low < 0.02 * high:
        return None
    wiggle, jitter, middle = np.diff(signal, 4), np.diff(slip, 4), signal[2:-2]
    is_below = (0.2 * low < middle) & (middle < 0.9 * low)
    steps = np.abs(np.diff(signal))[2:-1][is_below]
    # Over long steps, the curve's own bend would pass for noise.
    if len(steps) < _FEWEST_OTHERS or np.median(steps) > high / _FEWEST_OTHERS:
        return None
    # What the force has from a jitter of its slip is no noise of its sensor.
    below, jitter = wiggle[is_below], jitter[is_below]
    shaken = np.abs(jitter) <= np.quantile(np.abs(jitter), 0.9)
    steady = below - jitter * np.linalg.lstsq(jitter[shaken, None], below[shaken])[0]
    *noises, quiet = (
        1.48 * np.median(np.abs(x)) / 70**0.5 for x in (below, steady, wiggle[middle >= low])
    )
    noise = min(noises)
    is_a_stop = max(2.5 * quiet, 2 * (high - low), 1e-3 * high) < noise < 0.05 * high
    return low - 2 * (high - low) - 4 * quiet if is_a_stop else None


def without_noise(slip: np.ndarray, force: np.ndarray, fz: np.ndarray) -> np.ndarray | None:
    """The slip smoothed along the rows, if it jitters and the grip does not follow; or else None.

    Rows that noise brings near zero slip have the force of larger slips. That flattens a curve, and
    in a test of one side it passes for a force at zero slip.
    """
    if len(slip) < 2 * _WINDOWS[1]:
        return None
    grip = force / fz
    jitter, answer = np.diff(slip, 2), np.diff(grip, 2)
    noise = 1.48 * np.median(np.abs(jitter)) / 6**0.5
    if not noise:
        return None
    rate = np.median(np.abs(slip[_WINDOWS[1] :] - slip[: -_WINDOWS[1]])) / _WINDOWS[1]
    window = int(min(3 * noise / (rate or 1e-9), _WINDOWS[1])) // 2 * 2 + 1
    if window < _WINDOWS[0]:
        return None
    # Rows that were sorted by their force have a smooth force and a rough slip too.
    for steps in (np.diff(force), np.diff(grip)):
        if np.mean(steps[1:] * steps[:-1] < 0) < _LEAST_TURNS:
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
