"""The device program that fits one block of curves, side by side along the last axis.

Each curve is scaled to |x| ≤ 1 and |y| ≤ 1. The unknowns are log |BCD|, C, D, `bend(E)` and,
with shifts, Sh and Sv. In those the valleys of the cost are straighter than in B and E.

Arrays are (points, curves). Nothing here needs the points to be sorted or evenly spaced.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.lsq import algebra, lm
from mfjax.models.backend.compiler import barrier, sums_of_products
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import JAX
from mfjax.models.formula import angle

_total = partial(jnp.sum, axis=0)

FIRST = (1.5, -0.5, 1.0, 1.0, 1.0)
"""C, E, a factor on the estimated slope, whether to estimate Sh, and -1 to try the other sign."""
OTHERS = (
    (2.2, 0.8, 1.0, 1.0, 1.0),
    (1.2, -3.0, 0.8, 0.0, 1.0),
    (2.5, -1.0, 1.0, 0.0, 1.0),
    (2.5, -1.0, 1.0, 0.0, -1.0),
)
BOTH_SIDES = 0.9
"""Data show both sides of a curve if the lower side rises to this share of the higher."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Scaled:
    """Curves that rise through the origin, with zeros for missing points."""

    x: jax.Array
    y: jax.Array
    present: jax.Array
    count: jax.Array
    x_unit: jax.Array
    y_unit: jax.Array
    y_centre: jax.Array
    sign: jax.Array
    varies: jax.Array
    two_sided: jax.Array
    fits_Sv: jax.Array
    x_ends: jax.Array
    crosses_an_axis: jax.Array
    dips: jax.Array
    """By how much both ends lie below the highest y, and above the lowest, in the data's unit."""
    shifts: bool = field(metadata={"static": True})


def bend(E: Any, xp: ModuleType = jnp) -> Any:
    """E on a scale that is finer towards 1, where the curve responds most."""
    return xp.arcsinh(2 * (E - 1))


def scaled(x: jax.Array, y: jax.Array, sign: jax.Array, kind: jax.Array, *, shifts: bool) -> Scaled:
    """Where `sign` is NaN, that of the slope is estimated. `kind` is as in `estimate`."""
    flip, other_Sv = kind[-2:]
    x, y = barrier((x, y))
    present = ~jnp.isnan(x) & ~jnp.isnan(y)

    def extent(values: jax.Array) -> tuple[jax.Array, jax.Array]:
        low = values.min(0, where=present, initial=jnp.inf)
        return low, values.max(0, where=present, initial=-jnp.inf)

    (x_low, x_high), (y_low, y_high) = extent(x), extent(y)
    first, last = (y.max(0, where=present & (x == e), initial=-jnp.inf) for e in (x_low, x_high))
    dips = jnp.stack([y_high - jnp.maximum(first, last), jnp.minimum(first, last) - y_low])
    x_unit = jnp.maximum(x_high, -x_low)
    two_sided = jnp.minimum(x_high, -x_low) > 0.3 * x_unit
    two_sided |= jnp.minimum(y_high, -y_low) > BOTH_SIDES * jnp.maximum(y_high, -y_low)
    fits_Sv = (two_sided ^ (other_Sv > 0)) & shifts
    y_centre = jnp.where(two_sided & fits_Sv, y_low / 2 + y_high / 2, 0)
    y_unit = jnp.maximum(y_high - y_centre, y_centre - y_low)
    x, y = barrier([jnp.where(present, v, 0) for v in (x / x_unit, (y - y_centre) / y_unit)])
    # The peaks near the origin decide, since an aligning moment's long tail crosses zero.
    lean = _total(y**9 * x / (x * x + 1e-3))
    sign = jnp.where(jnp.isnan(sign), jnp.copysign(flip, lean * flip), sign)
    varies = (x_high > x_low) & (y_high > y_low)
    weight = present.astype(x.dtype)
    return Scaled(
        x,
        y * sign,
        weight,
        _total(weight),
        x_unit,
        y_unit,
        y_centre,
        sign,
        varies,
        two_sided,
        fits_Sv,
        jnp.stack([x_low, x_high]) / x_unit,
        ((x_low < 0) & (x_high > 0)) | ((y_low < 0) & (y_high > 0)),
        jnp.where(sign > 0, dips, dips[::-1]),
        shifts,
    )


def estimate(data: Scaled, kind: jax.Array) -> jax.Array:
    """log |BCD|, C, D, bend(E), Sh and Sv.

    `kind` is as in `FIRST`, with one more row. Sv is fitted where the data look two-sided, and a 1
    in that row reverses the choice.
    """
    C, E, steeper, shifted = kind[:4]
    x, y = barrier((data.x, data.y))
    near_peak = jnp.maximum(y * jnp.sign(x), 0.05) ** 16 * data.present
    peak_at = _total(near_peak * jnp.abs(x)) / _total(near_peak)
    rising = jnp.where(jnp.abs(x) <= peak_at, jnp.maximum(0.7 - y * y, 0), 0) * data.present
    total = _total(rising) + 1e-9
    straight = y * (1 + 0.5 * y * y)  # undoes most of the bend below the peak
    zero = jnp.zeros_like(total)
    x_mean, y_mean = zero, zero
    if data.shifts:
        x_mean, y_mean = (shifted * _total(rising * v) / total for v in (x, straight))
    dx, dy = x - x_mean, straight - y_mean
    slope = _total(rising * dy * dy) / _total(rising * dx * dy)
    is_usable = (slope * peak_at > 1) & (slope * peak_at < 50)
    slope = jnp.where(is_usable, slope, 2.5 / jnp.maximum(peak_at, 1e-3))
    Sh = jnp.where(is_usable & data.two_sided, y_mean / slope - x_mean, 0)
    return jnp.stack(barrier([jnp.log(slope * steeper), C, zero + 0.98, bend(E), Sh, zero]))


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
    data = scaled(x.T, y.T, resumed[-1], kind, shifts=unknowns > 4)
    guess = estimate(data, kind)[:unknowns]
    fresh = jnp.clip((guess - lower) / jnp.where(width > 0, width, 1), 1e-3, 1 - 1e-3)
    fresh = jnp.vstack([fresh, jnp.ones_like(data.sign)])
    data, start = barrier((data, jnp.where(jnp.isnan(resumed[:-1]), fresh, resumed[:-1])))
    varies = data.varies & (data.count >= unknowns)

    def moments(point: jax.Array) -> jax.Array:
        return _moments(data, _coefficients(lower + point * width))

    state = _minimise(moments, width, start[:-1], start[-1], ~varies, settings)
    factors = barrier(_coefficients(lower + state.point * width))
    B, C, D, E, Sh, Sv = factors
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
            [a * b + c for a, b, c in zip(factors, units, shifts, strict=True)], 1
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

    both = in_kernels(columns)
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
        step = barrier(jnp.stack(algebra.solve(damped, jnp.unstack(-gradient))))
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
