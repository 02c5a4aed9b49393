"""What a fit's errors show once their noise is averaged out. All are shares of the local peak.

A `sweep` is a number from 0 up for each row.
"""

import numpy as np

_BY_CHANCE = 2.5
"""Among many cells, noise moves some mean by this many standard errors."""
_FEWEST_TO_COMPARE = 3
_CONCAVITY = 0.03
"""How far above the origin the line through the rise of an ordinary curve passes."""
_RISE = 0.75
"""Up to this share of its peak, a curve is a tangent that bends."""
_BEND, _BEND_SPREAD, _BEND_ODDS = 0.2, 0.1, 0.5
"""The bend that brush-like tires show, its spread, and the odds from which to allow for one."""
_SOFTNESS = 0.16
"""The standard error of the stiffness in that case, as a share of it."""


def by_cell(count: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The mean error in each cell of a grid by slip, load and any further conditions.

    Scattered rows leave few in a cell, so cells are also pooled over all conditions but one.
    """
    axes = tuple(range(1, count.ndim))
    within, spare = (
        np.maximum(squares - sums**2 / np.maximum(count, 1), 0),
        np.maximum(count - 1, 0),
    )
    # A cell with few rows takes its noise from the others at its load. Lone rows show it by their
    # difference from the next ones along the slip, which has none of a smooth misfit.
    by_load = (0, *axes[1:])
    noise, rows = (x.sum(by_load, keepdims=True) for x in (within, spare))
    for step in (1, 2):
        pairs = (count[step:] == 1) & (count[:-step] == 1)
        noise = noise + (pairs * (sums[step:] - sums[:-step]) ** 2 / 2).sum(by_load, keepdims=True)
        rows = rows + pairs.sum(by_load, keepdims=True)
    overall = squares.sum() / count.sum()
    variance = (within + 4 * np.where(rows > 2, noise / np.maximum(rows, 1), overall)) / (spare + 4)
    misfit = np.zeros(count.shape)
    for pooled in {(), *(axes[:i] + axes[i + 1 :] for i in range(len(axes)))}:
        rows, total, scatter = (
            x.sum(pooled, keepdims=True) for x in (count, sums, count * variance)
        )
        misfit = np.maximum(misfit, (abs(total) - _BY_CHANCE * scatter**0.5) / np.maximum(rows, 1))
    return misfit


def by_sweep(errors: np.ndarray, fitted: np.ndarray, sweep: np.ndarray) -> np.ndarray:
    """For each row: the part of its error that is an error in the gain of its whole sweep."""
    size = np.bincount(sweep, fitted**2) + 1e-300
    doubt = _BY_CHANCE * np.sqrt(np.bincount(sweep, errors**2) / np.bincount(sweep) / size)
    gain = np.abs(np.bincount(sweep, errors * fitted)) / size - doubt
    return np.maximum(gain, 0)[sweep] * np.abs(fitted)


def shared(errors: np.ndarray, place: np.ndarray, sweep: np.ndarray) -> float:
    """The RMS of the error that all sweeps share at each `place` along the slip."""
    sweeps = sweep.max() + 1

    def products(x: np.ndarray) -> np.ndarray:
        """Two sweeps have independent noise, or else two rows, so their product has none of it."""
        if sweeps < _FEWEST_TO_COMPARE:
            return np.bincount(place, x) ** 2 - np.bincount(place, x * x)
        sums = np.bincount(place * sweeps + sweep, x, (int(place.max()) + 1) * sweeps)
        return sums.reshape(-1, sweeps).sum(axis=1) ** 2 - (sums.reshape(-1, sweeps) ** 2).sum(
            axis=1
        )

    squares = products(errors) / np.maximum(products(np.ones(len(errors))), 1)
    by_chance = _BY_CHANCE * np.sqrt(2 * len(squares)) * np.mean(errors**2)
    return max(float(squares @ np.bincount(place) - by_chance) / len(errors), 0.0) ** 0.5


def toe(slip: np.ndarray, share: np.ndarray) -> float:
    """How far the line through the rise of one side passes below the origin.

    A tire's curve is steepest at zero slip, so that line passes a little above it. Only a shift or
    a delay lowers it. `slip` is over the saturation slip, and `share` is the measured force over
    the peak, with the sign of its slip.
    """
    side = np.sign(slip.sum())
    slip, share = side * slip, side * share
    rise = (share > 0.15) & (share < 0.55) & (slip < 1.5)
    if slip.min(initial=0) < -1 or len(np.unique(slip[rise])) <= _FEWEST_TO_COMPARE:
        return 0.0
    # The rows were chosen by their force, so the slip is fitted to the force.
    slope, start = np.polyfit(share[rise], slip[rise], 1)
    return float(start / max(slope, 1.0) + _CONCAVITY) if start > 0 else 0.0


def bend(share: np.ndarray) -> np.ndarray:
    """What a tread adds to the formula's curve at this share of its peak, for a unit of slope.

    The formula bends with the cube of the slip. A tread that begins to slide at once bends with its
    square, so a fit that is close everywhere can be a fifth too soft.
    """
    return share * np.maximum(1 - np.abs(share) / _RISE, 0) ** 2


def of_stiffness(
    errors: np.ndarray, bent: np.ndarray, weight: np.ndarray, sweep: np.ndarray
) -> float:
    """The standard error that the formula's shape gives the slope at zero slip, as a share of it.

    It is zero only if the errors speak against a `bend`. `bent` is what they would show of one.
    """
    size = weight @ bent**2
    if size < 1e-12 * weight.sum():
        return _SOFTNESS
    influence = weight * bent / size
    bend = -influence @ errors
    noise = influence * (errors + bend * bent)
    variance = max(noise @ noise, np.sum(np.bincount(sweep, noise) ** 2), 0.005**2)
    wider = variance + _BEND_SPREAD**2
    odds = (
        max(bend, 0) ** 2 / variance - (bend - _BEND) ** 2 / wider + np.log(variance / wider)
    ) / 2
    return _SOFTNESS if odds > np.log(_BEND_ODDS) else 0.0
