"""What `refit` is given: the coefficients that it may free, their bounds, and the checks."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.arguments import matching
from mfjax.fitting.lsq import losses
from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.terms import Term
from mfjax.fitting.recipes import RECIPES
from mfjax.fitting.refit.problem import Member, Spec
from mfjax.models.backend.maths import JAX
from mfjax.models.evaluation import Unpacked
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.mf import factors, thermal
from mfjax.models.quantities import CHANNELS, SLIP_OF, SLOPE, Inputs
from mfjax.models.registry import definition, positions, spelt
from mfjax.models.tire import Tire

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


MOST_STARTS, MOST_VALUES = 4096, 2**34


def require_settings(tire: Any, loss: Any, starts: Any) -> None:
    if not isinstance(tire, Tire):
        raise InputError(f"refit starts from a Tire, not {type(tire).__name__}; see mfjax.load")
    if not isinstance(loss, str) or loss not in losses.NAMES:
        raise InputError(f"unknown loss {loss!r}; choose from {', '.join(losses.NAMES)}")
    if not isinstance(starts, Integral) or not 1 <= int(starts) <= MOST_STARTS:
        raise InputError(f"refit takes 1 to {MOST_STARTS:,} starts, not {starts!r}")


@functools.lru_cache(maxsize=256)
def free_names(
    structure: Structure,
    patterns: tuple[str, ...],
    channels: tuple[str, ...],
    inputs: tuple[str, ...],
) -> tuple[str, ...]:
    """The coefficients that the patterns name, in the tire's order.

    A pattern matches those of the measured channels. A moment depends on the forces too, so their
    coefficients can be named in full.
    """
    if not channels:
        raise InputError(f"refit needs measured values of any of {', '.join(CHANNELS)}")
    for channel in channels:
        if not names_of(structure, channel):
            raise InputError(f"this {structure.model} tire has no coefficients for {channel}")
        if channel in SLOPE and not {SLIP_OF[channel], "gamma"} & set(inputs):
            raise InputError(f"{channel} cannot be fitted without {SLIP_OF[channel]}")
    own = {name for channel in channels for name in names_of(structure, channel)}
    upstream = () if SLOPE.keys() >= set(channels) else SLOPE
    reached = own.union(*(names_of(structure, force) for force in upstream))
    chosen: set[str] = set()
    for pattern in patterns:
        offered = own if set(pattern) & set("*?[") else reached
        if "temperature" not in inputs:
            if pattern.upper().startswith("TEMP"):
                raise InputError(f"{pattern} needs temperatures, and a tire that has a TEMP_REF")
            offered = offered - set(thermal.TERMS)
        if not pattern.upper().startswith("CORR"):
            # They repeat the standard terms, so a pattern such as "*" leaves them as they are.
            offered = offered - factors.ALL_TERMS
        among = f"among the coefficients of {' and '.join(channels)} in {structure.model}"
        chosen |= matching(structure, offered, [pattern], among)
    return tuple(name for name in positions(structure) if name in chosen)


def bounds_of(
    structure: Structure, free: tuple[str, ...], bounds: Any
) -> dict[str, tuple[Any, ...]]:
    """Each coefficient's own two bounds, as arrays. None stands for no bound."""
    if not isinstance(bounds, Mapping | None):
        raise InputError("bounds are (low, high) by name, as in {'PCY1': (1, 3)}")
    checked = {}
    for given, pair in (bounds or {}).items():
        if (name := spelt(structure, given)) not in free:
            raise InputError(f"{name} has bounds but is not among the free coefficients")
        if not hasattr(pair, "__len__") or getattr(pair, "ndim", 1) == 0 or len(pair) != 2:
            raise InputError(f"the bounds of {name} must be (low, high), not {pair!r}")
        low, high = checked[name] = tuple(
            numbers(f"a bound of {name}", none if x is None else x)
            for x, none in zip(pair, (-np.inf, np.inf), strict=True)
        )
        if isinstance(low, float) and isinstance(high, float) and not low <= high:
            raise InputError(f"the bounds of {name} must be in order, as (low, high): not {pair}")
    return checked


def numbers(name: str, given: Any) -> Any:
    """An array or a float. Masked entries become NaN, and so missing rows."""
    if isinstance(given, float | int):
        return float(given)
    if isinstance(given, jax.Array) and given.dtype.kind != "c":
        return given
    try:
        if np.ma.isMaskedArray(given):
            return np.ma.filled(given.astype(float), np.nan)
        array = np.asarray(given)
        return array if array.dtype.kind in "biuf" else array.astype(float, casting="same_kind")
    except jax.errors.TracerArrayConversionError:
        return jax.numpy.asarray(given)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers; pad shorter rows with NaN") from None


def shapes(
    tire: Tire, columns: Mapping[str, Any], bounds: Mapping[str, tuple[Any, ...]]
) -> tuple[tuple[int, ...], int]:
    """The shape of the batch, and the number of rows."""
    given = {name: getattr(x, "shape", ()) for name, x in columns.items()}
    members = {"the tire": tire.shape}
    members |= {
        f"a bound of {n}": np.shape(x) for n, pair in bounds.items() for x in pair if np.ndim(x)
    }
    try:
        *of_data, rows = np.broadcast_shapes((1,), *given.values())
        batch = np.broadcast_shapes(tuple(of_data), *members.values())
    except ValueError:
        told = ", ".join(
            f"{name} has {shape}" for name, shape in (given | members).items() if shape
        )
        raise InputError(
            f"the shapes do not broadcast: {told}. Rows lie along the data's last axis, and the "
            "axes before it line up with those of the tire and the bounds"
        ) from None
    if tire.shape[-1:] == (1,) and len(tire.shape) > len(of_data) > 0 and of_data[-1] > 1:
        raise InputError(
            f"each tire of shape {tire.shape} would be fitted to all {of_data[-1]:,} data sets. To "
            "pair them, give the tires no axis for the rows; to cross them, give the data an axis "
            "of length 1"
        )
    if not rows or not all(batch):
        raise InputError(f"there is nothing to fit in data of shape {(*batch, rows)}")
    if np.prod(batch, dtype=float) * rows > MOST_VALUES:
        raise InputError(f"refit takes up to {MOST_VALUES:,} rows in all, not {(*batch, rows)}")
    return batch, rows


def require_channels(tire: Tire, channels: Iterable[str]) -> None:
    """A force that the tire lacks has no start. This is seen only in a tire on the host."""
    if isinstance(tire._values, np.ndarray) and not tire.shape:
        for channel in channels:
            force = channel if channel in SLOPE else "fy"
            if channel != "my" and force not in tire.channels:
                raise InputError(f"the tire has no {force} to start from; find one with mfjax.fit")
