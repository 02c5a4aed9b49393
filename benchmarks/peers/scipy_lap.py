"""A quasi-steady lap by SciPy, on the vehicle's own equations.

It has every advantage of mfjax's method: the same small table of limits, each started from its
solution at the last speed, and equations that are compiled with their exact Jacobian.
"""

import time
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

from mfjax.vehicle.steady import balance, laps

_REACH = 5.0
"""Without this bound on the scaled unknowns, SLSQP loses many of the rays."""


@jax.jit
def _with_jacobian(z: Any, at: balance.Setting, ray: balance.Ray) -> tuple[Any, Any]:
    def equations(z: Any) -> Any:
        return balance._along(z[:, None, None], (at, ray))[:, 0, 0]

    return equations(z), jax.jacfwd(equations)(z)


def furthest(start: np.ndarray, at: balance.Setting, ray: balance.Ray) -> np.ndarray:
    """The unknowns at the most acceleration along one ray, by SLSQP."""
    size, last = len(start), {}

    def at_point(z: np.ndarray) -> list[np.ndarray]:
        if (key := z.tobytes()) not in last:
            last.clear()
            last[key] = [np.asarray(x, float) for x in _with_jacobian(z, at, ray)]
        return last[key]

    constraints = [
        {
            "type": kind,
            "fun": lambda z, rows=rows: -at_point(z)[0][rows],
            "jac": lambda z, rows=rows: -at_point(z)[1][rows],
        }
        for kind, rows in (("eq", slice(size - 1)), ("ineq", slice(size - 1, None)))
    ]
    slope = -np.eye(size)[-1]
    options = {"jac": lambda _: slope, "constraints": constraints, "tol": 1e-5, "method": "SLSQP"}
    bounds = [(-_REACH, _REACH)] * (size - 1) + [(0, 3)]
    return minimize(lambda z: -z[-1], start, bounds=bounds, **options).x


def each_ray(
    seconds: list[float], at: balance.Setting, ray: balance.Ray
) -> tuple[balance.Motion, Any, Any]:
    """It stands in for `balance.furthest`."""
    count, points = len(at.speed), [np.full(at.unknowns, 0.01)]
    rays = count // laps._SPEEDS
    parts = jax.device_get((at._replace(model=None), ray))
    model = jax.device_put(at.model)
    for i in range(count):
        own, one = jax.tree.map(lambda x, i=i: x[..., i : i + 1] if np.ndim(x) else x, parts)
        own, one = jax.device_put((own, one))
        start = points[-rays] if i >= rays else 0.5 * points[-1] * (i != 2 * laps._RAYS - 1)
        began = time.perf_counter()
        points.append(furthest(start, own._replace(model=model), one))
        seconds.append(time.perf_counter() - began)
    ok = jnp.ones(count, bool)
    return balance._motion(jnp.array(points[1:]).T[:, None], at, ray), ok, ok


def lap_time(model: Any, curvature: np.ndarray, ds: float) -> tuple[float, float]:
    """The lap's time, and the seconds in SciPy. The passes along the track are not counted."""
    track, ours = (jnp.abs(curvature), jnp.full(len(curvature), ds)), balance.furthest
    seconds: list[float] = []
    balance.furthest = partial(each_ray, seconds)
    try:
        table = laps._table(*track, model, 1.0, 1.0)
    finally:
        balance.furthest = ours
    return float(_passes(*track, model.car, table).time), sum(seconds)


_passes = jax.jit(laps._driven)
