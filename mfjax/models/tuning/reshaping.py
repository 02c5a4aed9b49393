"""Finds the coefficients at which a pure-slip curve has given figures.

Five changes of a curve set its five figures. A scan over C finds a curve of the formula that has
them, and Newton's method then settles the changes in the model's own equations. The derivatives
follow from those equations, and not from the iterations.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.arguments import as_argument, compiled_like_inputs, precision_of
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.backend.programs import program
from mfjax.models.batches import lined_up, mapped
from mfjax.models.evaluation import Spliced, Unpacked
from mfjax.models.formula import Shape, peak_of_formula
from mfjax.models.interface import AS_FITTED, Changes, Mode, Structure
from mfjax.models.quantities import EDGES, SLIDING_SLIP, SLIP_OF, SLOPE, Inputs
from mfjax.models.registry import as_needed, definition, positions


class Figures(NamedTuple):
    """Each figure is set mainly by the change at its place in `Changes`."""

    mu: Value
    stiffness: Value
    mu_slope: Value
    peak_slip: Value
    sliding_ratio: Value


_SIDES = np.array([1, -1], np.int8)
_SHAPES = 1 + np.linspace(0.03, math.sqrt(2), 512) ** 2
"""The values of C that are scanned. Up to 3, a force changes its sign at most once."""
_LEAST_E = -10.0
"""Below this a curve is a step with a flat foot, which no tire has."""
_STEPS = 8
_FAULTS = (
    "this tire has no {force} at this load",
    "{force} has no peak to keep at this load, so give both peak_slip and sliding_ratio",
    "with a mu_slope of {mu_slope:.3g} per newton, a friction of {mu:.3g} would vanish within "
    "{fz:.4g} N of this load; give a smaller mu_slope",
    "a stiffness of {stiffness:.4g} {unit} is too low to reach a friction of {mu:.3g} at a "
    "peak_slip of {peak_slip:.3g}; give a larger stiffness or peak_slip",
    "no curve with a friction of {mu:.3g}, a stiffness of {stiffness:.4g} {unit} and a peak_slip "
    "of {peak_slip:.3g} has a sliding_ratio of {sliding_ratio:.3g}; give a sliding_ratio from "
    "{least:.3g} to {most:.3g}, or another peak_slip",
    "no coefficients of this tire give {force} these figures together",
)


def with_figures(tire: Any, channel: str, side: int, given: Mapping[str, Any]) -> Any:
    """`Tire.with_figures`, where `given` holds the load and the figures."""
    structure = tire._structure
    if channel not in list(SLOPE) or side not in (1, -1, 0):
        raise InputError(f"figures are of 'fx' or 'fy' on side 1, -1 or 0, not {channel!r}, {side}")
    if definition(structure).reshaped is None:
        raise InputError(f"the model {tire.model!r} does not declare how to reshape its curves")
    if not isinstance(tire._values, jax.core.Tracer) and channel not in tire.channels:
        raise InputError(f"this tire has no {channel.capitalize()}")
    given = {name: _checked(channel, name, x) for name, x in given.items() if x is not None}
    if "mu_slope" in given and not _has_load_law(structure, channel):
        raise InputError("a per-load tire needs curves at two loads to have a mu_slope")
    if not given.keys() - {"fz"}:
        return tire
    lined_up({"tires": tire.shape} | {name: np.shape(x) for name, x in given.items()})
    solve = partial(_solved, as_needed(structure, tire._values), channel, int(side))
    changes, faults, facts = compiled_like_inputs(solve, tire._values, given)
    if not isinstance(faults, jax.core.Tracer) and np.any(faults):
        *member, fault = np.argwhere(faults)[0].tolist()
        own = {name: float(x[*member]) for name, x in facts.items()}
        unit = "N/rad" if channel == "fy" else "N"
        text = _FAULTS[fault].format(force=channel.capitalize(), unit=unit, **own)
        raise InputError(f"member {member} of the batch: {text}" if member else text)
    return tire.replace(**changes)


def _checked(channel: str, name: str, given: Any) -> Any:
    x = as_argument(given)
    if not isinstance(x, jax.core.Tracer):
        low, high = _spans(channel)[name]
        values = np.asarray(x)
        if values.dtype.kind not in "iuf" or not np.all((values > low) & (values < high)):
            raise InputError(f"{name} must lie between {low:g} and {high:.4g} in SI, not {given!r}")
    return x


def _spans(channel: str) -> dict[str, tuple[float, float]]:
    sizes = {"fz": math.inf, "mu": 10, "stiffness": math.inf, "peak_slip": EDGES[channel]}
    return {name: (0, x) for name, x in sizes.items()} | {
        "mu_slope": (-math.inf, math.inf),
        "sliding_ratio": (0, 1),
    }


def _has_load_law(structure: Structure, channel: str) -> bool:
    return dict(zip(SLOPE, structure.loads, strict=False)).get(channel) != 1


@program(3, is_brief=True)
def _solved(structure: Structure, channel: str, side: int, values: Any, given: Any) -> Any:
    dtype = precision_of(given.values())
    shape = jnp.broadcast_shapes(values.shape[:-1], *map(jnp.shape, given.values()))
    values = jnp.broadcast_to(jnp.asarray(values, dtype), (*shape, values.shape[-1]))
    given = {name: jnp.broadcast_to(jnp.asarray(x, dtype), shape) for name, x in given.items()}
    return mapped(partial(_of_one_tire, structure, channel, side), shape)(values, given)


def _of_one_tire(
    structure: Structure, channel: str, side: int, values: jax.Array, given: dict[str, jax.Array]
) -> tuple[dict[str, Value], jax.Array, dict[str, Value]]:
    """The new coefficients, which of the `_FAULTS` hold, and the numbers that their texts show."""
    model, index = definition(structure), positions(structure)
    p, sides = Unpacked(values, index), _SIDES[side * _SIDES >= 0]
    fz = given.get("fz", p.FNOMIN * (p.LFZO if "LFZO" in index else 1))
    none = jnp.zeros(len(Changes._fields), values.dtype)

    def coefficients(x: jax.Array) -> dict[str, Value]:
        assert model.reshaped
        changes = Changes(jnp.exp(x[0]), jnp.exp(x[1]), x[2], x[3], jnp.exp(x[4]))
        return model.reshaped(p, channel, fz, changes, JAX)

    def curves(x: jax.Array, load: jax.Array, mode: Mode = "capped") -> Shape:
        """The curve on each side, turned so that its slip and its force are positive."""
        changed = Spliced(values, {index[name]: new for name, new in coefficients(x).items()})
        at = Inputs(load, **{SLIP_OF[channel]: sides.astype(x.dtype) * SLIDING_SLIP[channel]})
        c = model.shape(Unpacked(changed, index), at, mode, channel, JAX)
        B, C, D = (jnp.abs(factor) for factor in (c.B, c.C, c.D))
        return Shape(B, C, D, c.E, sides * c.u, sides * c.SH, sides * jnp.sign(c.stiffness) * c.SV)

    def measured(x: jax.Array) -> tuple[Figures, jax.Array]:
        def friction(load: jax.Array) -> tuple[jax.Array, tuple[Any, ...]]:
            c = curves(x, load)
            slip, edge = peak_of_formula(c, JAX) - c.SH, EDGES[channel]
            reached = (slip > 0) & (slip < edge)
            top = jnp.where(reached, c.D + c.SV, replace(c, u=edge + c.SH).force(JAX))
            return top / load, (c.stiffness, jnp.minimum(slip, edge), c.force(JAX) / top, reached)

        mu, slope, (stiffness, *others, reached) = jax.jvp(
            friction, (fz,), (jnp.ones_like(fz),), has_aux=True
        )
        return Figures(*map(jnp.mean, (mu, stiffness, slope, *others))), reached.all()

    own, has_peak = measured(none)
    goal = own._replace(**{name: x for name, x in given.items() if name != "fz"})
    of_peak = len(given.keys() & {"peak_slip", "sliding_ratio"})
    # C and E stay if only the slope changes, and in a curve that neither has nor gets a peak.
    bends = (has_peak | (of_peak > 0)) & bool(given.keys() - {"fz", "mu_slope"})
    is_free = jnp.array([True, True, _has_load_law(structure, channel), bends, bends])
    sizes = jnp.array([goal.mu, goal.stiffness, goal.mu / fz, goal.peak_slip, 1])

    def misses(figures: Figures, x: jax.Array) -> jax.Array:
        return jnp.where(is_free, (jnp.array(figures) - jnp.array(goal)) / sizes, x)

    tolerance = jnp.finfo(values.dtype).eps ** 0.6
    is_met = jnp.all(jnp.abs(misses(own, none)) < tolerance)
    before = Shape(*map(jnp.mean, vars(curves(none, fz, AS_FITTED)).values()))
    least_E = jnp.minimum(_LEAST_E, 2 * before.E)
    start, is_found, least, most = jax.lax.stop_gradient(_scanned(before, goal, fz, least_E))
    x = _root(lambda x: misses(measured(x)[0], x), jnp.where(is_free & ~is_met, start, 0))

    after, peaks = measured(jax.lax.stop_gradient(x))
    is_sound = jnp.all(jnp.abs(misses(after, x)) < tolerance) & (peaks | ~bends)
    for name, (low, high) in _spans(channel).items():
        is_sound &= (low < given[name]) & (given[name] < high) if name in given else True
    faults = jnp.array(
        [
            ~(own.mu * own.stiffness > 0),
            ~has_peak & (of_peak == 1),
            jnp.abs(goal.mu_slope / goal.mu) > jnp.maximum(1 / fz, 2 * abs(own.mu_slope / own.mu)),
            bends & ~is_met & (least > most),
            bends & ~is_met & ~is_found,
            ~is_sound,
        ]
    )
    # As a factor, the NaN reaches the derivatives too.
    spoilt = jnp.where(faults.any(), jnp.nan, 1)
    facts = goal._asdict() | {"fz": fz, "least": least, "most": most}
    return {name: spoilt * new for name, new in coefficients(x).items()}, faults, facts


def _scanned(before: Shape, goal: Figures, fz: Value, least_E: Value) -> tuple[jax.Array, ...]:
    """The changes to start from, whether a curve has the figures, and the sliding ratio's span.

    Each C has one E that puts the peak in its place. The sliding ratio first falls and then rises
    with C, so two curves may have it. The one whose C is nearer to the tire's own is taken.
    """
    C, D = jnp.asarray(_SHAPES, fz.dtype), goal.mu * fz - before.SV
    B = goal.stiffness / (C * D)
    z = B * (goal.peak_slip + before.SH)
    E = (z - jnp.tan(math.pi / 2 / C)) / (z - jnp.arctan(z))
    ratio = replace(before, B=B, C=C, D=D, E=E).force(JAX) / (goal.mu * fz)
    exists = (z > 0) & (least_E <= E) & (E <= 1)
    miss = ratio - goal.sliding_ratio
    crosses = (miss[:-1] * miss[1:] <= 0) & (exists[:-1] | exists[1:])
    i = jnp.argmin(jnp.where(crosses, jnp.abs(C[:-1] - before.C), jnp.inf))
    i += ~exists[i]
    friction, stiffness, shape = D / before.D, goal.stiffness / before.stiffness, C[i] / before.C
    start = jnp.array([jnp.log(friction), jnp.log(stiffness), 0, E[i] - before.E, jnp.log(shape)])
    ends = jnp.min(ratio, where=exists, initial=1), jnp.max(ratio, where=exists, initial=-1)
    return start, crosses.any(), jnp.maximum(ends[0], 0), ends[1]


def _root(misses: Callable[[jax.Array], jax.Array], start: jax.Array) -> jax.Array:
    """Where the misses vanish, with derivatives of any order by whatever they depend on."""

    def newton(function: Callable[[jax.Array], jax.Array], x: jax.Array) -> jax.Array:
        def improved(_: int, x: jax.Array) -> jax.Array:
            miss, linear = jax.linearize(function, x)
            step = solved(linear, miss)
            return x - jnp.where(jnp.isfinite(step).all(), step, 0)

        return jax.lax.fori_loop(0, _STEPS, improved, x)

    def solved(linear: Callable[[jax.Array], jax.Array], right: jax.Array) -> jax.Array:
        columns = jax.vmap(linear, out_axes=1)(jnp.eye(len(right), dtype=right.dtype))
        return jnp.linalg.solve(columns, right)

    return jax.lax.custom_root(misses, start, newton, solved)
