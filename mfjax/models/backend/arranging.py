"""Arranges a function's operations for XLA's CPU compiler.

XLA makes one loop for each output, and repeats in it all the arithmetic that leads there. The
columns of a Jacobian share nearly all of theirs, so the costly values among them are stored.

XLA also gives each loop a kernel of its own, which on small arrays takes longer to call than to
run. It merges kernels only in its smallest `while` loops, which it marks. We set the same marks.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import ClosedJaxpr, Literal, jaxprs_in_params

from mfjax.models.backend.primitives import stored

_COSTS = {"mfjax_sin": 20, "mfjax_cos": 20, "mfjax_tan": 40, "mfjax_atan": 16}
"""The work of an operation, in multiplications. Any other counts as one."""
_FREE = ("mfjax_shared", "broadcast_in_dim", "convert_element_type")
_NEVER_REPEATED = ("div", "sqrt", "rsqrt", "exp", "log", "mfjax_stored")
_WORTH_STORING, _WORTH_A_LOOP = 20, 100
"""The repeated work that costs as much to run as a store, and as much to compile as its loop."""

_MARKS = {"xla_cpu_small_call": "true", "inlineable": "false"}
_MERGES = jax.__version_info__ < (0, 11)
"""Later versions call their kernels sooner, and take longer to compile merged ones."""
_MERGEABLE = {*_COSTS, *_FREE, *_NEVER_REPEATED}.union(
    "abs add add_any and atan atan2 clamp concatenate copy cos custom_jvp_call dynamic_slice eq "
    "expm1 floor ge gt integer_pow iota is_finite jit le log1p logistic lt max min mul ne neg not "
    "or pad pow reshape rev select_n sign sin slice split square squeeze stack stop_gradient sub "
    "gather dynamic_update_slice erf round rem tan tanh tile transpose unstack".split()
)
"""XLA writes the code of these itself. A merged kernel cannot call a library."""
_REDUCTIONS = "reduce_sum reduce_max reduce_min reduce_and reduce_or argmax argmin".split()
_VIEWS = ("mfjax_shared", "broadcast_in_dim", "slice", "squeeze", "unstack")
"""These cost nothing in their reader's loop, so each kernel repeats them."""
_NESTING = ("jit", "while", "scan", "cond")
_MOST_NUMBERS, _MOST_REDUCED = 2**14, 4095
"""Larger arrays are worth several threads, and XLA hands a larger reduction to a library."""
_FEWEST_MERGED, _USUALLY_MERGED = 16, 320
"""The operations in a kernel. The time to compile it grows with their square."""


def arranged(traced: ClosedJaxpr, *arguments: Any, is_brief: bool = False) -> list[Any]:
    """The results of a traced function. One that `is_brief` is arranged to compile soon."""
    program, needed = traced.jaxpr, []
    users = Counter(_variables(program.outvars))
    for equation in reversed(program.eqns):
        if any(users[variable] for variable in equation.outvars):
            users.update(_variables(equation.invars))
            needed.append(equation)
    needed.reverse()
    stores = _stores(needed, users, _WORTH_A_LOOP if is_brief else _WORTH_STORING)
    views = {x: own for own in needed if own.primitive.name in _VIEWS for x in own.outvars}
    work = [own for own in needed if own.primitive.name not in _VIEWS]
    parts = [(_with_views(part, views), is_merged) for part, is_merged in _parts(work)]
    last = _with_views([views[x] for x in _variables(program.outvars) if x in views], views)
    users = Counter(_variables(program.outvars) + _reads(last))
    users.update(x for part, _ in parts for x in _reads(part))
    given = (*traced.consts, *arguments)
    values = dict(zip((*program.constvars, *program.invars), given, strict=True))
    for part, is_merged in [*parts, (last, False)]:
        users.subtract(takes := _reads(part))
        made = (x for equation in part for x in equation.outvars)
        gives = [x for x in made if users[x] and (part is last or x not in views)]
        run = partial(_evaluated, part, stores, is_brief, takes, gives)
        results = (partial(_merged, run) if is_merged else run)(*_read(takes, values))
        values.update(zip(gives, results, strict=True))
    return _read(program.outvars, values)


