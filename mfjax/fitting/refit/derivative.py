"""How a member's optimum moves with its data, weights, bounds and held coefficients.

At the optimum θ the cost's gradient g(θ, data) is zero, so dθ = −H⁻¹·dg with H = ∂g/∂θ. With noise,
JᵀJ is only roughly H, so H is the true Hessian. A coefficient on its bound moves with that bound.
"""

import jax
import jax.numpy as jnp

from mfjax.fitting.refit import cost, problem
from mfjax.fitting.refit.bounds import box_of
from mfjax.fitting.refit.problem import Member, Spec
from mfjax.fitting.refit.search import Optimum, Status


def tangent(spec: Spec, member: Member, change: Member, optimum: Optimum) -> jax.Array:
    """The change of the optimum's point that follows from this change of the member."""
    found = optimum.status <= Status.STEP_LIMIT
    # Selecting the change keeps a failed member's NaN from the arrays that it shares with others.
    safe = jax.tree.map(lambda x: jnp.where(found, x, 0), change)
    hessian = jax.jacfwd(_gradient, argnums=1)(spec, optimum.point, member)
    curvature = jnp.abs(jnp.diag(hessian))
    # A coefficient that has no effect on these rows keeps its starting value.
    free = found & (optimum.side == 0) & (curvature > 0)

    def bound_or_start(member: Member) -> jax.Array:
        box = box_of(spec, member)
        return jnp.select([optimum.side < 0, optimum.side > 0], [box.low, box.high], box.start)

    held = jnp.where(free, 0, jax.jvp(bound_or_start, (member,), (safe,))[1])
    _, pushed = jax.jvp(lambda *x: _gradient(spec, *x), (optimum.point, member), (held, safe))
    unit = jnp.where(free, jax.lax.rsqrt(jnp.where(free, curvature, 1)), 0)
    scaled = jnp.where(free & free[:, None], hessian * unit * unit[:, None], 0)
    ridge = jnp.where(free, jnp.finfo(unit.dtype).eps, 1)
    inverse = jnp.linalg.inv(scaled + jnp.diag(ridge))
    moved = held - unit * jnp.sum(inverse * jnp.where(free, unit * pushed, 0), axis=1)
    _, kept = jax.jvp(lambda x: box_of(spec, x).start, (member,), (change,))
    return jnp.where(found, moved, kept)


def _gradient(spec: Spec, point: jax.Array, member: Member) -> jax.Array:
    """The cost's gradient, under the thresholds that the errors at this very point set."""
    rows = problem.rows_of(spec, member)
    errors, pull_back = jax.vjp(lambda x: problem.errors(spec, member.values, x, rows), point)
    scales = cost.scales_for(spec, rows, errors)

    def total(errors: problem.ByName) -> jax.Array:
        losses = (
            rows.weight[n] * cost.residual(spec, scales, n, x) ** 2 for n, x in errors.items()
        )
        return jnp.sum(sum(losses))

    return pull_back(jax.grad(total)(errors))[0]
