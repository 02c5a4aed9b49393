"""Carries a stage's finalists on under the user's own loss, with an optax optimiser."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.expectations import IMPLAUSIBILITY, MEASURED, Pairs, missed
from mfjax.fitting.losses import Loss
from mfjax.fitting.stage import Equation, Stage
from mfjax.models.elementwise import JAX

_UNIT = 0.05
"""A step of 1 moves the curves by this share of the peak, and such an error costs 1."""
_RIDGE, _WALL = 1e-3, 10.0


def best(
    stage: Stage,
    loss: Loss,
    starts: np.ndarray,
    gram: np.ndarray,
    probes: np.ndarray,
    penalty: float,
    pairs: Pairs,
    peak: float,
) -> np.ndarray:
    """The best point that any start passes.

    The optimiser works in the coordinates in which least squares would be round, as `gram` tells.
    In the coefficients themselves, a first-order method would crawl.
    """
    lower, upper = stage.vector("low"), stage.vector("high")
    steer = _UNIT * np.linalg.inv(np.linalg.cholesky(gram + _RIDGE * np.eye(len(gram)))).T
    box = (starts - lower) / np.where(upper > lower, upper - lower, np.inf)
    weight = stage.weight / stage.weight.sum()
    if np.ptp(weight) > 0:
        require_by_row(loss, "weights")
    with jax.enable_x64(True):
        size = _size(loss, stage.target, weight, peak)
        table = np.hstack([stage.table, probes, pairs.table])
        kinds = np.repeat([MEASURED, IMPLAUSIBILITY], [len(weight), probes.shape[1]])
        rows = table, np.append(kinds, pairs.figure), weight, pairs.gain, pairs.limit
        problem = (lower, upper - lower, steer, stage.constants, *rows)
        costs, points = _program(stage.equation, loss)(box, *problem, size, penalty)
    if not np.isfinite(costs).any():
        raise InputError(f"the loss is not finite at any start of {stage.name}")
    return np.minimum(np.asarray(points)[np.argmin(costs)], upper)


def require_by_row(loss: Loss, need: str) -> None:
    """One number for all rows leaves no way to weigh them."""
    if loss.own is not None and not _evaluated(loss, jnp.ones(8), jnp.zeros(8)).shape:
        raise InputError(f"for {need}, the loss must give a value for each row, not their mean")


def _evaluated(loss: Loss, predicted: Any, measured: Any) -> jax.Array:
    assert loss.own is not None
    try:
        return jnp.asarray(loss.own(predicted, measured))
    except TypeError as error:
        raise InputError(
            "a loss takes (predicted, measured), and is written in jax.numpy without `if`; this "
            f"one gave: {str(error).splitlines()[0]}"
        ) from error


def _mean(loss: Loss, predicted: Any, measured: Any, weight: Any) -> jax.Array:
    values = _evaluated(loss, predicted, measured)
    if values.shape not in ((), weight.shape):
        raise InputError(f"a loss gives one number, or one for each row, not shape {values.shape}")
    return jnp.sum(values * weight)


def _size(loss: Loss, target: np.ndarray, weight: np.ndarray, peak: float) -> float:
    error = _UNIT * peak * (-1.0) ** np.arange(len(target))
    off, on = (
        _mean(loss, jnp.asarray(target + x), jnp.asarray(target), weight) for x in (error, 0)
    )
    if not 0 < off - on < np.inf:
        raise InputError("a loss must be finite, and grow as predicted and measured values part")
    return float(off - on)


@functools.lru_cache(maxsize=32)
def _program(equation: Equation, loss: Loss) -> Callable[..., tuple[jax.Array, jax.Array]]:
    import optax

    optimizer = optax.with_extra_args_support(
        loss.optimizer or optax.adam(optax.cosine_decay_schedule(0.02, loss.steps))
    )

    def descend(start: jax.Array, *problem: Any) -> tuple[jax.Array, jax.Array]:
        lower, width, steer, constants, table, figure, weight, gain, limit, size, penalty = problem
        edges = len(weight), len(figure) - len(gain)

        def point(z: jax.Array) -> tuple[jax.Array, jax.Array]:
            box = start + jnp.sum(steer * z, axis=1)
            inside = jnp.clip(box, 0.0, 1.0)
            return lower + width * inside, box - inside

        def cost(z: jax.Array) -> jax.Array:
            unknowns, outside = point(z)
            outcome = equation.at(jnp.unstack(unknowns), constants, table[:-1], JAX)
            predicted, short, figures = jnp.split(outcome.asked(figure, JAX), edges)
            misses = missed(figures - table[-1, edges[1] :], gain, limit)
            walls = (jnp.sum((penalty * short) ** 2) + jnp.sum(misses**2)) / _UNIT**2
            walls += _WALL * jnp.sum(outside**2)
            return _mean(loss, predicted, table[-1, : edges[0]], weight) / size + walls

        def step(_: jax.Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
            z, state, least, kept = carry
            value, grad = jax.value_and_grad(cost)(z)
            change, state = optimizer.update(grad, state, z, value=value, grad=grad, value_fn=cost)
            return z + change, state, jnp.fmin(value, least), jnp.where(value < least, z, kept)

        zero = jnp.zeros_like(start)
        first = (zero, optimizer.init(zero), jnp.inf, zero)
        least, kept = jax.lax.fori_loop(0, loss.steps + 1, step, first)[2:]
        return least, point(kept)[0]

    return jax.jit(lambda starts, *rest: jax.lax.map(lambda x: descend(x, *rest), starts))
