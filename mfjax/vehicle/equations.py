"""The equations of motion of both vehicle models. They run on any back end."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Coefficients
from mfjax.models.interface import Model as TireModel
from mfjax.models.mf import thermal
from mfjax.models.point import grip_of
from mfjax.models.quantities import Inputs
from mfjax.vehicle import kinematics, layout
from mfjax.vehicle.car import GRAVITY, Car, smallness
from mfjax.vehicle.integrator import Grip, Stiffness
from mfjax.vehicle.layout import total
from mfjax.vehicle.state import Controls, Signals, State

_STICKING_SPEED = 0.02
"""The speed of the tread [m/s] below which a full-size car's brake torque fades."""
_RELAXED_SPEED = 2.0
"""The speed [m/s] below which its relaxation fades out. At rest a tire would ring like a spring."""
_MOST_DEMAND = 1e3
"""The force that is asked for counts as at most this many peaks, so its powers stay finite."""
_LEAST_PEAK = 7e-8
"""The peak force of a lifted wheel, over the car's weight. It is only ever divided by."""


class Model(Protocol):
    """What the equations need of a vehicle."""

    car: Car
    heating: bool
    friction_ellipse: bool

    @property
    def _two_track(self) -> bool: ...

    def _on_treads(self, function: Callable[..., Any], *signals: Value) -> Any:
        """`function(definition, coefficients, *signals)` for each wheel's own tire."""


def evaluate(
    model: Model,
    s: State,
    controls: Controls,
    mu: Value,
    stiffness: Value,
    xp: Maths,
    limit: Callable[[Signals], Controls] | None = None,
) -> tuple[State, Stiffness, Signals]:
    """The state's rates, the stiff part of their Jacobian, and the signals.

    With wheel slip the tires' forces do not depend on the torques, so `limit` may see them first.
    """
    car, two_track, radius = model.car, model._two_track, model.car.wheel_radius
    slow, spins, steer, steering = smallness(car, xp), s.spin is not None, controls.steer, None
    if s.lagged_steer is not None:
        steer, steering = layout.followed(car.steer_delay, steer, s.lagged_steer, s.steer_rate, xp)
    along, across = layout.directions(car, two_track, steer, s.lagged_ay, xp)
    forward, sideways = (axis.speed(s.vx, s.vy, s.yaw_rate) for axis in (along, across))
    tread = radius * s.spin if spins else forward
    speed = kinematics.guarded_speed(forward, slow * kinematics.LOW_SPEED, xp)
    # Each quotient is a loop of its own to the CPU compiler, and three more in a gradient.
    per_speed, per_mass, per_lag = 1 / speed, 1 / car.mass, 1 / car.load_lag
    kappa = (tread - forward) * per_speed if spins else 0.0
    alpha = xp.atan(sideways * per_speed)
    fz = layout.loads(car, s.lagged_ax, s.lagged_ay if two_track else 0.0, s.vx, xp)
    drive = layout.shared_out(controls.drive, car.front_drive, xp)
    brake = layout.shared_out(controls.brake, car.front_brake, xp)
    per_tread = xp.rsqrt(tread**2 + (slow * _STICKING_SPEED) ** 2)
    braking = brake * per_tread

    direct: list[Value] = [1.0, 1.0]
    lag_rates: list[Value] = [None, None]
    acting, lengths, own = [kappa, alpha], direct.copy(), direct
    if s.lagged_alpha is not None:
        own = model._on_treads(partial(_relaxation_lengths, xp), fz, s.temperature)
    lags = zip((s.lagged_kappa, s.lagged_alpha), own, strict=True)
    for i, (lagged, length) in enumerate(lags):
        if lagged is not None:
            # A slip whose length is NaN, as the tire has none, acts at once.
            known = length > -math.inf
            direct[i] = xp.where(known, 1 / (1 + (forward / (slow * _RELAXED_SPEED)) ** 4), 1.0)
            lengths[i] = xp.maximum(xp.where(known, length, 1.0), kinematics.SHORTEST_RELAXATION)
            lag_rates[i] = speed * (acting[i] - lagged) / lengths[i]
            acting[i] = lagged + direct[i] * (acting[i] - lagged)
    gamma, left = layout.inclinations(car, s.lagged_ay, xp), layout.sides(xp)
    point = fz, acting[0], left * acting[1], left * gamma, forward, mu, stiffness, s.temperature
    *slopes, peak_x, peak_y, pure_fy = model._on_treads(partial(_pure_slip, xp), *point)

    # A tire without Fx is taken to grip alike both ways.
    least = _LEAST_PEAK * GRAVITY * car.mass
    peaks = [xp.where(peak_x == 0, peak_y, peak_x) + least, peak_y + least]
    slipping = (0, 1) if spins else (1,)
    secant = xp.rsqrt(1 + sum((slopes[i] * acting[i] / peaks[i]) ** 2 for i in slipping))
    grips = []
    for i, direction in enumerate((along, across)):
        share, slope = direct[i], slopes[i] * secant
        grips.append(Grip(direction, share * slope * per_speed, (1 - share) * slope, lengths[i]))
    if spins:
        fx, fy, mz, my = model._on_treads(partial(_combined_slip, xp), *point)
        fx, fy, mz = map(xp.stored, (fx, left * fy, left * mz if two_track else 0.0 * fx))
    else:
        fx, fy, mz, granted = (
            (drive - braking * tread) * (1 / radius),
            left * pure_fy,
            layout.by_axle(0.0, 0.0, xp),
            1.0,
        )
        if model.friction_ellipse:
            fx, fy, granted = within_ellipse(fx, fy, peaks[0], xp)
        fx, fy = xp.stored(fx), xp.stored(fy)
        grips[0] = Grip(along, braking * (1 / radius) * granted)

    force_x, force_y, moment = (
        total(fx * a + fy * b, xp) for a, b in zip(along, across, strict=True)
    )
    ax, ay = (force_x - car.drag * s.vx * xp.abs(s.vx)) * per_mass, force_y * per_mass
    wheels = dict(drive=drive, brake=brake, kappa=kappa, alpha=alpha, gamma=gamma, mu_scale=mu)
    wheels |= dict(fz=fz, fx=fx, fy=fy, mz=mz)
    signals = Signals(**vars(s), time=0.0, ax=ax, ay=ay, steer=controls.steer, **wheels)
    if limit is not None:
        acting_torques = limit(signals)
        drive, brake = acting_torques.drive, acting_torques.brake
        signals, braking = signals.replace(drive=drive, brake=brake), brake * per_tread
    torque, cos, sin = drive - braking * tread, xp.cos(s.yaw), xp.sin(s.yaw)
    rates = State(
        x=s.vx * cos - s.vy * sin,
        y=s.vx * sin + s.vy * cos,
        yaw=s.yaw_rate,
        vx=ax + s.yaw_rate * s.vy,
        vy=ay - s.yaw_rate * s.vx,
        yaw_rate=(moment + total(mz, xp) if two_track else moment) * (1 / car.inertia),
        # Drag acts at the centre of gravity, so only the tires' forces tip the car.
        lagged_ax=(force_x * per_mass - s.lagged_ax) * per_lag,
        lagged_ay=(ay - s.lagged_ay) * per_lag,
        spin=xp.stored((torque + my - radius * fx) / car.wheel_inertia) if spins else None,
        lagged_kappa=lag_rates[0],
        lagged_alpha=lag_rates[1],
        lagged_steer=s.steer_rate,
        steer_rate=steering,
    )
    if model.heating:
        power = xp.abs(fx * (tread - forward)) + xp.abs(fy * sideways)
        surface, bulk = model._on_treads(
            partial(_warming, xp), fz, power, s.temperature, s.bulk_temperature
        )
        rates = rates.replace(temperature=surface, bulk_temperature=bulk)
    return rates, Stiffness(car, grips[0], grips[1], speed, braking * radius), signals


