"""What a known tire would give on an unknown road, and how well a block agrees with that."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mfjax.friction.blocks import Block
from mfjax.models.backend.maths import Value
from mfjax.models.tire import Tire

MU_SCALES = (0.035, 2.0)
"""The range of friction that the estimators consider, as multiples of `Settings.unit`."""
FORGETTING = 0.16
"""The rate at which the grid's weights return to the prior, per second of excitation."""
_GATE = 4.0
_TYPICAL_TRAIL = 0.01
_MODEL_ERROR_OF_MZ = 5.0
"""The model's error in Mz, as a multiple of its error in the forces."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Settings:
    force_noise: Value
    moment_noise: Value
    slip_noise: Value
    slip_offset: Value
    model_error: Value
    jump_rate: Value
    seconds: Value
    """The length of one block [s]."""
    unit: Value = 1.0
    """The `mu_scale` of a good road: 1, or more if the tire was measured on a slippery one."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Offset:
    """What the sensors add to the slip ratio and the slip angle."""

    mean: jax.Array
    variance: jax.Array


class Belief(NamedTuple):
    """The logarithms of the two scales."""

    low: jax.Array
    mu_scale: jax.Array
    high: jax.Array
    stiffness_scale: jax.Array


class Residual(NamedTuple):
    """By how much a method's prediction missed Fx and Fy, each of shape (2,)."""

    error: jax.Array
    slope: jax.Array
    """The predicted slope of each force along its own slip."""
    variance: jax.Array
    """The variance of the prediction, as the road is not known."""


class Expected(NamedTuple):
    """Fx, Fy and Mz along the first axis, at `mu_scale` = 1."""

    forces: jax.Array
    slopes: jax.Array
    """The slope of each along its own slip."""


def expected(tire: Tire, point: jax.Array, stretch: jax.Array, bend: jax.Array | float) -> Expected:
    """The tire with its slips times `stretch`, and times (1 + normalised slip) ** `bend`.

    A negative `bend` rounds the curve's knee as loose surfaces do, and keeps its slope and peak.
    """
    fz, kappa, alpha, gamma = point
    p = tire.properties(fz)
    per_slip = (
        p.slip_stiffness / (fz * jnp.maximum(jnp.abs(p.mu_x), 1e-3)),
        p.cornering_stiffness / (fz * jnp.maximum(jnp.abs(p.mu_y), 1e-3)),
    )
    # The slopes are differences across the three points, which costs less than compiling them.
    step = 0.02 / (
        jnp.maximum(jnp.abs(per_slip[0]), jnp.abs(per_slip[1])) * stretch
    ) + 0 * jnp.asarray(bend)
    k, a = (
        slip + jnp.stack([0 * step, *steps])
        for slip, steps in ((kappa, (step, 0 * step)), (alpha, (0 * step, step)))
    )
    by = stretch * (1 + stretch * jnp.hypot(k * per_slip[0], a * per_slip[1])) ** bend
    f = tire.forces(fz, k, a, gamma, stiffness_scale=by)
    slopes = jnp.stack([f.fx[1] - f.fx[0], f.fy[2] - f.fy[0], f.mz[2] - f.mz[0]]) / step
    return Expected(jnp.stack([f.fx[0], f.fy[0], f.mz[0]]), slopes)


def corrected(block: Block, offset: Offset) -> jax.Array:
    return block.point.at[1:3].add(-offset.mean)


def variances(block: Block, offset: Offset, s: Settings) -> tuple[jax.Array, jax.Array]:
    """For Fx, Fy and Mz: the variance of the mean force with the model's error, and of its slip."""
    counts = jnp.maximum(block.counts, 1)
    noise = jnp.stack([s.force_noise, s.force_noise, s.moment_noise])
    size = jnp.abs(block.forces)
    whole = jnp.hypot(size[0], size[1])
    moment = _MODEL_ERROR_OF_MZ * (size[2] + _TYPICAL_TRAIL * whole)
    # One force's error follows the whole force, as the two share the grip.
    sizes = jnp.stack([whole, whole, moment])
    slip = s.slip_noise**2 / counts + offset.variance[jnp.array([0, 1, 1])]
    return noise**2 / counts + (s.model_error * sizes) ** 2, slip


def is_excited(tire: Tire, block: Block, offset: Offset, s: Settings) -> jax.Array:
    """Whether a force or a slip stands out from the noise. Learning from noise alone misleads."""
    counts, point = jnp.maximum(block.counts[:2], 1), corrected(block, offset)
    # The tire's own shifts and camber thrust are no excitation.
    resting = tire.forces(point[0], gamma=point[3])
    floor = jnp.abs(jnp.stack([resting.fx, resting.fy]))
    forces = jnp.abs(block.forces[:2]) > floor + _GATE * s.force_noise / jnp.sqrt(counts)
    slips = point[1:3] ** 2 > _GATE**2 * (s.slip_noise**2 / counts + offset.variance)
    return ((forces | slips) & (block.counts[:2] > 0)).any()
