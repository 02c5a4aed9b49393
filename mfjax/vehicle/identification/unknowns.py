"""What `identify` fits. Each unknown runs from 0 to 1 between its bounds."""

from typing import Any, NamedTuple

import numpy as np

from mfjax.analysis.peaks import EDGES
from mfjax.models import combining
from mfjax.models.backend.maths import JAX, NUMPY, Value
from mfjax.models.formula import Shape
from mfjax.vehicle.car import Car
from mfjax.vehicle.equations import within_ellipse
from mfjax.vehicle.identification.rollouts import FAULTS, LONGEST_DELAY, Body, Windows


class Unknown(NamedTuple):
    """One whose bounds are positive is measured by its logarithm, and so is its `doubt`."""

    low: float
    usual: float
    high: float
    doubt: float
    """The standard deviation about the usual value, where the log says nothing."""


_AXLE = {
    "stiffness": Unknown(1.0, 12.0, 80.0, 3.0),
    "mu": Unknown(0.04, 1.0, 3.5, 3.0),
    "C": Unknown(1.1, 1.4, 1.9, 0.15),
    "E": Unknown(-2.0, 0.0, 0.9, 0.7),
    "offset": Unknown(-0.06, 0.0, 0.06, 0.03),
    "x_stiffness": Unknown(0.3, 1.0, 4.0, 2.0),
}
"""`stiffness` is over the load, and `x_stiffness` over it. With these C and E, a curve peaks."""
EXTRAS = {
    "inertia": Unknown(0.4, 1.0, 2.5, 0.2),
    "lr": Unknown(0.7, 1.0, 1.4, 0.03),
    "steer_gain": Unknown(0.5, 1.0, 2.0, 0.05),
    "steer_delay": Unknown(-0.12, 0.0, LONGEST_DELAY, 0.1),
}
"""The first two are multiples of the car's values. A negative delay is that of a late logger."""
AXLES = ("front", "rear")
_ALL = {f"{axle} {name}": x for name, x in _AXLE.items() for axle in AXLES} | EXTRAS
_SHARES = ("front_drive", "front_brake")
"""Without wheel speeds, they decide which axle loses side force. The unknowns add to the car's."""
_ALL |= {"transfer": Unknown(0.0, 0.0, 0.3, 0.1), "front_drive": Unknown(-1.0, 0.0, 1.0, 0.3)}
# A log can hardly tell the brake balance from the front axle's peak, so it stays near the car's.
_ALL |= {"front_brake": Unknown(-1.0, 0.0, 1.0, 0.05)}
# An accelerometer that reads too little looks like a banked road.
_ALL |= {"banking": Unknown(-0.2, 1.0, 1.5, 0.5)}
_ALL |= {"softening": Unknown(0.0, 0.0, 1.2, 0.7)}
OF_MODEL = len(_ALL)
"""The number of the unknowns that move the car. The others only add to what a sensor reads."""
_SENSORS = [(3.0, 3.0), (0.6, 0.6), (0.2, 0.03), (5.0, 5.0), (5.0, 5.0)]
_ALL |= {
    name: Unknown(-x, 0.0, x, doubt) for name, (x, doubt) in zip(FAULTS, _SENSORS, strict=True)
}
NAMES = tuple(_ALL)

_LOW, _USUAL, _HIGH, _DOUBT = np.array(list(_ALL.values())).T
_IS_LOG = _LOW > 0
_SLIPS = np.geomspace(1e-3, EDGES["fy"], 2000)


def _measure(values: np.ndarray) -> np.ndarray:
    return np.where(_IS_LOG, np.log(np.where(_IS_LOG, values, 1.0)), values)


_ORIGIN, _SPAN = _measure(_LOW), _measure(_HIGH) - _measure(_LOW)


def point_of(values: np.ndarray) -> np.ndarray:
    return (_measure(values) - _ORIGIN) / _SPAN


