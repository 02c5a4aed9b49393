"""Axle curves from a driving log as a SciPy script finds them: one start, and no intervals."""

import numpy as np
from scipy.optimize import least_squares

from mfjax.vehicle import Car

_LOW, _START, _HIGH = (2, 0.1, 1, -2, -0.05), (12, 1, 1.4, 0, 0), (60, 2.5, 2, 1, 0.05)


def fit(log: dict[str, np.ndarray], car: Car, dt: float) -> np.ndarray:
    """Each axle's stiffness over load, D over load, C, E and offset, from rollouts of 1 s.

    All rollouts advance together, by Heun's method on every second row.
    """
    rows = np.arange(0, len(log["vx"]) - round(1 / dt), round(0.5 / dt))
    rows = rows + np.arange(0, round(1 / dt) + 1, 2)[:, None]
    vx, steer = log["vx"][rows], log["steer"][rows]
    measured = np.stack([log["vy"][rows], log["yaw_rate"][rows]], axis=1)
    lever = np.array([[car.lf], [-car.lr]])
    load = car.mass * 9.81 * np.array([[car.lr], [car.lf]]) / (car.lf + car.lr)

    def errors(unknowns: np.ndarray) -> np.ndarray:
        k, D, C, E, offset = unknowns.reshape(2, 5).T[..., None]

        def rates(state: np.ndarray, i: int) -> np.ndarray:
            angle = np.array([[1], [0]]) * steer[i]
            x = k / (C * D) * (np.arctan((state[0] + lever * state[1]) / vx[i]) - angle + offset)
            side = -load * D * np.sin(C * np.arctan(x - E * (x - np.arctan(x)))) * np.cos(angle)
            turning = (lever * side).sum(0) / car.inertia
            return np.array([side.sum(0) / car.mass - vx[i] * state[1], turning])

        states = [measured[0]]
        for i in range(len(rows) - 1):
            slope = rates(states[-1], i)
            states.append(states[-1] + dt * (slope + rates(states[-1] + 2 * dt * slope, i + 1)))
        return ((np.array(states) - measured)[5::5] / measured.std(axis=(0, 2))[:, None]).ravel()

    return least_squares(errors, 2 * _START, bounds=(2 * _LOW, 2 * _HIGH), x_scale="jac").x
