"""Which coefficients a refit may free, and the bounds that follow from the tire it starts from."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.terms import Term
from mfjax.fitting.recipes import RECIPES
from mfjax.fitting.refit.problem import Member, Spec
from mfjax.models.backend.maths import JAX
from mfjax.models.evaluation import Unpacked
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.quantities import CHANNELS, Inputs
from mfjax.models.registry import definition, positions

_USUAL_SIZES = dict(df=0.6, dp=0.2, g=0.07, dv=0.5, dT=10.0, sa=1.0, sk=1.0) | {"|g|": 0.07}
"""The size of each factor of a term's basis in a usual test. Bounds do not follow the rows, so
they stay put as a window fills.
"""
_ON_ICE = (0.05, 0.2)
"""The bounds also hold a tire with these shares of the friction and the stiffness."""


class Box(NamedTuple):
    """Vectors over the free coefficients."""

    start: jax.Array
    low: jax.Array
    high: jax.Array
    scale: jax.Array
    """A large change. It is zero for a coefficient whose bounds are equal."""
    spread: jax.Array
    """(2, free): the span from which further starts are drawn."""


@dataclass(frozen=True)
class _Span:
    low: Any
    high: Any
    starts: tuple[Any, Any]


@functools.cache
def names_of(structure: Structure, channel: str) -> frozenset[str]:
    """The coefficients that belong to one channel. A model without a recipe offers all it has."""
    table = definition(structure).coefficients
    if structure.model not in RECIPES:
        return frozenset(name for name, declared in table.items() if not declared.is_nominal)
    p = SimpleNamespace(**dict.fromkeys(table, 1.0))
    return frozenset(term.name for term in _terms(structure, p, channel, 1.0, 1.0))


def box_of(spec: Spec, member: Member) -> Box:
    p = Unpacked(member.values, positions(spec.structure))
    spans, columns = _usual_spans(spec, p), []
    for name in spec.free:
        value = getattr(p, name)
        size = jnp.maximum(jnp.abs(value), 1)
        span = spans.get(name, _Span(value, value, (value, value)))
        # A coefficient for which the recipe has no range is unbounded, and sets its own scale.
        known = span.low < span.high
        room = 0.1 * (jnp.maximum(span.high, value) - jnp.minimum(span.low, value))
        low = jnp.where(known, jnp.where(value < span.low, value - room, span.low), -jnp.inf)
        high = jnp.where(known, jnp.where(value > span.high, value + room, span.high), jnp.inf)
        scale = jnp.where(known, span.high - span.low, size)
        first = jnp.where(known, span.starts[0], value - size / 2)
        last = jnp.where(known, span.starts[1], value + size / 2)
        if name in member.bounds:
            low, high = member.bounds[name]
            # Whoever sets bounds expects the starts to cover them, unless they are vast.
            close = high - low < 10 * scale
            first, last = jnp.where(close, low, first), jnp.where(close, high, last)
            scale = jnp.minimum(scale, high - low)
        columns.append([value, low, high, scale, first, last])
    start, low, high, scale, *spread = (jnp.stack(x) for x in zip(*columns, strict=True))
    return Box(start, low, high, scale, jnp.stack(spread))


def _usual_spans(spec: Spec, p: Coefficients) -> dict[str, _Span]:
    """The ranges that `fit` would use for a usual test of this tire, widened for slippery roads."""
    spans: dict[str, _Span] = {}
    if spec.structure.model not in RECIPES:
        return spans
    own = definition(spec.structure).properties(p, Inputs(p.FNOMIN), "capped", JAX)
    for channel in CHANNELS:
        if names_of(spec.structure, channel).isdisjoint(spec.free):
            continue
        mu, slope = (
            (own.mu_x, own.slip_stiffness)
            if channel == "fx"
            else (own.mu_y, own.cornering_stiffness)
        )
        figures = jnp.abs(mu), jnp.abs(slope) / p.FNOMIN
        usual = _terms(spec.structure, p, channel, *figures)
        icy = _terms(spec.structure, p, channel, *map(jnp.multiply, figures, _ON_ICE))
        for term, other in zip(usual, icy, strict=True):
            if term.name in spec.free:
                size = math.prod(_USUAL_SIZES[factor] for factor in term.per.split())
                spans[term.name] = _Span(
                    jnp.minimum(term.range.low, other.range.low) / size,
                    jnp.maximum(term.range.high, other.range.high) / size,
                    (term.range.starts[0] / size, term.range.starts[1] / size),
                )
    return spans


def _terms(
    structure: Structure, p: Coefficients, channel: str, friction: Any, stiffness: Any
) -> Iterable[Term]:
    force = Estimate(friction, stiffness, linear=False, one_sided=False)
    groups = RECIPES[structure.model].terms_near(structure, p, channel, force)
    return [term for group in groups for term in group]
