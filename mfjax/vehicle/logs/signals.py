"""Slips, loads and forces from the signals that a car has, by the single-track model."""

from dataclasses import dataclass

import jax
import numpy as np
from numpy.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.vehicle.car import GRAVITY

_SLOWEST = 0.1

_MIRRORED = 9
"""A filter sees this many samples beyond each end, mirrored about the last one."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WheelSignals:
    """The mean wheel of an axle in its own ISO axes, with half of the axle's load and forces.

    Each field has the shape (samples,). A `FrictionEstimator` takes them as
    `estimator.run(**vars(wheel))`.

    Attributes:
        fz: The load [N].
        alpha: The slip angle [rad].
        fy: The lateral force [N].
        vx: The forward speed [m/s].
        kappa: The slip ratio [-], or None without wheel speeds.
        fx: The longitudinal force [N], or None without wheel speeds.
    """

    fz: np.ndarray
    alpha: np.ndarray
    fy: np.ndarray
    vx: np.ndarray
    kappa: np.ndarray | None
    fx: np.ndarray | None


def axle_signals(
    *,
    dt: float,
    vx: ArrayLike,
    vy: ArrayLike,
    yaw_rate: ArrayLike,
    steer: ArrayLike,
    ay: ArrayLike,
    ax: ArrayLike = 0.0,
    front_speed: ArrayLike | None = None,
    rear_speed: ArrayLike | None = None,
    mass: float,
    inertia: float,
    lf: float,
    lr: float,
    cg_height: float | None = 0.0,
    front_drive: float = 0.0,
    front_brake: float = 0.65,
    cutoff: float | None = 3.0,
    downforce: float = 0.0,
    front_downforce: float = 0.45,
) -> tuple[WheelSignals, WheelSignals]:
    """Derive each axle's load, slips and forces from a car's signals, by the single-track model.

    Each signal is in ISO axes, and has the shape (samples,) or is one number. The log needs at
    least 10 samples. Drag is left out.

    Args:
        dt: The time between samples [s].
        vx: The forward speed at the centre of gravity [m/s].
        vy: The speed to the left at the centre of gravity [m/s].
        yaw_rate: The yaw rate [rad/s], which is positive to the left.
        steer: The front wheels' angle [rad], which is positive to the left.
        ay: The acceleration to the left at the centre of gravity [m/s²].
        ax: The forward acceleration at the centre of gravity [m/s²].
        front_speed: The front wheels' mean spin times their effective radius [m/s]. Without it,
            that axle has no `kappa` and no `fx`.
        rear_speed: The same for the rear wheels [m/s].
        mass: The mass [kg].
        inertia: The moment of inertia in yaw [kg·m²].
        lf: The distance from the centre of gravity to the front axle [m].
        lr: The distance from the centre of gravity to the rear axle [m].
        cg_height: The height of the centre of gravity [m]. At 0 or None, no load is transferred.
        front_drive: The front axle's share of a driving force, from 0 to 1.
        front_brake: The front axle's share of a braking force, from 0 to 1.
        cutoff: The cutoff [Hz] of a zero-phase low-pass filter on all signals, or None for no
            filter. It must be below half of the sampling rate.
        downforce: The air's downforce over the square of the speed [N·s²/m²].
        front_downforce: The front axle's share of the downforce, from 0 to 1.

    Returns:
        The `WheelSignals` of the front axle and of the rear axle, as a pair.
    """
    cg_height = cg_height or 0.0
    if not all(0 < x < np.inf for x in (dt, mass, inertia, lf, lr)) or not cg_height >= 0:
        raise InputError("dt, mass, inertia, lf and lr must be above zero, and cg_height not below")
    if not all(0 <= share <= 1 for share in (front_drive, front_brake, front_downforce)):
        raise InputError("front_drive, front_brake and front_downforce are shares from 0 to 1")
    if cutoff is not None and not 0 < cutoff < 0.5 / dt:
        raise InputError(
            f"the cutoff must be between 0 and half the sampling rate, {0.5 / dt:g} Hz"
        )
    speeds = [np.nan if x is None else x for x in (front_speed, rear_speed)]
    try:
        log = np.array(np.broadcast_arrays(vx, vy, yaw_rate, steer, ax, ay, *speeds), float)
    except ValueError:
        log = np.empty(0)
    if log.ndim != 2 or log.shape[1] < 10:
        raise InputError("the signals must be 1-D, of one length, and at least 10 samples long")
    u, v, r, delta, along, across, *treads = (smoothed(x, cutoff, dt) for x in log)

    wheelbase, turning = lf + lr, inertia * np.gradient(r, dt)
    pitching = mass * along * cg_height / wheelbase
    side = (mass * across * lr + turning) / wheelbase, (mass * across * lf - turning) / wheelbase
    # The front axle's side force holds the car back, and the wheels make up for that too.
    traction = mass * along + side[0] * np.tan(delta)
    share = np.where(traction > 0, front_drive, front_brake)
    front_fx = share * traction / (share / np.cos(delta) + 1 - share)
    front_fy = (side[0] - front_fx * np.sin(delta)) / np.cos(delta)
    rear_fx = traction - front_fx / np.cos(delta)
    weight, air = mass * GRAVITY / wheelbase, downforce * u * u
    front_fz = weight * lr - pitching + front_downforce * air
    rear_fz = weight * lf + pitching + (1 - front_downforce) * air
    return (
        _wheel(front_fz, front_fx, front_fy, u, v + lf * r, delta, treads[0]),
        _wheel(rear_fz, rear_fx, side[1], u, v - lr * r, 0 * delta, treads[1]),
    )


def smoothed(signal: np.ndarray, cutoff: float | None, dt: float) -> np.ndarray:
    """The signal after a low-pass filter. Gaps are bridged for the filter, and then restored."""
    known = np.flatnonzero(np.isfinite(signal))
    if cutoff is None or not len(known):
        return signal
    x = np.interp(np.arange(len(signal)), known, signal[known])
    edge = min(_MIRRORED, len(x) - 1)
    x = np.pad(x, edge, "reflect", reflect_type="odd")
    # This is SciPy's `sosfiltfilt` of a second-order Butterworth filter, whose import takes longer
    # than most commands' work. The zeros that are added let the filter's response die away.
    corner = np.tan(np.pi * cutoff * dt)
    size = 1 << int(len(x) + min(30 * max(corner, 1 / corner), 2**22)).bit_length()
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(size)) / corner
    response = 1 / (1 + np.sqrt(2) * s + s * s)
    for _ in ("forwards", "backwards"):
        x = (x[0] + np.fft.irfft(np.fft.rfft(x - x[0], size) * response)[: len(x)])[::-1]
    filtered = x[edge : edge + len(signal)]
    return np.where(np.isfinite(signal), filtered, np.nan)


def _wheel(*signals: np.ndarray) -> WheelSignals:
    fz, fx, fy, u, v, delta, tread = signals
    forward, sideways = u * np.cos(delta) + v * np.sin(delta), v * np.cos(delta) - u * np.sin(delta)
    speed, spins = np.maximum(np.abs(forward), _SLOWEST), np.isfinite(tread).any()
    kappa = (tread - forward) / speed if spins else None
    return WheelSignals(
        fz / 2, np.arctan(sideways / speed), fy / 2, forward, kappa, fx / 2 if spins else None
    )
