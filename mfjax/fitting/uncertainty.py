"""Standard errors that allow for errors being correlated within a sweep."""

import numpy as np

from mfjax.fitting.kernel import End

_FEWEST, _MOST = 12, 256
_LEAST_ROWS = 100


def clusters(sweep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows sweep by sweep, and where each cluster begins and ends.

    Too few sweeps give no estimate, so then stretches of neighbouring rows stand in for them.
    """
    rows = np.argsort(sweep, kind="stable")
    edges = np.concatenate([[0], np.flatnonzero(np.diff(sweep[rows])) + 1, [len(rows)]])
    if len(edges) <= _FEWEST:
        return rows, np.unique(np.linspace(0, len(rows), 2 * _FEWEST + 1).astype(int))
    # Each cluster costs a whole tile, so very short sweeps join their neighbours.
    most = np.clip(len(rows) // _LEAST_ROWS, 2 * _FEWEST, _MOST)
    return rows, edges[np.unique(np.linspace(0, len(edges) - 1, most + 1).astype(int))]


def standard_errors(per_cluster: End, rows: int, width: np.ndarray) -> np.ndarray:
    """The cluster-robust sandwich estimate, but never less than that for white noise."""
    free = width > 0
    gram = per_cluster.gram.sum(axis=0)[np.ix_(free, free)]
    scale = np.sqrt(np.maximum(np.diag(gram), 1e-30))
    # The ridge turns a direction that no row informs into a huge error instead of a failure.
    inverse = np.linalg.inv(gram / np.outer(scale, scale) + 1e-13 * np.eye(len(gram)))
    inverse /= np.outer(scale, scale)
    white = np.diag(inverse) * per_cluster.cost.sum() / max(rows - len(gram), 1)
    scores = per_cluster.gradient[:, free]
    shifts = (scores - scores.mean(axis=0)) @ inverse
    clustered = np.sum(shifts**2, axis=0) * len(scores) / (len(scores) - 1)
    errors = np.zeros_like(width)
    errors[free] = np.sqrt(np.maximum(white, clustered)) * width[free]
    return errors
