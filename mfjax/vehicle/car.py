"""A vehicle's parameters, without its tires."""

import dataclasses
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from mfjax import files
from mfjax.errors import InputError
from mfjax.models.backend.maths import Value
from mfjax.models.ranges import nominal_load
from mfjax.models.tire import Tire, require_single

GRAVITY = 9.80665
_SHARES = ("front_drive", "front_brake", "front_roll")
_MAY_BE_ZERO = ("cg_height", "drag", "max_drive", "max_brake", "steering_ratio", *_SHARES)
_LIMITS = {"mass": 1e6, "inertia": 1e8, "wheel_inertia": 1e4, "wheel_radius": 3, "load_lag": 10}
_LIMITS |= dict.fromkeys(("lf", "lr", "track", "cg_height", "sensor_x"), 20) | dict.fromkeys(
    _SHARES, 1
)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Car:
    """A vehicle's parameters, in SI units.

    Each field is one number. A car is a pytree, so every field can be mapped over and
    differentiated.
    """

    mass: Value
    """The mass [kg]."""
    inertia: Value
    """The moment of inertia in yaw [kg·m²]."""
    lf: Value
    lr: Value
    """`lf` and `lr` are the distances from the centre of gravity to the front and rear axles [m].
    """
    track: Value = 1.55
    """The distance between the left and the right wheels [m]."""
    cg_height: Value = 0.0
    """The height of the centre of gravity [m]."""
    wheel_radius: Value = 0.3
    """The effective rolling radius [m]."""
    wheel_inertia: Value = 1.2
    """One wheel's moment of inertia about its axle [kg·m²]."""
    front_drive: Value = 0.0
    front_brake: Value = 0.65
    front_roll: Value = 0.55
    """The front axle's shares of drive torque, of brake torque and of lateral load transfer."""
    load_lag: Value = 0.08
    """The time constant [s] with which the loads follow the accelerations."""
    drag: Value = 0.0
    """The air drag over the square of the speed [N·s²/m²]."""
    max_drive: Value = 4000.0
    max_brake: Value = 12000.0
    """The largest torques at all wheels together [N·m], for the drivers of the manoeuvres."""
    max_power: Value = 250e3
    """The power [W] that limits those drivers' torque as the wheels spin faster."""
    steering_ratio: Value = 0.0
    """The steering wheel's angle over the road wheels', for driving logs. It is 0 if unknown."""
    sensor_x: Value = 0.0
    """How far ahead of the centre of gravity [m] a log's speeds or positions were measured."""

    def replace(self, **changes: Any) -> "Car":
        """A copy with other values, in SI units, for the named fields."""
        return dataclasses.replace(self, **changes)


def example_car(tire: Tire | None = None) -> Car:
    """An invented saloon with rear drive.

    Given a tire, it is scaled to that tire's load and radius.
    """
    heavier = longer = 1.0
    if tire is not None:
        require_single(tire, "example_car")
        heavier = 4 * nominal_load(tire) / (1500 * GRAVITY)
        longer = float(tire.UNLOADED_RADIUS) / 0.315 or 1.0
    return Car(
        mass=1500.0 * heavier,
        inertia=2600.0 * heavier * longer**2,
        lf=1.2 * longer,
        lr=1.5 * longer,
        track=1.55 * longer,
        cg_height=0.52 * longer,
        wheel_radius=0.305 * longer,
        wheel_inertia=1.2 * heavier * longer**2,
        front_roll=0.6,
        drag=0.4 * longer**2,
        max_drive=4000.0 * heavier * longer,
        max_brake=16000.0 * heavier * longer,
        max_power=250e3 * heavier,
    )


def load_car(path: files.PathLike) -> Car:
    """Read a car from a TOML file whose keys are the fields of `Car`, in SI units."""
    path, fields = Path(path), dataclasses.fields(Car)
    stated, _ = files.read_toml(path, [field.name for field in fields])
    with files.blaming(path):
        needed = [field.name for field in fields if field.default is dataclasses.MISSING]
        if lacking := [name for name in needed if name not in stated]:
            raise InputError(f"{', '.join(lacking)} must be given")
        for name, value in stated.items():
            if type(value) not in (int, float) or abs(value) > 1e300:
                raise InputError(f"{name} takes a number in SI units, not {value!r}")
        car = Car(**{name: float(value) for name, value in stated.items()})
        require_sound(car)
    return car


def require_sound(car: Car) -> None:
    if not isinstance(car, Car):
        raise InputError(f"expected a Car, not {type(car).__name__}; see load_car and example_car")
    for name, value in vars(car).items():
        if isinstance(value, jax.core.Tracer):
            continue
        x, most, zero = np.asarray(value), _LIMITS.get(name, math.inf), name in _MAY_BE_ZERO
        least = -most if name == "sensor_x" else 0
        if x.dtype.kind not in "iuf" or not np.all(
            np.isfinite(x) & (x >= least if zero else x > least) & (x <= most)
        ):
            limit = f" and at most {most:g}" if most < math.inf else ""
            lower = f"{'at least' if zero else 'above'} {least:g}"
            raise InputError(f"{name} must be {lower}{limit}, in SI units, not {value!r}")
