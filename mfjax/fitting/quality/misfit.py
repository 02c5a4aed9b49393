"""What a fit's errors show once their noise is averaged out. All are shares of the local peak.

A `sweep` is a number from 0 up for each row.
"""

import numpy as np

_BY_CHANCE = 2.5
"""Among many cells, noise moves some mean by this many standard errors."""
_FEWEST_TO_COMPARE = 3
_RISE = 0.75
"""Up to this share of its peak, a curve is a tangent that bends."""
_BEND, _BEND_SPREAD, _BEND_ODDS = 0.07, 0.04, 0.5
"""The bend that brush-like tires show, its spread, and the odds from which to allow for one."""
_LEAST_SOFTNESS, _SOFTNESS_PER_BEND = 0.15, 1.3
"""The standard error of the stiffness in that case. The bend shows only a part of what it hides."""


def by_cell(count: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The mean error in each cell of a grid by slip, load and any further conditions.

    Scattered rows leave few in a cell, so cells are also pooled over all conditions but one.
    """
    axes = tuple(range(1, count.ndim))
    within, spare = (
        np.maximum(squares - sums**2 / np.maximum(count, 1), 0),
        np.maximum(count - 1, 0),
    )
    # A cell with few rows takes its noise from the others at its load.
    noise, rows = (x.sum((0, *axes[1:]), keepdims=True) for x in (within, spare))
    variance = (within + 4 * (noise + squares.sum() / count.sum()) / (rows + 1)) / (spare + 4)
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


def of_stiffness(errors: np.ndarray, fitted: np.ndarray, sweep: np.ndarray) -> float:
    """The standard error that the formula's shape gives the slope at zero slip, as a share of it.

    The formula bends with the cube of the slip. A tread that begins to slide at once bends with its
    square, so a fit that is close everywhere can be a fifth too soft. This is zero only if the
    errors, which are those of rows before the peak, speak against such a bend.
    """
    errors, fitted, sweep = (x[np.abs(fitted) < _RISE] for x in (errors, fitted, sweep))
    terms = np.stack([fitted, fitted * np.abs(fitted), np.ones(len(fitted))])
    if len(fitted) <= len(terms):
        return _LEAST_SOFTNESS
    weights = np.linalg.pinv(terms @ terms.T, hermitian=True) @ terms
    bend, noise = abs(weights[0] @ errors), weights[0] * (errors - weights @ errors @ terms)
    variance = max(noise @ noise, np.sum(np.bincount(sweep, noise) ** 2), 0.005**2)
    wider = variance + _BEND_SPREAD**2
    odds = (bend**2 / variance - (bend - _BEND) ** 2 / wider + np.log(variance / wider)) / 2
    if odds < np.log(_BEND_ODDS):
        return 0.0
    return max(_SOFTNESS_PER_BEND * (min(bend, 0.3) - variance**0.5), _LEAST_SOFTNESS)
