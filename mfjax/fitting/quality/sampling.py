"""`sample`: many plausible tires around one, or within a fit's uncertainty."""

import math
import re
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp

from mfjax.errors import InputError
from mfjax.fitting.quality import uncertainty
from mfjax.fitting.result import FitResult, record_of
from mfjax.models.arguments import as_key
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.quantities import SLOPE, Inputs
from mfjax.models.registry import definition, positions
from mfjax.models.tire import Tire

Span = tuple[Value, Value]
_MOST = 10**6
_USUAL = {"friction": (0.75, 1.25), "stiffness": (0.75, 1.35), "shape": (0.92, 1.08)}
_SHAPES = 1.1, 1.9
"""With a C between these, a curve has a peak and keeps its sign beyond it."""


def sample(
    source: Tire | FitResult,
    key: jax.Array | int,
    count: int,
    *,
    friction: Span | None = None,
    stiffness: Span | None = None,
    shape: Span | None = None,
) -> Tire:
    """Draw a batch of random tires, for domain randomisation. It works under `jit`.

    The last three arguments are each the least and the greatest value of a factor, which is drawn
    evenly in its logarithm. Each factor leaves the other two figures as they were. Their defaults
    hold only around a single tire, and other sources are scaled only on request.

    Args:
        source: A tire to vary, or a fit's result, whose draws spread as its `band` does. A fit
            that is too open for that is refused. From a batch, such as that of `bootstrap`, members
            are drawn with replacement.
        key: A key of `jax.random`, or a whole number as a seed.
        count: The number of tires, from 1 to a million.
        friction: The factor on the peak, which Fx and Fy share. The default is (0.75, 1.25).
        stiffness: The factor on the slope at the origin. The default is (0.75, 1.35).
        shape: The factor on C. The default is (0.92, 1.08), narrowed to keep C from 1.1 to 1.9.

    Returns:
        A batch of tires of the shape (count,).

    Examples:
        >>> mfjax.sample(mfjax.example_tire(), 0, 100, friction=(0.5, 1.1)).shape
        (100,)
    """
    tire = source.tire if isinstance(source, FitResult) and record_of(source) else source
    if not isinstance(tire, Tire) or len(tire.shape) > 1 or tire.shape == (0,):
        raise InputError("sample takes a tire, a batch of tires with one axis, or a fit's result")
    if not isinstance(count, Integral) or not 1 <= count <= _MOST:
        raise InputError(f"count is a whole number from 1 to {_MOST:,}, not {count!r}")
    given = {"friction": friction, "stiffness": stiffness, "shape": shape}
    usual = _USUAL if tire is source and not tire.shape else {}
    spans = usual | {name: x for name, x in given.items() if x is not None}
    of_source, of_factors = jax.random.split(as_key(key))
    values = _within(source, of_source, count) if isinstance(source, FitResult) else {}
    if tire.shape:
        tire = tire[jax.random.randint(of_source, (count,), 0, len(tire))]
    for number, (figure, span) in enumerate(spans.items()):
        _require_span(figure, span)
        shares = jax.random.uniform(jax.random.fold_in(of_factors, number), (2, count))
        for channel, share in zip(SLOPE, shares, strict=True):
            share = shares[0] if figure == "friction" else share
            narrowed = figure == "shape" and shape is None
            low, high = _keeping_a_peak(tire, channel) if narrowed else span
            factor = low * (high / low) ** share
            for name, power in _scaled_by(tire, f"{channel} {figure}").items():
                values[name] = values.get(name, getattr(tire, name)) * factor**power
    return tire.replace(**values or {"FNOMIN": jnp.full(count, tire.FNOMIN)})


def _require_span(figure: str, span: Any) -> None:
    is_pair = isinstance(span, tuple | list) and len(span) == 2
    if is_pair and any(isinstance(x, jax.core.Tracer) for x in span):
        return
    if not is_pair or not 0 < span[0] <= span[1] < math.inf:
        raise InputError(f"{figure} is the least and the greatest factor, as in (0.5, 1.1)")


def _scaled_by(tire: Tire, figure: str) -> dict[str, int]:
    if (scaling := definition(tire._structure).scaling) is None:
        raise InputError(f"the model {tire.model!r} does not declare how to scale its curves")
    return {
        name: power
        for pattern, power in scaling[figure].items()
        for name in positions(tire._structure)
        if re.fullmatch(pattern, name)
    }


def _keeping_a_peak(tire: Tire, channel: str) -> Span:
    C = definition(tire._structure).shape(tire, Inputs(tire.FNOMIN), "plain", channel, JAX).C
    C = JAX.nonzero(jnp.abs(C))
    low, high = _USUAL["shape"]
    return jnp.clip(_SHAPES[0] / C, low, 1), jnp.clip(_SHAPES[1] / C, 1, high)


def _within(result: FitResult, key: jax.Array, count: int) -> dict[str, jax.Array]:
    """The fitted coefficients. Each stage takes one of its own draws."""
    if isinstance(result.tire._values, jax.core.Tracer):
        raise InputError("under jit, let the function close over the fit's result")
    values: dict[str, jax.Array] = {}
    for number, (names, own) in enumerate(uncertainty.draws(result)):
        stream = jax.random.fold_in(key, number)
        chosen = jax.random.choice(stream, own, (count,), replace=count > len(own))
        values.update(zip(names, jnp.unstack(chosen, axis=1), strict=True))
    return values
