"""The diagrams of `mfjax simulate`, and `mfjax sensitivity --car`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mfjax import files, replacing, vehicle
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.cli import tables
from mfjax.errors import InputError, remark
from mfjax.models import ranges
from mfjax.models.tire import Tire
from mfjax.tirefiles import load_single
from mfjax.vehicle.car import FullSize
from mfjax.vehicle.dynamics import Vehicle
from mfjax.vehicle.manoeuvres import suited
from mfjax.vehicle.state import WHEELS
from mfjax.vehicle.steady import setups, tracks

_SPEED = FullSize(20.0)
_ANGLES, _EVERY = np.radians(np.linspace(-12, 12, 49)), 4


class Diagram(NamedTuple):
    columns: dict[str, np.ndarray]
    summary: str
    draw: Callable[[Any, str], Any]
    """It takes the module of the views, which is slow to import, and a title."""


def _limit(model: Vehicle, speed: float, mu_scale: float) -> float:
    found = vehicle.envelope(model, speed, mu_scale=mu_scale)
    if not found.ay_max > 0:
        raise InputError(
            f"the car cannot hold {speed:g} m/s; lower --speed"
            if found.ok
            else "the car's limit was not found; see mfjax check, and the car's units"
        )
    return float(found.ay_max)


def handling(model: Vehicle, *, speed: float = _SPEED, mu_scale: float = 1.0) -> Diagram:
    limit = _limit(model, speed := suited(model, speed), mu_scale)
    ay = 0.999 * limit * np.sin(np.linspace(0, np.pi / 2, 64))
    turn = vehicle.trim(model, speed, ay, mu_scale=mu_scale)
    columns = {"speed": speed + 0 * ay, "ay": ay, "steer": turn.steer, "sideslip": turn.sideslip}
    for name in ("fz", "kappa", "alpha", "gamma", "fx", "fy"):
        columns |= {f"{name}_{x}": getattr(turn, name)[:, i] for i, x in enumerate(WHEELS)}
    wheelbase = model.car.lf + model.car.lr
    summary = (
        f"At {speed:.3g} m/s it holds {limit:.3g} m/s², and its understeer gradient is "
        f"{setups.handling(model, speed, mu_scale)[setups.UNDERSTEER]:.3g} deg/g."
    )
    return Diagram(columns, summary, lambda views, x: views.handling(columns, wheelbase, x))


def yaw_moment(model: Vehicle, *, speed: float = _SPEED, mu_scale: float = 1.0) -> Diagram:
    sideslip, steer = np.meshgrid(_ANGLES, _ANGLES, indexing="ij")
    found = vehicle.yaw_moments(
        model, speed := suited(model, speed), sideslip, steer, mu_scale=mu_scale
    )
    if not found.ok.any():
        raise InputError("no equilibrium was found; see mfjax check, and the car's units")
    columns = {"sideslip": sideslip, "steer": steer, "ay": found.ay, "ax": found.ax}
    columns["yaw_moment"] = found.yaw_moment
    top = np.nanargmax(found.ay)
    summary = (
        f"At {speed:.3g} m/s it reaches {found.ay.flat[top]:.3g} m/s², with a yaw moment of "
        f"{found.yaw_moment.flat[top]:.4g} N·m."
    )
    return Diagram(columns, summary, lambda views, x: views.yaw_moments(columns, _EVERY, x))


def g_g(model: Vehicle, *, speed: float = _SPEED, mu_scale: float = 1.0) -> Diagram:
    speeds = suited(model, speed) * np.array([0.5, 1, 1.5, 2])
    found = vehicle.envelope(model, speeds, mu_scale=mu_scale)
    columns = {"speed": speeds[:, None] + np.zeros_like(found.ax), "ax": found.ax, "ay": found.ay}
    summary = (
        f"At {speeds[1]:.3g} m/s it holds {found.ay_max[1]:.3g} m/s² in a turn, "
        f"{found.ax_max[1]:.3g} in drive and {-found.ax_min[1]:.3g} in braking."
    )
    return Diagram(columns, summary, lambda views, x: views.outlines(columns, x))


DIAGRAMS = {"handling": handling, "yaw-moment": yaw_moment, "g-g": g_g}


def remark_on_use(
    model: Vehicle, names: list[str], speed: float = _SPEED, mu_scale: float = 1.0
) -> None:
    """Say where a turn at the limit takes each axle's tire beyond what is known of it."""
    limit = vehicle.envelope(model, speed := suited(model, speed), mu_scale=mu_scale).ay_max
    turn = vehicle.trim(model, speed, 0.999 * np.nan_to_num(limit), mu_scale=mu_scale)
    if not turn.ok:
        return
    for i, (axle, tire, name) in enumerate(
        zip(("front", "rear"), model._tires, names, strict=True)
    ):
        used = {x: getattr(turn, x)[2 * i : 2 * i + 2] for x in ("fz", "kappa", "alpha")}
        remark_where_unsound(tire, name, **used)
        for key, what in (("fz", "load"), ("alpha", "slip angle")):
            ends = ranges.tested(tire, key)
            if ends and (over := np.abs(used[key]).max() / np.abs(ends).max()) > 1.05:
                remark(
                    f"at the limit, the {axle} {what} is {over:.2g} times the largest tested one"
                )


