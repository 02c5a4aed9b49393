"""`read_log`: from a raw driving log to the motion of a car, on an even clock."""

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.errors import InputError, joined, keyword, remark
from mfjax.files import blaming
from mfjax.measurements import clock, units
from mfjax.measurements.reader import driving, names
from mfjax.measurements.reader.options import ReadOptions
from mfjax.vehicle.car import GRAVITY, Car, require_sound
from mfjax.vehicle.logs import advice, consistency, resampling, stops
from mfjax.vehicle.logs.motion import MOTION, SIGNALS, TREADS, DrivingLog, is_moving, speed, turning
from mfjax.vehicle.logs.signals import smoothed
from mfjax.vehicle.state import Signals

_SOURCES = {
    "vx": "the forward speed; speed, or x, y and yaw, or wheel speeds in m/s or km/h, would do",
    "yaw_rate": "the yaw rate; yaw would do",
    "steer": "the road wheels' angle; steering_wheel would do",
}
_WHEELS = {
    "front_speed": (["front_speed"], ["fl_speed", "fr_speed"], ["wheel_speed"]),
    "rear_speed": (["rear_speed"], ["rl_speed", "rr_speed"], ["wheel_speed"]),
}
_TAKEN_FROM = {
    "vx": ("vx", "speed", "x", *units.WHEELS),
    "vy": ("vy", "sideslip", "y"),
    "yaw_rate": ("yaw_rate", "yaw"),
    "steer": ("steer", "steering_wheel"),
    "ax": ("ax",),
    "ay": ("ay",),
} | {axle: tuple(names[0] for names in choices) for axle, choices in _WHEELS.items()}
_POSE_CUTOFF = 6.0
"""The cutoff [Hz] of the filter on a pose, before it is differentiated."""
_BETWEEN_RUNS = 0.5
"""A gap of any length is kept as this many seconds of NaN."""


