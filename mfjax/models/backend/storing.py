"""Stores the costly values that several outputs of an elementwise function share.

XLA's CPU compiler makes one loop for each output, and repeats in it all the arithmetic that leads
there. The columns of a Jacobian share nearly all of theirs, and so do the terms of a gradient.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import Literal

from mfjax.models.backend.primitives import stored, stored_in_derivatives, with_stored_cotangent

_COSTS = {"mfjax_sin": 20, "mfjax_cos": 20, "mfjax_tan": 40, "mfjax_atan": 16}
"""The work of an operation, in multiplications. Any other counts as one."""
_FREE = ("mfjax_shared", "broadcast_in_dim", "convert_element_type")
_NEVER_REPEATED = ("div", "sqrt", "rsqrt", "exp", "log", "atan", "tan", "mfjax_stored")
_WORTH_STORING, _WORTH_A_LOOP = 20, 100
"""The repeated work that costs as much to run as a store, and as much to compile as its loop."""


def with_stores(
    function: Callable[[], Any], *, for_derivatives: bool = False, is_brief: bool = False
) -> Any:
    """The result of `function`, which must be finite wherever it is computed.

    With `for_derivatives` nothing changes until it is differentiated. A function that `is_brief`
    takes the library's sines and arctangents, which run slower than our polynomials but compile
    sooner.
    """
    traced, shapes = jax.make_jaxpr(function, return_shape=True)()
    program = traced.jaxpr
    users, needed = Counter(_variables(program.outvars)), []
    for equation in reversed(program.eqns):
        if any(users[variable] for variable in equation.outvars):
            users.update(_variables(equation.invars))
            needed.append(equation)
    needed.reverse()
    store, worth, cuts = stored, _WORTH_STORING, set()
    if for_derivatives:
        store, worth, cuts = stored_in_derivatives, _WORTH_A_LOOP, _shared_cotangents(needed)
    values: dict[Any, Any] = dict(zip(program.constvars, traced.consts, strict=True))
    # For each value: the operations that a loop must repeat to get it, with their costs.
    repeated: dict[Any, dict[int, int]] = {}

    def read(variable: Any) -> Any:
        return variable.val if isinstance(variable, Literal) else values[variable]

    for index, equation in enumerate(needed):
        operation, name = equation.primitive.bind, equation.primitive.name
        if is_brief and name in _COSTS:
            operation, name = equation.primitive.impl, name.removeprefix("mfjax_")
        results = operation(*map(read, equation.invars), **equation.params)
        work = {index: _COSTS.get(name, name not in _FREE)}
        for variable in _variables(equation.invars):
            work |= repeated.get(variable, {})
        for variable, value in zip(equation.outvars, jax.tree.leaves(results), strict=True):
            # A derivative reads most values once more.
            again = users[variable] - 1 + (for_derivatives and users[variable] > 1)
            if value.size > 1 and not (again and name in _NEVER_REPEATED):
                if again * sum(work.values()) >= worth and value.dtype.kind == "f":
                    value = store(value)
                else:
                    repeated[variable] = work
            values[variable] = with_stored_cotangent(value) if variable in cuts else value
    return jax.tree.unflatten(jax.tree.structure(shapes), map(read, program.outvars))


def _shared_cotangents(equations: Sequence[Any]) -> set[Any]:
    """The variables whose cotangents are costly, and are needed by many loops of a reverse pass."""
    loops: dict[Any, set[Any]] = {}
    for equation in equations:
        fed = set().union(*(loops.get(x, {x}) for x in _variables(equation.invars)))
        for x in equation.outvars:
            ends_here = x.aval.size == 1 or equation.primitive.name in _NEVER_REPEATED
            loops[x] = set() if x.aval.dtype.kind != "f" else {x} if ends_here else fed
    cuts, repeated = set(), dict[Any, set[int]]()
    for index, equation in reversed(list(enumerate(equations))):
        sources = [x for x in _variables(equation.invars) if loops.get(x, {x})]
        result, *others = equation.outvars
        work = {index}.union(*(repeated.get(x, ()) for x in equation.outvars))
        is_shared = len(sources) > 1 and (len(loops[result]) - 1) * len(work) >= _WORTH_A_LOOP
        if is_shared and not others and len(work) > 8:
            cuts.add(result)
        if result in cuts or equation.primitive.name in _NEVER_REPEATED:
            work = {index}
        for x in sources if loops[result] else ():
            repeated.setdefault(x, set()).update(work)
    return cuts


def _variables(atoms: Any) -> set[Any]:
    return {atom for atom in atoms if not isinstance(atom, Literal)}