def study(
    paths: list[Path],
    car: Path,
    track: Path | None,
    speed: float | None,
    output: Path | None,
    force: bool,
    encoding: str | None,
) -> None:
    """`paths` has the front tire, and the rear one if that differs."""
    replacing.begin("sensitivity", [*paths, car, track], force)
    if output and output.is_dir():
        for suffix in (".csv", ".png"):
            files.require_writable(output / f"car{suffix}")
    tires: list[Tire] = [load_single(path, encoding) for path in paths]
    if lacking := [
        x.name for x, tire in zip(paths, tires, strict=True) if "fx" not in tire.channels
    ]:
        raise InputError(
            f"{lacking[0]} has no Fx, which a car with load transfer needs; take it from another "
            "tire with mfjax convert --borrow"
        )
    model = vehicle.TwoTrack(
        tires[0], vehicle.load_car(car), rear_tire=tires[1] if tires[1:] else None
    )
    wheelbase = model.car.lf + model.car.lr
    line = (
        tracks.read_track(track, wheelbase, encoding) if track else tracks.example_track(wheelbase)
    )
    _limit(model, speed := suited(model, _SPEED if speed is None else speed), 1.0)
    remark_on_use(model, [paths[0].name, paths[-1].name], speed)
    sweeps, found = setups.studied(model, speed, line)
    base = {name: x[-1, len(setups.LEVELS) // 2] for name, x in found.items()}
    if np.isnan(base["lap [s]"]):
        remark("the car has no steady state somewhere on this track, as in too tight a bend")
    where = track.name if track else "an invented track"
    title = f"{car.name} at {speed:.3g} m/s, and on {where} of {len(line[0]) * line[1]:,.0f} m"
    tightest = {"tightest radius [m]": 1 / np.abs(line[0]).max()}
    tables.show(title, {name: [x] for name, x in (base | tightest).items()})
    changes = {name: x[:, -1] - base[name] for name, x in found.items()}
    steps = {"setting": [x.name for x in sweeps], "step": [x.step for x in sweeps]}
    tables.show("The change for one step", steps | changes | {"note": [x.reason for x in sweeps]})
    print(
        f"The balance is the front slip angle less the rear one, at {setups.NEAR_THE_LIMIT:.0%} of "
        "the limit."
    )
    if output:
        from mfjax.views import steady, style

        files.make_folder(output)
        columns = {name: np.repeat(x, len(setups.LEVELS)) for name, x in steps.items()}
        columns["steps"] = np.tile(setups.LEVELS, len(sweeps))
        tables.write(output / "car.csv", columns | {k: x.ravel() for k, x in found.items()})
        style.save(steady.setups(steps["setting"], setups.LEVELS, found, title), output / "car.png")
        print(f"Wrote car.csv and car.png in {output}")
