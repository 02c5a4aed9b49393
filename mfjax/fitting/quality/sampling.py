"""`sample`: many plausible tires around one, or within a fit's uncertainty."""

import math
import re
from numbers import Integral
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.fitting.result import FitResult, record_of
from mfjax.fitting.search.covariance import Covariance
from mfjax.models.backend.compiler import product
from mfjax.models.backend.maths import JAX, Value
from mfjax.models.quantities import SLOPE, Inputs
from mfjax.models.registry import definition, positions
from mfjax.models.tire import Tire, require_single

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
    """A batch of `count` random tires, for domain randomisation. It works under `jit`.

    Args:
        source: A tire to vary, or a fit's result, whose tire is drawn within its uncertainty.
        key: A key of `jax.random`, or a seed.
        friction, stiffness, shape: The least and the greatest factor on the peak, on the slope and
            on C. Each leaves the other two as they were, and is drawn evenly in its logarithm. Fx
            and Fy share the first. Around a tire the defaults are (0.75, 1.25), (0.75, 1.35) and
            (0.92, 1.08). Around a fit's result there are none.
    """
    is_fit = isinstance(source, FitResult)
    blocks = record_of(source).covariances if isinstance(source, FitResult) else []
    tire = source.tire if isinstance(source, FitResult) else source
    require_single(tire, "sample")
    if not isinstance(count, Integral) or not 1 <= count <= _MOST:
        raise InputError(f"count is a whole number from 1 to {_MOST:,}, not {count!r}")
    given = {"friction": friction, "stiffness": stiffness, "shape": shape}
    spans = ({} if is_fit else _USUAL) | {name: x for name, x in given.items() if x is not None}
    of_fit, of_factors = jax.random.split(_key(key))
    values = {}
    for number, block in enumerate(block for block in blocks if block.names):
        values |= _within(tire, block, jax.random.fold_in(of_fit, number), count)
    for number, (figure, span) in enumerate(spans.items()):
        _require_span(figure, span)
        shares = jax.random.uniform(jax.random.fold_in(of_factors, number), (2, count))
        for channel, share in zip(SLOPE, shares, strict=True):
            share = shares[0] if figure == "friction" else share
            factor = span[0] * (span[1] / span[0]) ** share
            if figure == "shape":
                factor = _keeping_a_peak(tire, channel, factor)
            for name, power in _scaled_by(tire, f"{channel} {figure}").items():
                values[name] = values.get(name, getattr(tire, name)) * factor**power
    return tire.replace(**values or {"FNOMIN": jnp.full(count, tire.FNOMIN)})


def _key(key: Any) -> jax.Array:
    if not np.ndim(key) and jnp.issubdtype(getattr(key, "dtype", type(key)), jnp.integer):
        return jax.random.key(key)
    if not isinstance(key, jax.Array):
        raise InputError(f"key is a key of jax.random, or a whole number as a seed: not {key!r}")
    return key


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


def _keeping_a_peak(tire: Tire, channel: str, factor: jax.Array) -> jax.Array:
    C = definition(tire._structure).shape(tire, Inputs(tire.FNOMIN), "plain", channel, JAX).C
    C = JAX.nonzero(jnp.abs(C))
    return jnp.clip(factor, jnp.minimum(_SHAPES[0] / C, 1), jnp.maximum(_SHAPES[1] / C, 1))


def _within(tire: Tire, block: Covariance, key: jax.Array, count: int) -> dict[str, jax.Array]:
    """One stage's coefficients, drawn from a covariance that is at least each of its estimates."""
    size = np.array(list(block.errors().values())) + 1e-150
    white, clustered = (x / size / size[:, None] for x in (block.white, block.clustered))
    more, axes = np.linalg.eigh(clustered - white)
    shares, axes = np.linalg.eigh(white + (axes * np.maximum(more, 0)) @ axes.T)
    steps = size[:, None] * axes * np.sqrt(np.maximum(shares, 0))
    draws = product(steps, jax.random.normal(key, (len(size), count)))
    return {name: getattr(tire, name) + x for name, x in zip(block.names, draws, strict=True)}
