"""A vehicle's parameters, without its tires."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax import files
from mfjax.errors import InputError
from mfjax.models.backend.maths import JAX, Maths, Value
from mfjax.models.batches import (
    Alike,
    Batched,
    lined_up,
    shape_of,
    spread_over_batch,
    without_unmapped_axes,
)
from mfjax.models.tire import Tire, require_single
from mfjax.units import SIZES

GRAVITY = SIZES["g₀"]
_SHARES = ("front_drive", "front_brake", "front_roll", "front_downforce")
_MAY_BE_NONE = ("cg_height", "steer_delay")
_MAY_BE_ZERO = (
    *"drag downforce max_drive max_brake steering_ratio".split(),
    *_MAY_BE_NONE,
    *_SHARES,
)
_SIGNED = {"sensor_x": 20.0, "ackermann": 2, "front_offset": 0.3, "rear_offset": 0.3}
SUSPENSION = {
    f"{axle}_{name}": most
    for name, most in {"camber": 0.2, "toe": 0.1, "camber_gain": 0.03, "compliance": 0.03}.items()
    for axle in ("front", "rear")
}
"""The fields that set how the wheels stand, each with its largest size."""
_SIGNED |= SUSPENSION
_LIMITS = {"mass": 1e6, "inertia": 1e8, "wheel_inertia": 1e5, "wheel_radius": 4, "load_lag": 10}
_LIMITS |= dict.fromkeys(("lf", "lr", "track", "cg_height"), 20)
_LIMITS |= dict.fromkeys(_SHARES, 1) | _SIGNED | {"steer_gain": 10, "steer_delay": 2}

_FULL_SIZE = {"mass": (700.0, 3000.0), "wheelbase": (2.0, 3.6)}
"""The defaults suit the cars within these spans [kg, m], and are scaled for all others."""
_POWERS = {
    "track": (0, 1),
    "wheel_radius": (0, 1),
    "wheel_inertia": (1, 2),
    "load_lag": (0, 0.5),
    "max_drive": (1, 1),
    "max_brake": (1, 1),
    "max_power": (1, 0.5),
}
"""The powers of the mass and the length that keep a smaller car alike under the same gravity."""

_SUITED_LOADS = 2500.0, 5500.0
"""A tire whose nominal load [N] is in this span suits the example car as it is."""


class FullSize(float):
    """A default that suits a full-size car. Its type shows that the user stated no value."""


@jax.tree_util.register_pytree_with_keys_class
@dataclass(frozen=True, kw_only=True)
class Car(Batched):
    """A vehicle's parameters without its tires, in SI units.

    Each field is one number, or an array, which makes a batch of cars. A car is a pytree, so every
    field can be mapped over and differentiated. The defaults are for 700 to 3,000 kg and a
    wheelbase of 2 to 3.6 m. Beyond those spans, the default track, wheel radius, wheel inertia,
    load lag, torques and power follow the car's size.

    Attributes:
        mass: The mass [kg].
        inertia: The moment of inertia in yaw [kg·m²].
        lf: The distance from the centre of gravity to the front axle [m].
        lr: The distance from the centre of gravity to the rear axle [m].
        track: The distance between the left and the right wheels [m].
        cg_height: The height of the centre of gravity [m]. At 0 there is no load transfer. If it
            is None, the two-track model takes a fifth of the wheelbase, or a third of the track if
            that is less. The single-track model then has no load transfer.
        wheel_radius: The effective rolling radius [m].
        wheel_inertia: One wheel's moment of inertia about its axle [kg·m²].
        front_drive: The front axle's share of the drive torque, from 0 to 1.
        front_brake: The front axle's share of the brake torque, from 0 to 1.
        front_roll: The front axle's share of the lateral load transfer, from 0 to 1.
        load_lag: The time constant [s] with which the loads follow the accelerations.
        drag: The air drag over the square of the speed [N·s²/m²].
        max_drive: The largest drive torque at all wheels together [N·m], for the drivers of the
            manoeuvres and for the controllers.
        max_brake: The largest brake torque at all wheels together [N·m], for the same uses.
        max_power: The power [W] that limits the drive torque of both as the wheels spin faster.
        steering_ratio: The steering wheel's angle over the road wheels' [-], for driving logs. It
            is 0 if unknown.
        sensor_x: How far ahead of the centre of gravity [m] a log's speeds or positions were
            measured.
        downforce: The air's downforce over the square of the speed [N·s²/m²].
        front_downforce: The front axle's share of the downforce, from 0 to 1.
        ackermann: The steering geometry of the two-track model [-]. At 1 the front wheels steer
            about one point, at 0 they are parallel, and below 0 the outer one steers more.
        steer_gain: The front wheels' true angle over the `steer` of the controls [-].
        steer_delay: The mean time [s] by which that angle follows the controls, through a
            Butterworth filter of second order. Unless it is None, that filter adds two states.
        front_offset: What is added to the front slip angles [rad], as by wheels that point so far
            to the right at zero steering.
        rear_offset: The same for the rear slip angles [rad].
        front_camber: The front wheels' static camber [rad]. It is negative if their tops lean in.
        rear_camber: The same for the rear wheels [rad].
        front_toe: Each front wheel's static toe-in [rad].
        rear_toe: The same for the rear wheels [rad].
        front_camber_gain: How far the body's roll leans the front wheels out of a turn, over the
            lateral acceleration [rad per m/s²].
        rear_camber_gain: The same for the rear wheels [rad per m/s²].
        front_compliance: How far side force and roll steer the front wheels out of a turn, over the
            lateral acceleration [rad per m/s²]. It adds to the understeer gradient.
        rear_compliance: The same for the rear wheels [rad per m/s²]. It takes from that gradient.
    """

    mass: Value
    inertia: Value
    lf: Value
    lr: Value
    track: Value = FullSize(1.55)
    cg_height: Value = None
    wheel_radius: Value = FullSize(0.3)
    wheel_inertia: Value = FullSize(1.2)
    front_drive: Value = 0.0
    front_brake: Value = 0.65
    front_roll: Value = 0.55
    load_lag: Value = FullSize(0.08)
    drag: Value = 0.0
    max_drive: Value = FullSize(4000.0)
    max_brake: Value = FullSize(12000.0)
    max_power: Value = FullSize(250e3)
    steering_ratio: Value = 0.0
    sensor_x: Value = 0.0
    downforce: Value = 0.0
    front_downforce: Value = 0.45
    ackermann: Value = 1.0
    steer_gain: Value = 1.0
    steer_delay: Value = None
    front_offset: Value = 0.0
    rear_offset: Value = 0.0
    front_camber: Value = 0.0
    rear_camber: Value = 0.0
    front_toe: Value = 0.0
    rear_toe: Value = 0.0
    front_camber_gain: Value = 0.0
    rear_camber_gain: Value = 0.0
    front_compliance: Value = 0.0
    rear_compliance: Value = 0.0

    _alike = Alike()

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, list | tuple):
                object.__setattr__(self, name, np.asarray(value))
        if left_out := [name for name in _POWERS if isinstance(getattr(self, name), FullSize)]:
            heavier, longer = _beyond_full_size(self)
            for name in left_out:
                scale = heavier ** _POWERS[name][0] if _POWERS[name][0] else 1.0
                value = float(getattr(self, name)) * scale * longer ** _POWERS[name][1]
                object.__setattr__(self, name, value)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch, which is () for one car."""
        shapes = {name: shape for name in FIELDS if (shape := shape_of(getattr(self, name)))}
        return lined_up(shapes) if shapes else ()

    def replace(self, **changes: Any) -> "Car":
        """Copy the car with other values for the named fields.

        Args:
            **changes: The values by field, in SI units. Arrays make a batch.

        Returns:
            The changed `Car`.
        """
        return dataclasses.replace(self, **changes)

    def tree_flatten(self) -> tuple[Sequence[Any], Alike]:
        return spread_over_batch([getattr(self, name) for name in FIELDS], self._alike)

    def tree_flatten_with_keys(self) -> tuple[list[Any], Alike]:
        values, alike = self.tree_flatten()
        return list(zip(map(jax.tree_util.GetAttrKey, FIELDS), values, strict=True)), alike

    @classmethod
    def tree_unflatten(cls, alike: Alike, values: Sequence[Any]) -> "Car":
        made = cls.__new__(cls)
        vars(made).update(zip(FIELDS, without_unmapped_axes(values, alike), strict=True))
        if alike:
            vars(made)["_alike"] = alike
        return made


