"""Refuses a driving log whose signals contradict each other in sign or unit. None is guessed."""

import numpy as np

from mfjax.errors import InputError, joined, keyword
from mfjax.measurements.reader.driving import Signals
from mfjax.vehicle.car import GRAVITY, Car
from mfjax.vehicle.signals import smoothed

_FASTEST, _MOST_G = 130.0, 7.0
_CLEAR = 0.6
"""Two signals follow each other clearly from this correlation up."""
_SLIGHT, _LASTING = 0.05, 0.2
"""Below these accelerations [g], a swing may be noise, and a mean may be an offset or a camber."""


def require_plausible(
    signals: dict[str, np.ndarray], moving: np.ndarray, dt: float, car: Car, table: Signals
) -> None:
    """`signals` are those of a `DrivingLog`, and `table` names the columns that they came from."""
    if not moving.any():
        raise InputError("the car never moves in this log; check the unit of its speed")
    cutoff = min(2.0, 0.3 / dt)
    s = {name: smoothed(x, cutoff, dt) for name, x in signals.items()}
    s.setdefault("vy", 0 * s["vx"])
    s["turning"] = np.gradient(s["vy"], dt) + s["vx"] * s["yaw_rate"]
    s.setdefault("ay", s["turning"])
    s["speeding"] = np.gradient(s["vx"], dt) - s["vy"] * s["yaw_rate"]
    rows = moving & np.isfinite(s["turning"])
    s = {name: x[rows] for name, x in s.items()}

    def source(*names: str) -> str:
        """The first of these signals that the log itself has."""
        return next((name for name in names if name in table.origins), "")

    speed, turn = source("vx", "speed", "x"), source("yaw_rate", "yaw")
    side, steering = source("vy", "sideslip", "y"), source("steer", "steering_wheel")
    in_degrees = keyword("units", {turn: "deg/s" if turn == "yaw_rate" else "deg"})
    in_kmh = keyword("units", {speed: "mm" if speed == "x" else "km/h"})
    if (top := _size(s["vx"])) > _FASTEST:
        raise InputError(f"vx reaches {top:.3g} m/s; state its unit, as in " + in_kmh)
    if (top := _size(s["vx"] * s["yaw_rate"]) / GRAVITY) > _MOST_G:
        raise InputError(
            f"vx times the yaw rate reaches {top:.3g} g; state the units, as in "
            + in_degrees
            + " or "
            + in_kmh
        )
    steer_in_degrees = keyword("units", {steering: "deg"})
    of_wheel = (
        " If it is the steering wheel's, give the car's steering_ratio and "
        + keyword("columns", {"steering_wheel": table.header("steer")})
        if steering == "steer"
        else " Check the car's steering_ratio too"
    )
    if _size(s["steer"]) > np.pi / 2:
        raise InputError(
            "steer passes a right angle; give the road wheels' angle in radians, or state its "
            "unit, as in " + steer_in_degrees + "." + of_wheel
        )
    sliding = np.abs(s["vy"]) / np.hypot(s["vx"], s["vy"])
    if side == "sideslip" and np.quantile(sliding, 0.75) > 0.5:
        raise InputError(
            "the sideslip is beyond 30° for a quarter of the time; state its unit, as in "
            + keyword("units", {"sideslip": "deg"})
        )
    if np.quantile(sliding, 0.75) > 0.8:
        raise InputError("the car moves sideways for a quarter of the time; " + _frame(side, table))

    # A car that drifts turns against its steering, so only its calmer half is judged.
    rear_slip = np.abs(s["vy"] - car.lr * s["yaw_rate"]) / np.hypot(s["vx"], s["vy"])
    calm = rear_slip <= max(np.median(rear_slip), 0.1)
    steered = s["vx"] ** 2 * s["steer"] / (car.lf + car.lr)
    gain = _gain(steered[calm], (s["vx"] * s["yaw_rate"])[calm])
    lateral = _gain(s["turning"], s["ay"])
    if gain < 0:
        # Only a measured ay can side with one of the two.
        suspects = (
            [turn if lateral < 0 else steering] if "ay" in table.origins else [steering, turn]
        )
        raise InputError(
            "the car turns against its steering; steer, yaw_rate and vy are positive to the left, "
            "so reverse the one that is not, as in " + joined(" or ", map(table.reversal, suspects))
        )
    if gain < 0.1 or gain > 5:
        raise InputError(
            f"the car turns {gain:.2g} times as sharply as its steering and wheelbase say; state "
            "the units, as in " + (steer_in_degrees + "." + of_wheel if gain < 1 else in_degrees)
        )
    for name, ratio in (("ay", lateral), ("ax", _gain(s["speeding"], s["ax"]))):
        if ratio < 0.6 or ratio > 1.6:
            in_g = keyword("units", {name: "g"}) + " or " + in_kmh
            raise InputError(
                f"{table.header(name)} is {ratio:.2g} times what the speeds and the yaw rate give; "
                + (
                    "reverse it with " + table.reversal(name)
                    if ratio < 0
                    else "state the units, as in " + in_g
                )
                + ", or ignore it with "
                + keyword("columns", {name: "none"})
                + ". A steep or banked road does this too, but the model takes the road as flat"
            )
    # The rear axle slides outwards in a turn. At speed, a reversed vy has it slide inwards.
    slip = (s["vy"] - car.lr * s["yaw_rate"]) / np.hypot(s["vx"], s["vy"])
    if side and _gain(s["vx"] * s["yaw_rate"], GRAVITY * slip, of_means=False) > 0.01:
        raise InputError(
            "the rear axle slides towards the inside of the turns. vy must be that of the centre "
            "of gravity, in the car's own axes and positive to the left; give the car's sensor_x, "
            "or reverse it with " + table.reversal(side)
        )


def _size(values: np.ndarray) -> float:
    return float(np.quantile(np.abs(values), 0.99)) if len(values) else 0.0


def _frame(side: str, table: Signals) -> str:
    if side != "y":
        return "vx and vy must be in the car's own axes, and not in the world's"
    x, y, yaw = map(table.header, ("x", "y", "yaw"))
    return (
        "yaw must be in radians, anticlockwise from the x axis. For a compass heading, with "
        f"{x} to the east, add " + keyword("columns", {"x": y, "y": f"-{x}", "yaw": f"-{yaw}"})
    )


def _gain(x: np.ndarray, y: np.ndarray, *, of_means: bool = True) -> float:
    """The slope of y against the acceleration x, or NaN unless the one clearly follows the other.

    Slow drifts agree by chance, so both must pass their means several times. In a turn that lasts,
    the means themselves are beyond any sensor's offset, and are compared.
    """
    if not len(x):
        return np.nan
    is_lasting = of_means and abs(x.mean()) > max(_LASTING * GRAVITY, x.std())
    if not is_lasting:
        x, y = x - x.mean(), y - y.mean()
    sides = np.sign(x[np.abs(x) > 0.5 * x.std()])
    swings = np.count_nonzero(np.diff(sides)) > 2 and _size(x) > _SLIGHT * GRAVITY
    if not (is_lasting or swings) or (x @ y) ** 2 <= _CLEAR**2 * (x @ x) * (y @ y):
        return np.nan
    # Noise in x would lower the slope of least squares.
    return float(np.sign(x @ y) * np.sqrt(y @ y / (x @ x)))
