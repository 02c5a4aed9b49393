"""The memory budget, and every block size that follows from it and from the device.

Each distinct size is a compilation, so sizes come in few classes.
"""

import os
from dataclasses import dataclass

import jax
import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.lsq import devices
from mfjax.fitting.lsq.kernel import Residual
from mfjax.models.backend.compiler import FOLD

_LINE = 16
"""The float32 numbers in a line of a CPU's cache. Sizes are an odd number of lines, since arrays
that lie a power of two apart would all compete for the same places in the cache.
"""
TILE = 33 * _LINE
"""The rows that a job evaluates at once. They stay in a CPU's cache."""
_LANE, _FEWEST_LANES = 128, 64
"""The rows in one lane of an accelerator, and the lanes of its smallest program."""
_TABLE_ROWS = 2**18
_POINTS_IN_CACHE = 2**15

# These are upper estimates, which `python -m benchmarks scaling` checks.
_BYTES_PER_ROW = 1024
_BYTES_PER_START = 4096
_BYTES_PER_FIT = 2**18


def budget() -> int:
    """Bytes of working memory: $MFJAX_MEMORY_MB, or a quarter of an accelerator's, or 1 GiB."""
    if stated := os.environ.get("MFJAX_MEMORY_MB"):
        if not stated.isdecimal() or int(stated) < 16:
            raise InputError(f"MFJAX_MEMORY_MB must be a whole number from 16 up, not {stated!r}")
        return int(stated) * 2**20
    statistics = jax.local_devices()[0].memory_stats() or {}
    return statistics.get("bytes_limit", 2**32) // 4


def most_rows() -> int:
    """A stage with more rows than this fits an even sample of them."""
    return budget() // _BYTES_PER_ROW


def bytes_of_fit(rows: int, starts: int) -> int:
    return _BYTES_PER_FIT + rows * _BYTES_PER_ROW + starts * _BYTES_PER_START


def most_fits_at_once() -> int:
    """A CPU gains nothing from many, and loses less of few when it is interrupted."""
    return (32 if devices.on_cpu() else 1024) * devices.count()


def tiles_of_member(rows: int) -> int:
    """Into how many tiles a refit cuts its rows."""
    return -(-rows // (2 * TILE if devices.on_cpu() else 128 * TILE))


def members_at_once(tile: int, rows: int, unknowns: int, members: int) -> int:
    """How many of a refit's members run side by side. The blocks are of one size."""
    most = budget() // (2 * devices.threads() * (tile * 8 * (4 * unknowns + 32) + rows * 128))
    most = max(min(most, 16 * TILE // tile) if devices.on_cpu() else most, 1) * devices.count()
    blocks = -(-members // most)
    return -(-members // (blocks * devices.count())) * devices.count()


def members_per_call(rows: int) -> int:
    """The members that one of a CPU's threads takes at a time, if each has this many rows."""
    return max(2**16 // rows, 1)


@dataclass(frozen=True)
class Layout:
    """The sizes of the program that runs one block of jobs."""

    dtype: type
    tile: int
    lanes: int
    """The number of tiles that are evaluated at once. It is 1 on a CPU."""
    block: int
    """The number of jobs for each device and call."""
    capacity: int
    """The number of rows in the table that the jobs share."""


def layout(residual: Residual, dtype: type, jobs: int, work: int, longest: int) -> Layout:
    """The sizes for jobs that have `work` rows in all, and of which one has `longest`."""
    tile, lanes, block, capacity = TILE, 1, 256, _TABLE_ROWS
    if not devices.on_cpu():
        tile, lanes = _LANE, _FEWEST_LANES
        room, word, size = budget(), np.dtype(dtype).itemsize, residual.unknowns + 1
        # The reverse pass keeps a few values per row and unknown, and a job a few matrices.
        per_lane, per_job = tile * word * (6 * size + 2 * residual.columns), 8 * word * size**2
        # Jobs end at different steps, so the lanes stay full only if there are far fewer of them.
        while 32 * lanes * tile * devices.count() <= work and 8 * lanes * per_lane <= room // 4:
            lanes *= 8
        while lanes > 2 and lanes * per_lane > room // 4:
            lanes //= 2
        while block * devices.count() < jobs and 8 * block * per_job <= room // 8:
            block *= 8
        most = room // (8 * word * residual.columns)
        while capacity < 16 * lanes * tile and 4 * capacity <= most:
            capacity *= 4
    while capacity < longest + 2 * tile:
        capacity *= 4
    return Layout(dtype, tile, lanes, block, capacity)


@dataclass(frozen=True)
class CurveLayout:
    """The sizes for many small problems of one length, which lie side by side."""

    points: int
    """The length to which each curve is padded."""
    fewest: int
    most: int
    """The limits on the number of curves for each device and call."""
    chunk: int
    """The number of curves that the host works on at once."""

    def lanes(self, curves: int) -> int:
        """The curves for each device and call. Two calls or more leave few lanes empty."""
        lanes = self.fewest
        while lanes < self.most and 2 * min(16 * lanes, self.most) * devices.count() <= curves:
            lanes = min(16 * lanes, self.most)
        return lanes


def curve_layout(points: int) -> CurveLayout:
    step = max(FOLD, 2 ** max(points.bit_length() - 3, 0))
    padded = -(-points // step) * step or FOLD
    # On the host a curve has sorted copies, and its state between rounds.
    on_device, on_host = 256 * padded + 1024, 32 * points + 2048
    fitting, fewest = budget() // (2 * devices.threads() * on_device), _POINTS_IN_CACHE // padded
    spans = (fewest, fewest) if devices.on_cpu() else (fewest // 4, 2**15)
    fewest, most = (2 ** (max(min(lanes, fitting), 1).bit_length() - 1) for lanes in spans)
    if devices.on_cpu() and most > 4 * _LINE:
        fewest = most = most - _LINE
    chunk = min(max(budget() // (2 * on_host), 1), 128 * most * devices.count())
    return CurveLayout(padded, fewest, most, chunk)