def _with_views(part: list[Any], views: dict[Any, Any]) -> list[Any]:
    """The equations, each after the views that it reads."""
    ordered: dict[int, Any] = {}

    def add(equation: Any) -> None:
        for x in _variables(equation.invars):
            if x in views and id(views[x]) not in ordered:
                add(views[x])
        ordered[id(equation)] = equation

    for equation in part:
        add(equation)
    return list(ordered.values())


def _reads(part: list[Any]) -> list[Any]:
    """The variables that these equations take from earlier ones."""
    made = {x for equation in part for x in equation.outvars}
    return [x for x in _variables(x for own in part for x in own.invars) if x not in made]


def _evaluated(
    part: Any, stores: set[Any], is_brief: bool, takes: Any, gives: Any, *given: Any
) -> list[Any]:
    values = dict(zip(takes, given, strict=True))
    for equation in part:
        operation, params = equation.primitive, equation.params
        if operation.name in _NESTING and not _can_merge(equation):
            params = {name: _within(x) for name, x in params.items()}
        # The library's sines and arctangents run slower than our polynomials, but compile sooner.
        call = operation.impl if is_brief and operation.name in _COSTS else operation.bind
        results = call(*_read(equation.invars, values), **operation.get_bind_params(params))
        for variable, value in zip(equation.outvars, jax.tree.leaves(results), strict=True):
            values[variable] = stored(value) if variable in stores else value
    return _read(gives, values)


def _within(parameter: Any) -> Any:
    """A parameter of an operation, with the bodies of its loops and branches arranged."""
    if type(parameter) is tuple:
        return tuple(map(_within, parameter))
    if not isinstance(parameter, ClosedJaxpr) or parameter.effects:
        return parameter
    return jax.make_jaxpr(partial(arranged, parameter))(*parameter.in_avals)


def _merged(function: Callable[..., list[Any]], *given: Any) -> list[Any]:
    """XLA aborts if a marked call does not read an argument, so each one is also a result.

    It would put a constant argument in its readers' place, but cannot see one behind a barrier.
    """
    hidden = jax.lax.optimization_barrier(given)
    (first, *others), _ = jax.jit(lambda *x: (function(*x), x))(*hidden)
    return [set_xla_metadata(first, **_MARKS), *others]


def _stores(equations: Sequence[Any], users: Counter[Any], worth: int) -> set[Any]:
    # For each value: the operations that a loop must repeat to get it, with their costs.
    stores, repeated = set(), dict[Any, dict[int, int]]()
    for index, equation in enumerate(equations):
        name = equation.primitive.name
        work = {index: _COSTS.get(name, name not in _FREE)}
        for variable in _variables(equation.invars):
            work |= repeated.get(variable, {})
        for variable in equation.outvars:
            again, is_real = users[variable] - 1, jnp.issubdtype(variable.aval.dtype, jnp.floating)
            if variable.aval.shape and not (again and name in _NEVER_REPEATED):
                if is_real and again * sum(work.values()) >= worth:
                    stores.add(variable)
                else:
                    repeated[variable] = work
    return stores


def _parts(equations: Sequence[Any]) -> Iterator[tuple[list[Any], bool]]:
    """The equations in stretches, each with whether it becomes one kernel."""
    for can_merge, group in itertools.groupby(equations, _can_merge):
        own = list(group)
        size = -(-len(own) // max(len(own) // _USUALLY_MERGED, 1))
        for first in range(0, len(own), size):
            yield own[first : first + size], _MERGES and can_merge and size >= _FEWEST_MERGED


def _can_merge(equation: Any) -> bool:
    name, inner = equation.primitive.name, jaxprs_in_params(equation.params)
    most = _MOST_NUMBERS if name in _MERGEABLE else _MOST_REDUCED * (name in _REDUCTIONS)
    # An export with symbolic shapes has no sizes yet.
    sizes = [x.aval.size for x in (*equation.invars, *equation.outvars)]
    is_small = all(isinstance(size, int) and 0 < size <= most for size in sizes)
    # A long inner function is arranged by itself.
    steps = [x for jaxpr in inner for x in jaxpr.eqns]
    return is_small and len(steps) < 4 * _FEWEST_MERGED and all(map(_can_merge, steps))


def _variables(atoms: Any) -> list[Any]:
    return list(dict.fromkeys(atom for atom in atoms if not isinstance(atom, Literal)))


def _read(atoms: Any, values: dict[Any, Any]) -> list[Any]:
    return [atom.val if isinstance(atom, Literal) else values[atom] for atom in atoms]
