"""Driving logs of a car on brush tires, from an integrator and a tire that are not mfjax's."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

from mfjax import vehicle

CAR = vehicle.Car(mass=1200.0, inertia=1900.0, lf=1.1, lr=1.5, steering_ratio=15.0)
MU, STIFFNESS = np.array([0.8, 0.9]), np.array([14.0, 20.0])
"""Of the front and the rear axle. The stiffness is over the load."""
LOADS = CAR.mass * 9.80665 * np.array([CAR.lr, CAR.lf]) / (CAR.lf + CAR.lr)


def drive(amplitude=0.13, seconds=40, dt=0.01, later_mu=1.0, speed=16, bank=0.0, air=0.0):
    """An exact log. From its middle on, the road has `later_mu` times its grip.

    With a `bank`, the bends lean in by up to that angle, and the log has an accelerometer.
    Downforce adds `air` times the square of the speed to the weight, and leaves the stiffness.
    """
    return _drive(amplitude, seconds, dt, later_mu, speed, bank, air).copy()


@cache
def _drive(amplitude, seconds, dt, later_mu, speed, bank, air):
    lever = np.array([CAR.lf, -CAR.lr])

    def inputs(t):
        return speed + 2 * np.sin(0.3 * t), amplitude * np.sin(1.1 * t) * (
            0.7 + 0.3 * np.sin(0.23 * t)
        )

    def lean(t):
        return bank * inputs(t)[1] / amplitude

    def rates(t, state):
        (vy, r, yaw, *_), (vx, steer) = state, inputs(t)
        mu, angles = MU * (later_mu if t > seconds / 2 else 1), np.array([steer, 0])
        slip = np.tan(np.arctan((vy + lever * r) / vx) - angles)
        mu = mu * (1 + air * vx**2)
        grip = mu * (1 - np.maximum(1 - STIFFNESS * np.abs(slip) / (3 * mu), 0) ** 3)
        pressed = np.cos(lean(t)) + np.tan(lean(t)) * vx * r / 9.80665
        side = -np.sign(slip) * pressed * LOADS * grip * np.cos(angles)
        ground = (vx + 1j * vy) * np.exp(1j * yaw)
        return (
            side.sum() / CAR.mass - vx * r + 9.80665 * np.sin(lean(t)),
            lever @ side / CAR.inertia,
            r,
            ground.real,
            ground.imag,
        )

    time = dt * np.arange(round(seconds / dt))
    states = solve_ivp(rates, (0, seconds), np.zeros(5), t_eval=time, rtol=1e-7, atol=1e-9).y
    vx, steer = inputs(time)
    columns = dict(zip(("vy", "yaw_rate", "yaw", "x", "y"), states, strict=True))
    if bank:
        columns["ay"] = np.gradient(states[0], dt) + vx * states[1] - 9.80665 * np.sin(lean(time))
    return pd.DataFrame({"time": time, "vx": vx, "steer": steer, **columns})


def measured(log, seed=0):
    """The four needed signals with noise and bias."""
    random = np.random.default_rng(seed)
    errors = {
        "vx": (0, 0.03),
        "vy": (0.1, 0.03),
        "yaw_rate": (0.002, 0.004),
        "steer": (0.003, 3e-4),
    }
    return log[["time"]].assign(
        **{k: log[k] + random.normal(*x, len(log)) for k, x in errors.items()}
    )
