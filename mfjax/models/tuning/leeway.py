"""How strongly one coefficient acts on a tire, and how far it can go before the tire is absurd.

Both are found by trying, so they hold for any model and in any units.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mfjax.models import ranges
from mfjax.models.backend.maths import NUMPY
from mfjax.models.evaluation import named
from mfjax.models.formula import Shape
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import SLOPE, Inputs
from mfjax.models.registry import definition

_POINTS = 96
_TRIALS = np.append(1e-6, np.geomspace(1e-3, 4, 49))
"""The changes that are tried, in units of the coefficient's scale."""
_PEAK, _SLOPE, _C, _E = (0.05, 3.0), (0.2, 5.0), (1.0, 2.0), (-10.0, 1.0)
"""The spans of a plausible curve. The first two are multiples of the tire's present figures."""
_SHIFT = 0.3
"""A shift may give this share of the peak."""
_SIZE, _OF_A_MOMENT, _IN_COMBINED_SLIP = (0.05, 4.0), 3.0, 0.35
"""The span of an output's size, and the most that it may change, over its largest value."""


class Leeway(NamedTuple):
    value: float
    low: float
    high: float
    scale: float
    """The change that would, to first order, alter a force, or else a moment, by its RMS size.

    It is at most half of the span, so that a weak coefficient does not rush to a bound.
    """


def of(tire: Any, name: str) -> Leeway | None:
    """The leeway of a coefficient, or None if it acts on no force or moment."""
    model, p = definition(tire._structure), named(tire._values, tire._structure)
    value, points = float(getattr(p, name)), usual_points(tire)
    channels = tire.channels

    def tried(changes: np.ndarray) -> tuple[np.ndarray, list[Shape]]:
        """The outputs as (channels, changes, points), and the curves of the forces."""
        setattr(p, name, value + changes[:, None])
        forces, zeros = model.forces(p, points, "capped", NUMPY), np.zeros((len(changes), _POINTS))
        curves = [model.shape(p, points, AS_FITTED, c, NUMPY) for c in SLOPE if c in channels]
        return np.array([getattr(forces, c) + zeros for c in channels]), curves

    with np.errstate(all="ignore"):
        now, curves = tried(np.zeros(1))
        # The units are unknown, so the step is the first that has a small but clear effect.
        # Both ways are tried, as a coefficient may stand at a cap.
        steps = np.repeat(np.geomspace(1e-20, 1e6, 53), 2)
        effects = _rms(tried(steps * np.resize([1, -1], len(steps)))[0] - now) / _rms(now)
        by_force = effects[[c in SLOPE for c in channels]]
        effects = np.max(by_force if (by_force > 1e-4).any() else effects, axis=0)
        if not (effects > 1e-4).any():
            return None
        scale = float((steps / effects)[np.argmax(effects > 1e-4)])
        rooms = []
        for side in (-1, 1):
            outputs, changed = tried(side * scale * _TRIALS)
            shapes_them = any(np.ndim(x) > 1 for curve in changed for x in vars(curve).values())
            of_forces = np.inf if shapes_them else _IN_COMBINED_SLIP
            most = np.array([[of_forces if c in SLOPE else _OF_A_MOMENT] for c in channels])
            change = np.abs(outputs - now).max(axis=-1) / np.abs(now).max(axis=-1)
            size = np.mean(outputs * now, axis=-1) / _rms(now) ** 2
            # A moment that is small may follow the forces far.
            judged = np.array([[c in SLOPE or not shapes_them] for c in channels])
            sound = (~judged | ((change <= most) & (_SIZE[0] <= size) & (size <= _SIZE[1]))).all(0)
            for new, old in zip(changed, curves, strict=True):
                for holds in _plausible(new, old):
                    sound &= np.broadcast_to(holds, outputs.shape[1:]).all(axis=1)
            rooms.append(scale * _TRIALS[max(int(np.cumprod(sound).sum()) - 1, 0)])
    return Leeway(value, value - rooms[0], value + rooms[1], min(scale, sum(rooms) / 2))


def by_its_size(value: float) -> Leeway:
    """The leeway of a coefficient that acts on something else, such as a relaxation length."""
    low, high = sorted(share * value for share in _SLOPE) if value else (-1.0, 1.0)
    return Leeway(value, low, high, abs(value) or 1.0)


def _plausible(new: Shape, old: Shape) -> Iterator[np.ndarray]:
    """Each figure must stay in its span, or get no further from it than it was."""

    def figures(curve: Shape) -> list[Any]:
        shifts = (x / old.D for x in (curve.SV, curve.SH * old.stiffness))
        return [curve.D / old.D, curve.stiffness / old.stiffness, curve.C, curve.E, *shifts]

    spans = _PEAK, _SLOPE, _C, _E, *[(-_SHIFT, _SHIFT)] * 2
    for now, before, (low, high) in zip(figures(new), figures(old), spans, strict=True):
        yield (now >= np.minimum(low, np.min(before))) & (now <= np.maximum(high, np.max(before)))


def usual_points(tire: Any) -> Inputs:
    """Conditions of ordinary use. A third each is in pure slip of either kind."""
    random, nominal = np.random.default_rng(0), ranges.nominal_inputs(tire)

    def about(name: str, spread: float) -> np.ndarray | None:
        return (
            nominal[name] * (1 + spread * random.uniform(-1, 1, _POINTS))
            if name in nominal
            else None
        )

    kappa, alpha = random.choice([-1, 1], (2, _POINTS)) * 0.3 ** random.uniform(1, 4, (2, _POINTS))
    kind = np.arange(_POINTS) % 3
    return Inputs(
        about("fz", 0.5),
        kappa * (kind != 0),
        alpha * (kind != 1),
        random.uniform(-0.07, 0.07, _POINTS),
        about("pressure", 0.2),
        about("vx", 0.5),
        temperature=about("temperature", 0.03),
    )


def _rms(x: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(x * x, axis=-1))
