"""What a controller needs to know of a model: its inputs, its `step`, and any vehicle in it."""

import inspect
import math
from dataclasses import dataclass
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.compiler import is_traced
from mfjax.models.backend.maths import Value
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.state import Controls


class Model(Protocol):
    """A pytree that gives the state `dt` seconds later. State and controls are pytrees too."""

    def step(self, state: Any, controls: Any, dt: Any, /) -> Any: ...


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Input:
    """An input of a model of your own, in its own unit. Arrays as fields make it an array.

    Attributes:
        scale: The size that counts as 1 in a controller's `effort`, `smoothness` and `noise`.
        low: The lowest value.
        high: The highest value.
        max_rate: The limit on its change in a second.
    """

    scale: Value
    low: Value = -math.inf
    high: Value = math.inf
    max_rate: Value = math.inf


def listed(inputs: Any) -> tuple[list[Input | None], Any]:
    """Each `Input` with its fields in one shape, or None for `Controls`, and their structure."""
    parts, structure = jax.tree.flatten(inputs, lambda x: isinstance(x, Input))
    others = [x for x in parts if not isinstance(x, Input)]
    if not parts or len(others) > 1 or any(x is not Controls for x in others):
        raise InputError("inputs is a pytree of Input, in which the class Controls may stand once")
    return [None if x is Controls else _checked(x) for x in parts], structure


def _checked(given: Input) -> Input:
    try:
        fields = jnp.broadcast_arrays(*(jnp.asarray(x, float) for x in vars(given).values()))
    except (TypeError, ValueError):
        raise InputError(f"the fields of {given} must be numbers or arrays of one shape") from None
    if not is_traced(fields):
        scale, low, high, rate = map(np.asarray, fields)
        if not np.all((scale > 0) & (scale < math.inf) & (low <= high) & (rate > 0)):
            raise InputError(f"{given} needs a scale and a max_rate above 0, and low up to high")
    return Input(**dict(zip(vars(given), fields, strict=True)))


def as_model(model: Any) -> Model:
    """The model, with each function among its leaves, as in a network, made a static part."""
    if not callable(getattr(model, "step", None)) or jax.tree_util.all_leaves([model]):
        raise InputError(
            "a model is a pytree with a method step(state, controls, dt), such as a SingleTrack "
            f"or a NamedTuple, which this {type(model).__name__} is not"
        )

    def ready(x: Any) -> Any:
        if isinstance(x, Vehicle) and x.shape:
            raise InputError(
                "a controller takes one SingleTrack or TwoTrack; use jax.vmap for many"
            )
        return jax.tree_util.Partial(x) if callable(x) else x

    return jax.tree.map(ready, model, is_leaf=lambda x: isinstance(x, Vehicle))


def the(kind: type, tree: Any, name: str) -> Any:
    """The one `Vehicle` in a model, or the one `State` in its state, on which `Controls` act."""
    found = [x for x in jax.tree.leaves(tree, lambda x: isinstance(x, kind)) if isinstance(x, kind)]
    if len(found) != 1:
        raise InputError(
            f"to plan Controls, the {name} must be or hold one {kind.__name__}, and it has "
            f"{len(found)}; for any other model, describe each input with Input in inputs="
        )
    return found[0]


def stepped(model: Model, state: Any, controls: Any, dt: Value, options: dict[str, Any]) -> Any:
    """The model's next state, which must be like this one."""
    try:
        inspect.signature(model.step).bind(state, controls, dt, **options)
    except TypeError:
        call = ", ".join(["state", "controls", "dt", *(f"{name}=" for name in options)])
        raise InputError(f"the model must take the call step({call})") from None
    later = model.step(state, controls, dt, **options)
    before, after = (
        (jax.tree.structure(x), list(map(jnp.shape, jax.tree.leaves(x)))) for x in (state, later)
    )
    if before != after:
        raise InputError(f"step must return a state of the form {before}, and not {after}")
    return later
