"""The usual questions of a set-up: how the limit, the balance and a lap depend on each setting."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mfjax.analysis import figures
from mfjax.analysis.studies.trends import trend
from mfjax.errors import InputError
from mfjax.models import ranges
from mfjax.models.backend.maths import NUMPY
from mfjax.models.tire import Tire, stack
from mfjax.vehicle import layout
from mfjax.vehicle.car import GRAVITY
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.steady.laps import lap
from mfjax.vehicle.steady.states import envelope, trim

LEVELS = np.linspace(-1, 1, 5)
"""Each setting is tried at these multiples of its step."""
_GENTLE, NEAR_THE_LIMIT = 0.1, 0.9
UNDERSTEER = "understeer [deg/g]"


class Sweep(NamedTuple):
    """One setting at each of the `LEVELS`, or the reason why it cannot be studied."""

    name: str
    step: str
    models: Vehicle | None
    reason: str = ""


def handling(model: Vehicle, speed: float, mu_scale: float = 1.0) -> dict[str, np.ndarray]:
    """The limit, the understeer gradient at a constant speed, and the balance near the limit."""
    limit = envelope(model, speed, mu_scale=mu_scale).ay_max
    ay = np.multiply.outer([_GENTLE, -_GENTLE, NEAR_THE_LIMIT], np.nan_to_num(limit))
    turn, car = trim(model, speed, ay, mu_scale=mu_scale), model.car
    geometric = np.arctan((car.lf + car.lr) * ay[0] / speed**2)
    with np.errstate(invalid="ignore"):
        gradient = (car.steer_gain * (turn.steer[0] - turn.steer[1]) / 2 - geometric) / ay[0]
    slips = turn.alpha[2]
    return {
        "limit [m/s²]": limit,
        UNDERSTEER: np.degrees(gradient) * GRAVITY,
        "balance [deg]": np.degrees(slips[..., 2:].mean(-1) - slips[..., :2].mean(-1)),
    }


def studied(
    model: Vehicle, speed: float, track: tuple[np.ndarray, float]
) -> tuple[list[Sweep], dict[str, np.ndarray]]:
    """The sweeps, and each figure as (sweeps, levels). A sweep without models gives NaN."""
    sweeps = list(_sweeps(model))
    possible = np.array([x.models is not None for x in sweeps])
    batch = stack([x.models for x in sweeps if x.models is not None])
    found = handling(batch, speed) | {"lap [s]": lap(batch, *track).time}
    rows = np.cumsum(possible) - 1
    return sweeps, {name: np.where(possible[:, None], x[rows], np.nan) for name, x in found.items()}


def _sweeps(model: Vehicle) -> Iterator[Sweep]:
    car, tires = model.car, [x for x in (model.tire, model.rear_tire) if x is not None]
    loads = layout.loads(car, 0.0, 0.0, 0.0, NUMPY).reshape(len(tires), -1).mean(axis=1)

    def varied(own: Any = tires, **fields: Any) -> Vehicle:
        body = car.replace(**{"mass": car.mass + 0 * LEVELS} | fields)
        return type(model)(own[0], body, rear_tire=own[1] if own[1:] else None)

    def sweep(name: str, step: str, make: Callable[[], Any], **change: float) -> Sweep:
        """`change` has a condition to which the tires must respond, with another value of it."""
        if any(figures.is_held(tire, condition) for tire in tires for condition in change):
            return Sweep(name, step, None, "the tire's test did not vary it")
        at = {"fz": 1.3 * loads[0], "alpha": np.array([0.02, 0.1])}
        if change and any(np.all(x.forces(**at, **change).fy == x.forces(**at).fy) for x in tires):
            return Sweep(name, step, None, "the tire has no terms for it")
        try:
            return Sweep(name, step, make())
        except InputError:
            return Sweep(name, step, None, "the tire's model cannot change it alone")

    def steeper(tire: Tire, fz: float) -> Tire:
        for force in ("fx", "fy"):
            slope = np.mean([trend(tire, fz, force, side).d_mu for side in (1, -1)])
            tire = tire.with_figures(force, fz=fz, mu_slope=slope - 0.05 * LEVELS / fz, side=0)
        return tire

    def inflated(tire: Tire) -> Tire:
        return tire.replace(INFLPRES=(ranges.nominal_pressure(tire) or 0) * (1 + 0.1 * LEVELS))

    yield sweep(
        "load sensitivity",
        "0.05 more friction lost as the load doubles",
        lambda: varied(list(map(steeper, tires, loads))),
    )
    yield sweep(
        "pressure",
        "10 % more",
        lambda: varied(list(map(inflated, tires))),
        pressure=1.1 * (ranges.nominal_pressure(tires[0]) or 2e5),
    )
    for name in ("front_camber", "rear_camber"):
        leaning = {name: getattr(car, name) - np.radians(LEVELS)}
        make = lambda fields=leaning: varied(**fields)  # noqa: E731
        yield sweep(name.replace("_", " "), "1° more negative", make, gamma=0.03)
    shares = np.clip(car.front_roll + 0.05 * LEVELS, 0, 1)
    yield Sweep("front roll stiffness", "0.05 more of the whole", varied(front_roll=shares))