FIELDS = tuple(field.name for field in dataclasses.fields(Car))


def _beyond_full_size(car: Car) -> tuple[Value, Value]:
    """The mass and the wheelbase, each over the nearest that a full-size car has."""
    try:
        sizes = {"mass": 1.0 * car.mass, "wheelbase": 1.0 * car.lf + car.lr}
    except TypeError:
        return 1.0, 1.0  # `require_sound` names the field
    ratios: list[Value] = []
    for name, x in sizes.items():
        if isinstance(x, jax.core.Tracer):
            ratios.append(x / jnp.clip(x, *_FULL_SIZE[name]))
        else:
            ratio = np.abs(np.asarray(x, float)) / np.clip(np.asarray(x, float), *_FULL_SIZE[name])
            ratios.append(_collapsed(ratio))
    return ratios[0], ratios[1]


def height_of(car: Car) -> Value:
    """The height [m] through which the loads are transferred. Without one, there is no transfer."""
    return 0.0 if car.cg_height is None else car.cg_height


def smallness(car: Any, xp: Maths = JAX) -> Value:
    """The factor on the speeds that count as slow. It is 1 for a full-size car."""
    return xp.sqrt(xp.minimum((car.lf + car.lr) / _FULL_SIZE["wheelbase"][0], 1.0))


