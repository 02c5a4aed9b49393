"""Standard errors that allow for errors being correlated within a sweep."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mfjax.fitting.lsq.kernel import End
from mfjax.measurements.design.memory import remembered

FEWEST_SWEEPS, _MOST = 12, 256
_LEAST_ROWS = 100


@dataclass(frozen=True)
class Covariance:
    """Two estimates of a covariance. Whatever is derived takes the one with the larger error."""

    names: tuple[str, ...]
    white: np.ndarray
    clustered: np.ndarray

    @classmethod
    def none(cls) -> "Covariance":
        return cls((), np.zeros((0, 0)), np.zeros((0, 0)))

    def errors(self) -> dict[str, float]:
        variance = np.maximum(np.diag(self.white), np.diag(self.clustered))
        return dict(zip(self.names, np.sqrt(variance).tolist(), strict=True))

    def without(self, names: Iterable[str]) -> "Covariance":
        kept = ~np.isin(self.names, list(names))
        white, clustered = (x[np.ix_(kept, kept)] for x in (self.white, self.clustered))
        return Covariance(tuple(np.array(self.names)[kept].tolist()), white, clustered)

    def correlation(self) -> np.ndarray:
        pooled = self.white + self.clustered
        size = np.sqrt(np.maximum(np.diag(pooled), 1e-300))
        return np.clip(pooled / size / size[:, None], -1, 1)


@remembered
def has_few_sweeps(sweep: np.ndarray) -> bool:
    """Whether there are too few sweeps for their differences to show the errors."""
    return len(np.unique(sweep)) < FEWEST_SWEEPS


@remembered
def clusters(sweep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows sweep by sweep, and where each cluster begins and ends.

    Too few sweeps give no estimate, so then stretches of neighbouring rows stand in for them.
    """
    rows = np.argsort(sweep, kind="stable")
    edges = np.concatenate([[0], np.flatnonzero(np.diff(sweep[rows])) + 1, [len(rows)]])
    if len(edges) <= FEWEST_SWEEPS:
        return rows, np.unique(np.linspace(0, len(rows), 2 * FEWEST_SWEEPS + 1).astype(int))
    # Each cluster costs a whole tile, so very short sweeps join their neighbours.
    most = np.clip(len(rows) // _LEAST_ROWS, 2 * FEWEST_SWEEPS, _MOST)
    return rows, edges[np.unique(np.linspace(0, len(edges) - 1, most + 1).astype(int))]


def estimate(
    names: Sequence[str],
    by_cluster: End,
    *,
    rows: int,
    width: np.ndarray,
    prior_weight: float,
    least_variance: float,
    has_expectations: bool,
) -> Covariance:
    """The covariance for white noise, and the cluster-robust sandwich estimate.

    Args:
        by_cluster: The cost, the gradient and JᵀJ of each cluster at the optimum.
        width: The widths of the bounds, in which those are measured.
        prior_weight: It keeps errors within the bounds where two columns of J coincide, as those
            of PKX2 and PKX3 do at PKX2 = 0.
        least_variance: The least to assume for the white noise, as `Noise.slow` gives it.
        has_expectations: If so, the truth may lie where the data alone would go, and the step to
            there counts as an error.
    """
    free = width > 0
    gram = by_cluster.gram.sum(axis=0)[np.ix_(free, free)] + prior_weight * np.eye(free.sum())
    scale = np.sqrt(np.maximum(np.diag(gram), 1e-30))
    # Data without noise have no prior either, and must not make this fail.
    inverse = np.linalg.inv(gram / np.outer(scale, scale) + 1e-13 * np.eye(len(gram)))
    inverse /= np.outer(scale, scale)
    white = inverse * max(by_cluster.cost.sum() / max(rows - len(gram), 1), least_variance / rows)
    scores = by_cluster.gradient[:, free]
    shifts = (scores - scores.mean(axis=0)) @ inverse
    clustered = shifts.T @ shifts * len(scores) / (len(scores) - 1)
    if has_expectations:
        step = scores.sum(axis=0) @ inverse
        white, clustered = (x + np.outer(step, step) for x in (white, clustered))
    widths = np.outer(width[free], width[free])
    return Covariance(tuple(np.array(names)[free].tolist()), white * widths, clustered * widths)
