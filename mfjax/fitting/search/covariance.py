"""What a stage's rows tell of its noise, and how well they determine its coefficients."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfjax.fitting.lsq.algebra import sandwich
from mfjax.fitting.lsq.kernel import End

FEWEST_SWEEPS = 12
_FEWEST, _MOST, _LEAST_ROWS = 2 * FEWEST_SWEEPS, 256, 100
"""The limits on the number of clusters, and the rows that are worth a further one."""
PRIOR_WIDTH, _OPEN_WIDTH = 0.25, 0.075
"""Over the width of its bounds: the spread of any unknown, and of an undetermined one.

The first only settles what nothing else does. The second is the size of an ordinary tire's effects.
"""


@dataclass(frozen=True)
class Covariance:
    """Two estimates of a covariance. Whatever is derived takes the one with the larger error."""

    names: tuple[str, ...]
    white: np.ndarray
    clustered: np.ndarray
    width: np.ndarray
    """The width of each coefficient's bounds."""

    @classmethod
    def none(cls) -> "Covariance":
        return cls((), np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0))

    def errors(self) -> dict[str, float]:
        variance = np.maximum(np.diag(self.white), np.diag(self.clustered))
        return dict(zip(self.names, np.sqrt(variance).tolist(), strict=True))

    def without(self, names: Iterable[str]) -> "Covariance":
        unwanted = set(names)
        kept = np.array([name not in unwanted for name in self.names], bool)
        white, clustered = (x[np.ix_(kept, kept)] for x in (self.white, self.clustered))
        return Covariance(
            tuple(itertools.compress(self.names, kept)), white, clustered, self.width[kept]
        )

    def renamed(self, names: Mapping[str, str]) -> "Covariance":
        return replace(self, names=tuple(names[name] for name in self.names))

    def plus(self, names: Sequence[str], matrix: np.ndarray) -> "Covariance":
        """With its part of a further covariance, whose `names` include all of its own or none."""
        own = [names.index(name) for name in self.names if name in names]
        added = matrix[np.ix_(own, own)] if own else 0.0
        return replace(self, white=self.white + added, clustered=self.clustered + added)

    def correlation(self) -> np.ndarray:
        pooled = self.white + self.clustered
        size = np.sqrt(np.maximum(np.diag(pooled), 1e-300))
        return np.clip(pooled / size / size[:, None], -1, 1)


def widths(blocks: Iterable[Covariance]) -> dict[str, float]:
    """The width of the bounds of each coefficient in these blocks."""
    return {n: x for block in blocks for n, x in zip(block.names, block.width, strict=True)}


def total(
    fitted: Sequence[Covariance],
    left_open: Sequence[Covariance],
    variance: Callable[[tuple[str, ...], np.ndarray], Any],
) -> np.ndarray:
    """The variance of some figures over all stages. `variance` gives it for names and a matrix."""
    white = sum(variance(block.names, block.white) for block in fitted)
    clustered = sum(variance(block.names, block.clustered) for block in fitted)
    return np.maximum(white, clustered) + sum(variance(x.names, x.white) for x in left_open)


def has_few_sweeps(sweep: np.ndarray) -> bool:
    """Whether there are too few sweeps for their differences to show the errors."""
    return len(np.unique(sweep)) < FEWEST_SWEEPS