def within_ellipse(fx: Value, fy: Value, peak: Value, xp: Maths) -> tuple[Value, Value, Value]:
    """What a wheel gives of the `fx` that is asked and of its pure `fy`, and that share of fx."""
    # The share (1 + demand⁸)^(−1/8) passes a small demand, and never exceeds the grip.
    demand = xp.clip(fx / peak, -_MOST_DEMAND, _MOST_DEMAND)
    granted = xp.exp(-0.125 * xp.log(1 + demand**8))
    # The ellipse's tip is rounded off, as its slope there is infinite.
    return peak * demand * granted, fy * xp.sqrt(1 - 0.98 * (demand * granted) ** 2), granted


def _inputs(*signals: Value) -> Inputs:
    fz, kappa, alpha, gamma, vx, mu, stiffness, temperature = signals
    return Inputs(fz, kappa, alpha, gamma, None, vx, mu, stiffness, temperature)


def _pure_slip(xp: Maths, tire: TireModel, p: Coefficients, *signals: Value) -> tuple[Value, ...]:
    """The sizes of both slopes and of both peaks, and Fy. They are far less to compile than all."""
    x = _inputs(*signals)
    along, across = (tire.shape(p, x, "capped", channel, xp) for channel in ("fx", "fy"))
    soft, grip = (xp.where(x.fz <= 0, 0.0, scale) for scale in (x.stiffness_scale, grip_of(x, xp)))
    sizes = along.stiffness * soft, across.stiffness * soft, along.D * grip, across.D * grip
    # An export would round off `abs`, and so change a small car's peaks.
    return *(size * xp.sign(size) for size in sizes), across.force(xp) * grip


def _combined_slip(
    xp: Maths, tire: TireModel, p: Coefficients, *signals: Value
) -> tuple[Value, ...]:
    f = tire.forces(p, _inputs(*signals), "capped", xp)
    return f.fx, f.fy, f.mz, f.my


def _relaxation_lengths(
    xp: Maths, tire: TireModel, p: Coefficients, fz: Value, temperature: Value
) -> tuple[Value, ...]:
    own = tire.properties(p, Inputs(fz, temperature=temperature), "capped", xp)
    return own.relaxation_x, own.relaxation_y


def _warming(xp: Maths, _: TireModel, p: Coefficients, *signals: Value) -> tuple[Value, ...]:
    fz, power, surface, bulk = signals
    return thermal.rates(p, surface, bulk, thermal.heat_input(p, fz, power, xp))
