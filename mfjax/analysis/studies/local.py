"""Local sensitivity: derivatives and elasticities by every coefficient."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from mfjax.analysis.studies import outputs
from mfjax.analysis.studies.outputs import Output
from mfjax.errors import InputError
from mfjax.models.arguments import unseen
from mfjax.models.backend.programs import program
from mfjax.models.registry import positions
from mfjax.models.tire import Tire


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Local:
    """The result of `local`. Every array has the shape of the output.

    Attributes:
        value: The output, in its SI unit.
        derivative: By coefficient: the derivative, in the output's unit over the coefficient's.
        elasticity: By coefficient: the output's change in per cent for 1 % more. It is 0 for a zero
            output.
        ranking: The coefficients by the RMS of value times derivative, with the largest first.
    """

    value: np.ndarray
    derivative: dict[str, np.ndarray] = field(repr=False)
    elasticity: dict[str, np.ndarray] = field(repr=False)
    ranking: tuple[str, ...] = field(metadata={"static": True})


def local(
    tire: Tire | Any,
    output: Output = "peak_mu",
    *,
    names: Iterable[str] | None = None,
    **inputs: Any,
) -> Local:
    """Exact derivatives of an output by the coefficients, ranked. It works in float64.

    Args:
        tire: One tire of any model, or one vehicle.
        output: A JAX function of it, or for a tire a name. The names are "fx" to "my", the
            fields of `Tire.properties`, and these figures of a curve: "peak_mu", "peak_slip",
            "peak_force", "mu_slope" (dμ/dFz), "grip", "grip_slope" and "stiffness".
        names: The coefficients to study. By default all are. Those of a vehicle are named as in
            "tire.PDY2", "front_tire.PDY2", "rear_tire.PDY2" and "car.mass".
        **inputs: The inputs of `Tire.forces`, in SI units. The load is the nominal one by default.
            Arrays broadcast, and give the output its shape. The figures of a curve also take
            `channel` and `side`, and the grip takes `within`, as `trend` does.

    Returns:
        A `Local`.
    """
    function, given = outputs.resolve(tire, output, inputs)
    values = tire._named([names] if isinstance(names, str) else names)
    if not values:
        raise InputError("the list of coefficients is empty")
    with jax.enable_x64(True):
        if isinstance(tire, Tire):
            places, keys, point = positions(tire._structure), None, tire._values
        else:
            places, keys = {name: i for i, name in enumerate(values)}, tuple(values)
            point = np.array(list(values.values()), float)
        slopes, value = map(np.asarray, _jacobian(function, keys, *unseen((point, tire, given))))
    if not np.isfinite(value).all():
        raise InputError(f"the output is not finite; {outputs.why_not_finite(tire)}")
    derivative = {name: slopes[..., places[name]][()] for name in values}
    effect = {name: slope * values[name] for name, slope in derivative.items()}
    ranking = sorted(effect, key=lambda name: -np.linalg.norm(effect[name]))
    per_output = np.divide(1.0, value, out=np.zeros(value.shape), where=value != 0)
    return Local(
        value[()],
        {name: derivative[name] for name in ranking},
        {name: effect[name] * per_output + 0.0 for name in ranking},
        tuple(ranking),
    )


@program(2, is_brief=True)
def _jacobian(
    function: outputs.Subject, names: tuple[str, ...] | None, point: Any, tire: Any, inputs: Any
) -> tuple[jax.Array, jax.Array]:
    """Without `names`, the point is the whole vector of a tire, so that all studies share it."""

    @jax.jit
    def output(values: jax.Array) -> jax.Array:
        if names:
            return outputs.evaluate(function, names, values, tire, inputs)
        return outputs.as_output(function(Tire(tire._structure, values), **inputs), values.dtype)

    few = math.prod(jax.eval_shape(output, point).shape) <= min(8, len(point) - 1)
    return (jax.jacrev if few else jax.jacfwd)(lambda x: (output(x),) * 2, has_aux=True)(point)
