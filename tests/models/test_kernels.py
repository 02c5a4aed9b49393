"""A function in kernels must behave as the plain function does, under every transformation."""

import re
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mfjax.models.backend import arranging
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import JAX

pytestmark = pytest.mark.both_versions
X, W = np.random.default_rng(0).uniform(0.2, 1, (2, 5, 8))


def plain(x, w):
    y = x
    for _ in range(12):
        y = JAX.sin(w * JAX.atan(y)) + jnp.where(y > 0.5, y, y * y) / (1 + w.sum())
    return {"y": y, "top": y.max(), "count": (y > 0.9).sum(), "same": x, "fixed": 2.0}


def with_libraries(x, w):
    y = plain(x, w)["y"]
    matrix = jnp.outer(y, y) @ jnp.outer(w, w) + 900 * jnp.eye(8)
    y = jnp.sort(jnp.linalg.solve(matrix, y)).at[jnp.array([1, 1])].add(x[:2])
    return plain(jax.lax.scan(lambda total, z: (total + z, total), y[0], y)[1], w)


def total(function):
    return lambda x, w: (lambda out: jnp.sum(out["y"] ** 2) + out["top"])(function(x, w))


TRANSFORMATIONS = {
    "none": lambda f: f(X[0], W[0]),
    "vmap": lambda f: jax.vmap(f, (1, None))(X.T, W[0]),
    "a large batch": lambda f: jax.vmap(f, (None, 0))(X[0], np.tile(W, (200, 1))),
    "jacfwd": lambda f: jax.jacfwd(lambda x: f(x, W[0])["y"])(X[0]),
    "grad": lambda f: jax.grad(total(f), (0, 1))(X[0], W[0]),
    "grad of vmap": lambda f: jax.grad(lambda w: jax.vmap(total(f), (0, None))(X, w).sum())(W[0]),
    "hessian": lambda f: jax.hessian(total(f))(X[0], W[0]),
    "grad of jvp": lambda f: jax.grad(lambda w: jax.jvp(total(f), (X[0], w), (w, w))[1])(W[0]),
    "grad of scan": lambda f: jax.grad(
        lambda w: jax.lax.scan(lambda x, _: (f(x, w)["y"], None), X[0], length=3)[0].sum()
    )(W[0]),
}


@pytest.mark.parametrize("function", [plain, with_libraries])
@pytest.mark.parametrize("name", TRANSFORMATIONS)
def test_it_agrees_with_the_plain_function(name, function):
    with jax.enable_x64():
        work = TRANSFORMATIONS[name]
        found = jax.jit(lambda: work(lambda *x: in_kernels(partial(function, *x))))()
        expected = jax.jit(partial(work, function))()
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-9, atol=1e-13), found, expected)


def test_a_merged_kernel_reads_every_argument():
    """XLA aborts otherwise, though only for some placements of the buffers."""

    def function(x, idle):
        return plain(jnp.where(jnp.ones(8, bool), x, idle), x)["y"] * W[1]

    program = jax.jit(lambda *x: in_kernels(partial(function, *x))).lower(X[0], W[0]).compile()
    np.testing.assert_allclose(program(X[0], W[0]), function(X[0], W[0]), rtol=1e-5)
    text = program.as_text()
    bodies = re.findall(r'to_apply=(%[\w.]+), frontend_attributes={inlineable="false"', text)
    assert bool(bodies) == (arranging._MERGES and jax.default_backend() == "cpu")
    for name in bodies:
        body = text.partition(f"\n{name} ")[2].partition("\n}")[0]
        arguments = re.findall(r"(%[\w.]+) = \S+ parameter", body)
        assert len(arguments) == 3
        assert all(re.search(re.escape(x) + "[,)]", body) for x in arguments)


def test_a_stored_value_may_be_infinite_or_missing():
    x = np.array([np.inf, -np.inf, np.nan, -0.0, 3.0], np.float32)
    assert np.asarray(jax.jit(JAX.stored)(x)).tobytes() == x.tobytes()


def test_a_function_keeps_its_effects():
    heard = []
    jax.jit(lambda x: in_kernels(partial(jax.debug.callback, heard.append, x)))(2.0)
    jax.effects_barrier()
    assert heard == [2.0]


def test_a_rule_of_the_users_own_is_followed():
    @jax.custom_vjp
    def clipped(x):
        return x

    clipped.defvjp(lambda x: (x, None), lambda _, slope: (jnp.clip(slope, -1, 1),))
    slope = jax.jit(jax.grad(lambda x: in_kernels(lambda: 5 * clipped(x))))(2.0)
    assert slope == 1
