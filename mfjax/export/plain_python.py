"""A tire or a vehicle as a float64 function that calls no JAX."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.export import python_source
from mfjax.export.recording import Recording, require_exportable
from mfjax.export.vehicles import CONTROLS, VehicleRecording, require_capped
from mfjax.models.arguments import as_input
from mfjax.models.backend.maths import NUMPY
from mfjax.models.batches import lined_up
from mfjax.models.evaluation import named
from mfjax.models.interface import Forces, Mode
from mfjax.models.quantities import INPUTS, OUTPUTS, SLOPE, Inputs
from mfjax.models.registry import definition
from mfjax.models.tire import Tire, ignores_temperature
from mfjax.vehicle.dynamics import Vehicle

Program = Callable[..., tuple[float, ...]]
_Stages = tuple[Program, dict[str, Program]]
_MOMENTS = [name for name in OUTPUTS if name not in SLOPE]
_BOUNDED = ("alpha", "gamma", "pressure", "temperature")
_NUMBERS = frozenset({float, int, np.float64, np.float32, np.int64, type(None)})


def to_python(tire: Tire | Vehicle, *, mode: Mode = "capped") -> Callable[..., Any]:
    """Make a function that computes in float64 and without JAX, for SciPy and for plain loops.

    A tire's function is called like `Tire.forces`, but without `mode`. Floats give floats, in a
    small part of the time that JAX takes for one point. NumPy arrays broadcast, and give arrays.

    A vehicle's function is `f(state, steer=0, drive=0, brake=0, mu_scale=1,
    stiffness_scale=1)`. It takes a vector from `State.to_vector` and single numbers, and gives the
    vector of the rates.

    Args:
        tire: One tire, or one `SingleTrack` or `TwoTrack`.
        mode: The mode of the equations, as in `Tire.forces`. A vehicle takes only "capped".

    Returns:
        The function, which can be pickled.

    Examples:
        >>> forces = mfjax.export.to_python(mfjax.example_tire())
        >>> fy = forces(4000.0, alpha=0.05).fy
    """
    if isinstance(tire, Vehicle):
        require_capped(mode)
        return _Rates(tire)
    require_exportable(tire, mode)
    return _Forces(tire, mode)


def _moment(name: str) -> Any:
    return property(lambda point: point._moments[name](*point._terms)[0])


class _Point(Forces):
    """The forces at one point. The moments take half of the time, so they wait to be asked for."""

    mz, mx, my = map(_moment, ("mz", "mx", "my"))

    def __init__(self, terms: tuple[float, ...], moments: dict[str, Program]) -> None:
        vars(self).update(fx=terms[0], fy=terms[1], _terms=terms, _moments=moments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Forces, tuple(getattr(self, name) for name in OUTPUTS)

    def __repr__(self) -> str:
        return repr(Forces(*self.__reduce__()[1]))


class _Forces:
    """It has a program for each set of inputs that differ from their defaults."""

    def __init__(self, tire: Tire, mode: Mode) -> None:
        self._tire, self._mode = tire.replace(), mode
        self._has_temperature = not ignores_temperature(self._tire)
        self._p = named(tire._values, tire._structure)
        self._programs: dict[tuple[bool, ...], _Stages] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Forces, (self._tire, self._mode)

    def __call__(
        self,
        fz: Any,
        kappa: Any = 0.0,
        alpha: Any = 0.0,
        gamma: Any = 0.0,
        *,
        pressure: Any = None,
        vx: Any = None,
        mu_scale: Any = 1.0,
        stiffness_scale: Any = 1.0,
        temperature: Any = None,
    ) -> Forces:
        given = fz, kappa, alpha, gamma, pressure, vx, mu_scale, stiffness_scale, temperature
        if not _NUMBERS.issuperset(map(type, given)):
            return self._of_arrays(tuple(map(as_input, INPUTS, given)))
        # Most calls are spared the time of the check.
        if alpha * alpha + gamma * gamma > 1 or pressure is not None or temperature is not None:
            for name, x in zip(_BOUNDED, (alpha, gamma, pressure, temperature), strict=True):
                as_input(name, x)
        used = (
            True,
            kappa != 0,
            alpha != 0,
            gamma != 0,
            pressure is not None,
            vx is not None,
            mu_scale != 1,
            stiffness_scale != 1,
            temperature is not None and self._has_temperature,
        )
        forces, moments = self._programs.get(used) or self._compiled(used)
        return _Point(forces(*map(float, compress(given, used))), moments)

    def _compiled(self, used: tuple[bool, ...]) -> _Stages:
        names = list(compress(INPUTS, used))
        recording = Recording(self._tire, self._mode, nominal=INPUTS.keys() - names)
        parts = ({name: recording.forces[name] for name in own} for own in (SLOPE, _MOMENTS))
        first, later = recording.graph.in_stages(*parts)
        moments = {k: python_source.compiled(x, list(first.outputs)) for k, x in later.items()}
        return self._programs.setdefault(used, (python_source.compiled(first, names), moments))

    def _of_arrays(self, given: tuple[Any, ...]) -> Forces:
        named = zip(INPUTS, given, strict=True)
        arrays = {name: np.asarray(x, float) for name, x in named if x is not None}
        shape = lined_up({name: x.shape for name, x in arrays.items()})
        if not self._has_temperature:
            arrays.pop("temperature", None)
        with np.errstate(all="ignore"):
            f = definition(self._tire._structure).forces(
                self._p, Inputs(**arrays), self._mode, NUMPY
            )
        return Forces(*(x + np.zeros(shape) for x in vars(f).values()))


class _Rates:
    def __init__(self, model: Vehicle) -> None:
        recording = VehicleRecording(model)
        self._model, self._shape = model, (len(model.state_names),)
        names = *model.state_names, *CONTROLS, *recording.defaults
        self._program = python_source.compiled(recording.program, names)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Rates, (self._model,)

    def __call__(
        self,
        state: ArrayLike,
        steer: float = 0.0,
        drive: float = 0.0,
        brake: float = 0.0,
        mu_scale: float = 1.0,
        stiffness_scale: float = 1.0,
    ) -> np.ndarray:
        if np.shape(state) != self._shape:
            raise InputError(
                f"this takes a state of the shape {self._shape}, from State.to_vector, and no time"
            )
        try:
            others = [*map(float, (steer, drive, brake, mu_scale, stiffness_scale))]
        except TypeError:
            raise InputError("after the state, give single numbers, as in steer=0.03") from None
        return np.array(self._program(*np.asarray(state, float).tolist(), *others))
