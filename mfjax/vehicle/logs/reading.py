"""`read_log`: from a raw driving log to the motion of a car, on an even clock."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from mfjax.errors import InputError, joined, keyword, remark
from mfjax.files import blaming
from mfjax.measurements import clock, units
from mfjax.measurements.reader import driving, names
from mfjax.measurements.reader.options import ReadOptions
from mfjax.vehicle.car import GRAVITY, Car, require_sound
from mfjax.vehicle.logs import advice, checks, resampling
from mfjax.vehicle.signals import smoothed
from mfjax.vehicle.state import Signals

MOTION = ("vx", "vy", "yaw_rate", "steer")
TREADS = ("front_speed", "rear_speed")
_SOURCES = {
    "vx": "the forward speed; speed, or x, y and yaw, would do",
    "yaw_rate": "the yaw rate; yaw would do",
    "steer": "the road wheels' angle; steering_wheel would do",
}
_WHEELS = {
    "front_speed": (["front_speed"], ["fl_speed", "fr_speed"], ["wheel_speed"]),
    "rear_speed": (["rear_speed"], ["rl_speed", "rr_speed"], ["wheel_speed"]),
}
_POSE_CUTOFF = 6.0
"""The cutoff [Hz] of the filter on a pose, before it is differentiated."""
_BETWEEN_RUNS = 0.5
"""A gap of any length is kept as this many seconds of NaN."""


@dataclass(frozen=True)
class DrivingLog:
    """The result of `read_log`, which is a car's motion at its centre of gravity in ISO axes.

    Each signal has the shape (samples,). Rows of NaN stand between runs, and in place of gaps.

    Attributes:
        dt: The time between samples [s], as one number.
        time: The time of each sample [s].
        vx: The forward speed [m/s].
        vy: The speed to the left [m/s]. It is None if the log does not show it.
        yaw_rate: The yaw rate [rad/s], which is positive to the left.
        steer: The road wheels' angle [rad], which is positive to the left.
        ax: The forward acceleration [m/s²]. It is the log's own, or else follows from its speeds.
        ay: The acceleration to the left [m/s²], from the same sources. It is None if the log has
            neither that nor `vy`.
        front_speed: The speed of the front treads [m/s], scaled to equal the car's in free rolling.
            It is None without wheel speeds.
        rear_speed: The same for the rear treads [m/s].
    """

    dt: float
    time: np.ndarray
    vx: np.ndarray
    vy: Any
    yaw_rate: np.ndarray
    steer: np.ndarray
    ax: np.ndarray
    ay: Any
    front_speed: np.ndarray | None = None
    rear_speed: np.ndarray | None = None

    def signals(self) -> dict[str, np.ndarray]:
        """List the signals by name, as `axle_signals` takes them.

        Returns:
            A dict of the fields, without `dt`, `time` and those that are None.
        """
        return {k: x for k, x in vars(self).items() if k not in ("dt", "time") and x is not None}


def read_log(
    source: Any,
    car: Car,
    *,
    dt: float | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> DrivingLog:
    """Read a driving log, derive the signals that it lacks, and resample it at even times.

    Single spikes are removed. The log is split at gaps, and where its time or its run restarts.

    Args:
        source: A file, a folder with a file for each signal, a DataFrame, a dict of arrays, a run
            from `simulate`, or a list of them.
        car: One car, whose wheelbase, `steering_ratio` and `sensor_x` are used.
        dt: The time between samples [s]. Only a log without a time column needs it.
        units: Units by signal, as in `{"steer": "deg"}`. By default they are read from the headers,
            and a signal without one is taken to be in SI.
        columns: Headers by signal, as in `{"yaw_rate": "Gyro Z"}`. By default the usual names are
            recognised.
        sheet: The sheet of a workbook, as in `mfjax.read`.
        decimal: The decimal mark of a text file, as in `mfjax.read`.

    Returns:
        A `DrivingLog`, in SI units.
    """
    require_sound(car)
    if car.shape:
        raise InputError(f"a log is of one car, not of a batch of shape {car.shape}")
    options = ReadOptions(
        None, units or {}, columns or {}, {}, sheet, decimal, True, names.DRIVING_LOG
    )
    single = isinstance(source, str) or hasattr(source, "keys") or not isinstance(source, Iterable)
    logs = [_one(part, car, dt, options) for part in ([source] if single else source)]
    if not logs:
        raise InputError("no log was named")
    if any(abs(log.dt / logs[0].dt - 1) > 0.02 for log in logs):
        raise InputError("the logs differ in their sampling rates; take them one at a time")
    shared = [
        f.name for f in fields(DrivingLog)[1:] if all(vars(x)[f.name] is not None for x in logs)
    ]
    return _joined([{k: vars(x)[k] for k in shared} for x in logs], logs[0].dt)


def log_of(log: Any, car: Car, dt: float | None) -> DrivingLog:
    """`read_log` for a function that does not take its other keywords."""
    try:
        return read_log(log, car, dt=dt)
    except InputError as error:
        raise InputError(advice.through_read_log(error)) from None


def is_moving(log: DrivingLog, car: Car, froude: float = 0.25) -> np.ndarray:
    """Whether each sample is faster than `froude` times √(g·wheelbase), for a car of any size."""
    return _speed(log) > froude * np.sqrt(GRAVITY * (car.lf + car.lr))


def _speed(log: DrivingLog) -> np.ndarray:
    return np.hypot(log.vx, 0.0 if log.vy is None else log.vy)


def turning(log: DrivingLog) -> np.ndarray:
    """The acceleration to the left [m/s²] that the speeds and the yaw rate give."""
    return log.vx * log.yaw_rate + (0.0 if log.vy is None else np.gradient(log.vy, log.dt))


def _one(source: Any, car: Car, dt: float | None, options: ReadOptions) -> DrivingLog:
    if isinstance(source, DrivingLog):
        clock.time_step(np.array([0, source.dt]), dt)
        return source
    if isinstance(source, Signals):
        source = {name: getattr(source, name) for name in ("time", *MOTION, "ax", "ay")}
        car = car.replace(sensor_x=0.0)
    table = driving.Signals(source, options)
    is_file = isinstance(source, str | os.PathLike)
    with blaming(source) if is_file else nullcontext():
        raw, time, run = _needed(table, car), table.get("time"), table.get("run")
        step = clock.time_step(time, dt)
        if time is None:
            time = step * np.arange(len(next(iter(raw.values()))))
        runs, spikes = resampling.even_runs(time, run, raw, step)
        log = _joined([_derived(run, car, step) for run in runs], step)
        moving = is_moving(log, car)
        checks.require_plausible(log.signals(), moving, step, car, table)
        log = _calibrated(log, moving, table)
    notes = table.notes + [f"removed {n:,} spike(s) from {name}" for name, n in spikes.items() if n]
    bare = [
        name for name in raw if table.origins[name].source == "none" and name not in units.WHEELS
    ]
    if is_file and bare:
        notes.append(f"no unit for {', '.join(f'{n} ({units.SI[n]})' for n in bare)}, so took SI")
    for note in notes:
        remark((f"{os.path.basename(source)}: " if is_file else "") + note)
    return log


def _needed(table: driving.Signals, car: Car) -> dict[str, np.ndarray]:
    """The log's own signals, and no more of them than it takes."""
    raw: dict[str, np.ndarray] = {}

    def take(*choices: list[str]) -> bool:
        for choice in (own for own in choices if all(name in table for name in own)):
            found = {
                name: x for name in choice if (x := raw.get(name, table.get(name))) is not None
            }
            if len(found) == len(choice):
                raw.update(found)
                return True
        return False

    has = {
        "vx": take(["vx"], ["speed"], ["x", "y", "yaw"]),
        "vy": take(["vy"], ["sideslip"], ["x", "y", "yaw"]),
        "yaw_rate": take(["yaw_rate"], ["yaw"]),
        "steer": take(["steer"], ["steering_wheel"]),
    }
    if lacking := [name for name in _SOURCES if not has[name]]:
        what = joined(" and ", (f"{name} ({_SOURCES[name]})" for name in lacking))
        raise table.lacking(
            what, "name it with " + keyword("columns", dict.fromkeys(lacking, "NAME"))
        )
    if "steering_wheel" in raw and not car.steering_ratio:
        raise InputError(
            f"{table.header('steering_wheel')} is the steering wheel's angle, "
            "so the car needs its steering_ratio"
        )
    for choices in (*_WHEELS.values(), [["ax"]], [["ay"]]):
        take(*choices)
    return raw


