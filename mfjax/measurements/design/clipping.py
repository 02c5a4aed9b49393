"""Finds the rows in which a sensor stood at its stop, and so shows only a bound."""

import numpy as np

_FEWEST = 5
_NEAR, _FAR, _TANGENT = 3, 12, 14.0
"""Towards a true plateau the values crowd together, so the twelfth is over 14 times as far from it
as the third. Towards a stop they are spread evenly, and it is about four times as far."""


def is_clipped(signal: np.ndarray) -> np.ndarray:
    """A mask of the rows that are piled up at either extreme of a signal, which may have NaN."""
    clipped, known = np.zeros(len(signal), bool), signal[np.isfinite(signal)]
    for side in (1, -1):
        stop = np.max(side * known, initial=0)
        if stop > 0 and np.count_nonzero(pile := side * signal == stop) >= _FEWEST:
            inner = known[(known > known.min()) & (known < known.max()) & (known != 0)]
            values, counts = np.unique(stop - side * inner, return_counts=True)
            # In a rounded signal, or one without noise, other values are repeated as often.
            if len(values) >= _FAR and pile.sum() > 3 * counts.max():
                clipped |= pile & (values[_FAR - 1] < _TANGENT * values[_NEAR - 1])
    return clipped
