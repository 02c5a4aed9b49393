"""The starting points of a stage. The data and the seed fix them."""

import functools

import numpy as np

from mfjax.fitting.search.stage import Stage


def starting_points(stage: Stage, count: int, seed: int) -> np.ndarray:
    """(count, unknowns): the first guess, and then a Latin hypercube around it."""
    names = stage.equation.unknowns
    spans = [stage.free[n].starts if n in stage.free else [stage.values[n]] * 2 for n in names]
    low, high = np.array(spans).T
    spread = low + (high - low) * latin_hypercube(count - 1, len(names), seed)
    points = np.vstack([stage.vectors.guess, spread])
    for column, name in enumerate(names):
        if name in stage.settled:
            points[:, column] = stage.values[name]
    return points


@functools.lru_cache(maxsize=32)
def latin_hypercube(count: int, dimensions: int, seed: int) -> np.ndarray:
    """Points in the unit cube, with one in each of `count` equal slices along every axis."""
    random = np.random.default_rng(seed)
    slices = random.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    return (slices + random.random(slices.shape)) / max(count, 1)