def _derived(run: dict[str, np.ndarray], car: Car, dt: float) -> dict[str, np.ndarray]:
    """The fields of a `DrivingLog`, from the signals of one run."""

    def rate(name: str) -> np.ndarray:
        cutoff = _POSE_CUTOFF if 0.4 / dt > _POSE_CUTOFF else None
        return np.gradient(smoothed(run[name], cutoff, dt), dt)

    known: dict[str, np.ndarray] = {}
    if "x" in run:
        east, north, cos, sin = rate("x"), rate("y"), np.cos(run["yaw"]), np.sin(run["yaw"])
        known |= {"vx": east * cos + north * sin, "vy": north * cos - east * sin}
    if "speed" in run:
        sideways = (
            run["speed"] * np.sin(run["sideslip"])
            if "sideslip" in run
            else (known | run).get("vy", 0.0)
        )
        known["vx"] = np.sign(run["speed"]) * np.sqrt(
            np.maximum(run["speed"] ** 2 - sideways**2, 0)
        )
    if "sideslip" in run:
        known["vy"] = (known | run)["vx"] * np.tan(run["sideslip"])
    if "yaw" in run:
        known["yaw_rate"] = rate("yaw")
    if "steering_wheel" in run:
        known["steer"] = run["steering_wheel"] / car.steering_ratio
    known = {name: x for name, x in (known | run).items() if name in ("time", *MOTION, "ay")}
    vx, r = known["vx"], known["yaw_rate"]
    if "vy" in known:
        known["vy"] = known["vy"] - car.sensor_x * r
        known.setdefault("ay", np.gradient(known["vy"], dt) + vx * r)
    known["ax"] = run.get("ax", np.gradient(vx, dt) - known.get("vy", 0.0) * r)
    for axle, choices in _WHEELS.items():
        if wheels := next((own for own in choices if set(own) <= run.keys()), None):
            known[axle] = np.mean([run[name] for name in wheels], axis=0)
    return known