def example_car(tire: Tire | None = None) -> Car:
    """Make an invented saloon with rear drive.

    Args:
        tire: One tire, to whose nominal load and radius the car is scaled. Without it the car has
            1,500 kg and a wheelbase of 2.7 m.

    Returns:
        One `Car`.
    """
    if tire is None:
        return _saloon(1.0, 1.0)
    require_single(tire, "example_car")
    return _saloon_on(tire, (0.0, 0.0))


def default_car(tire: Any) -> Car:
    """The example car, scaled for each tire of a batch that does not suit it as it is."""
    return _saloon_on(tire, _SUITED_LOADS) if isinstance(tire, Tire) else example_car()


def with_height(car: Car) -> Car:
    """The car, with a usual height of its centre of gravity if it states none."""
    if car.cg_height is not None:
        return car
    heights = (car.lf + car.lr) / 5, car.track / 3
    xp = jnp if any(isinstance(x, jax.core.Tracer) for x in heights) else np
    return car.replace(cg_height=_collapsed(xp.minimum(*heights)))


def _collapsed(x: Value) -> Value:
    """One float in place of known numbers that are all alike."""
    if isinstance(x, jax.core.Tracer) or not np.size(x) or np.ptp(x) != 0:
        return x
    return float(np.ravel(x)[0])


def _saloon_on(tire: Tire, suited: tuple[float, float]) -> Car:
    """It keeps its own size for a nominal load within `suited`."""
    sizes = tire.FNOMIN * getattr(tire, "LFZO", 1.0), tire.UNLOADED_RADIUS
    xp: Any = jnp if isinstance(sizes[0], jax.core.Tracer) else np
    load, radius = jax.lax.stop_gradient(sizes) if xp is jnp else np.asarray(sizes, float)
    kept = (suited[0] <= load) & (load <= suited[1])
    heavier = xp.where(kept, 1.0, 4 * load / (1500 * GRAVITY))
    longer = xp.where(kept | (radius == 0), 1.0, radius / 0.315)
    return _saloon(_collapsed(heavier), _collapsed(longer))


def _saloon(heavier: Value, longer: Value) -> Car:
    xp = jnp if isinstance(longer, jax.core.Tracer) else np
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
        load_lag=0.08 * _collapsed(xp.minimum(1.35 * longer, 1.0)) ** 0.5,
    )


def load_car(path: files.PathLike) -> Car:
    """Read a car from a TOML file.

    Args:
        path: The file, whose keys are the fields of `Car` in SI units. It needs `mass`, `inertia`,
            `lf` and `lr`.

    Returns:
        One `Car`.
    """
    path, fields = Path(path), dataclasses.fields(Car)
    stated = files.read_toml(path, [field.name for field in fields])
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
    lined_up({name: shape_of(getattr(car, name)) for name in FIELDS})
    for name in FIELDS:
        value = getattr(car, name)
        if isinstance(value, jax.core.Tracer) or (value is None and name in _MAY_BE_NONE):
            continue
        x, most = np.asarray(value), _LIMITS.get(name, math.inf)
        least, zero = -_SIGNED.get(name, 0), name in _MAY_BE_ZERO or name in _SIGNED
        if x.dtype.kind not in "iuf" or not np.all(
            np.isfinite(x) & (x >= least if zero else x > least) & (x <= most)
        ):
            limit = f" and at most {most:g}" if most < math.inf else ""
            lower = f"{'at least' if zero else 'above'} {least:g}"
            raise InputError(f"{name} must be {lower}{limit}, in SI units, not {value!r}")
