"""A vehicle's rates as a graph."""

import difflib
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import jax

from mfjax.errors import InputError
from mfjax.export import recording
from mfjax.export.graph import Graph, Program, Row, member
from mfjax.models.backend.maths import Value
from mfjax.models.registry import definition, positions, require_known
from mfjax.models.tire import Tire
from mfjax.vehicle import equations
from mfjax.vehicle.car import FIELDS, GRAVITY, height_of
from mfjax.vehicle.dynamics import BY_WHEEL, Vehicle
from mfjax.vehicle.state import WHEELS, Controls, State

CONTROLS = ("steer", "drive", "brake")
_AXLES = ("front", "rear")
_SIGNALS = ("fz", "kappa", "alpha", "gamma", "fx", "fy", "mz", "ax", "ay")
_SLIGHT_BRAKING = 1e-3 * GRAVITY
"""The deceleration [m/s²] whose torque counts as 1 where a negative brake is faded out."""
_OVERSTEP = 1e-3
"""By so much of that torque a solver may overstep its bound on the brake, and meet no kink."""


class VehicleRecording:
    """The recorded equations of one vehicle, whose named `parameters` are inputs."""

    def __init__(
        self, model: Vehicle, parameters: str | Iterable[str] = (), smoothing: float = 0.0
    ) -> None:
        if model.shape or any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(model)):
            raise InputError("an export takes one vehicle, outside jit, vmap and grad")
        if not all(isinstance(tire, Tire) for tire in model._tires):
            raise InputError("an export needs the equations of a Tire, which your own tire lacks")
        self.graph = graph = Graph()
        self.heating, self.friction_ellipse = model.heating, model.friction_ellipse
        self._two_track = model._two_track
        self.defaults = {"mu_scale": 1.0, "stiffness_scale": 1.0}
        """The inputs after the state and the controls, with their usual values."""
        tires = model._tires
        car = model.car.replace(
            cg_height=height_of(model.car), steer_delay=model.car.steer_delay or 0.0
        )
        variable: list[dict[str, str]] = [{}, {}]
        for name in recording.as_names(parameters):
            if name in ("mu_scale", "stiffness_scale"):
                raise InputError(f"{name} is an input already, so leave it out of the parameters")
            if name == "steer_delay" and model.car.steer_delay is None:
                raise InputError("this car has no steer_delay; give it one, such as 0")
            if name in FIELDS:
                self.defaults[name] = float(getattr(car, name))
            else:
                coefficient, axles = _coefficient(model, name)
                self.defaults[name] = float(getattr(tires[axles[0]], coefficient))
                for axle in axles:
                    if variable[axle].setdefault(coefficient, name) != name:
                        raise InputError(f"{name} is named twice, also for both axles")
        self._tires = []
        for tire, own in zip(tires, variable, strict=True):
            recording.require_exportable(tire, "capped")
            p = recording.recorded_coefficients(graph, tire, own)
            self._tires.append((definition(tire._structure), p))
        self.car: Any = SimpleNamespace(
            **{name: graph.lift(getattr(car, name)) for name in FIELDS}
            | {name: graph.input(name) for name in self.defaults if name in FIELDS}
        )

        state: dict[str, Value] = dict.fromkeys(State.__dataclass_fields__)
        for name, by_wheel in model._fields().items():
            wheels = (graph.input(f"{name}_{wheel}") for wheel in WHEELS)
            state[name] = Row(graph, wheels) if by_wheel else graph.input(name)
        steer, drive, brake = map(graph.input, CONTROLS)
        scales = graph.input("mu_scale"), graph.input("stiffness_scale")
        xp = recording.maths_of(graph, smoothing)
        # A negative brake does nothing, as in JAX. The kink lies just below zero, because an
        # optimum lies at zero wherever the car does not brake, and solvers stall on a kink.
        slight = float(_SLIGHT_BRAKING * car.mass * car.wheel_radius)
        brake *= 0.5 + 0.5 * xp.step(brake * (1 / slight) + (_OVERSTEP + smoothing))
        controls = Controls(steer=steer, drive=drive, brake=brake)
        rates, _, self._now = equations.evaluate(self, State(**state), controls, *scales, xp)
        flat = (
            member(getattr(rates, name), place)
            for name, by_wheel in model._fields().items()
            for place in range(len(WHEELS) if by_wheel else 1)
        )
        self.program = graph.program(dict(zip(model.state_names, flat, strict=True)))

    def signal(self, name: str) -> Program:
        """The program of an acceleration, or of a signal's value at each wheel."""
        if name not in _SIGNALS:
            raise InputError(f"there is no signal {name!r}; try {', '.join(_SIGNALS)}")
        places, x = WHEELS if name in BY_WHEEL else [name], getattr(self._now, name)
        return self.graph.program({place: member(x, i) for i, place in enumerate(places)})

    def _on_treads(self, function: Callable[..., Any], *signals: Value) -> list[Row]:
        by_wheel = (
            function(*self._tires[wheel // 2], *(self._of(x, wheel) for x in signals))
            for wheel in range(len(WHEELS))
        )
        return [Row(self.graph, own) for own in zip(*by_wheel, strict=True)]

    def _of(self, signal: Value, wheel: int) -> Value:
        return None if signal is None else self.graph.lift(member(signal, wheel))


def require_capped(mode: str) -> None:
    if mode != "capped":
        raise InputError(f'a vehicle runs its tires in the mode "capped", not {mode!r}')


def _coefficient(model: Vehicle, name: str) -> tuple[str, tuple[int, ...]]:
    """The coefficient that a parameter stands for, and the axles that it acts on."""
    tires, (axle, _, own) = model._tires, name.partition("_")
    if axle in _AXLES:
        require_known(tires[_AXLES.index(axle)]._structure, [own])
        return own, (_AXLES.index(axle),)
    if model.rear_tire is not None and any(name in positions(x._structure) for x in tires):
        raise InputError(f"each axle has a tire of its own, so name front_{name} or rear_{name}")
    if near := difflib.get_close_matches(name.lower()[:40], FIELDS, 1, 0.8):
        raise InputError(f"a car has no {name!r}; did you mean {near[0]}?")
    require_known(model.tire._structure, [name])
    return name, (0, 1)
