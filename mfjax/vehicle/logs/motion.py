"""`DrivingLog`: the motion of a car, on an even clock."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mfjax.vehicle.car import GRAVITY, Car

MOTION = ("vx", "vy", "yaw_rate", "steer")
TREADS = ("front_speed", "rear_speed")
SIGNALS = (*MOTION, "ax", "ay", *TREADS)


@dataclass(frozen=True)
class DrivingLog:
    """The result of `read_log`, which is a car's motion at its centre of gravity in ISO axes.

    Each signal has the shape (samples,). Rows of NaN stand between runs, and in place of gaps.

    Attributes:
        dt: The time between samples [s], as one number.
        time: The time of each sample [s].
        vx: The forward speed [m/s].
        vy: The speed to the left [m/s]. It is None if the log does not show it.
        yaw_rate: The yaw rate [rad/s], which is positive to the left.
        steer: The road wheels' angle [rad], which is positive to the left.
        ax: The forward acceleration [m/s²]. It is the log's own, or else follows from its speeds.
        ay: The acceleration to the left [m/s²], from the same sources. It is None if the log has
            neither that nor `vy`.
        front_speed: The speed of the front treads [m/s], scaled to equal the car's in free rolling.
            It is None without wheel speeds.
        rear_speed: The same for the rear treads [m/s].
        columns: For each signal that the log gave, the header that it came from.
    """

    dt: float
    time: np.ndarray
    vx: np.ndarray
    vy: Any
    yaw_rate: np.ndarray
    steer: np.ndarray
    ax: np.ndarray
    ay: Any
    front_speed: np.ndarray | None = None
    rear_speed: np.ndarray | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    _is_speed_bare: bool = False

    def signals(self) -> dict[str, np.ndarray]:
        """List the signals by name, as `axle_signals` takes them.

        Returns:
            A dict of the fields, without `dt`, `time`, `columns` and those that are None.
        """
        return {name: x for name in SIGNALS if (x := getattr(self, name)) is not None}


def is_moving(log: DrivingLog, car: Car, froude: float = 0.25) -> np.ndarray:
    """Whether each sample is faster than `froude` times √(g·wheelbase), for a car of any size."""
    return speed(log) > froude * np.sqrt(GRAVITY * (car.lf + car.lr))


def speed(log: DrivingLog) -> np.ndarray:
    return np.hypot(log.vx, 0.0 if log.vy is None else log.vy)


def turning(log: DrivingLog) -> np.ndarray:
    """The acceleration to the left [m/s²] that the speeds and the yaw rate give."""
    return log.vx * log.yaw_rate + (0.0 if log.vy is None else np.gradient(log.vy, log.dt))


def speeding(log: DrivingLog) -> np.ndarray:
    """The forward acceleration [m/s²] that the speeds and the yaw rate give."""
    return np.gradient(log.vx, log.dt) - (0.0 if log.vy is None else log.vy * log.yaw_rate)


def accelerometers(log: DrivingLog) -> list[str]:
    """Those of "ax" and "ay" that do not merely follow from the speeds."""
    pairs = (("ax", log.ax, speeding), ("ay", log.ay, turning))
    return [
        name
        for name, x, derived in pairs
        if x is not None and np.mean(np.abs(x - derived(log)) > 1e-9) > 0.02
    ]


def without(log: DrivingLog, name: str) -> DrivingLog:
    """The log as it would have been read without this one of "vy", "ax" and "ay"."""
    measured = set(accelerometers(log)) - {name}
    columns = {signal: x for signal, x in log.columns.items() if signal != name}
    own = replace(log, vy=None if name == "vy" else log.vy, columns=columns)
    derived: dict[str, Any] = {"ax": speeding(own), "ay": None if own.vy is None else turning(own)}
    return replace(own, **{signal: x for signal, x in derived.items() if signal not in measured})
