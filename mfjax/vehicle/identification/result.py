"""What `identify` found: the tires, and what the log shows of each axle."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.models.printing import figure
from mfjax.models.tire import Tire, without_idle_terms
from mfjax.vehicle import layout
from mfjax.vehicle.car import Car, height_of
from mfjax.vehicle.identification import rollouts
from mfjax.vehicle.identification.unknowns import downforces
from mfjax.vehicle.logs.reading import DrivingLog, is_moving, log_of
from mfjax.vehicle.signals import WheelSignals, axle_signals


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
    """The result of `identify`. `TwoTrack(front, car, rear_tire=rear)` drives on its tires.

    Attributes:
        front: The tire of one front wheel, which carries half of its axle's load.
        rear: The tire of one rear wheel.
        car: The car, with the fitted `inertia`, `lf` and `lr` if they were free.
        steer_gain: The wheels' true angle over the log's [-]. It is 1 unless it was free.
        steer_delay: The time by which the wheels' true angle follows the log's [s].
        front_offset: The offset [rad] that is added to the front slip angle that the log implies.
        rear_offset: The same for the rear slip angle [rad].
        start_costs: The cost [-] at which each start ended before the best was refined, of the
            shape (starts,).
        front_axle: The front axle's friction and stiffness with their intervals, as an `Axle`.
        rear_axle: The same for the rear axle.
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

    def __repr__(self) -> str:
        return (
            f"Identification, with 90 % intervals\n  Front: {self.front_axle}\n"
            f"  Rear: {self.rear_axle}\n  The steering acts {figure(self.steer_delay, 2)} s late"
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
            A dict with the RMS errors of "vy" [m/s] and "yaw_rate" [rad/s] after that time.
        """
        log = log_of(log, self.car, dt)
        starts = rollouts.first_rows(is_moving(log, self.car), log.dt, horizon, 0.1)
        pieces, step = rollouts.windows(log, starts, horizon)
        # Neither the length of the log nor the number of starts may ask for another program.
        bare = without_idle_terms(replace(self, start_costs=None))
        ends = [np.asarray(_ends(bare, tile, step)) for tile in pieces.in_tiles()]
        errors = np.hstack(ends)[:, : len(starts)] - pieces.states[-1]
        return dict(zip(rollouts.STATES, np.sqrt(np.mean(errors**2, axis=1)).tolist(), strict=True))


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


@program(is_brief=True)
def _ends(found: Identification, pieces: rollouts.Windows, step: Value) -> jax.Array:
    car, loads = found.car, layout.loads(found.car, 0.0, 0.0)[::2]
    offsets = jnp.array([[found.front_offset], [found.rear_offset]])
    steering, air = (found.steer_gain, found.steer_delay), jnp.array(downforces(car))[:, None]
    body = rollouts.Body(car.inertia / car.mass, car.lf, car.lr, *steering, offsets, air)

    def grip(_: Any, kappa: Value, alpha: Value) -> tuple[Value, Value]:
        slips = zip(jnp.broadcast_to(kappa, alpha.shape), alpha, strict=True)
        tires = zip((found.front, found.rear), loads, slips, strict=True)
        front, rear = (tire.forces(fz, *slip) for tire, fz, slip in tires)
        fx, fy = jnp.stack([front.fx, rear.fx]), jnp.stack([front.fy, rear.fy])
        return fx / loads[:, None], fy / loads[:, None]

    return rollouts.predict(body, grip, {}, jax.tree.map(lambda x: x.astype(float), pieces), step)[
        -1
    ]
