"""The gradient of a likelihood by the friction of each tire, as a sampler asks for it."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import mfjax
from benchmarks import report

TIRES, EACH = 200, 100
TIRE = mfjax.example_tire()


def rows() -> tuple[np.ndarray, ...]:
    """Each row's tire, load, slip angle and measured Fy."""
    random = np.random.default_rng(0)
    owner = np.repeat(np.arange(TIRES), EACH)
    fz, alpha = random.uniform((2000, -0.2), (6000, 0.2), (len(owner), 2)).T
    truth = TIRE.replace(PDY1=random.uniform(0.8, 1.2, TIRES)[owner])
    return owner, fz, alpha, truth.forces(fz, alpha=alpha).fy + random.normal(0, 40, len(fz))


def _indexed(theta: jax.Array, owner: jax.Array, fz: jax.Array, alpha: jax.Array) -> jax.Array:
    return TIRE.replace(PDY1=theta[owner]).forces(fz, alpha=alpha).fy


def _mapped(theta: jax.Array, _: jax.Array, fz: jax.Array, alpha: jax.Array) -> jax.Array:
    def of_one(friction: jax.Array, fz: jax.Array, alpha: jax.Array) -> jax.Array:
        return TIRE.replace(PDY1=friction).forces(fz, alpha=alpha).fy

    return jax.vmap(of_one)(theta, fz.reshape(TIRES, -1), alpha.reshape(TIRES, -1)).ravel()


def _by_hand(theta: jax.Array, owner: jax.Array, fz: jax.Array, alpha: jax.Array) -> jax.Array:
    """Only the terms that act without camber, at the nominal pressure."""
    p, df = TIRE, fz / TIRE.FNOMIN - 1
    D, x = (theta[owner] + p.PDY2 * df) * fz, alpha + p.PHY1 + p.PHY2 * df
    K = p.PKY1 * p.FNOMIN * jnp.sin(p.PKY4 * jnp.arctan(fz / (p.PKY2 * p.FNOMIN)))
    E, Bx = (p.PEY1 + p.PEY2 * df) * (1 - p.PEY3 * jnp.sign(x)), K / (p.PCY1 * D) * x
    curve = jnp.sin(p.PCY1 * jnp.arctan(Bx - E * (Bx - jnp.arctan(Bx))))
    return D * curve + fz * (p.PVY1 + p.PVY2 * df)


def run() -> Iterator[report.Row]:
    *given, fy = jax.device_put(rows())
    calls = [
        partial(
            jax.jit(jax.grad(lambda *x, model=model: jnp.sum((model(*x[:-1]) - x[-1]) ** 2))),
            *(jnp.ones(TIRES), *given, fy),
        )
        for model in (_indexed, _mapped, _by_hand)
    ]
    (first, slopes), *others = map(report.timed, calls)
    ours, *theirs = report.in_turns(calls, 200)
    work = f"Gradient of `replace(PDY1=theta[id])`, {TIRES} tires in {len(fy):,} rows"
    for name, seconds, (_, other) in zip(("`vmap`", "by hand"), theirs, others, strict=True):
        notes = f"the slopes agree to {np.abs(slopes - other).max() / np.abs(other).max():.0e}"
        yield report.Row(work, ours, name, seconds, first, notes)
