"""Local sensitivity: derivatives and elasticities by every coefficient."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from mfjax.analysis.studies import outputs
from mfjax.analysis.studies.outputs import Output
from mfjax.errors import InputError
from mfjax.models.arguments import unseen
from mfjax.models.backend.programs import program
from mfjax.models.registry import positions, require_known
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
    tire: Tire,
    output: Output = "peak_mu",
    *,
    names: Iterable[str] | None = None,
    **inputs: Any,
) -> Local:
    """Exact derivatives of an output by the coefficients, ranked. It works in float64.

    Args:
        tire: One tire of any model.
        output: A JAX function of a tire, or a name. The names are "fx" to "my", the fields of
            `Tire.properties`, and these figures of a curve: "peak_mu", "peak_slip", "peak_force",
            "mu_slope" (dμ/dFz), "grip", "grip_slope" and "stiffness".
        names: The coefficients to study. By default all are.
        **inputs: The inputs of `Tire.forces`, in SI units. The load is the nominal one by default.
            Arrays broadcast, and give the output its shape. The figures of a curve also take
            `channel` and `side`, and the grip takes `within`, as `trend` does.

    Returns:
        A `Local`.
    """
    function, given = outputs.resolve(tire, output, inputs)
    index = positions(tire._structure)
    chosen = list(index if names is None else [names] if isinstance(names, str) else names)
    require_known(tire._structure, chosen)
    if not chosen:
        raise InputError("the list of coefficients is empty")
    with jax.enable_x64(True):
        slopes, value = map(np.asarray, _jacobian(function, *unseen((tire, given))))
    if not np.isfinite(value).all():
        raise InputError("the output is not finite; this tire may lack its coefficients")
    derivative = {name: slopes[..., index[name]][()] for name in chosen}
    effect = {name: slope * getattr(tire, name) for name, slope in derivative.items()}
    ranking = sorted(effect, key=lambda name: -np.linalg.norm(effect[name]))
    per_output = np.divide(1.0, value, out=np.zeros(value.shape), where=value != 0)
    return Local(
        value[()],
        {name: derivative[name] for name in ranking},
        {name: effect[name] * per_output + 0.0 for name in ranking},
        tuple(ranking),
    )


@program(1, is_brief=True)
def _jacobian(function: Callable[..., Any], tire: Tire, inputs: Any) -> tuple[jax.Array, jax.Array]:
    def twice(values: jax.Array) -> tuple[jax.Array, jax.Array]:
        output = jax.numpy.asarray(function(Tire(tire._structure, values), **inputs), values.dtype)
        return output, output

    few = math.prod(jax.eval_shape(twice, tire._values)[0].shape) <= 8
    return (jax.jacrev if few else jax.jacfwd)(twice, has_aux=True)(tire._values)
