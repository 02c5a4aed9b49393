"""`mfjax friction`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import mfjax
from mfjax import replacing, vehicle
from mfjax.analysis.checks.check import remark_on_untested
from mfjax.cli import options, tables
from mfjax.errors import InputError, remark
from mfjax.friction.blocks import FORCES, POINT
from mfjax.measurements import clock
from mfjax.measurements.reader import reading
from mfjax.measurements.units import amount
from mfjax.models.backend import store
from mfjax.models.quantities import SLIP_OF
from mfjax.models.ranges import nominal_temperature
from mfjax.tirefiles import load_single

_NOISES = {"force": "fx", "moment": "mz", "slip": "kappa"}
_LONGEST_GAP = 1000
"""A longer pause in a log counts as this many samples."""


@options.with_reader
def command(
    read: options.PointReader,
    log: Annotated[
        Path,
        typer.Argument(help="With --car, a driving log. Else one wheel's load, slip and force."),
    ],
    tire: Annotated[Path | None, typer.Option(help="The tire on its reference road.")] = None,
    car: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="The car of a driving log.")
    ] = None,
    output: options.Table = None,
    plot: options.Plot = None,
    dt: options.Dt = None,
    method: Annotated[
        str | None, typer.Option(help="For one wheel: grid, the default, ekf or rls.")
    ] = None,
    noise: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LEVEL", help="Of one wheel's force, moment or slip."),
    ] = None,
    force: options.Force = False,
) -> None:
    """Estimate the road's peak friction along a log, with its 90 % interval."""
    replacing.begin("friction", [log, tire, car], force)
    tables.require_saveable(output)
    plot = options.plot_file(plot, output and output.with_suffix(".png"))
    if plot:
        store.imports_to_come.append("mfjax.views.tracks")
    model = load_single(tire, read.encoding) if tire else None
    settings: dict[str, Any] = _levels(noise) | ({"method": method} if method else {})
    estimates: Any
    if car:
        if read.axes or read.set:
            raise InputError("--axes and --set are for one wheel's log; see --column for a sign")
        body = vehicle.load_car(car)
        driven = vehicle.read_log(log, body, dt=dt, **read.keywords())
        rows = np.flatnonzero(np.isfinite(driven.time))
        time, estimates = (
            driven.time[rows],
            mfjax.estimate_friction(driven, body, tire=model, **settings),
        )
    elif model:
        time, rows, estimates = _of_one_wheel(reading.log(log, read.stated()), model, dt, settings)
    else:
        raise InputError("give --car for a driving log, or --tire for one wheel's forces and slips")
    track = type(estimates)(**{k: np.asarray(x)[rows] for k, x in vars(estimates).items()})
    columns = {"time": time} | {k: x + 0 if x.dtype == bool else x for k, x in vars(track).items()}
    if not track.excited.any() and track.explained.all():
        remark("the log never uses enough of the grip to tell the friction; trust only `low`")
    tables.write(output, columns)
    if output:
        print(f"Wrote {output}")
    if plot:
        from mfjax.views import style, tracks

        style.save(tracks.friction(time, track, log.name), plot)


def _levels(texts: list[str] | None) -> dict[str, Any]:
    given = options.pairs("--noise", texts)
    if unknown := given.keys() - _NOISES.keys():
        raise InputError(f"--noise takes {', '.join(_NOISES)}, as in force=80N, not {min(unknown)}")
    return {f"{name}_noise": amount(_NOISES[name], text) for name, text in given.items()}


def _wanted(data: mfjax.Measurements, tire: mfjax.Tire) -> list[str]:
    """Each force that the log has beside its slip, and that the tire has too."""
    present = data._reading.origins
    forces = [c for c in FORCES if {c, SLIP_OF[c]} <= present.keys() and c in tire.channels]
    if forces in ([], ["mz"]):
        raise InputError(
            "the log needs kappa and fx, or alpha and fy, of which the tire has "
            f"{', '.join(tire.channels)}"
        )
    if unused := present.keys() & set(FORCES) - set(forces):
        remark(
            f"left out {', '.join(sorted(unused))}, as the log lacks its slip or the tire lacks it"
        )
    others = ["vx", *["temperature"] * bool(nominal_temperature(tire))]
    return [name for name in (*POINT, *others) if name in present] + forces


def _of_one_wheel(
    data: mfjax.Measurements, tire: mfjax.Tire, dt: float | None, settings: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray, mfjax.FrictionEstimate]:
    """Each row's time, its place among evenly spaced samples, and the estimate of those samples."""
    step = clock.time_step(data.time, dt)
    time = step * np.arange(len(data)) if data.time is None else data.time
    gaps = np.nan_to_num(np.diff(time) / step, nan=1)
    places = np.append(0, np.cumsum(np.clip(gaps.round(), 1, _LONGEST_GAP).astype(int)))
    signals = {name: np.full(places[-1] + 1, np.nan) for name in _wanted(data, tire)}
    for name, values in signals.items():
        values[places] = getattr(data, name)
    remark_on_untested(tire, data.temperature)
    if {"force_noise", "slip_noise"} - settings.keys():
        own = mfjax.FrictionEstimator(tire, step, **settings).with_noise_of(**signals).noise
        settings = own | settings
        remark(
            f"noise per sample: {settings['force_noise']:.3g} N and "
            f"{settings['slip_noise']:.2g} of slip"
        )
    return time, places, mfjax.FrictionEstimator(tire, step, **settings).run(**signals)
