"""The starting points of a stage. The data and the seed fix them."""

import functools

import numpy as np

from mfjax.fitting.search.stage import Stage


def starting_points(stage: Stage, count: int, seed: int) -> np.ndarray:
    """(count, unknowns): the first guess, and then scrambled Sobol points around it."""
    names = stage.equation.unknowns
    spans = [stage.free[n].starts if n in stage.free else [stage.values[n]] * 2 for n in names]
    low, high = np.array(spans).T
    spread = low + (high - low) * sobol(len(names), count, seed)[: count - 1]
    points = np.vstack([stage.vector("guess"), spread])
    for column, name in enumerate(names):
        if name in stage.settled:
            points[:, column] = stage.values[name]
    return points


@functools.lru_cache(maxsize=32)
def sobol(dimensions: int, count: int, seed: int) -> np.ndarray:
    from scipy.stats import qmc

    return qmc.Sobol(dimensions, rng=seed).random_base2((count - 1).bit_length())
