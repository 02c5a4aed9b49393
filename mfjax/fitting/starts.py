"""Starting points and row samples, both fixed by the data and the seed."""

import functools

import numpy as np

from mfjax.fitting.stage import Stage

_GOLDEN = (5**0.5 - 1) / 2


def starting_points(stage: Stage, count: int, seed: int) -> np.ndarray:
    """The estimate from the data, then scrambled Sobol points around it."""
    names = stage.equation.unknowns
    spans = [stage.free[n].starts if n in stage.free else [stage.values[n]] * 2 for n in names]
    low, high = np.array(spans).T
    spread = low + (high - low) * _sobol(len(names), count, seed)[: count - 1]
    points = np.vstack([stage.vector("guess"), spread])
    for column, name in enumerate(names):
        if name in stage.settled:
            points[:, column] = stage.values[name]
    return points


@functools.lru_cache(maxsize=32)
def _sobol(dimensions: int, count: int, seed: int) -> np.ndarray:
    from scipy.stats import qmc

    return qmc.Sobol(dimensions, rng=seed).random_base2((count - 1).bit_length())


def stratified(order: np.ndarray, count: int) -> np.ndarray:
    """One row from each of `count` equal stretches of `order`."""
    if len(order) <= count:
        return order
    stretch = np.arange(count)
    # An even stride could fall in step with the sweeps and see only a few slips.
    return order[((stretch + stretch * _GOLDEN % 1) * (len(order) / count)).astype(int)]
