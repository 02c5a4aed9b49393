"""Refuses a driving log whose signals contradict each other in sign or unit. None is guessed."""

import numpy as np

from mfjax.errors import InputError, joined, keyword
from mfjax.measurements.reader.driving import Signals
from mfjax.vehicle.car import GRAVITY, Car
from mfjax.vehicle.signals import smoothed

_FASTEST, _MOST_G = 130.0, 7.0
_CLEAR = 0.6
"""Two signals follow each other clearly from this correlation up."""


def require_plausible(
    signals: dict[str, np.ndarray], moving: np.ndarray, dt: float, car: Car, table: Signals
) -> None:
    """`signals` are those of a `DrivingLog`, and `table` names the columns that they came from."""
    if not moving.any():
        raise InputError("the car never moves in this log; check the unit of its speed")
    cutoff = min(2.0, 0.3 / dt)
    s = {name: smoothed(x, cutoff, dt) for name, x in signals.items()}
    s["turning"] = np.gradient(s["vy"], dt) + s["vx"] * s["yaw_rate"]
    s["speeding"] = np.gradient(s["vx"], dt) - s["vy"] * s["yaw_rate"]
    rows = moving & np.isfinite(s["turning"])
    s = {name: x[rows] for name, x in s.items()}

    def source(*names: str) -> str:
        """The first of these signals that the log itself has."""
        return next(name for name in names if name in table.origins)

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
    if side == "sideslip" and np.quantile(np.abs(s["vy"] / s["vx"]), 0.75) > 0.6:
        raise InputError(
            "the sideslip is beyond 30° for a quarter of the time; state its unit, as in "
            + keyword("units", {"sideslip": "deg"})
        )

    # A car that drifts turns against its steering, so only its calmer half is judged.
    rear_slip = np.abs(s["vy"] - car.lr * s["yaw_rate"]) / np.hypot(s["vx"], s["vy"])
    calm = rear_slip <= max(np.median(rear_slip), 0.1)
    gain = _gain((s["vx"] * s["steer"])[calm] / (car.lf + car.lr), s["yaw_rate"][calm])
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
            )
    # The rear axle slides outwards in a turn. At speed, a reversed vy has it slide inwards.
    slip = (s["vy"] - car.lr * s["yaw_rate"]) / np.hypot(s["vx"], s["vy"])
    if _gain(s["vx"] * s["yaw_rate"] / GRAVITY, slip) > 0.01:
        raise InputError(
            "the rear axle slides towards the inside of the turns. vy must be that of the centre "
            "of gravity, in the car's own axes and positive to the left; reverse it with "
            + table.reversal(side)
        )


def _size(values: np.ndarray) -> float:
    return float(np.quantile(np.abs(values), 0.99)) if len(values) else 0.0


def _gain(x: np.ndarray, y: np.ndarray) -> float:
    """The slope of y against x, or NaN unless the one clearly follows the other.

    Slow drifts agree by chance, so both must also pass their means several times.
    """
    x, y = (values - values.mean() for values in (x, y)) if len(x) else (x, y)
    sides = np.sign(x[np.abs(x) > 0.5 * np.sqrt(x @ x / max(len(x), 1))])
    is_clear = (x @ y) ** 2 > _CLEAR**2 * (x @ x) * (y @ y) and np.count_nonzero(np.diff(sides)) > 2
    return float(x @ y / (x @ x)) if is_clear else np.nan
