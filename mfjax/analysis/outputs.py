"""What a sensitivity study is about: a named output at some inputs, or a function of a tire."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.analysis.peaks import SLIPS, peak, require_peak
from mfjax.analysis.trends import STIFFNESS, require_load, trend
from mfjax.errors import InputError
from mfjax.models import ranges
from mfjax.models.interface import CHANNELS, Properties
from mfjax.models.tire import Tire, require_single

Output = str | Callable[..., Any]

OF_A_CURVE = ("peak_mu", "peak_slip", "peak_force", "mu_slope", "stiffness")
_PROPERTIES = tuple(field.name for field in dataclasses.fields(Properties))
_INPUTS = ("fz", "kappa", "alpha", "gamma", "pressure", "vx")


@dataclasses.dataclass(frozen=True)
class Named:
    """Equal names compare equal, so a second study reuses the first one's compilation."""

    name: str
    channel: Any
    side: int

    def __call__(self, tire: Tire, **inputs: Any) -> jax.Array:
        if self.name in CHANNELS:
            return getattr(tire.forces(**inputs), self.name)
        if self.name == "mu_slope":
            return trend(tire, channel=self.channel, side=self.side, **inputs).d_mu
        if self.name.startswith("peak_"):
            return getattr(
                peak(tire, channel=self.channel, side=self.side, **inputs), self.name[5:]
            )
        field = STIFFNESS[self.channel] if self.name == "stiffness" else self.name
        return getattr(tire.properties(**inputs), field)


def resolve(
    tire: Tire, output: Output, channel: str, side: int, inputs: Mapping[str, Any]
) -> tuple[Callable[..., Any], dict[str, np.ndarray]]:
    """A function of a tire and of the inputs, and those inputs with their defaults."""
    require_single(tire, "a study of coefficients")
    given = {name: np.asarray(value, float) for name, value in inputs.items() if value is not None}
    if callable(output):
        return output, given
    known = (*OF_A_CURVE, *CHANNELS, *_PROPERTIES)
    if output not in known:
        raise InputError(
            f"unknown output {output!r}; give a function of a tire, or {', '.join(known)}"
        )
    if output in OF_A_CURVE:
        require_peak(tire, channel, side)
    elif output in CHANNELS and output not in tire.channels:
        raise InputError(f"this tire has no {output.capitalize()}")
    named = Named(output, channel, side)
    if unknown := given.keys() - set(inputs_of(named)):
        raise InputError(f"{output} takes {', '.join(inputs_of(named))}, not {min(unknown)}")
    given.setdefault("fz", np.asarray(ranges.nominal_load(tire)))
    require_load(given["fz"])
    return named, given


def inputs_of(function: Callable[..., Any]) -> tuple[str, ...]:
    if not isinstance(function, Named):
        return ()
    if function.name == "mu_slope":
        return ("fz", "gamma", "pressure")
    searched = SLIPS[function.channel] if function.name.startswith("peak_") else None
    return tuple(name for name in _INPUTS if name != searched)


def evaluate(
    function: Callable[..., Any], names: tuple[str, ...], values: jax.Array, tire: Tire, inputs: Any
) -> jax.Array:
    """The output with `values` in place of the coefficients or inputs of these names."""
    changes = dict(zip(names, jnp.unstack(values), strict=True))
    moved = {
        name: changes.pop(name) for name in names if name in inputs or name in inputs_of(function)
    }
    return jnp.asarray(function(tire.replace(**changes), **(inputs | moved)), values.dtype)
