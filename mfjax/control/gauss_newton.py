"""Predictive control by Gauss-Newton steps on the derivatives of a rollout."""

import jax
import jax.numpy as jnp

from mfjax.control.limits import Limits, with_slope_of
from mfjax.control.planner import Planner, Situation
from mfjax.models.backend.compiler import product

_LENGTHS = (1.0, 0.5, 0.2, 0.05, 0.0)
_RIDGE = 1e-6
"""This share of the largest curvature keeps a knot in place if the cost does not depend on it."""


@jax.tree_util.register_pytree_node_class
class GaussNewton(Planner):
    """A predictive controller that follows the derivatives of its cost, which must be smooth.

    Each iteration solves the linearised problem within the limits, and takes the best of five step
    lengths. The controller is a pytree, and `init` and `step` are pure. `jax.grad` goes through
    `step`, by its arguments, the model's leaves and the controller's numbers.

    Examples:
        >>> model = mfjax.vehicle.SingleTrack(mfjax.example_tire())
        >>> def cost(state, controls, time, lane):
        ...     return (state.y - lane) / 0.3, state.vy, (state.vx - 20) / 3
        >>> controller = mfjax.control.GaussNewton(model, cost, dt=0.02)
        >>> memory, controls = controller.step(controller.init(), model.init(20.0), 3.5)
    """

    def _improved(
        self, plan: jax.Array, key: jax.Array, limits: Limits, now: Situation
    ) -> tuple[jax.Array, jax.Array]:
        def errors_twice(plan: jax.Array) -> tuple[jax.Array, jax.Array]:
            errors = self._errors(plan, now)
            return errors, errors

        slopes, errors = jax.jacfwd(errors_twice, has_aux=True)(plan)
        slopes = slopes.reshape(len(errors), -1)
        gram = product(slopes.T, slopes)
        gram += _RIDGE * jnp.diag(gram).max() * jnp.eye(len(gram))
        change = limits.best_change(plan, gram, product(slopes.T, errors))
        change = jnp.where(jnp.isfinite(change), change, 0)
        plans = jax.vmap(lambda length: limits.nearby(plan + length * change))(jnp.array(_LENGTHS))
        costs = jax.lax.stop_gradient(jax.vmap(lambda x: self._cost(x, now))(plans))
        # At an optimum the costs differ by rounding alone. The longest step is then taken, because
        # only its derivative says how the optimum moves.
        eps = jnp.finfo(costs.dtype).eps
        best = jnp.argmax(costs <= costs.min() * (1 + eps**0.5) + eps)
        return plans[best], with_slope_of(costs[best], self._cost(plans[best], now))
