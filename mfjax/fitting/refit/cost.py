"""What a refit minimises: the weighted loss of each channel's errors, as shares of its size."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.refit.problem import ByName, Rows, Spec
from mfjax.models.backend.maths import JAX
from mfjax.models.quantities import SLOPE

_PEAK_OVER_TYPICAL = 1.3
_HALF_WAY = 0.612
"""For normal noise, x²/(x² + s²) has a mean of one half where s is this many deviations."""
_NEWTON_STEPS = 12


class Scales(NamedTuple):
    """By channel: what makes an error a loss."""

    size: ByName
    """The size of a large measured value."""
    threshold: ByName
    """Where a robust loss sets in, as a share of the size."""
    kind: jax.Array | float


def typical(spec: Spec, x: jax.Array, weight: jax.Array) -> jax.Array:
    """The RMS of `x`. Under a robust loss it is an M-estimate that wild values cannot move."""
    if spec.loss.name == "squared":
        return rms(x, weight)
    share = weight / JAX.nonzero(weight.sum())
    # Unlike a quantile, this estimate is smooth in the data, so the fit's derivatives are too.
    logs = jnp.log(x * x + 1e-30)

    def newton(level: jax.Array, _: None) -> tuple[jax.Array, None]:
        part = jax.nn.sigmoid(logs - level)
        step = jnp.sum(share * (part - 0.5)) / (jnp.sum(share * part * (1 - part)) + 1e-6)
        return level + jnp.clip(step, -2, 2), None

    level, _ = jax.lax.scan(newton, jnp.sum(share * logs), length=_NEWTON_STEPS)
    return jnp.exp(level / 2) / _HALF_WAY


def sizes(spec: Spec, rows: Rows) -> ByName:
    """The two forces share the larger of their sizes, so that a newton counts alike in both."""
    own = {name: typical(spec, x, rows.weight[name]) for name, x in rows.measured.items()}
    if forces := [own[name] for name in SLOPE if name in own]:
        own |= {name: jnp.max(jnp.stack(forces)) for name in SLOPE if name in own}
    return {name: jnp.where(x > 1e-9, _PEAK_OVER_TYPICAL * x, 1.0) for name, x in own.items()}


def first_scales(spec: Spec, rows: Rows) -> Scales:
    """While the noise is not known, the loss is a mild one that ignores no row."""
    size = sizes(spec, rows)
    threshold, kind = spec.loss.thresholds(None)
    return Scales(size, {name: jnp.full_like(x, threshold) for name, x in size.items()}, kind)


def scales_for(spec: Spec, rows: Rows, errors: ByName) -> Scales:
    """The scales that follow from the noise which these errors show."""
    scales = first_scales(spec, rows)
    if spec.loss.name == "squared":
        return scales
    threshold = {}
    for name, x in errors.items():
        noise = typical(spec, x, rows.weight[name]) / scales.size[name]
        threshold[name], kind = spec.loss.thresholds(noise, JAX)
    return Scales(scales.size, threshold, kind)


def residual(spec: Spec, scales: Scales, channel: str, error: jax.Array) -> jax.Array:
    """The signed root of each row's loss."""
    share = error * (1 / scales.size[channel])
    if spec.loss.name == "squared":
        return share
    return spec.loss.soften()(share, scales.threshold[channel], scales.kind, JAX)


def rms(x: jax.Array, weight: jax.Array) -> jax.Array:
    return root(jnp.sum(weight * x * x) / JAX.nonzero(weight.sum()))


def root(square: jax.Array) -> jax.Array:
    """The square root, with a finite slope at zero."""
    return jnp.where(square == 0, 0.0, jnp.sqrt(JAX.nonzero(square)))
