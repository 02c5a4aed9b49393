"""What a sensitivity study is about: a named output at some inputs, or any function."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.analysis.peaks import peak, require_peak, require_within
from mfjax.analysis.studies.trends import STIFFNESS, require_load, trend
from mfjax.errors import InputError, remark
from mfjax.models import ranges
from mfjax.models.arguments import as_argument, as_input
from mfjax.models.batches import Named
from mfjax.models.interface import Properties
from mfjax.models.quantities import CHANNELS, CONDITIONS, HELD_CONDITIONS, INPUTS, SCALES, SLIP_OF
from mfjax.models.tire import Tire, require_single

Output = str | Callable[..., Any]

_OF_A_TREND = {"mu_slope": "d_mu", "grip": "grip", "grip_slope": "d_grip"}
OF_A_CURVE = ("peak_mu", "peak_slip", "peak_force", *_OF_A_TREND, "stiffness")
_PROPERTIES = tuple(field.name for field in dataclasses.fields(Properties))


@dataclasses.dataclass(frozen=True)
class Subject:
    """The output as a function. Equal outputs compare equal, and so share a compilation."""

    output: Output
    options: tuple[tuple[str, Any], ...]
    """The keywords that are not arrays, such as the channel."""

    def __call__(self, tire: Any, **inputs: Any) -> Any:
        name, given = self.output, inputs | dict(self.options)
        if callable(name):
            return name(tire, **given)
        if name in CHANNELS:
            return getattr(tire.forces(**given), name)
        if name in _OF_A_TREND:
            return getattr(trend(tire, **given), _OF_A_TREND[name])
        if name.startswith("peak_"):
            return getattr(peak(tire, **given), name.removeprefix("peak_"))
        if name == "stiffness":
            name = STIFFNESS[given.pop("channel", "fy")]
            given.pop("side", None)
        return getattr(tire.properties(**given), name)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The numbers that a named output takes."""
        if callable(self.output):
            return ()
        if self.output in _OF_A_TREND:
            return HELD_CONDITIONS + ("within",) * self.output.startswith("grip")
        is_peak = self.output.startswith("peak_")
        searched = SLIP_OF[dict(self.options).get("channel", "fy")] if is_peak else None
        scales = SCALES * (is_peak or self.output in CHANNELS)
        return tuple(name for name in (*CONDITIONS, *scales) if name != searched)


def resolve(
    tire: Any, output: Output, inputs: Mapping[str, Any]
) -> tuple[Subject, dict[str, np.ndarray]]:
    """A function of a tire or a vehicle and of the inputs, and those inputs with their defaults."""
    if isinstance(tire, Tire) or not hasattr(tire, "_varied"):
        require_single(tire, "a study of coefficients")
    elif tire.shape or not callable(output):
        raise InputError(
            "a study takes one vehicle and a function of it, as in "
            "lambda model: vehicle.envelope(model, 20.0).ay_max"
        )
    options = {
        n: x for n, x in inputs.items() if isinstance(x, str) or (n == "side" and np.ndim(x) == 0)
    }
    given: dict[str, Any] = {
        n: np.asarray(as_argument(x), float)
        for n, x in inputs.items()
        if x is not None and n not in options
    }
    subject = Subject(output, tuple(sorted(options.items())))
    if callable(output):
        return subject, given
    known = (*OF_A_CURVE, *CHANNELS, *_PROPERTIES)
    if output not in known:
        raise InputError(
            f"unknown output {output!r}; give a function of a tire, or {', '.join(known)}"
        )
    channel = options.get("channel", "fy")
    if output in OF_A_CURVE:
        require_peak(tire, channel, options.get("side", 1))
    elif output in CHANNELS and output not in tire.channels:
        raise InputError(f"this tire has no {output.capitalize()}")
    words = ("channel", "side") * (output in OF_A_CURVE) + ("mode",) * (output not in _OF_A_TREND)
    if unknown := (given.keys() - set(subject.inputs)) | (options.keys() - set(words)):
        raise InputError(f"{output} takes {', '.join(subject.inputs + words)}, not {min(unknown)}")
    given.setdefault("fz", np.asarray(ranges.nominal_load(tire)))
    require_load(given["fz"])
    for name in given.keys() & INPUTS.keys():
        as_input(name, given[name])
    require_within(channel, given.get("within"))
    if output.startswith(("peak_", "mu_slope")) and not np.all(
        peak(tire, **given, **options).reached
    ):
        lack = f"{channel.capitalize()} has no peak here"
        if output == "peak_slip":
            raise InputError(f"{lack}, and so no slip at its peak")
        remark(f"{lack}, so this is about its largest value, at the edge of the search")
    return subject, given


def evaluate(
    function: Subject, names: tuple[str, ...], values: jax.Array, tire: Named, inputs: Any
) -> jax.Array:
    """The output with `values` in place of the coefficients or inputs of these names."""
    changes = dict(zip(names, jnp.unstack(values), strict=True))
    moved = {name: changes.pop(name) for name in names if name in inputs or name in function.inputs}
    return as_output(function(tire._varied(changes), **(inputs | moved)), values.dtype)


def why_not_finite(subject: Any) -> str:
    if isinstance(subject, Tire):
        return "this tire may lack its coefficients"
    return "the car may be asked for more than it can do"


def as_output(result: Any, dtype: Any) -> jax.Array:
    if dataclasses.is_dataclass(result) or isinstance(result, dict | None):
        raise InputError(
            f"a study is of a number or an array, not of {type(result).__name__}; choose one field"
        )
    return jnp.asarray(result, dtype)
