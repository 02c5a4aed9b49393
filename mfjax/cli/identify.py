"""`mfjax identify`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import mfjax
from mfjax import replacing, vehicle
from mfjax.cli import options, tables
from mfjax.errors import legible
from mfjax.tirefiles import require_saveable
from mfjax.units import as_text, rounded
from mfjax.vehicle.identification.identify import Options, told
from mfjax.vehicle.identification.result import signals_used
from mfjax.vehicle.identification.unknowns import AXLES


@options.with_reader
def command(
    read: options.LogReader,
    log: Annotated[
        Path, typer.Argument(help="Time, speed, yaw rate and steering; ay and vy help.")
    ],
    car: Annotated[Path, typer.Option(metavar="FILE.toml", help="Mass, inertia, lf and lr.")],
    output: Annotated[
        Path | None,
        options.output(
            metavar="NAME.json",
            help="Writes NAME_front.json and NAME_rear.json. By default, NAME is the log's.",
        ),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf; by default NAME_axles.png.")
    ] = None,
    free: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also fit the inertia, lr or steer_gain."),
    ] = None,
    horizon: Annotated[float, typer.Option(metavar="S", help="The length of a rollout.")] = 1.0,
    starts: Annotated[int, typer.Option(help="Starting points.")] = 8,
    seed: options.Seed = 0,
    dt: options.Dt = None,
    force: options.Force = False,
) -> None:
    """Fit a tire to each axle of a car, and say how much of it the log shows."""
    from mfjax.views import axles, style

    name = _name(output, log)
    # Files that are named after the log belong to that log, and not to another of its name.
    owner = log.resolve() if output is None or output.is_dir() else ""
    replacing.begin("identify", [log, car], force, kind=owner)
    paths = [name.with_stem(f"{name.stem}_{axle}") for axle in AXLES]
    for path in paths:
        require_saveable(path, "simple")
    plot = options.plot_file(plot, name.with_name(f"{name.stem}_axles.png"))
    body = vehicle.load_car(car)
    driven = vehicle.read_log(log, body, dt=dt, **read.keywords())
    asked = [word.strip().replace("-", "_") for text in free or [] for word in text.split(",")]
    found, _, seen = told(driven, body, Options.of(horizon, ["steer_delay", *asked], starts, seed))
    print(signals_used(found, driven.columns) + ".")
    _show(found, [*asked, *["steer_gain"] * bool(found.steer_gain != 1)])
    for path, axle in zip(paths, AXLES, strict=True):
        tire = getattr(found, axle)
        tire.info["source"] = legible(log.name)
        mfjax.save(tire, path)
    if plot:
        style.save(axles.curves(found, seen, log.name), plot)
    *others, last = filter(None, [*paths, plot])
    print(f"Wrote {', '.join(map(str, others))} and {last}")


def _name(output: Path | None, log: Path) -> Path:
    """The path after which the files are named."""
    own = f"{log.resolve().stem or 'log'}.json"
    if output is None or output.is_dir():
        return (output or Path()) / own
    return output if output.suffix else output.with_suffix(".json")


def _show(found: vehicle.Identification, freed: list[str]) -> None:
    both = found.front_axle, found.rear_axle
    tables.show(
        "What the log shows, with 90 % intervals",
        {
            "Axle": AXLES,
            "Stiffness [N/rad]": [rounded(own.stiffness, 3) for own in both],
            "Its interval": [_span(own.stiffness_low, own.stiffness_high, 3) for own in both],
            "Peak friction": [f"{own.mu:.2f}" if own.tested else "not tested" for own in both],
            "Its interval ": [_span(own.mu_low, own.mu_high, 0) for own in both],
            "Friction used": [f"{own.used:.2f}" for own in both],
        },
    )
    offsets = " and ".join(f"{np.degrees(x):.2f}°" for x in (found.front_offset, found.rear_offset))
    print(f"The steering acts {found.steer_delay:.3f} s late. The slips are offset by {offsets}.")
    figures = {"inertia": found.car.inertia, "lr": found.car.lr, "steer_gain": found.steer_gain}
    for name in filter(freed.__contains__, figures):
        print(f"{name} = {figures[name]:.4g}" + f", lf = {found.car.lf:.4g}" * (name == "lr"))


def _span(low: float, high: float, digits: int) -> str:
    """An interval to so many significant digits, or to two decimals if that is 0."""
    ends = [as_text(x, digits) if digits else f"{x:.2f}" for x in (low, high)]
    return f"at least {ends[0]}" if high == np.inf else " to ".join(ends)
