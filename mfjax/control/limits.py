"""Keeps a plan within the limits on the inputs and on their rates.

A plan has the shape (inputs, knots). The inputs are linear between the knots, so they keep the
limits wherever the knots do.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.compiler import product
from mfjax.models.backend.maths import Value
from mfjax.vehicle import layout
from mfjax.vehicle.car import GRAVITY, Car
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.suitability import friction_along

_STIFFNESS = 30.0
"""A broken limit is a spring that is this many times as stiff as the cost."""
_MOST_SOLVES, _SHARES = 24, 0.7 ** np.arange(16)
_USABLE_GRIP = 0.8


def usual_torques(model: Vehicle, vx: Value, mu_scale: Value) -> dict[str, jax.Array]:
    """The car's largest torques [N·m], or those that its tires can pass to the road.

    A single-track model has no wheels to lock, so nothing else would keep a plan from asking more.
    """
    car = model.car
    p = model._properties(layout.loads(car, 0.0, 0.0, vx))
    mu = _USABLE_GRIP * jnp.maximum(mu_scale, 0) * friction_along(p)

    def most(front_share: Value, ax: Value) -> jax.Array:
        grip = mu * layout.loads(car, ax, 0.0, vx) * car.wheel_radius
        return jnp.min(grip / jnp.maximum(layout.shared_out(1.0, front_share), 1e-6))

    hard = 0.5 * GRAVITY * jnp.minimum(mu.mean(), 1.0)
    # `fmin` passes over a NaN, which would stay in the plan for good.
    return {
        "max_drive": jnp.fmin(car.max_drive, most(car.front_drive, hard)),
        "max_brake": jnp.fmin(car.max_brake, most(car.front_brake, -hard)),
    }


def powered_torque(car: Car, spin: Value, torque: Value, seconds: Value) -> jax.Array:
    """The drive torque [N·m] that stays within the car's power for the next `seconds`.

    The driven wheels start at `spin` [rad/s], and speed up as fast as `torque` and the power allow.
    """
    gain = seconds / (car.mass * car.wheel_radius**2)
    fastest = jnp.minimum(spin + torque * gain, jnp.sqrt(spin**2 + 2 * car.max_power * gain))
    return car.max_power / jnp.maximum(fastest, 1e-3)


class Limits(NamedTuple):
    """In the units of a plan."""

    low: jax.Array
    high: jax.Array
    """The ends of each knot, as (inputs, knots). Those of the first allow for the last input."""
    change: jax.Array
    """The most by which a knot may differ from the one before it, as (inputs,)."""

    def nearby(self, plan: jax.Array) -> jax.Array:
        """A plan that keeps the limits. Each knot in turn moves as little as it can."""
        knots = [jnp.clip(plan[:, 0], self.low[:, 0], self.high[:, 0])]
        for k in range(1, plan.shape[1]):
            reachable = jnp.clip(plan[:, k], knots[-1] - self.change, knots[-1] + self.change)
            knots.append(jnp.clip(reachable, self.low[:, k], self.high[:, k]))
        return jnp.stack(knots, axis=1)

    def best_change(self, plan: jax.Array, gram: jax.Array, gradient: jax.Array) -> jax.Array:
        """The change that minimises a quadratic cost, and about keeps the limits.

        Cutting the free minimum back would not do, as the other knots must make up for the cut.
        """
        inputs, count = plan.shape
        differences = np.kron(np.eye(inputs), np.diff(np.eye(count), axis=0))
        rows = jnp.asarray(np.vstack([np.eye(plan.size), differences]), plan.dtype)
        change, now = jnp.repeat(self.change, count - 1), product(rows, plan.ravel())
        low = jnp.concatenate([self.low.ravel(), -change]) - now
        high = jnp.concatenate([self.high.ravel(), change]) - now
        springs = _STIFFNESS * product(rows**2, jnp.diag(gram))
        problem = gram, gradient, low, high, springs

        def solve(sides: jax.Array, problem: Any) -> jax.Array:
            gram, gradient, low, high, springs = problem
            pulls = rows.T * (springs * jnp.abs(sides))
            ends = jnp.where(sides == 0, 0, jnp.where(sides < 0, low, high))
            return jnp.linalg.solve(gram + product(pulls, rows), product(pulls, ends) - gradient)

        def search(carry: Any) -> Any:
            """Whole steps could go round in circles, so each stops where the cost is least."""
            (solves, _, sides, step), (gram, gradient, low, high, springs) = carry, fixed
            shares = jnp.asarray(_SHARES, plan.dtype)[:, None]
            trials = (1 - shares) * step + shares * solve(sides, fixed)
            moved = product(trials, rows.T)
            costs = jnp.sum(trials * (product(trials, gram) + 2 * gradient), axis=1)
            best = jnp.argmin(costs + product((moved - jnp.clip(moved, low, high)) ** 2, springs))
            broken = (moved[best] > high).astype(int) - (moved[best] < low)
            return solves + 1, jnp.where(best == 0, sides, 2), broken, trials[best]

        def goes_on(carry: Any) -> jax.Array:
            solves, sides, broken, _ = carry
            return jnp.any(broken != sides) & (solves < _MOST_SOLVES)

        # The loop only finds which limits act, so the derivative is that of its last solve.
        fixed, none = jax.lax.stop_gradient(problem), jnp.zeros(len(rows), int)
        first = jnp.array(0), none + 1, none, jnp.zeros_like(gradient)
        _, _, sides, step = jax.lax.while_loop(goes_on, search, first)
        return with_slope_of(step, solve(sides, problem)).reshape(plan.shape)


@jax.custom_jvp
def with_slope_of(value: jax.Array, twin: jax.Array) -> jax.Array:
    """`value`, with the derivatives of an equal `twin`, which is computed only for those."""
    return value


with_slope_of.defjvp(lambda pair, tangents: (with_slope_of(*pair), tangents[1]))