def clusters(sweep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows sweep by sweep, and where each cluster begins and ends.

    Too few sweeps give no estimate, so then stretches of neighbouring rows stand in for them.
    """
    rows = np.argsort(sweep, kind="stable")
    edges = np.concatenate([[0], np.flatnonzero(np.diff(sweep[rows])) + 1, [len(rows)]])
    if len(edges) <= FEWEST_SWEEPS:
        return rows, _cuts(len(rows), _FEWEST)
    # Each cluster costs a whole tile, so very short sweeps join their neighbours.
    return rows, edges[_cuts(len(edges) - 1, min(max(len(rows) // _LEAST_ROWS, _FEWEST), _MOST))]


def _cuts(length: int, parts: int) -> np.ndarray:
    """The edges of at most so many equal parts, of which none is empty."""
    parts = min(parts, length)
    return np.arange(parts + 1) * length // parts


def estimate(
    names: Sequence[str],
    by_cluster: End,
    *,
    rows: int,
    width: np.ndarray,
    is_free: np.ndarray,
    prior_weight: float,
    least_variance: float,
    stress: np.ndarray,
    has_expectations: bool,
) -> tuple[Covariance, Covariance]:
    """The covariance of the free coefficients, and what the undetermined ones add to it.

    The first is estimated for white noise and as a cluster-robust sandwich. Neither is narrowed by
    the expectations of an ordinary tire.

    Args:
        by_cluster: The cost, the gradient and JᵀJ of each cluster at the optimum.
        width: The widths of the bounds, in which those are measured. An unknown that has one but
            is not free is undetermined.
        prior_weight: It keeps errors within the bounds where two columns of J coincide, as those
            of PKX2 and PKX3 do at PKX2 = 0.
        least_variance: The least to assume for the white noise, as `Noise.slow` gives it.
        stress: For each cluster: how much more weight it has than its noise would call for.
        has_expectations: If so, the truth may lie where the data alone would go, and the step to
            there counts as an error.
    """
    whole, is_open = by_cluster.gram.sum(axis=0), (width > 0) & ~is_free
    gram, count = whole[np.ix_(is_free, is_free)], int(is_free.sum())
    inverse = damped_inverse(gram, prior_weight)
    variance = max(by_cluster.cost.sum() / max(rows - count, 1), least_variance / rows)
    excess = np.tensordot(stress - 1, by_cluster.gram, 1)[np.ix_(is_free, is_free)]
    white = (inverse + inverse @ excess @ inverse) * variance
    scores = by_cluster.gradient[:, is_free]
    clustered = sandwich(scores, inverse)
    step = scores.sum(axis=0) @ inverse * has_expectations
    bias = np.outer(step, step)

    hiding = -inverse @ whole[np.ix_(is_free, is_open)]
    unhidden = whole[np.ix_(is_open, is_open)] + whole[np.ix_(is_open, is_free)] @ hiding
    moves = np.zeros((len(width), is_open.sum()))
    moves[is_free], moves[is_open] = hiding, np.eye(is_open.sum())
    level = max(variance, _LEAST_NOISE**2 / rows)
    left_open = moves @ damped_inverse(unhidden, level / _OPEN_WIDTH**2) @ moves.T * level

    def block(chosen: np.ndarray, *matrices: np.ndarray) -> Covariance:
        white, clustered = (x * np.outer(width[chosen], width[chosen]) for x in matrices)
        own = tuple(itertools.compress(names, chosen))
        return Covariance(own, white, clustered, width[chosen])

    moved = (width > 0) & is_open.any()
    left_open = left_open[np.ix_(moved, moved)]
    return block(is_free, white + bias, clustered + bias), block(moved, *[left_open] * 2)


def damped_inverse(gram: np.ndarray, prior_weight: float) -> np.ndarray:
    diagonal = np.maximum(gram.diagonal() + prior_weight, 1e-30)
    scales = np.sqrt(diagonal * diagonal[:, None])
    scaled = gram / scales
    # Data without noise have no prior either, and must not make this fail.
    scaled.flat[:: len(gram) + 1] += prior_weight / diagonal + 1e-13
    return np.linalg.inv(scaled) / scales


def loop(errors: np.ndarray, slip: np.ndarray, load: np.ndarray) -> np.ndarray:
    """The part of the errors that is a loop between the two directions in which a slip is swept."""
    travel, slope = np.sign(np.gradient(slip)), 1 / (1 + slip**2)
    # Sweeps that all go one way show no loop.
    travel -= np.average(travel, weights=slope**2)
    terms = travel * load / load.max() * np.stack([slope, slope**2, slope**3])
    return np.linalg.lstsq(terms.T, errors, rcond=1e-6)[0] @ terms


_STEEP = 0.4
_BLOCKS_PER_COEFFICIENT, _FEWEST_BLOCKS = 4, 24
_BANDS = 96
_SHARES = np.array([0.1, 0.3, 0.6, 0.85, 0.97, 0.999])
_LENGTHS = 12
MOST_UNSEEN = 4.0
"""The correlated noise is at most this many times what the residuals show of it, in variance."""
_WHITE_ODDS = 4.0
"""The prior odds that the noise is white."""


def slip_error(errors: np.ndarray, steepness: np.ndarray, sigma: float) -> float:
    """The part of the errors that grows with the curve's slope, per unit of `steepness`.

    Lag and hysteresis are such errors in the slip. They can be many times the noise on the few
    rows where the curve is steep, which does not make those rows outliers.
    """
    steep = steepness > _STEEP * steepness.max()
    excess = np.sqrt(np.maximum(errors[steep] ** 2 - (1.5 * sigma) ** 2, 0))
    # One branch of a loop may have as few as a sixth of the rows.
    place = int(0.85 * (len(excess) - 1))
    return float(np.partition(excess / steepness[steep], place)[place]) / 1.44


def level_error(errors: np.ndarray, side: np.ndarray, coefficients: int) -> float:
    """The standard error of the curves' overall level, from errors in order of condition and slip.

    It is σ/√n for white noise. Misfit and errors of whole sweeps do not average out, and so leave
    it much larger. `side` is the sign of each measured value, which an error of gain follows.
    """
    blocks = min(max(_BLOCKS_PER_COEFFICIENT * coefficients, _FEWEST_BLOCKS), len(errors))
    edges = _cuts(len(errors), blocks)[:-1]
    sums = np.add.reduceat([errors, errors * side], edges, axis=1)
    square = (sums**2).sum(axis=1).max() / len(errors) ** 2
    return float(np.sqrt(square * blocks / max(blocks - coefficients, 1)))


@dataclass(frozen=True)
class Noise:
    """The variances of white noise, and of noise whose correlation is 1/e at `length` rows."""

    white: float
    correlated: float
    length: float
    rows: int
    slow: float
    """The variance of white noise that would move the fit as much."""

    def draw(self, rows: int, random: np.random.Generator) -> np.ndarray:
        """Draw the correlated part, on the same sweeps thinned to this many rows."""
        from scipy.fft import idct

        spectrum = _spectrum(self.length * rows / self.rows, np.pi * np.arange(rows) / rows)
        return idct(np.sqrt(self.correlated * spectrum) * random.normal(size=rows), norm="ortho")


def _spectrum(length: np.ndarray | float, frequency: np.ndarray | float) -> np.ndarray:
    """The spectrum of an AR(1) series of unit variance, at a frequency in radians per row."""
    rho = np.exp(-1 / length)
    return (1 - rho**2) / (1 - 2 * rho * np.cos(frequency) + rho**2)


def serial(errors: np.ndarray, coefficients: int) -> Noise:
    """The noise behind residuals that are in the order of their measurement.

    A fit absorbs the slowest waves of the noise, so its residuals understate just the part that
    moved it. Whittle's likelihood on the faster waves tells how the spectrum goes on. Of the
    candidates, the one returned has more slow noise than 85 % of the posterior.
    """
    from scipy.fft import dct

    rows = len(errors)
    first = min(coefficients, rows - 1)
    edges = np.unique(np.geomspace(1, rows - first + 1, _BANDS).round().astype(int)) - 1
    counts = np.diff(edges)
    power = np.add.reduceat(dct(errors, norm="ortho")[first:] ** 2, edges[:-1])
    frequency = np.pi * (first + edges[:-1] + (counts - 1) / 2) / rows
    grid = np.meshgrid(np.geomspace(1, max(rows / 5, 2), _LENGTHS), _SHARES)
    length, share = (np.append(x, white) for x, white in zip(grid, (1.0, 0.0), strict=True))
    shape = 1 - share[:, None] + share[:, None] * _spectrum(length[:, None], frequency)
    variance = np.maximum((power / shape).sum(axis=1) / counts.sum(), 1e-300)
    evidence = -0.5 * (counts.sum() * np.log(variance) + np.log(shape) @ counts)
    evidence[-1] += np.log(_WHITE_ODDS * (len(share) - 1))
    # No fit absorbs nearly all of a noise, though a smooth misfit's spectrum would suggest so.
    seen = np.maximum(np.mean(errors**2) - variance * (1 - share), 0)
    white, correlated = variance * (1 - share), np.minimum(variance * share, MOST_UNSEEN * seen)
    waves = np.pi * np.arange(1, first // 2 + 2) / rows
    slow = white + correlated * _spectrum(length[:, None], waves).mean(axis=1)
    ranking = np.argsort(slow)
    mass = np.cumsum(np.exp(evidence - evidence.max())[ranking])
    best = ranking[np.searchsorted(mass, 0.85 * mass[-1])]
    return Noise(white[best], correlated[best], length[best], rows, slow[best])


_WIDEST_ERROR = 0.3
"""The standard deviation of a coefficient that is uniform within its bounds, over their width."""
_LEAST_NOISE = 1e-4


def undetermined(gram: np.ndarray, names: Sequence[str], noise: float, rows: int) -> dict[str, str]:
    """Each coefficient that adds nothing to those kept before it, with the reason.

    `gram` is the mean of JᵀJ per box width, and the errors, like `noise`, are shares of the peak.
    """
    least = (max(noise, _LEAST_NOISE) / _WIDEST_ERROR) ** 2 / rows
    with suppress(np.linalg.LinAlgError):  # Mostly there is none, which one factorisation shows.
        if np.all(np.linalg.cholesky(gram).diagonal() ** 2 > least):
            return {}
    rest, kept, reasons = gram.copy(), [], {}
    for index, name in enumerate(names):
        if rest[index, index] > least:
            kept.append(index)
            rest -= rest[index, :, None] * (rest[index] / rest[index, index])
        elif gram[index, index] < 10 * least or not kept:
            reasons[name] = "next to no effect on these data"
        else:
            mix = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, index])
            shares = np.abs(mix) * np.sqrt(np.diag(gram)[kept])
            rivals = [
                names[kept[i]] for i in np.argsort(-shares)[:3] if shares[i] > max(shares) / 4
            ]
            reasons[name] = f"the data cannot tell it from {' and '.join(rivals)}"
    return reasons
