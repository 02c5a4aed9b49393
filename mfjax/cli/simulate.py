"""`mfjax simulate`."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np
import typer

from mfjax import replacing, vehicle
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.cli import options, steady, tables
from mfjax.errors import InputError, remark
from mfjax.measurements.units import amount, shown
from mfjax.tirefiles import load_single
from mfjax.vehicle import manoeuvres
from mfjax.vehicle.car import GRAVITY
from mfjax.vehicle.state import WHEELS

_MANOEUVRES: dict[str, Any] = {
    name.replace("_", "-"): getattr(manoeuvres, name)
    for name in """step_steer sine_sweep steady_circle slalom double_lane_change brake launch
    friction_drop""".split()
} | steady.DIAGRAMS
_BODY = ("time", "x", "y", "vx", "vy", "yaw_rate", "yaw", "ax", "ay", "steer")
_BY_WHEEL = "fz kappa alpha fx fy mz spin drive brake mu_scale temperature bulk_temperature".split()
_LIMITS = {
    "speed": (-50, 150),
    "steer": (-1, 1),
    "radius": (0.1, 5000),
    "duration": (0.01, 3600),
    "mu_scale": (0, 5),
    "drop_to": (0, 5),
}
_AT_REST = 0.01


def command(
    tire: options.TireFile,
    manoeuvre: Annotated[str, typer.Argument(help=f"{', '.join(_MANOEUVRES)}.")],
    output: options.Table = None,
    plot: options.Plot = None,
    speed: Annotated[
        float | None, typer.Option(metavar="M/S", help="The speed at the start.")
    ] = None,
    steer: Annotated[
        str | None, typer.Option(metavar="ANGLE", help="The wheels' angle, as in 2deg or 0.03.")
    ] = None,
    radius: Annotated[
        float | None, typer.Option("--circle-radius", metavar="M", help="For steady-circle.")
    ] = None,
    duration: Annotated[
        float | None, typer.Option(metavar="S", help="The length of the run.")
    ] = None,
    mu_scale: Annotated[
        float | None, typer.Option(help="The road's friction over that of the tire's test.")
    ] = None,
    drop_to: Annotated[
        float | None, typer.Option(help="For friction-drop, the later --mu-scale.")
    ] = None,
    anti_lock: Annotated[bool, typer.Option("--abs", help="Anti-lock brakes.")] = False,
    traction_control: Annotated[
        bool, typer.Option("--traction-control", help="Limit the driven wheels' slip.")
    ] = False,
    car: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="By default the example car, sized to the tire."),
    ] = None,
    rear_tire: Annotated[Path | None, typer.Option(help="If it differs from the front.")] = None,
    single_track: Annotated[
        bool, typer.Option("--single-track", help="In place of the two-track model.")
    ] = False,
    relaxation: Annotated[bool, typer.Option("--relaxation", help="Let the slips lag.")] = False,
    heating: Annotated[
        bool, typer.Option("--heating", help="Let sliding heat the treads; see fit --temperature.")
    ] = False,
    encoding: options.Encoding = None,
    force: options.Force = False,
) -> None:
    """Drive a car through a manoeuvre, or draw its steady state. The CSV is in SI and ISO axes."""
    from mfjax.views import tracks

    name = manoeuvre.lower().replace("_", "-")
    if name not in _MANOEUVRES:
        raise InputError(f"unknown manoeuvre {manoeuvre!r}; choose from {', '.join(_MANOEUVRES)}")
    given = {"speed": speed, "radius": radius, "duration": duration, "drop_to": drop_to}
    given |= {"mu_scale": mu_scale, "steer": None if steer is None else amount("steer", steer)}
    settings = _settings(name, given)
    replacing.begin("simulate", [tire, rear_tire, car], force)
    tables.require_saveable(output)
    plot = options.plot_file(plot, output and output.with_suffix(".png"))
    front = load_single(tire, encoding)
    rear = load_single(rear_tire, encoding) if rear_tire else None
    body = vehicle.load_car(car) if car else vehicle.example_car(front)
    if not single_track and not all("fx" in x.channels for x in (front, rear or front)):
        if anti_lock or traction_control:
            raise InputError("the tire has no Fx, so there is no slip to control")
        remark("the tire has no Fx, so the single-track model is used, with as much grip as in Fy")
        single_track = True
    kind = vehicle.SingleTrack if single_track else vehicle.TwoTrack
    model = kind(front, body, rear_tire=rear, relaxation=relaxation, heating=heating)
    said = sys.stdout if output else sys.stderr
    if name in steady.DIAGRAMS:
        from mfjax.views import steady as views

        if anti_lock or traction_control:
            raise InputError(f"{name} is of the steady state, so it takes no control of the slip")
        diagram = _MANOEUVRES[name](model, **settings)
        steady.remark_on_use(model, [tire.name, (rear_tire or tire).name], **settings)
        tables.write(output, {key: x.ravel() for key, x in diagram.columns.items()})
        print(f"A car of {body.mass:.4g} kg. {diagram.summary}", file=said)
        _finish(output, plot, lambda: diagram.draw(views, f"{name} on {tire.name}"))
        return
    outcome = _MANOEUVRES[name](
        model, **settings, anti_lock=anti_lock, traction_control=traction_control
    )
    outcome = jax.device_get(outcome)
    run = outcome.run if isinstance(outcome, manoeuvres.Handling) else outcome
    if not np.isfinite(run.vx).all():
        raise InputError("the run did not stay finite; see mfjax check, and the car's units")
    axles = [(tire, front, slice(None))]
    if rear_tire and rear:
        axles = [(tire, front, slice(2)), (rear_tire, rear, slice(2, None))]
    for path, own, wheels in axles:
        keys = ["fz", "kappa", "alpha", *["temperature"] * heating]
        used = {key: np.asarray(getattr(run, key))[:, wheels] for key in keys}
        remark_where_unsound(own, path.name, **used)
    tables.write(output, _columns(run))
    print(f"A car of {body.mass:.4g} kg. {_summary(name, outcome, run)}", file=said)
    if heating:
        print(
            f"The hottest tread reaches {shown('temperature', float(run.temperature.max()))}.",
            file=said,
        )
    _finish(output, plot, lambda: tracks.manoeuvre(run, f"{name} on {tire.name}"))


def _finish(output: Path | None, plot: Path | None, draw: Callable[[], Any]) -> None:
    from mfjax.views import style

    if plot:
        style.save(draw(), plot)
    if written := " and ".join(str(path) for path in (output, plot) if path):
        print(f"Wrote {written}", file=sys.stdout if output else sys.stderr)


def _settings(manoeuvre: str, given: dict[str, float | None]) -> dict[str, float]:
    stated = {name: x for name, x in given.items() if x is not None}
    known = [*inspect.signature(_MANOEUVRES[manoeuvre]).parameters, "mu_scale"]
    for name, value in stated.items():
        flag = "--circle-radius" if name == "radius" else f"--{name.replace('_', '-')}"
        low, high = _LIMITS[name]
        if name not in known:
            raise InputError(f"{manoeuvre} takes no {flag}")
        if not low <= value <= high:
            unit = {"steer": " rad; for degrees write 2deg", "speed": " m/s"}.get(name, "")
            raise InputError(f"{flag} is {value:g}, but must be from {low} to {high}{unit}")
    return stated


def _columns(run: vehicle.Signals) -> dict[str, Any]:
    columns = {name: np.asarray(getattr(run, name)) for name in _BODY}
    columns["time"] = columns["time"].round(9)
    for name in (name for name in _BY_WHEEL if getattr(run, name) is not None):
        by_wheel = zip(WHEELS, np.asarray(getattr(run, name)).T, strict=True)
        columns |= {f"{name}_{wheel}": x for wheel, x in by_wheel}
    return columns


def _summary(manoeuvre: str, outcome: Any, run: vehicle.Signals) -> str:
    time, speed = np.asarray(run.time), np.hypot(run.vx, run.vy)
    if manoeuvre == "steady-circle":
        return (
            f"Understeer gradient {np.degrees(outcome.understeer_gradient) * GRAVITY:.3g} deg/g; "
            f"axle stiffnesses {outcome.front_stiffness:,.0f} "
            f"and {outcome.rear_stiffness:,.0f} N/rad."
        )
    if manoeuvre == "brake" and (speed < _AT_REST).any():
        stop = np.argmax(speed < _AT_REST)
        return f"It stops in {np.hypot(run.x[stop], run.y[stop]):.1f} m and {time[stop]:.2f} s."
    if manoeuvre in ("brake", "launch"):
        return f"It is at {speed[-1]:.1f} m/s after {time[-1]:g} s."
    slip = np.degrees(np.abs(np.arctan2(run.vy, np.abs(run.vx) + _AT_REST)).max())
    return (
        f"At most: lateral acceleration {np.abs(run.ay).max():.3g} m/s², yaw rate "
        f"{np.abs(run.yaw_rate).max():.3g} rad/s, sideslip {slip:.1f}°."
    ) + (_response(time, run.steer, run.yaw_rate) if manoeuvre == "step-steer" else "")


def _response(time: np.ndarray, steer: np.ndarray, yaw_rate: np.ndarray) -> str:
    """The time from the step to 90 % of the steady yaw rate, and the peak over that rate."""
    if not len(after := np.flatnonzero(steer)):
        return ""
    last = yaw_rate[after[len(after) * 3 // 4 :]]
    if len(last) < 3 or not np.ptp(last) < 0.01 * abs(last[-1]):
        return " The yaw rate does not settle, so it has no response time."
    share = yaw_rate[after] / last[-1]
    risen = np.argmax(share >= 0.9) + 1
    seconds = np.interp(
        0.9, share[max(risen - 2, 0) : risen], time[after][max(risen - 2, 0) : risen]
    )
    return (
        f" The yaw rate responds in {seconds - time[after[0]]:.3f} s, and overshoots by "
        f"{100 * (share.max() - 1):.1f} %."
    )
