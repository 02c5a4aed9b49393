"""The memory budget, and how much of it a fit takes."""

import os

import jax

from mfjax.errors import InputError

# Upper estimates, which `python -m benchmarks scaling` checks.
_BYTES_PER_ROW = 1024
_BYTES_PER_START = 4096
_BYTES_PER_TIRE = 2**18


def budget() -> int:
    """Bytes of working memory: $MFJAX_MEMORY_MB, or a quarter of an accelerator's, or 1 GiB."""
    if stated := os.environ.get("MFJAX_MEMORY_MB"):
        if not stated.isdecimal() or int(stated) < 16:
            raise InputError(f"MFJAX_MEMORY_MB must be a whole number from 16 up, not {stated!r}")
        return int(stated) * 2**20
    statistics = jax.local_devices()[0].memory_stats() or {}
    return statistics.get("bytes_limit", 2**32) // 4


def of_fit(rows: int, starts: int) -> int:
    return _BYTES_PER_TIRE + rows * _BYTES_PER_ROW + starts * _BYTES_PER_START


def most_rows() -> int:
    """A stage with more rows than this takes an even sample of them."""
    return budget() // _BYTES_PER_ROW


def of_curve(points: int) -> int:
    """While it is on the device."""
    return 256 * points + 1024


def of_waiting_curve(points: int) -> int:
    """While its chunk is being fitted: sorted copies, and the state between rounds."""
    return 32 * points + 2048
