"""What `identify` found: the tires, and what the log shows of each axle."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from mfjax.models.backend.maths import Value
from mfjax.models.printing import figure
from mfjax.models.tire import Tire
from mfjax.vehicle.car import Car, height_of
from mfjax.vehicle.dynamics import SingleTrack
from mfjax.vehicle.identification import replay, rollouts
from mfjax.vehicle.logs import banking
from mfjax.vehicle.logs.motion import SIGNALS, TREADS, DrivingLog, is_moving
from mfjax.vehicle.logs.reading import log_of
from mfjax.vehicle.logs.signals import WheelSignals, axle_signals

STEERING = ("steer_gain", "steer_delay", "front_offset", "rear_offset")


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False)
class Axle:
    """What a driving log shows of one axle. Each field is one number.

    Attributes:
        mu: The peak side force over the load [-]. It is a guess unless `tested` is true.
        mu_low: The lower end of the 90 % interval of `mu`.
        mu_high: The upper end of that interval. It is infinite if the peak was not approached, and
            then `mu_low` is all that the log shows.
        stiffness: The cornering stiffness of both wheels together [N/rad], as a positive number.
        stiffness_low: The lower end of the 90 % interval of `stiffness`.
        stiffness_high: The upper end of that interval. It is infinite where the slips are too small
            to measure.
        used: The side force over the load [-] that the driving reached.
    """

    mu: Value
    mu_low: Value
    mu_high: Value
    stiffness: Value
    stiffness_low: Value
    stiffness_high: Value
    used: Value

    @property
    def tested(self) -> Value:
        """Whether the driving came near enough to the peak to show it."""
        return self.mu_high < np.inf

    def __repr__(self) -> str:
        def span(low: Value, high: Value) -> str:
            ends = figure(low, 3), figure(high, 3)
            return f"at least {ends[0]}" if ends[1] == "inf" else " to ".join(ends)

        peak = "not tested" if figure(self.mu_high) == "inf" else figure(self.mu, 3)
        return (
            f"peak friction {peak} ({span(self.mu_low, self.mu_high)}), stiffness "
            f"{figure(self.stiffness, 3)} N/rad ({span(self.stiffness_low, self.stiffness_high)}), "
            f"friction used {figure(self.used, 2)}"
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False)
class Identification:
    """The result of `identify`. Its `model` is the vehicle that was fitted.

    Attributes:
        front: The tire of one front wheel, which carries half of its axle's load.
        rear: The tire of one rear wheel.
        car: The car, with the fitted `inertia`, `lf` and `lr` if they were free.
        steer_gain: The wheels' true angle over the log's [-]. It is 1 unless it was free, or
            driving that was left out confirms another value.
        steer_delay: The time by which the wheels' true angle follows the log's [s]. It is negative
            if the steering was logged later than the motion, and `model` then has no delay.
        front_offset: The offset [rad] that is added to the front slip angle that the log implies.
        rear_offset: The same for the rear slip angle [rad].
        start_costs: The cost [-] at which each start ended before the best was refined, of the
            shape (starts,).
        front_axle: The front axle's friction and stiffness with their intervals, as an `Axle`.
        rear_axle: The same for the rear axle.
        signals: The names of the log's signals that the fit rests on, without a faulty one.
    """

    front: Tire
    rear: Tire
    car: Car
    steer_gain: Value
    steer_delay: Value
    front_offset: Value
    rear_offset: Value
    start_costs: Value
    front_axle: Axle = None  # type: ignore[assignment]
    rear_axle: Axle = None  # type: ignore[assignment]
    signals: tuple[str, ...] = field(default=(), metadata={"static": True})
    _effective: dict[str, Value] = field(default_factory=dict)

    @property
    def model(self) -> SingleTrack:
        """The `SingleTrack` with these tires, and with the steering's delay, gain and offsets.

        It has `wheel_slip` if the log had wheel speeds. Its car's `cg_height` is the one that the
        log's braking and driving suggest, and so are `front_drive` and `front_brake` without wheel
        speeds. `errors` are its errors.
        """
        steering = {name: getattr(self, name) for name in STEERING}
        steering["steer_delay"] = self.steer_delay * (self.steer_delay > 0)
        car = self.car.replace(**steering, **self._effective)
        spins = not set(TREADS).isdisjoint(self.signals)
        return SingleTrack(self.front, car, rear_tire=self.rear, wheel_slip=spins)

    def __repr__(self) -> str:
        return (
            f"Identification, with 90 % intervals\n  Front: {self.front_axle}\n"
            f"  Rear: {self.rear_axle}\n  The steering acts {figure(self.steer_delay, 2)} s late\n"
            f"  {signals_used(self)}"
        )

    def errors(
        self, log: Any, *, dt: float | None = None, horizon: float = 1.0
    ) -> dict[str, float]:
        """Measure how well the identified car predicts a log, from a start every 0.1 s.

        Args:
            log: What `read_log` takes or returns. It may be another log than the fitted one.
            dt: The time between samples [s]. Only a log without a time column needs it.
            horizon: How far ahead each prediction goes [s].

        Returns:
            A dict with the RMS errors of "vy" [m/s] and "yaw_rate" [rad/s] after that time, in
            which `model` gets the logged steering, speed and wheel speeds. For a log without vy it
            has only the second.
        """
        log = log_of(log, self.car, dt)
        starts = rollouts.first_rows(log, is_moving(log, self.car), horizon, 0.1)
        pieces, step = rollouts.windows(log, banking.of(log), self.car, starts, horizon)
        errors = replay.ends(self.model, pieces, step) - pieces.states[-1, :2]
        sizes = zip(rollouts.STATES, np.sqrt(np.mean(errors**2, axis=1)).tolist(), strict=True)
        return {name: x for name, x in sizes if vars(log)[name] is not None}


def signals_used(found: Identification, headers: Mapping[str, str] | None = None) -> str:
    """A sentence on the signals that the fit had, with their `headers`, and those it lacked."""
    named = {name: f"{name} ({x})" for name, x in (headers or {}).items() if x != name}
    text = "Fitted to " + ", ".join(named.get(name, name) for name in found.signals)
    lacking = [name for name in SIGNALS if name not in found.signals]
    return text + (f", without {', '.join(lacking)}" if lacking else "")


def wheels(found: Identification, log: DrivingLog, cutoff: float) -> tuple[WheelSignals, ...]:
    """Each axle's mean wheel, with the steering and the offsets that were identified."""
    car, rows, known = found.car, np.arange(len(log.vx)), np.isfinite(log.steer)
    delayed = np.interp(rows - found.steer_delay / log.dt, rows[known], log.steer[known])
    signals: dict[str, Any] = log.signals() | {"steer": found.steer_gain * delayed}
    sizes = "mass inertia lf lr front_drive front_brake downforce front_downforce".split()
    signals |= {name: float(getattr(car, name)) for name in sizes}
    signals["cg_height"] = float(height_of(car))
    axles = axle_signals(dt=log.dt, cutoff=min(cutoff, 0.4 / log.dt), **signals)
    offsets = found.front_offset, found.rear_offset
    return tuple(
        WheelSignals(**vars(own) | {"alpha": own.alpha + offset})
        for own, offset in zip(axles, offsets, strict=True)
    )
