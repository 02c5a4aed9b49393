"""The `Tire`: one packed vector of coefficients, with names."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.models import evaluation
from mfjax.models.arguments import as_argument
from mfjax.models.elementwise import Value
from mfjax.models.interface import CHANNELS, MODES, Forces, Inputs, Mode
from mfjax.models.registry import model_named, positions, require_known, unknown_coefficient

_LARGEST = float(np.finfo(np.float32).max)


class Tire:
    """A tire model with its coefficients, or a batch of them. Immutable, and a JAX pytree.

    Get one from `mfjax.load`, `mfjax.fit`, `mfjax.example_tire` or `Tire.from_coefficients`.
    Coefficients are attributes, so `jax.grad(loss)(tire).PDY1` is a named sensitivity.
    """

    __slots__ = ("_info", "_model", "_values")

    def __init__(self, _model: str, _values: Value, _info: Mapping[str, Any] | None = None) -> None:
        # JAX rebuilds tires around tracers and placeholders, so nothing is checked here.
        self._model = _model
        self._values = _values
        self._info = copy.deepcopy(dict(_info)) if _info else {}

    @classmethod
    def from_coefficients(
        cls,
        model: str,
        coefficients: Mapping[str, float],
        *,
        axes: str = "iso",
        info: Mapping[str, Any] | None = None,
    ) -> "Tire":
        """Build a tire from named values. Those left out take their neutral defaults."""
        definition = model_named(model)
        if axes != "iso":
            raise InputError(f"{model} coefficients are defined in ISO axes, not {axes!r}")
        require_known(model, coefficients)
        given = definition.complete({k: _finite(k, v) for k, v in coefficients.items()})
        for name, value in given.items():
            if abs(value) > _LARGEST:
                raise InputError(f"{name} = {value:g} is too large for a coefficient")
        values = [given.get(name, c.default) for name, c in definition.coefficients.items()]
        return cls(model, _frozen(np.array(values, dtype=np.float64)), info)

    @property
    def model(self) -> str:
        """The name of the equations, such as "mf61"."""
        return self._model

    @property
    def info(self) -> dict[str, Any]:
        """Provenance, and a file's other keys and tables. JAX transformations drop it."""
        return self._info

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch; () for one tire."""
        return self._values.shape[:-1]

    @property
    def channels(self) -> tuple[str, ...]:
        """The outputs that this tire has coefficients for. The others are zero.

        It depends on the coefficients' values, so read it outside `jit`.
        """
        found = model_named(self._model).channels(self)
        return tuple(channel for channel in CHANNELS if np.any(np.asarray(found[channel])))

    def forces(
        self,
        fz: ArrayLike,
        kappa: ArrayLike = 0.0,
        alpha: ArrayLike = 0.0,
        gamma: ArrayLike = 0.0,
        *,
        pressure: ArrayLike | None = None,
        vx: ArrayLike | None = None,
        mu_scale: ArrayLike = 1.0,
        stiffness_scale: ArrayLike = 1.0,
        mode: Mode = "capped",
    ) -> Forces:
        """Steady-state forces and moments in ISO axes, in the precision of the inputs.

        All inputs broadcast with each other and with the axes of a batch of tires.

        Args:
            fz: Load [N]. At or below zero the wheel is lifted and every output is zero.
            kappa: Slip ratio [-], positive when driving.
            alpha: Slip angle [rad]. Positive gives negative `fy`.
            gamma: Inclination [rad].
            pressure: Inflation pressure [Pa]; by default the tire's INFLPRES.
            vx: Forward speed [m/s]; by default the tire's LONGVL.
            mu_scale: Scales the peak forces and keeps the slip stiffnesses.
            stiffness_scale: Scales the slip stiffnesses and keeps the peaks.
            mode: "capped" limits every E to 1 and is continuous through standstill. "plain" and
                "limited" reproduce MFeval with its limits off and on.
        """
        if mode not in MODES:
            raise InputError(f"unknown mode {mode!r}; choose from {', '.join(MODES)}")
        given = (fz, kappa, alpha, gamma, pressure, vx, mu_scale, stiffness_scale)
        inputs = Inputs(*map(as_argument, given))
        return evaluation.forces(self._values, inputs, self._model, mode)

    def coefficients(self, names: Iterable[str] | None = None) -> dict[str, Value]:
        """The named coefficients, or all of them, as a dict that `replace` takes back."""
        chosen = list(positions(self._model) if names is None else names)
        require_known(self._model, chosen)
        return {name: getattr(self, name) for name in chosen}

    def replace(self, **changes: ArrayLike) -> "Tire":
        """A copy with other coefficients. Arrays make a batch; tracers are welcome."""
        require_known(self._model, changes)
        index = positions(self._model)
        traced = any(isinstance(x, jax.core.Tracer) for x in (self._values, *changes.values()))
        shape = np.broadcast_shapes(self.shape, *map(np.shape, changes.values()))
        if traced:
            by_position = {index[name]: value for name, value in changes.items()}
            return Tire(self._model, _spliced(self._values, by_position, shape), self._info)
        values = np.array(np.broadcast_to(self._values, (*shape, len(index))), dtype=np.float64)
        for name, value in changes.items():
            if np.asarray(value).dtype.kind not in "biuf" or not np.isfinite(value).all():
                raise InputError(f"{name} must be a finite number")
            values[..., index[name]] = value
        return Tire(self._model, _frozen(values), self._info)

    def __getattr__(self, name: str) -> Value:
        if name.startswith("_"):
            raise AttributeError(name)
        index = positions(self._model).get(name)
        if index is None:
            raise AttributeError(unknown_coefficient(self._model, name))
        return self._values[..., index][()]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *positions(self._model)]

    def __repr__(self) -> str:
        batch = getattr(self._values, "shape", ())[:-1]
        return f"Tire({self._model!r}, shape={batch})" if batch else f"Tire({self._model!r})"


jax.tree_util.register_pytree_node(
    Tire,
    lambda tire: ((tire._values,), tire._model),
    lambda model, leaves: Tire(model, *leaves),
)


def stack(tires: Sequence[Tire]) -> Tire:
    """One batch from tires of the same model, along a new first axis, for `jax.vmap`."""
    models = {tire.model for tire in tires}
    if len(models) != 1:
        raise InputError(f"stack needs tires of one model, not {sorted(models) or 'none'}")
    shapes = {tire.shape for tire in tires}
    if len(shapes) != 1:
        raise InputError(f"stack needs batches of one shape, not {sorted(shapes)}")
    vectors = [tire._values for tire in tires]
    on_host = all(isinstance(vector, np.ndarray) for vector in vectors)
    return Tire(models.pop(), _frozen(np.stack(vectors)) if on_host else jnp.stack(vectors))


def _frozen(values: np.ndarray) -> np.ndarray:
    values.setflags(write=False)
    return values


def _finite(name: str, value: float) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return number


def _spliced(values: Value, changes: dict[int, ArrayLike], shape: tuple[int, ...]) -> jax.Array:
    """Concatenated rather than scattered: XLA sees through that, and never builds the batch."""
    values = jnp.asarray(values)
    pieces, start = [], 0
    for position in sorted(changes):
        changed = jnp.asarray(changes[position], values.dtype)
        pieces += [values[..., start:position], changed[..., None]]
        start = position + 1
    pieces.append(values[..., start:])
    return jnp.concatenate([jnp.broadcast_to(x, (*shape, x.shape[-1])) for x in pieces], axis=-1)
