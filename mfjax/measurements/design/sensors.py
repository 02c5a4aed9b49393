"""Two faults of sensors that a fit would take for the tire: a stop, and noise in the slip."""

import itertools
from typing import Any

import numpy as np

_FEWEST, _BESIDE, _FEWEST_OTHERS = 3, 9, 12
_FLAT, _ALIKE = 1e-3, 0.1
"""A top is flat within the first share of its height, and loads are alike within the second."""
_WIDE = 1.3
"""No peak is flat from one slip, or from one load, to so many times that."""
_SHORTFALL = 0.04
"""A rise that stays this share of its top below a brush tire's, on average, is cut off."""
_LEAST_NOISE, _MOST_NOISE = 0.03, 0.5
"""Over the slip at which the tangent reaches the peak. Less does no harm, and more is disorder."""
_WINDOWS = 5, 41
_LEAST_TURNS = 0.15
"""A measured force turns up or down in at least this share of its rows, through its own noise."""


def is_clipped(signal: np.ndarray, slip: np.ndarray, fz: np.ndarray) -> np.ndarray:
    """A mask of the rows that are piled up at either extreme of a signal, which may have NaN."""
    clipped, known = np.zeros(len(signal), bool), np.isfinite(signal)
    for side in (1, -1) if known.sum() > 2 * _FEWEST else ():
        rows = side * signal[known], slip[known]
        if least := _flat_stop(*rows, fz[known]) or _blurred_stop(*rows):
            # Rows among those escaped the stop only by their noise.
            beside = np.convolve(side * signal >= least, np.ones(_BESIDE))[_BESIDE // 2 :] > 0
            clipped |= beside[: len(signal)] & (side * signal > 0.8 * least)
    return clipped


def is_cut_off(pile: Any, share: Any, slip: Any, fz: Any, xp: Any = np) -> Any:
    """Whether the flat top of a signal cannot be a tire's. It runs in JAX too.

    A tire's top changes with load, and no tire reaches it more abruptly than a brush tire does,
    which follows 1 − (1 − x)³. `pile` marks its rows, and `share` is the signal over its height.
    """
    size = xp.abs(slip)
    (first, last), (lightest, heaviest) = (
        (xp.min(xp.where(pile, x, xp.inf)), xp.max(xp.where(pile, x, 0))) for x in (size, fz)
    )
    entry, load = (xp.max(xp.where(pile & (size <= first), x, 0)) for x in (share, fz))
    x = size / xp.maximum(first, 1e-9) * (1 - xp.cbrt(xp.maximum(1 - entry, 0)))
    rising = (xp.abs(fz - load) < _ALIKE * load) & (share > _ALIKE) & (size < first)
    is_abrupt = xp.sum(xp.where(rising, 1 - (1 - x) ** 3 - share - _SHORTFALL, 0)) > 0
    is_wide = (xp.sum(pile) >= _FEWEST) & (last > _WIDE * first)
    return is_wide & (is_abrupt | (heaviest > _WIDE * lightest))


def _flat_stop(signal: np.ndarray, slip: np.ndarray, fz: np.ndarray) -> float | None:
    """The least value of a stop that is flat, though spikes or a filter's ringing may pass it."""
    ordered = np.sort(signal)
    top = ordered[ordered > max(0.8 * ordered[-_FEWEST - len(signal) // 200], 0)]
    if len(top) < _FEWEST:
        return None
    count = max(len(top) // 20, _FEWEST)
    stop = top[count // 2 + np.argmin(top[count - 1 :] - top[: len(top) - count + 1])]
    first, last = np.searchsorted(top, [(1 - _FLAT) * stop, (1 + _FLAT) * stop])
    if len(top) - last > (last - first) / 2:
        return None
    values, counts = np.unique(top, return_counts=True)
    is_exact = counts[values == stop] > 3 * counts[values != stop].max(initial=2 / 3)
    if not is_exact and last - first < max(_FEWEST_OTHERS, len(top) / 4):
        return None
    # A rounded signal takes its last value a little early.
    steps = np.diff(np.unique(np.append(ordered[ordered > 0], 0)))
    is_rounded = np.allclose(steps / steps.min(), np.round(steps / steps.min()), 0, 1e-3)
    share = np.minimum(signal / stop, 1 - is_rounded * steps.min() / stop / 8)
    pile = np.abs(signal - stop) <= _FLAT * stop
    return top[first] if is_cut_off(pile, share, slip, fz) else None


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
    is_a_stop = quiet > 0 and max(2.5 * quiet, 2 * (high - low), 1e-3 * high) < noise < 0.05 * high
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
