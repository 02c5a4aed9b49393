"""A Gauss-Newton loop typed by hand in JAX, and the batching that the JAX peers share."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.peers import lateral

STEPS = 5
"""Nearly all of the benchmark's tires reach the least cost in these steps, and few need more."""

Solver = Callable[[lateral.Rows, jax.Array, jax.Array], jax.Array]


def gauss_newton(
    rows: lateral.Rows, start: jax.Array, fy: jax.Array, *, reverse: bool
) -> jax.Array:
    """Fit one tire. `reverse` takes the gradient of each row, in place of `jacfwd`."""
    model = partial(lateral.force, jnp)

    def step(_: int, point: jax.Array) -> jax.Array:
        if reverse:
            fitted, jacobian = jax.vmap(jax.value_and_grad(model), (None, 0))(point, rows)
        else:
            jacobian, fitted = jax.jacfwd(lambda x: (model(x, rows),) * 2, has_aux=True)(point)
        factor = jax.scipy.linalg.cho_factor(jacobian.T @ jacobian)
        return point - jax.scipy.linalg.cho_solve(factor, jacobian.T @ (fitted - fy))

    return jax.lax.fori_loop(0, STEPS, step, start)


def batched(
    solver: Solver, rows: lateral.Rows, start: np.ndarray, block: int
) -> Callable[[np.ndarray], np.ndarray]:
    """A function that fits each row of an array in float32, under `vmap` in blocks of tires.

    XLA keeps most of a loop on one core, so on a CPU each core gets a thread that takes blocks in
    turn. All blocks have one size, so there is one program to compile.
    """
    on_cpu = jax.default_backend() == "cpu"
    solve = partial(solver, jax.tree.map(jnp.float32, rows), jnp.float32(start))

    @jax.jit
    def program(measured: jax.Array) -> jax.Array:
        with jax.default_matmul_precision("highest"):
            return jax.vmap(solve)(measured)

    def fit(measured: np.ndarray) -> np.ndarray:
        padded = np.pad(np.float32(measured), ((0, -len(measured) % block), (0, 0)), "edge")
        first, *rest = padded.reshape(-1, block, padded.shape[1])
        ends = [program(first)]
        with ThreadPoolExecutor(os.cpu_count() if on_cpu else 1) as pool:
            ends += pool.map(lambda own: np.asarray(program(own)), rest)
        return np.concatenate(ends)[: len(measured)]

    return fit
