"""Noise levels from a log itself."""

import numpy as np

_WINDOW = 100
"""The road is taken to stay the same over this many blocks."""


def white(signal: np.ndarray) -> float:
    """The standard deviation of a signal's white noise, from its second differences."""
    return _sigma(np.diff(signal, 2)) / np.sqrt(6)


def excess(
    slip: np.ndarray, grip: np.ndarray, slip_noise: float, grip_noise: float, block: int
) -> float:
    """How many times the block means scatter about a curve more than white noise explains.

    Filtered signals and a car's own motion leave errors that averaging does not remove.
    """
    slip, grip = (
        x[: len(x) // block * block].reshape(-1, block).mean(axis=1) for x in (slip, grip)
    )
    finite = np.isfinite(slip) & np.isfinite(grip)
    slip, grip, ratios = slip[finite], grip[finite], [np.empty(0)]
    for rows in np.array_split(np.arange(len(slip)), max(len(slip) // _WINDOW, 1)):
        if len(rows) >= 30:
            order = rows[np.argsort(slip[rows])]
            s, y = slip[order], grip[order]
            slope = (y[10:] - y[:-10]) / np.maximum(s[10:] - s[:-10], slip_noise + 1e-9)
            expected = np.hypot(grip_noise, slope * slip_noise) * np.sqrt(6 / block)
            ratios.append(np.diff(y, 2)[4:-4] / np.maximum(expected, 1e-9))
    return max(_sigma(np.concatenate(ratios)), 1.0)


def _sigma(values: np.ndarray) -> float:
    finite = np.abs(values[np.isfinite(values)])
    return 1.4826 * float(np.median(finite)) if len(finite) else 0.0
