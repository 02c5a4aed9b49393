"""What a stage's residuals tell of its errors, which are rarely independent from row to row."""

from dataclasses import dataclass

import numpy as np

_STEEP = 0.4
_BLOCKS_PER_COEFFICIENT, _FEWEST_BLOCKS = 4, 24
_BANDS = 96
_SHARES = np.array([0.1, 0.3, 0.6, 0.85, 0.97, 0.999])
_LENGTHS = 12
_MOST_UNSEEN = 4.0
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
    edges = np.arange(blocks) * len(errors) // blocks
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
    white, correlated = variance * (1 - share), np.minimum(variance * share, _MOST_UNSEEN * seen)
    waves = np.pi * np.arange(1, first // 2 + 2) / rows
    slow = white + correlated * _spectrum(length[:, None], waves).mean(axis=1)
    ranking = np.argsort(slow)
    mass = np.cumsum(np.exp(evidence - evidence.max())[ranking])
    best = ranking[np.searchsorted(mass, 0.85 * mass[-1])]
    return Noise(white[best], correlated[best], length[best], rows, slow[best])