def values_at(point: Value, xp: Any = np) -> Value:
    measure = _ORIGIN + _SPAN * point
    return xp.where(_IS_LOG, xp.exp(measure), measure)


def slopes_at(point: Value, xp: Any = np) -> Value:
    """The derivative of each value by its own unknown."""
    return _SPAN * xp.where(_IS_LOG, values_at(point, xp), 1.0)


USUAL, DOUBT = point_of(_USUAL), _DOUBT / _SPAN


OF_AXLES = 2 * len(_AXLE)
"""The number of the first unknowns, which are those of the two axles in turn."""


def among(*names: str) -> np.ndarray:
    """A mask of the unknowns with these names. A name such as "mu" stands for both axles."""
    return np.array([name in names or name.split()[-1] in names for name in NAMES])


def acting(pieces: Windows) -> np.ndarray:
    """A mask of the unknowns that act on a log of this kind."""
    idle = ["x_stiffness"] if pieces.treads is None else [*_SHARES]
    return ~among(*idle, *["softening"] * (pieces.air is None))


def of_axles(values: Value) -> dict[str, Value]:
    """The unknowns of the axles by name, each of shape (2, 1)."""
    return dict(zip(_AXLE, values[:OF_AXLES].reshape(-1, 2, 1), strict=True))


def of_car(car: Car) -> np.ndarray:
    """What `body` needs of the car."""
    return np.array(
        [car.inertia / car.mass, car.lf, car.lr, car.front_drive, car.front_brake], float
    )


def body(values: Value, car: Value) -> Body:
    inertia, share, gain, delay, transfer, drive, brake, banking, power = values[OF_AXLES:OF_MODEL]
    gyration, lf, lr = car[:3]
    moved = (share - 1) * lr * (lf / (lf + abs(share - 1) * lr * (share > 1)))
    offsets = of_axles(values)["offset"]
    drive, brake = (x * (x >= 0) * (x <= 1) + (x > 1) for x in (car[3] + drive, car[4] + brake))
    sizes = inertia * gyration, lf - moved, lr + moved
    return Body(*sizes, gain, delay, transfer, drive, brake, offsets, power, banking)


def coefficients(values: Value, *, spins: bool = True) -> dict[str, Value]:
    """The factors of each axle's "simple" tire, each of shape (2, 1)."""
    p = of_axles(values)
    B = p["stiffness"] / (p["C"] * p["mu"])
    along = {"Bx": B * p["x_stiffness"]} if spins else {}
    return {"By": B, "C": p["C"], "D": p["mu"], "E": p["E"], **along}


def grip(p: dict[str, Value], kappa: Value, alpha: Value) -> tuple[Value, Value]:
    """The forces over load of the "simple" tire, without the terms that it leaves at zero."""
    across = Shape(p["By"], p["C"], p["D"], p["E"], alpha, 0.0, 0.0)
    if "Bx" not in p:
        return within_ellipse(p["fx"], -across.force(JAX), p["D"], JAX)[:2]
    x, y = p["Bx"] * kappa, p["By"] * alpha
    size = p["D"] * combining.secant(across, x * x + y * y, JAX)
    return size * x, -size * y


def peak_slips(point: np.ndarray) -> np.ndarray:
    """The slip angle [rad] of each axle's peak, within the range that `mfjax.peak` searches."""
    return _SLIPS[_curves(point).argmax(axis=1)]


def figure(point: np.ndarray, name: str) -> float:
    """The value of an unknown. For an axle's "mu" it is the peak that the curve really reaches."""
    if name.endswith(" mu"):
        return float(_curves(point)[AXLES.index(name.split()[0])].max())
    return float(values_at(point)[NAMES.index(name)])


def _curves(point: np.ndarray) -> np.ndarray:
    p = coefficients(values_at(point))
    return Shape(p["By"], p["C"], p["D"], p["E"], _SLIPS, 0.0, 0.0).force(NUMPY)
