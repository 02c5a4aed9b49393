"""`mfjax friction`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import mfjax
from mfjax.analysis.checks.check import remark_on_untested
from mfjax.cli import options, tables
from mfjax.errors import InputError, remark
from mfjax.friction.blocks import FORCES, POINT
from mfjax.measurements.design import sweeps
from mfjax.measurements.reader import reading
from mfjax.measurements.units import amount
from mfjax.models.quantities import SLIP_OF
from mfjax.models.ranges import nominal_temperature

_NOISES = {"force": "fx", "moment": "mz", "slip": "kappa"}
_LONGEST_GAP = 1000
"""A longer pause in a log counts as this many samples."""


def command(
    log: Annotated[Path, typer.Argument(help="Time, fz, and kappa with fx or alpha with fy.")],
    tire: Annotated[Path, typer.Option(help="The tire on its reference road.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The .csv to write.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf; by default beside the output.")
    ] = None,
    dt: Annotated[
        float | None, typer.Option(help="Seconds per row, without a time column.")
    ] = None,
    method: Annotated[str, typer.Option(help="grid, ekf or rls.")] = "grid",
    noise: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LEVEL", help="Of force, moment or slip; else from the log."),
    ] = None,
    axes: options.Axes = None,
    unit: options.Units = None,
    column: options.Columns = None,
    condition: options.Conditions = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
) -> None:
    """Estimate the road's peak friction along a log, with its 90 % interval."""
    from mfjax.views import style, tracks

    if output:
        tables.require_new(output, [log])
    if plot := plot or (output and output.with_suffix(".png")):
        style.require_saveable(plot)
    model, stated = mfjax.load(tire), _levels(noise)
    data = reading.log(
        log, options.read_options(axes, unit, column, condition, sheet, decimal, True)
    )
    step, places = _clock(data, dt)
    signals = {name: np.full(places[-1] + 1, np.nan) for name in _wanted(data, model)}
    for name, values in signals.items():
        values[places] = getattr(data, name)
    remark_on_untested(model, data.temperature)
    settings: dict[str, Any] = {"method": method}
    estimator = mfjax.FrictionEstimator(model, step, **settings)
    if {"force_noise", "slip_noise"} - stated.keys():
        stated = estimator.with_noise_of(**signals).noise | stated
        remark(
            f"noise per sample: {stated['force_noise']:.3g} N and {stated['slip_noise']:.2g} of "
            "slip; see --noise"
        )
    estimates = mfjax.FrictionEstimator(model, step, **settings, **stated).run(**signals)
    track = mfjax.FrictionEstimate(
        **{name: np.asarray(x)[places] for name, x in vars(estimates).items()}
    )
    time = step * places if data.time is None else data.time
    columns = {"time": time, **vars(track), "excited": track.excited.astype(int)}
    if not track.excited.any():
        remark("the log never uses enough of the grip to tell the friction; trust only `low`")
    if output:
        tables.write(output, columns)  # type: ignore[arg-type]
        print(f"Wrote {output}")
    else:
        sys.stdout.write(tables.as_csv(columns))  # type: ignore[arg-type]
    if plot:
        style.save(tracks.friction(time, track, log.name), plot)


def _levels(texts: list[str] | None) -> dict[str, Any]:
    given = options.pairs("--noise", texts)
    if unknown := given.keys() - _NOISES.keys():
        raise InputError(f"--noise takes {', '.join(_NOISES)}, as in force=80N, not {min(unknown)}")
    return {f"{name}_noise": amount(_NOISES[name], text) for name, text in given.items()}


def _wanted(data: mfjax.Measurements, tire: mfjax.Tire) -> list[str]:
    """Each force that the log has beside its slip, and that the tire has too."""
    present = data.info["files"][0]["channels"]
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


def _clock(data: mfjax.Measurements, dt: float | None) -> tuple[float, np.ndarray]:
    """The seconds per sample, and each row's place among evenly spaced samples."""
    step = dt or sweeps.time_step(data.columns())
    if not step:
        raise InputError("the log has no rising time column; state the seconds per row with --dt")
    if not dt and step > 1:
        raise InputError(f"the rows are {step:g} s apart; state time's unit, as in --unit time=ms")
    if dt or data.time is None:
        return step, np.arange(len(data))
    gaps = np.nan_to_num(np.diff(data.time) / step, nan=1)
    return step, np.append(0, np.cumsum(np.clip(gaps.round(), 1, _LONGEST_GAP).astype(int)))
