"""`mfjax plot`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import mfjax
from mfjax.cli import options
from mfjax.errors import InputError
from mfjax.models.quantities import HELD_CONDITIONS


def command(
    tires: Annotated[list[Path], typer.Argument(help="Tire files, which are overlaid.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The .png, .svg or .pdf to write.")
    ],
    kind: Annotated[str, typer.Option(help="curves, ellipse or stiffness.")] = "curves",
    over: Annotated[
        str | None, typer.Option(help="A curve for each fz, gamma, pressure or temperature.")
    ] = None,
    at: options.At = None,
    data: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Measurements to draw as points.")
    ] = None,
    mode: options.Mode = "capped",
    axes: options.Axes = None,
    unit: options.Units = None,
    column: options.Columns = None,
    condition: options.Conditions = None,
    select: options.Selection = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    keep_all: options.KeepAll = False,
) -> None:
    """Draw families of curves, the friction ellipse, or stiffness and trail against load."""
    from mfjax import plot
    from mfjax.views import style

    if kind not in plot.__all__:
        raise InputError(f"unknown kind {kind!r}; choose from {', '.join(plot.__all__)}")
    style.require_saveable(output)
    distinct = len({path.name for path in tires}) == len(tires)
    loaded = {path.name if distinct else str(path): mfjax.load(path) for path in tires}
    values = options.levels("--at", at, HELD_CONDITIONS[kind == "stiffness" :])
    several = [name for name, listed in values.items() if len(listed) > 1]
    arguments: dict[str, Any] = {}
    if kind == "curves":
        over = over or next(iter(several), "fz")
        arguments = {"over": over, "values": values.pop(over, None)}
    if (over and kind != "curves") or values.keys() & several:
        raise InputError("only one condition can have several values, and only with --kind curves")
    if kind != "stiffness":
        stated = options.read_options(axes, unit, column, condition, sheet, decimal, keep_all)
        arguments |= {
            "mode": mode,
            "data": options.Reader(stated, options.selection(select))(data) if data else None,
        }
    elif data:
        raise InputError("measurements can be drawn with --kind curves or ellipse")
    figure = getattr(plot, kind)(loaded, **arguments, **{name: x[0] for name, x in values.items()})
    style.save(figure, output)
    print(f"Wrote {output}")
