"""The device program that fits one block of curves, side by side along the last axis.

Each curve is scaled to |x| ≤ 1 and |y| ≤ 1. The unknowns are log |BCD|, C, D, `bend(E)` and,
with shifts, Sh and Sv. In those the valleys of the cost are straighter than in B and E.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.curves import starts
from mfjax.fitting.curves.starts import Scaled
from mfjax.fitting.lsq import lm
from mfjax.models.backend.compiler import barrier, sums_of_products
from mfjax.models.backend.maths import JAX
from mfjax.models.backend.storing import with_stores
from mfjax.models.formula import angle

Vector = list[jax.Array]
"""One array over the curves for each unknown."""


class Settings(NamedTuple):
    lower: Any
    width: Any
    max_steps: Any
    tolerance: Any


class End(NamedTuple):
    point: Any
    """The point in the unit box, the damping and the sign of the slope, from which a fit can
    resume.
    """
    settled: Any
    steps: Any
    coefficients: Any
    """B, C, D, E, Sh and Sv in the data's units."""
    rmse: Any
    relative_error: Any
    correlation: Any
    """The correlation of neighbouring residuals, in standard deviations of that of white noise."""
    unexplained: Any
    """The residuals' sum of squares, over that of the data about their mean."""
    phases: Any
    """The argument of the sine at the first and at the last point."""
    highest: Any
    """The largest size of the sine at any point."""
    dips: Any
    crosses_an_axis: Any
    fits_Sv: Any
    count: Any
    varies: Any


class _State(NamedTuple):
    point: jax.Array
    moments: jax.Array
    trial: jax.Array
    promised: jax.Array
    damping: jax.Array
    settled: jax.Array
    steps: jax.Array


def run_block(
    settings: Settings, x: jax.Array, y: jax.Array, kind: jax.Array, resumed: jax.Array
) -> End:
    """`x` and `y` are (curves, points). Where `resumed` is NaN, `kind` sets the start."""
    unknowns = len(settings.lower)
    lower, width = settings.lower[:, None], settings.width[:, None]
    kind, resumed = barrier((kind.T, resumed.T))
    data = starts.scaled(x.T, y.T, resumed[-1], kind, shifts=unknowns > 4)
    guess = starts.estimate(data, kind)[:unknowns]
    fresh = jnp.clip((guess - lower) / jnp.where(width > 0, width, 1), 1e-3, 1 - 1e-3)
    fresh = jnp.vstack([fresh, jnp.ones_like(data.sign)])
    data, start = barrier((data, jnp.where(jnp.isnan(resumed[:-1]), fresh, resumed[:-1])))
    varies = data.varies & (data.count >= unknowns)

    def moments(point: jax.Array) -> jax.Array:
        return _moments(data, _coefficients(lower + point * width))

    state = _minimise(moments, width, start[:-1], start[-1], ~varies, settings)
    scaled = barrier(_coefficients(lower + state.point * width))
    B, C, D, E, Sh, Sv = scaled
    sine = barrier(data.present * JAX.sin(barrier(angle(B, C, E, data.x + Sh, JAX))))
    error = barrier(D * sine + data.present * Sv - data.y)
    about_mean = data.y - data.present * (jnp.sum(data.y, axis=0) / data.count)
    cost = jnp.sum(error * error, axis=0)
    relative = jnp.sqrt(cost / data.count)
    # The curve is odd, so turning it over turns B and Sv.
    units = (data.sign / data.x_unit, 1, data.y_unit, 1, data.x_unit, data.sign * data.y_unit)
    shifts = (0, 0, 0, 0, 0, data.y_centre)
    return End(
        point=jnp.vstack([state.point, state.damping, data.sign]).T,
        settled=state.settled,
        steps=state.steps,
        coefficients=jnp.stack(
            [a * b + c for a, b, c in zip(scaled, units, shifts, strict=True)], 1
        ),
        rmse=relative * data.y_unit,
        relative_error=relative,
        correlation=jnp.sum(error[1:] * error[:-1], axis=0) / cost * jnp.sqrt(data.count),
        unexplained=cost / jnp.sum(about_mean * about_mean, axis=0),
        phases=angle(B, C, E, data.x_ends + Sh, JAX).T,
        highest=jnp.max(jnp.abs(sine), axis=0),
        dips=data.dips.T,
        crosses_an_axis=data.crosses_an_axis,
        fits_Sv=data.fits_Sv,
        count=data.count,
        varies=data.varies,
    )


def _coefficients(unknowns: jax.Array) -> Vector:
    log_slope, C, D, bent, *shifts = jnp.unstack(unknowns)
    E = 1 + jnp.sinh(bent) / 2
    return [jnp.exp(log_slope) / (C * D), C, D, E, *(shifts or [jnp.zeros_like(C)] * 2)]


