"""Model predictive path integral control (Williams, Aldrich and Theodorou, 2017)."""

from typing import Any

import jax
import jax.numpy as jnp

from mfjax.control.inputs import Model
from mfjax.control.limits import Limits
from mfjax.control.planner import Cost, Planner, Situation


@jax.tree_util.register_pytree_node_class
class MPPI(Planner):
    """A controller that averages random plans, with more weight on the cheaper ones.

    The method is model predictive path integral control. Its cost may have steps and kinks. The
    controller is a pytree, and `init` and `step` are pure.
    """

    def __init__(
        self,
        model: Model,
        cost: Cost,
        *,
        samples: int = 1024,
        noise: float = 0.1,
        temperature: float = 0.5,
        **options: Any,
    ) -> None:
        """Set up a controller that plans the inputs of a model.

        Args:
            model: The model with which the controller predicts, as for `GaussNewton`.
            cost: A function as for `GaussNewton`. For a cost `c` that is no sum of squares, return
                `(jnp.sqrt(c),)`, after adding a constant if `c` can be negative.
            samples: The number of random plans in each iteration.
            noise: Their standard deviation at each knot, in units of `steer_scale`,
                `acceleration_scale` and the `scale` of each `Input`.
            temperature: A plan that costs this much more than another has 1/e of its weight.
            **options: The other keywords of `GaussNewton`, of which `dt` is needed.
        """
        super().__init__(model, cost, **options)
        self._form = self._form._replace(samples=samples)
        self._take(noise=noise, temperature=temperature)

    def _improved(
        self, plan: jax.Array, key: jax.Array, limits: Limits, now: Situation
    ) -> tuple[jax.Array, jax.Array]:
        moves = jax.random.normal(key, (self._form.samples, *plan.shape), plan.dtype)
        plans = jax.vmap(limits.nearby)(plan + self._numbers["noise"] * moves)
        costs = jax.vmap(lambda x: self._cost(x, now))(plans)
        weights = jax.nn.softmax(-costs / self._numbers["temperature"])
        mean = jnp.tensordot(weights, plans, 1, precision="highest")
        return limits.nearby(mean), jnp.sum(weights * jnp.where(weights == 0, 0, costs))
