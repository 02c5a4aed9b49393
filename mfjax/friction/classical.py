"""Two small estimators: slip-slope recursive least squares, and an extended Kalman filter."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.friction import road
from mfjax.friction.blocks import Block
from mfjax.friction.road import Belief, Residual, Settings
from mfjax.friction.sensors import Sensors
from mfjax.models.backend.compiler import product
from mfjax.models.tire import Tire

_Z90 = 1.645
_LEAST, _MOST = np.log(road.MU_SCALES)


class Gaussian(NamedTuple):
    mean: jax.Array
    covariance: jax.Array


class Kalman:
    """An extended Kalman filter on the logarithms of both scales, with the tire's own curve."""

    _DRIFT = 0.01
    """The variance that each logarithm gains per second."""
    _WIDEST = 0.5

    @classmethod
    def start(cls, s: Settings, dtype: np.dtype) -> Gaussian:
        return Gaussian(jnp.array([-0.5, 0.0], dtype), cls._WIDEST * jnp.eye(2, dtype=dtype))

    @classmethod
    def step(
        cls,
        tire: Tire,
        s: Settings,
        channels: tuple[int, ...],
        state: Gaussian,
        sensors: Sensors,
        block: Block,
        excited: jax.Array,
    ) -> tuple[Gaussian, Residual]:
        (mean, covariance), offset = state, sensors.offset
        has_room = jnp.diag(covariance) < cls._WIDEST
        doubted = jnp.exp(sensors.rise * has_room)
        covariance = jnp.outer(doubted, doubted) * covariance
        covariance += jnp.diag(cls._DRIFT * s.seconds * has_room)
        mu, stretch = (
            jnp.exp(mean[0]),
            jnp.exp(mean[1] - mean[0]) * jnp.array([1.0, 1.02], mean.dtype),
        )
        forces, slopes = (
            mu * x for x in road.expected(tire, road.corrected(block, offset), stretch, 0.0)
        )
        by_stiffness = (forces[:, 1] - forces[:, 0]) / np.log(1.02)
        jacobian = jnp.stack([forces[:, 0] - by_stiffness, by_stiffness], -1)
        of_force, of_slip = road.variances(block, offset, s)
        noise, errors = of_force + slopes[:, 0] ** 2 * of_slip, block.forces - forces[:, 0]
        predicted_variance = jnp.sum(product(jacobian, covariance) * jacobian, -1)
        moved = jnp.zeros_like(mean)
        for c in channels:
            cross_covariance = product(covariance, jacobian[c])
            gain = jnp.where(
                excited & (block.counts[c] > 0),
                cross_covariance / (product(jacobian[c], cross_covariance) + noise[c]),
                0,
            )
            moved += gain * (errors[c] - product(jacobian[c], moved))
            covariance -= jnp.outer(gain, cross_covariance)
        mean = jnp.clip(
            mean + jnp.clip(moved, -0.5, 0.5),
            _LEAST,
            jnp.array([_MOST + jnp.log(s.unit), 1.5], mean.dtype),
        )
        residual = Residual(errors[:2], slopes[:2, 0], predicted_variance[:2])
        return Gaussian(mean, covariance), residual

    @staticmethod
    def belief(s: Settings, state: Gaussian) -> Belief:
        mu, half = state.mean[0], _Z90 * jnp.sqrt(jnp.maximum(state.covariance[0, 0], 0))
        return Belief(mu - half, mu, mu + half, state.mean[1])


class SlipSlope:
    """Recursive least squares on one scale for the whole curve, so the slope gives the friction."""

    _MEMORY = 2.0
    """The filter forgets over this many seconds of excitation."""
    _LAW_ERROR = 0.25
    """The error in the logarithm of friction, as roads of one friction differ in their slopes."""

    _WIDEST = 0.25

    @classmethod
    def start(cls, s: Settings, dtype: np.dtype) -> Gaussian:
        return Gaussian(jnp.asarray(0.7, dtype), jnp.asarray(cls._WIDEST, dtype))

    @classmethod
    def step(
        cls,
        tire: Tire,
        s: Settings,
        channels: tuple[int, ...],
        state: Gaussian,
        sensors: Sensors,
        block: Block,
        excited: jax.Array,
    ) -> tuple[Gaussian, Residual]:
        (scale, variance), offset = state, sensors.offset
        forces, slopes = road.expected(
            tire, road.corrected(block, offset), jnp.ones_like(scale), 0.0
        )
        of_force, of_slip = road.variances(block, offset, s)
        noise, errors = of_force + (scale * slopes) ** 2 * of_slip, block.forces - scale * forces
        weights = jnp.where(excited & (block.counts > 0), 1 / noise, 0)[:2]
        remembered = (1 - excited * s.seconds / cls._MEMORY) / variance
        remembered *= jnp.exp(-2 * sensors.rise * (variance < cls._WIDEST))
        information = remembered + product(weights, forces[:2] ** 2)
        change = product(weights, (forces * errors)[:2]) / information
        moved = jnp.clip(scale + change, road.MU_SCALES[0], road.MU_SCALES[1] * s.unit)
        residual = Residual(errors[:2], scale * slopes[:2], variance * forces[:2] ** 2)
        return Gaussian(moved, 1 / information), residual

    @classmethod
    def belief(cls, s: Settings, state: Gaussian) -> Belief:
        mu = jnp.log(state.mean)
        half = _Z90 * jnp.sqrt(state.covariance / state.mean**2 + cls._LAW_ERROR**2)
        return Belief(mu - half, mu, mu + half, mu)