def _pairs(size: int) -> list[tuple[int, int]]:
    return [(i, j) for i in range(size) for j in range(i + 1)]


def _moments(data: Scaled, coefficients: Vector) -> jax.Array:
    """The lower triangle of [J r]ᵀ[J r], row by row."""
    B, C, D, E, Sh, Sv = barrier(coefficients)
    per_C, per_D, by_bend = barrier((1 / C, 1 / D, jnp.sqrt(0.25 + (1 - E) ** 2)))

    def columns() -> Vector:
        """The derivatives are written out, which takes less work than a reverse pass."""
        z = B * (data.x + Sh) if data.shifts else B * data.x
        excess = z - JAX.atan(z)
        inner = z - E * excess
        turn = JAX.atan(inner)
        sine, by_phase = JAX.sin(C * turn), data.present * D * JAX.cos(C * turn)
        by_inner = by_phase * C / (1 + inner * inner)
        by_z = by_inner * (1 - E + E / (1 + z * z))
        by_slope = by_z * z
        return [
            by_slope,
            by_phase * turn - by_slope * per_C,
            data.present * sine - by_slope * per_D,
            -by_inner * excess * by_bend,
            *([by_z * B, data.present * data.fits_Sv] if data.shifts else []),
            data.present * (D * sine + Sv - data.y),
        ]

    both = with_stores(columns)
    return sums_of_products(both, _pairs(len(both)))


def _minimise(
    moments_at: Callable[[jax.Array], jax.Array],
    width: jax.Array,
    start: jax.Array,
    damping: jax.Array,
    hopeless: jax.Array,
    settings: Settings,
) -> _State:
    """`lm.minimise` for all curves in step. A settled curve stays put."""
    size = len(start)
    pairs = _pairs(size + 1)
    per_box = jnp.vstack([width, jnp.ones_like(width[:1])])
    scale = jnp.stack([per_box[i] * per_box[j] for i, j in pairs])

    def iterate(state: _State) -> _State:
        tried = moments_at(state.trial) * scale
        gain = state.moments[-1] - tried[-1]
        better = (gain > 0) & ~state.settled
        eased = lm.next_damping(state.damping, better, gain / state.promised)
        point, moments, damping = barrier(
            (
                jnp.where(better, state.trial, state.point),
                jnp.where(better, tried, state.moments),
                jnp.where(state.settled, state.damping, eased),
            )
        )
        gram = dict(zip(pairs, jnp.unstack(moments), strict=True))
        cost, gradient = moments[-1], moments[-1 - size : -1]
        diagonal = jnp.stack([gram[i, i] for i in range(size)])
        added = lm.added_diagonal(point, cost, gradient, diagonal, damping)
        damped = gram | {(i, i): gram[i, i] + added[i] for i in range(size)}
        step = barrier(jnp.stack(_solve(damped, jnp.unstack(-gradient))))
        trial = lm.inside(point, step)
        step = trial - point
        promised: Any = -sum(
            gram[i, j] * step[j] * (step[i] if i < size else 1) * (1 if i == j else 2)
            for i, j in pairs[:-1]
        )
        # With so few unknowns a small promise is reliable, and need not wait for a small gain.
        done = lm.has_settled(cost, 0.01 * gain, promised, settings.tolerance, state.steps)
        steps = state.steps + ~state.settled
        return _State(point, moments, trial, promised, damping, state.settled | done, steps)

    def going(state: _State) -> jax.Array:
        return jnp.any(~state.settled & (state.steps <= settings.max_steps))

    nowhere = jnp.full((len(pairs), len(damping)), jnp.inf, start.dtype)
    one, none = jnp.ones_like(damping), jnp.zeros_like(damping, jnp.int32)
    first = _State(start, nowhere, start, one, damping, hopeless, none)
    return jax.lax.while_loop(going, iterate, first)


def _solve(matrix: dict[tuple[int, int], jax.Array], right: Sequence[jax.Array]) -> Vector:
    """Unrolled elimination on the lower triangle of a positive definite matrix."""
    a, b, size = dict(matrix), list(right), len(right)
    for k in range(size):
        a[k, k] = 1 / a[k, k]
        for i in range(k + 1, size):
            factor = a[i, k] * a[k, k]
            b[i] -= factor * b[k]
            for j in range(k + 1, i + 1):
                a[i, j] -= factor * a[j, k]
    for k in reversed(range(size)):
        b[k] = (b[k] - sum(a[i, k] * b[i] for i in range(k + 1, size))) * a[k, k]
    return b