def _joined(runs: list[dict[str, np.ndarray]], dt: float) -> DrivingLog:
    gap = np.full(max(round(_BETWEEN_RUNS / dt), 2), np.nan)
    signals = {k: np.concatenate([x for run in runs for x in (gap, run[k])][1:]) for k in runs[0]}
    return DrivingLog(dt, **dict.fromkeys(("vy", "ay")) | signals)  # type: ignore[arg-type]


def _calibrated(log: DrivingLog, moving: np.ndarray, table: driving.Signals) -> DrivingLog:
    """Scale each axle's wheel speed by its free rolling.

    A rolling radius that is off by 2 % would otherwise pass for a slip that takes half the grip.
    """
    if log.front_speed is None and log.rear_speed is None:
        return log
    cutoff = 2.0 if log.dt < 0.2 else None
    ax, ay = (smoothed(x, cutoff, log.dt) / GRAVITY for x in (log.ax, turning(log)))
    free = moving & (np.abs(ax) < 0.1) & (np.abs(ay) < 0.2)
    scaled: dict[str, Any] = {}
    for name in (name for name in TREADS if vars(log)[name] is not None):
        tread = vars(log)[name]
        rolls = free & (tread > 0) & (log.vx > 0)
        ratio = smoothed(tread / np.where(moving, _speed(log), np.nan), cutoff, log.dt)
        if np.count_nonzero(rolls) * log.dt >= 1:
            low, middle, high = np.quantile(ratio[rolls], [0.1, 0.5, 0.9])
            scaled[name] = tread if low <= 1 <= high else tread / middle
        elif not 0.7 < np.nanmedian(np.abs(ratio)) < 1.5:
            table.notes.append(f"{name} is left out, as it does not follow vx and cannot be scaled")
            scaled[name] = None
    return replace(log, **scaled)
