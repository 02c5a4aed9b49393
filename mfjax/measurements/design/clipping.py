"""Tells the stop of a sensor from the top of a tire's curve.

Both may be flat. But a tire's top changes with load, and no tire reaches its top more abruptly than
a brush tire, which follows 1 − (1 − x)³. A `signal` is positive on the side that is looked at.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mfjax.measurements.quantiles import median

_FEWEST, _BESIDE, _MANY = 3, 9, 12
_FLAT, _NEAR = 1e-3, 0.04
"""The shares of its height within which a top is flat, and within which two tops are the same."""
_ALIKE, _WIDE = 0.1, 1.2
"""Loads are alike within this share. No peak is flat from a slip or a load to so many times it."""
_SHORTFALL = 0.04
"""A rise that stays this share of its top below a brush tire's, on average, is cut off."""
_COARSE = 400
"""A signal with at most so many steps up to its top was rounded, as when read off a chart."""
_QUIETER = 1.6


def is_clipped(signal: np.ndarray, slip: np.ndarray, fz: np.ndarray) -> np.ndarray:
    """A mask of the rows that are at a stop on either side of a signal, which may have NaN."""
    clipped, known = np.zeros(len(signal), bool), np.isfinite(signal)
    for side in (1, -1) if known.sum() > 2 * _FEWEST else ():
        if least := min(_stops(side * signal[known], np.abs(slip[known]), fz[known]), default=0):
            # Rows among those escaped the stop only by their noise.
            beside = np.convolve(side * signal >= least, np.ones(_BESIDE))[_BESIDE // 2 :] > 0
            clipped |= beside[: len(signal)] & (side * signal > 0.8 * least)
    return clipped


def is_cut_off(pile: Any, share: Any, slip: Any, fz: Any, xp: Any = np) -> Any:
    """Whether a flat top is wide and is reached too abruptly, or is the same at two loads.

    `pile` marks its rows, `share` is the signal over its height, and `slip` is a size. It runs in
    JAX too.
    """
    (first, last), (lightest, heaviest) = (
        (xp.min(xp.where(pile, x, xp.inf)), xp.max(xp.where(pile, x, 0))) for x in (slip, fz)
    )
    entry, load = (xp.max(xp.where(pile & (slip <= first), x, 0)) for x in (share, fz))
    # Rounding flattens a peak, and a few rounded rows are a chart, which may have any corner.
    step = _step(share, xp)
    x = slip / xp.maximum(first, 1e-9) * (1 - xp.cbrt(xp.maximum(1 - entry, step / 4)))
    rising = (xp.abs(fz - load) < _ALIKE * load) & (share > _ALIKE) & (slip < first)
    is_abrupt = xp.sum(xp.where(rising, 1 - (1 - x) ** 3 - share - _SHORTFALL, 0)) > 0
    stands_out = xp.sum(pile) > 3 * xp.sum(xp.abs(1 - step - share) < step / 2)
    is_abrupt &= (step == 0) | (xp.sum(rising) >= _MANY) & stands_out
    is_wide = (xp.sum(pile) >= _FEWEST) & (last > _WIDE * first)
    return is_wide & (is_abrupt | (heaviest > _WIDE * lightest))


def _step(share: Any, xp: Any) -> Any:
    """The step to which the values below the top were rounded, or zero if it is not coarse."""
    second = xp.max(xp.where(share < 1 - _FLAT, share, 0))
    third = xp.max(xp.where(share < second, share, 0))
    counts = xp.arange(1, _COARSE + 1, dtype=share.dtype)
    steps = xp.stack([second, third])[:, None] * counts
    return xp.max(xp.all(xp.abs(steps - xp.round(steps)) < 2e-4, axis=0) / counts)


def _stops(signal: np.ndarray, slip: np.ndarray, fz: np.ndarray) -> Iterator[float]:
    """The least value of each stop. Spikes, or the ringing of a filter, may pass it."""
    places = [-_FEWEST - len(signal) // 20, -_FEWEST - len(signal) // 200]
    usual, height = np.partition(signal, places)[places]
    if usual <= 0:
        return
    near, height = np.abs(signal - usual) < _NEAR * usual, min(height, _WIDE * usual)
    if _spans_loads(near, (signal > 0) * slip, fz):
        yield (1 - _NEAR) * usual
    yield from _flat(signal, slip, fz, height)
    yield from _quiet(signal, slip, fz)
    # Where each run has a tare of its own, each has its own stop.
    if np.count_nonzero(near[1:] & (np.diff(signal) == 0)) > near.sum() / 4:
        for rows in np.split(np.arange(len(signal)), np.flatnonzero(np.diff(signal > 0)) + 1):
            if near[rows].sum() >= _MANY:
                yield from _flat(signal[rows], slip[rows], fz[rows], height)


def _spans_loads(near: np.ndarray, slip: np.ndarray, fz: np.ndarray) -> bool:
    """Whether, from some slip on, the rows of a light and a heavy load are all `near` the top."""
    spikes, loads = near.sum() // 10, np.sort(fz[near])
    if len(loads) < _MANY or loads[-1 - spikes] < _WIDE * loads[spikes]:
        return False
    light, heavy = (np.abs(fz / x - 1) < _NEAR for x in loads[[spikes, -1 - spikes]])
    first, last = np.quantile(slip[light & near], [0.1, 0.9])
    within = [near[x & (first <= slip) & (slip <= last)] for x in (light, heavy)]
    return last > _WIDE * first and all(x.sum() > 0.7 * len(x) for x in within)


def _flat(signal: np.ndarray, slip: np.ndarray, fz: np.ndarray, height: float) -> Iterator[float]:
    """A stop at one exact value, or one that a filter has smoothed."""
    if len(top := np.sort(signal[signal > 0.8 * height])) < _FEWEST:
        return
    counts = np.unique(top, return_counts=True)[1]
    is_exact = counts.max() > 3 * np.sort(counts)[:-1].max(initial=2 / 3)
    count = counts.max() if is_exact else max(len(top) // 20, _FEWEST)
    stop = top[count // 2 + np.argmin(top[count - 1 :] - top[: len(top) - count + 1])]
    first, last = np.searchsorted(top, [(1 - _FLAT) * stop, (1 + _FLAT) * stop])
    if len(top) - last > (last - first) / 2:
        return
    if is_exact and count > _FEWEST + 1 and _should_move(signal / stop, slip, fz):
        yield stop
    elif is_exact or last - first >= max(_MANY, len(top) / 4):
        pile = np.abs(signal - stop) <= _FLAT * stop
        # A filter rounds the corner, so the curve had all but reached the stop by then.
        if is_cut_off(pile, np.where(pile, 1 - _FLAT / 20, signal / stop), slip, fz):
            yield top[first]


def _should_move(share: np.ndarray, slip: np.ndarray, fz: np.ndarray) -> bool:
    """Whether a tire's top could not keep one exact value, for its noise or its changing load."""
    if _step(share, np):
        return False
    rounding = np.diff(np.unique(share)).min(initial=1)
    is_noisy = _zigzag(share, 8 * rounding) > 0.4 and _zigzag(slip, _FLAT * slip.max()) < 0.2
    return is_noisy or np.ptp(fz[share == 1]) > _FLAT * fz.max()


def _zigzag(x: np.ndarray, least: float) -> float:
    """In what share of the moving rows the third difference changes sign, as it does with noise."""
    bend = np.diff(x, 3)
    turns = (bend[1:] * bend[:-1] < 0) & (np.minimum(abs(bend[1:]), abs(bend[:-1])) > least)
    return turns.sum() / max(np.count_nonzero(np.diff(x)), _MANY)


def _quiet(signal: np.ndarray, slip: np.ndarray, fz: np.ndarray) -> Iterator[float]:
    """A stop that later noise has blurred. It lacks the noise that the curve had before it."""
    count = len(signal) // 10
    if count < _MANY:
        return
    low, high = np.partition(signal, [-count, -count // 10])[[-count, -count // 10]]
    if not high - low < 0.02 * high:
        return
    wiggle, middle = np.diff(signal, 4), signal[2:-2]
    is_below = (0.2 * low < middle) & (middle < 0.9 * low)
    steps = np.abs(np.diff(signal))[2:-1][is_below]
    # Over long steps, the curve's own bend would pass for noise.
    if len(steps) < _MANY or median(steps) > high / _MANY:
        return
    # What the force has from a jitter of its slip is no noise of its sensor, and is least up here.
    is_below &= middle >= median(middle[is_below])
    jitter = np.diff(slip, 4)[is_below, None]
    steady = wiggle[is_below] - jitter @ np.linalg.lstsq(jitter, wiggle[is_below])[0]
    is_on_top = np.convolve(signal, np.ones(5) / 5, "valid") > low - 2 * (high - low)
    if not is_on_top.any():
        return
    *noises, quiet = (
        1.48 * median(np.abs(x)) / 70**0.5 for x in (steady, wiggle[is_below], wiggle[is_on_top])
    )
    noise = min(noises)
    if max(_QUIETER * quiet, _FLAT * high) < noise < 0.05 * high and high - low < 2 * quiet:
        stop = median(middle[is_on_top])
        pile = np.abs(signal - stop) < quiet
        if is_cut_off(pile, np.where(pile, 1 - quiet / stop / 2, signal / stop), slip, fz):
            yield stop - 4 * quiet
