"""The changes of a stage's coefficients that its data allow, and that still give a like tire.

Coefficients can make up for each other along a curved valley. The covariance follows only its
tangent, on which a draw would be far from the data.
"""

from dataclasses import replace

import numpy as np

from mfjax.fitting.search.covariance import Covariance
from mfjax.models import leeway, ranges
from mfjax.models.backend.maths import NUMPY
from mfjax.models.evaluation import named
from mfjax.models.quantities import SLOPE, TESTED, Inputs
from mfjax.models.registry import definition
from mfjax.models.tire import Tire

_TRIALS, _NUDGE = 24, 1e-3
_MOST_BEND = 0.5
"""At nine points in ten, the error of the tangent may be this share of the spread."""


def steps(tire: Tire, block: Covariance) -> tuple[np.ndarray, float]:
    """One standard deviation along each principal axis, as (coefficients, axes).

    The longest axes are cut back until the forces are nearly linear in the draws. The second result
    is the share of the forces' spread that is left at nine points in ten, also beyond the data.
    """
    size = np.array(list(block.errors().values())) + 1e-150
    white, clustered = (x / size / size[:, None] for x in (block.white, block.clustered))
    more, axes = np.linalg.eigh(clustered - white)
    both = white + (axes * np.maximum(more, 0)) @ axes.T

    points = leeway.usual_points(tire)
    outputs = _Outputs(tire, block.names, _tested(tire, points))
    slopes = outputs(_NUDGE * np.diag(size)) / _NUDGE
    effects = np.sqrt(np.mean(slopes**2, axis=1)) + 1e-12
    variances, axes = np.linalg.eigh(both * effects * effects[:, None])
    lengths = np.sqrt(np.maximum(variances, 0))
    draws = np.random.default_rng(0).normal(size=(_TRIALS, len(size)))
    for longest in lengths.max() * 0.8 ** np.arange(60):
        found = axes * np.minimum(lengths, longest) / effects[:, None]
        moves = draws @ found.T
        linear = moves @ slopes
        errors, spreads = (np.sum(x**2, axis=0) for x in (outputs(moves * size) - linear, linear))
        if np.mean(errors <= _MOST_BEND**2 * spreads + 1e-16) >= 0.9:
            break
    slopes = _Outputs(tire, block.names, points)(_NUDGE * np.diag(size)) / _NUDGE
    whole = np.sum(slopes * (both @ slopes), axis=0)
    shares = (np.sum((found.T @ slopes) ** 2, axis=0) + 1e-30) / (whole + 1e-30)
    return size[:, None] * found, float(np.sqrt(np.quantile(shares, 0.1)))


def _tested(tire: Tire, points: Inputs) -> Inputs:
    spans = {name: own for name in TESTED if (own := ranges.tested(tire, name))}
    given = {name: x for name, x in vars(points).items() if name in spans and x is not None}
    return replace(points, **{name: np.clip(x, *spans[name]) for name, x in given.items()})


class _Outputs:
    """By how much changes of the coefficients move the forces, or else the moments."""

    def __init__(self, tire: Tire, names: tuple[str, ...], points: Inputs) -> None:
        self._tire, self._names, self._points, self._channels = tire, names, points, tire.channels
        self._now = self._at(np.zeros((1, len(names))))
        values = np.array([getattr(tire, name) for name in names])
        moved = np.any(self._at(1e-3 * values[None] + 1e-9) != self._now, axis=(0, 2))
        forces = moved & np.isin(self._channels, list(SLOPE))
        self._rows = forces if forces.any() else moved | ~moved.any()

    def __call__(self, changes: np.ndarray) -> np.ndarray:
        """(changes, points), as shares of each output's RMS size."""
        shares = (self._at(changes) - self._now) / np.sqrt(np.mean(self._now**2, -1, keepdims=True))
        return shares[:, self._rows].reshape(len(changes), -1)

    def _at(self, changes: np.ndarray) -> np.ndarray:
        p = named(self._tire._values, self._tire._structure)
        for name, change in zip(self._names, changes.T, strict=True):
            setattr(p, name, getattr(p, name) + change[:, None])
        with np.errstate(all="ignore"):
            f = definition(self._tire._structure).forces(p, self._points, "capped", NUMPY)
        zeros = np.zeros((len(changes), 1))
        return np.stack([getattr(f, name) + zeros for name in self._channels], axis=1)