def read_log(
    source: Any,
    car: Car,
    *,
    dt: float | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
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
        encoding: The code page of a text file, such as "gbk", as in `mfjax.read`.

    Returns:
        A `DrivingLog`, in SI units.
    """
    stated: dict[str, Any] = {"sheet": sheet, "decimal": decimal, "encoding": encoding}
    options = ReadOptions(None, units or {}, columns or {}, vocabulary=names.DRIVING_LOG, **stated)
    return _whole(source, car, dt, options, "")


def log_of(log: Any, car: Car, dt: float | None, label: str = "") -> DrivingLog:
    """`read_log` for a function that does not take its other keywords. A `label` heads remarks."""
    options = ReadOptions(vocabulary=names.DRIVING_LOG)
    try:
        return _whole(log, car, dt, options, label)
    except InputError as error:
        raise InputError(advice.through_read_log(error)) from None


def _whole(source: Any, car: Car, dt: float | None, options: ReadOptions, label: str) -> DrivingLog:
    require_sound(car)
    if car.shape:
        raise InputError(f"a log is of one car, not of a batch of shape {car.shape}")
    single = isinstance(source, str) or hasattr(source, "keys") or not isinstance(source, Iterable)
    logs = [_one(part, car, dt, options, label) for part in ([source] if single else source)]
    if not logs:
        raise InputError("no log was named")
    if any(abs(log.dt / logs[0].dt - 1) > 0.02 for log in logs):
        raise InputError("the logs differ in their sampling rates; take them one at a time")
    shared = [name for name in ("time", *SIGNALS) if all(vars(x)[name] is not None for x in logs)]
    return replace(
        _joined([{k: vars(x)[k] for k in shared} for x in logs], logs[0].dt),
        columns={name: x for name, x in logs[0].columns.items() if name in shared},
        _is_speed_bare=all(log._is_speed_bare for log in logs),
    )


def _one(source: Any, car: Car, dt: float | None, options: ReadOptions, label: str) -> DrivingLog:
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
        # Where each signal has rows of its own, the densest one sets the rate.
        densest = max(map(np.isfinite, raw.values()), key=np.count_nonzero)
        step = clock.time_step(time if time is None or densest.mean() > 0.9 else time[densest], dt)
        if time is None:
            time = step * np.arange(len(next(iter(raw.values()))))
        runs, spikes = resampling.even_runs(time, run, raw, step)
        log = _joined([_derived(run, car, step) for run in runs], step)
        sources = {
            signal: next(filter(raw.__contains__, names), "")
            for signal, names in _TAKEN_FROM.items()
        }
        log = replace(
            log,
            columns={
                signal: " and ".join(map(table.header, _group(name)))
                for signal, name in sources.items()
                if name
            },
            _is_speed_bare=table.origins[sources["vx"]].source == "none",
        )
        log = stops.left_out(log, is_moving(log, car), table.notes)
        log = consistency.agreeing(log, car, table, sources)
        log = _calibrated(log, is_moving(log, car), table)
        log = replace(
            log, columns={k: x for k, x in log.columns.items() if vars(log)[k] is not None}
        )
    notes = table.notes + [f"removed {n:,} spike(s) from {name}" for name, n in spikes.items() if n]
    bare = [
        name for name in raw if table.origins[name].source == "none" and name not in units.WHEELS
    ]
    if is_file and bare:
        notes.append(f"no unit for {', '.join(f'{n} ({units.SI[n]})' for n in bare)}, so took SI")
    for note in notes:
        remark(label + (f"{os.path.basename(source)}: " if is_file else "") + note)
    return log


def _group(name: str) -> list[str]:
    """A signal, with the other wheel of its axle."""
    return next((own for x in _WHEELS.values() for own in x if name in own), [name])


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
    for choices in (*_WHEELS.values(), [["ax"]], [["ay"]]):
        take(*choices)
    # A spin would need the rolling radius, which no car's file states well enough.
    wheels = [table.origins[name].unit for name in units.WHEELS if name in raw]
    has["vx"] |= bool(wheels) and all(units.is_unit_of("vx", unit) for unit in wheels)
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
    if "yaw" in run:
        known["yaw_rate"] = rate("yaw")
    if "steering_wheel" in run:
        known["steer"] = run["steering_wheel"] / car.steering_ratio
    known = {name: x for name, x in (known | run).items() if name in ("time", *MOTION, "ay")}
    treads = {
        axle: np.mean([run[name] for name in wheels], axis=0)
        for axle, choices in _WHEELS.items()
        if (wheels := next((own for own in choices if set(own) <= run.keys()), None))
    }
    known |= treads if "vx" in known else {"vx": _of_wheels(treads, known["steer"], dt)}
    vx, r = known["vx"], known["yaw_rate"]
    if "sideslip" in run:
        known["vy"] = vx * np.tan(run["sideslip"])
    if "vy" in known:
        known["vy"] = known["vy"] - car.sensor_x * r
        known.setdefault("ay", np.gradient(known["vy"], dt) + vx * r)
    known["ax"] = run.get("ax", np.gradient(vx, dt) - known.get("vy", 0.0) * r)
    return known


def _of_wheels(treads: dict[str, np.ndarray], steer: np.ndarray, dt: float) -> np.ndarray:
    """The speed of the axle that slips less: the slower under power, the faster under braking."""
    both = np.array([x * np.cos(steer * (axle == "front_speed")) for axle, x in treads.items()])
    gaining = np.gradient(smoothed(both.mean(axis=0), min(1.0, 0.4 / dt), dt), dt)
    return both.mean(axis=0) - np.clip(gaining, -1, 1) * np.ptp(both, axis=0) / 2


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
        ratio = smoothed(tread / np.where(moving, speed(log), np.nan), cutoff, log.dt)
        if np.count_nonzero(rolls) * log.dt >= 1:
            low, middle, high = np.quantile(ratio[rolls], [0.1, 0.5, 0.9])
            scaled[name] = tread if low <= 1 <= high else tread / middle
        elif not 0.7 < np.nanmedian(np.abs(ratio)) < 1.5:
            table.notes.append(f"{name} is left out, as it does not follow vx and cannot be scaled")
            scaled[name] = None
    return replace(log, **scaled)
