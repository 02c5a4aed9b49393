"""Scales curves to unit size and reads a first guess from them, on the device.

Arrays are (points, curves). Nothing here needs the points to be sorted or evenly spaced.
"""

from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp

from mfjax.models.backend.compiler import barrier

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
