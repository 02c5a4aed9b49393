"""The two-track model in NumPy, written apart from mfjax's, for SciPy's `solve_ivp`."""

from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

from benchmarks.peers import numpy_model

SIDE, FRONT = np.array([1, -1, 1, -1]), np.array([1, 1, 0, 0])


def rates(time: float, state: np.ndarray, p: Any, car: Any, steer: float) -> np.ndarray:
    """Coasting forward, with Ackermann steering, all wheels down and no rolling resistance."""
    (_, _, yaw, vx, vy, r, lagged_ax, lagged_ay), spin = state[:8], state[8:]
    x, y = np.where(FRONT, car.lf, -car.lr), SIDE * car.track / 2
    wheelbase = car.lf + car.lr
    angle = FRONT * np.arctan2(wheelbase * np.tan(steer), wheelbase - y * np.tan(steer))
    cos, sin = np.cos(angle), np.sin(angle)
    u, v = vx - r * y, vy + r * x
    forward, sideways = u * cos + v * sin, v * cos - u * sin
    lever = np.where(FRONT, car.lr, car.lf) * 9.80665 + (1 - 2 * FRONT) * car.cg_height * lagged_ax
    roll = np.where(FRONT, car.front_roll, 1 - car.front_roll) * car.cg_height / car.track
    fz = car.mass * (lever / (2 * wheelbase) - SIDE * roll * lagged_ay)
    kappa, alpha = spin * car.wheel_radius / forward - 1, np.arctan(sideways / forward)
    fx, fy, mz = numpy_model.combined(p, fz, kappa, SIDE * alpha, 0.0, p.NOMPRES)
    along, across = fx * cos - SIDE * fy * sin, fx * sin + SIDE * fy * cos
    ax, ay = along.sum() / car.mass, across.sum() / car.mass
    body = [
        vx * np.cos(yaw) - vy * np.sin(yaw),
        vx * np.sin(yaw) + vy * np.cos(yaw),
        r,
        ax - car.drag * vx**2 / car.mass + r * vy,
        ay - r * vx,
        (x * across - y * along + SIDE * mz).sum() / car.inertia,
        (ax - lagged_ax) / car.load_lag,
        (ay - lagged_ay) / car.load_lag,
    ]
    return np.concatenate([body, -car.wheel_radius * fx / car.wheel_inertia])


def yaw_rate(p: Any, car: Any, speed: float, steer: float, times: Any, **solver: Any) -> np.ndarray:
    """After a step steer at time 0."""
    start = [0, 0, 0, speed, 0, 0, 0, 0] + [speed / car.wheel_radius] * 4
    return solve_ivp(rates, (0, times[-1]), start, t_eval=times, args=(p, car, steer), **solver).y[
        5
    ]
