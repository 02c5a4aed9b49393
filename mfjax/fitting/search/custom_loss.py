"""Continues a stage's search under the user's own loss, with an optax optimiser."""

import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.lsq.losses import Loss
from mfjax.fitting.search.equation import IMPLAUSIBILITY, MEASURED, Equation
from mfjax.fitting.search.expectations import pair_residuals
from mfjax.fitting.search.stage_search import StageSearch
from mfjax.models.backend.maths import JAX

_UNIT = 0.05
"""A step of 1 moves the curves by this share of the peak, and such an error costs 1."""
_RIDGE, _BOUND_PENALTY = 1e-3, 10.0


def best(search: StageSearch, starts: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """The best point that the optimiser passes from any of these starts.

    The unknowns are whitened by `gram`, the JᵀJ of least squares. In the coefficients themselves,
    a first-order method would crawl.
    """
    stage, loss, expected = search.stage, search.loss, search.weighting.penalties()
    lower, upper = stage.vectors.low, stage.vectors.high
    whitening = _UNIT * np.linalg.inv(np.linalg.cholesky(gram + _RIDGE * np.eye(len(gram)))).T
    box = (starts - lower) / np.where(upper > lower, upper - lower, np.inf)
    weight = stage.weight / stage.weight.sum()
    if np.ptp(weight) > 0:
        require_by_row(loss, "weights")
    with jax.enable_x64(True):
        size = _size(loss, stage.target, weight, search.peak)
        table = np.hstack([stage.table, search.probes, expected.table])
        codes = np.repeat([MEASURED, IMPLAUSIBILITY], [len(weight), search.probes.shape[1]])
        rows = table, np.append(codes, expected.figure), weight, expected.gain, expected.is_limit
        problem = (lower, upper - lower, whitening, stage.constants, *rows)
        costs, points = _program(stage.equation, loss)(box, *problem, size, search.probe_weight)
    if not np.isfinite(costs).any():
        raise InputError(f"the loss is not finite at any start of {stage.name}")
    return np.minimum(np.asarray(points)[np.argmin(costs)], upper)


def require_by_row(loss: Loss, need: str) -> None:
    """Refuse a loss that gives one number for all rows, since that leaves no way to weigh them."""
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

    optimizer = loss.optimizer or optax.adam(optax.cosine_decay_schedule(0.02, loss.steps))

    def descend(start: jax.Array, *problem: Any) -> tuple[jax.Array, jax.Array]:
        lower, width, whitening, constants, table, codes, weight, *rest = problem
        gain, is_limit, size, probe_weight = rest
        edges = len(weight), len(codes) - len(gain)

        def point(z: jax.Array) -> tuple[jax.Array, jax.Array]:
            box = start + jnp.sum(whitening * z, axis=1)
            inside = jnp.clip(box, 0.0, 1.0)
            return lower + width * inside, box - inside

        def cost(z: jax.Array) -> jax.Array:
            unknowns, outside = point(z)
            prediction = equation.at(jnp.unstack(unknowns), constants, table[:-1], JAX)
            predicted, shortfall, figures = jnp.split(prediction.select(codes, JAX), edges)
            violations = pair_residuals(figures - table[-1, edges[1] :], gain, is_limit)
            penalty = (jnp.sum((probe_weight * shortfall) ** 2) + jnp.sum(violations**2)) / _UNIT**2
            penalty += _BOUND_PENALTY * jnp.sum(outside**2)
            return _mean(loss, predicted, table[-1, : edges[0]], weight) / size + penalty

        z, least = minimise(cost, jnp.zeros_like(start), optimizer, loss.steps + 1)
        return least, point(z)[0]

    return jax.jit(lambda starts, *rest: jax.lax.map(lambda x: descend(x, *rest), starts))


def minimise(
    cost: Callable[[Any], jax.Array], start: Any, optimizer: Any, steps: int
) -> tuple[Any, jax.Array]:
    """The best of the `steps` pytrees that the optimiser visits, and its cost."""
    import optax

    optimizer = optax.with_extra_args_support(optimizer)

    def step(_: jax.Array, carry: tuple[Any, ...]) -> tuple[Any, ...]:
        point, state, best, least = carry
        value, grad = jax.value_and_grad(cost)(point)
        best = jax.tree.map(partial(jnp.where, value < least), point, best)
        change, state = optimizer.update(grad, state, point, value=value, grad=grad, value_fn=cost)
        return optax.apply_updates(point, change), state, best, jnp.fmin(value, least)

    return jax.lax.fori_loop(0, steps, step, (start, optimizer.init(start), start, jnp.inf))[2:]
