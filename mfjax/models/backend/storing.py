"""Stores the costly values that several outputs of an elementwise function share.

XLA's CPU compiler makes one loop for each output, and repeats in it all the arithmetic that leads
there. The columns of a Jacobian share nearly all of theirs.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Literal

from mfjax.models.backend.primitives import stored

_COSTS = {"mfjax_sin": 20, "mfjax_cos": 20, "mfjax_tan": 40, "mfjax_atan": 16}
"""The work of an operation, in multiplications. Any other counts as one."""
_FREE = ("mfjax_shared", "broadcast_in_dim", "convert_element_type")
_NEVER_REPEATED = ("div", "sqrt", "rsqrt", "exp", "log")
_WORTH_STORING = 20


def with_stores(function: Callable[[], Any]) -> Any:
    """The result of `function`, which must be finite wherever it is computed."""
    traced, shapes = jax.make_jaxpr(function, return_shape=True)()
    program = traced.jaxpr
    users, needed = Counter(_variables(program.outvars)), []
    for equation in reversed(program.eqns):
        if any(users[variable] for variable in equation.outvars):
            users.update(_variables(equation.invars))
            needed.append(equation)
    values: dict[Any, Any] = dict(zip(program.constvars, traced.consts, strict=True))
    # For each value: the operations that a loop must repeat to get it, with their costs.
    repeated: dict[Any, dict[int, int]] = {}

    def read(variable: Any) -> Any:
        return variable.val if isinstance(variable, Literal) else values[variable]

    for index, equation in enumerate(reversed(needed)):
        operation = equation.primitive
        results = operation.bind(*map(read, equation.invars), **equation.params)
        work = {index: _COSTS.get(operation.name, operation.name not in _FREE)}
        for variable in _variables(equation.invars):
            work |= repeated.get(variable, {})
        for variable, value in zip(equation.outvars, jax.tree.leaves(results), strict=True):
            again = users[variable] - 1
            if value.size > 1 and not (again and operation.name in _NEVER_REPEATED):
                if again * sum(work.values()) >= _WORTH_STORING and value.dtype.kind == "f":
                    value = stored(value)
                else:
                    repeated[variable] = work
            values[variable] = value
    return jax.tree.unflatten(jax.tree.structure(shapes), map(read, program.outvars))


def _variables(atoms: Any) -> set[Any]:
    return {atom for atom in atoms if not isinstance(atom, Literal)}
