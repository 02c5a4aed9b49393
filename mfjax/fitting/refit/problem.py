"""One member of a batch of refits: its tire, its rows, and the cost of the errors between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.lsq.losses import Loss
from mfjax.models.backend.compiler import map_tiles
from mfjax.models.backend.maths import JAX
from mfjax.models.evaluation import Unpacked
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.quantities import INPUTS, OTHER_FORCE, SLIP_OF, SLOPE, Inputs
from mfjax.models.registry import definition, positions

STRETCHES = 32
"""Standard errors compare this many stretches of neighbouring rows."""

ByName = dict[str, jax.Array]


@dataclass(frozen=True)
class Spec:
    """All that is static in a refit."""

    structure: Structure
    free: tuple[str, ...]
    loss: Loss
    starts: int
    rows: int
    tiles: int

    @property
    def tile(self) -> int:
        """The rows that are evaluated at once."""
        return -(-self.rows // (self.tiles * STRETCHES)) * STRETCHES


class Member(NamedTuple):
    """The arrays of one fit, as the user gave them. Each is a vector."""

    values: jax.Array
    """The tire's coefficients."""
    inputs: ByName
    """An input that is the same in all rows has length 1."""
    measured: ByName
    weight: jax.Array
    bounds: ByName
    """The user's own, each as (low, high)."""


class Rows(NamedTuple):
    """A member's rows, filled up to whole tiles. One that is missing is finite and weighs zero."""

    inputs: ByName
    measured: ByName
    weight: ByName
    """By channel. The weights of all channels add up to 1."""


def rows_of(spec: Spec, member: Member) -> Rows:
    def filled(x: jax.Array) -> jax.Array:
        missing = spec.tiles * spec.tile - spec.rows
        return jnp.pad(jnp.broadcast_to(x, spec.rows), (0, missing), constant_values=jnp.nan)

    given = {name: x if len(x) == 1 else filled(x) for name, x in member.inputs.items()}
    weight = filled(member.weight)
    # A lifted wheel gives no force, whatever its coefficients are.
    is_whole = (weight >= 0) & (weight < jnp.inf) & (given["fz"] > 0)
    for x in given.values():
        is_whole &= jnp.isfinite(x)
    p, inputs = Unpacked(member.values, positions(spec.structure)), {}
    for name, x in given.items():
        usual = INPUTS[name].default
        usual = getattr(p, usual) if isinstance(usual, str) else usual
        inputs[name] = jnp.where(jnp.isfinite(x) if len(x) == 1 else is_whole, x, usual)
    measured = {name: filled(x) for name, x in member.measured.items()}
    present = {name: is_whole & jnp.isfinite(x) for name, x in measured.items()}
    weights = {name: jnp.where(present[name], weight, 0) for name in measured}
    total = JAX.nonzero(sum(x.sum() for x in weights.values()))
    return Rows(
        inputs,
        {name: jnp.where(present[name], x, 0) for name, x in measured.items()},
        {name: x / total for name, x in weights.items()},
    )


def counts(rows: Rows) -> ByName:
    """By channel: the number of rows that count."""
    return {name: jnp.sum(x > 0, dtype=x.dtype) for name, x in rows.weight.items()}


def by_tile(spec: Spec, function: Callable[[Rows], Any], rows: Rows) -> Any:
    """The results of `function` on each tile, stacked."""
    steady = {name: x for name, x in rows.inputs.items() if len(x) == 1}
    varying = rows._replace(inputs={n: x for n, x in rows.inputs.items() if n not in steady})
    tiles = jax.tree.map(lambda x: x.reshape(spec.tiles, spec.tile), varying)
    return map_tiles(lambda tile: function(tile._replace(inputs=tile.inputs | steady)), tiles)


def coefficients(spec: Spec, values: jax.Array, unknowns: Sequence[jax.Array]) -> Coefficients:
    p = Unpacked(values, positions(spec.structure))
    vars(p).update(zip(spec.free, unknowns, strict=True))
    return p


def inputs_of(rows: Rows) -> Inputs:
    return Inputs(**{name: x[0] if len(x) == 1 else x for name, x in rows.inputs.items()})


def error(spec: Spec, p: Coefficients, rows: Rows, channel: str) -> jax.Array:
    """The tire's value less the measured one, in each row."""
    model = definition(spec.structure)
    x = inputs_of(rows)
    if channel in SLOPE and SLIP_OF[OTHER_FORCE[channel]] not in rows.inputs:
        # Without the other slip a force is its pure curve, which is half of the work.
        value = model.shape(p, x, "capped", channel, JAX).force(JAX)
    else:
        value = getattr(model.forces(p, x, "capped", JAX), channel)
    return value - rows.measured[channel]


def errors(spec: Spec, values: jax.Array, point: jax.Array, rows: Rows) -> ByName:
    """By channel: the error in all rows, with the free coefficients at `point`."""

    def of_tile(tile: Rows) -> ByName:
        p = coefficients(spec, values, jnp.unstack(point))
        return {channel: error(spec, p, tile, channel) for channel in tile.measured}

    return jax.tree.map(jnp.ravel, by_tile(spec, of_tile, rows))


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


def shared_by_forces(sizes: ByName) -> ByName:
    """The two forces share the larger of their sizes, so that a newton counts alike in both."""
    forces = {name: sizes[name] for name in SLOPE if name in sizes}
    return sizes | {name: jnp.max(jnp.stack(list(forces.values()))) for name in forces}


def sizes(spec: Spec, rows: Rows) -> ByName:
    own = {name: typical(spec, x, rows.weight[name]) for name, x in rows.measured.items()}
    own = shared_by_forces(own)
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
