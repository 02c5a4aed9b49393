"""Every way in which many rows are thinned to a few. The same rows always give the same sample."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from mfjax.measurements.quantiles import quantile
from mfjax.models.quantities import ZERO_IF_ABSENT

Columns = Mapping[str, np.ndarray]
"""Columns of one length by name, as `Measurements.columns` gives them."""

_ROWS_FOR_A_QUANTILE = 20_000
_GOLDEN = (5**0.5 - 1) / 2


def stratified(rows: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of these rows, one from each of as many equal stretches.

    Fits and plots take this sample. An even stride could fall in step with the sweeps, and would
    then see only a few slips.
    """
    if len(rows) <= count:
        return rows
    stretch = np.arange(count)
    return rows[((stretch + stretch * _GOLDEN % 1) * (len(rows) / count)).astype(int)]


def evenly(length: int, count: int) -> np.ndarray:
    """At most `count` evenly spaced indices below `length`, the first and the last included."""
    return np.unique(np.linspace(0, length - 1, min(count, length)).round().astype(int))


@lru_cache(8)
def random_rows(length: int) -> np.ndarray:
    """Enough rows for a median or a quantile, drawn with replacement and then sorted."""
    if length <= _ROWS_FOR_A_QUANTILE:
        return np.arange(length)
    return np.sort(np.random.default_rng(0).integers(length, size=_ROWS_FOR_A_QUANTILE))


def thinned(column: np.ndarray) -> np.ndarray:
    """A column's `random_rows`, which are the same for every column of that length."""
    return column[random_rows(len(column))]


def loaded_sample(columns: Columns) -> dict[str, np.ndarray]:
    """Enough rows under load to judge sizes and signs by. Slips that are absent are zero."""
    picked = {name: thinned(column) for name, column in columns.items()}
    load = np.abs(picked["fz"])
    loaded = load >= 0.05 * quantile(load, 0.9)
    zeros = dict.fromkeys(ZERO_IF_ABSENT, np.zeros(loaded.sum()))
    return zeros | {name: column[loaded] for name, column in picked.items()}
