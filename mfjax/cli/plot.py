"""`mfjax plot`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mfjax import files, replacing
from mfjax.cli import options
from mfjax.errors import InputError, remark
from mfjax.models.quantities import HELD_CONDITIONS


@options.with_reader
def command(
    read: options.Reader,
    tires: Annotated[list[Path], typer.Argument(help="Tire files, which are overlaid.")],
    output: Annotated[Path, options.output(help="The .png, .svg or .pdf to write.")],
    kind: Annotated[str, typer.Option(help="curves, ellipse, stiffness or trends.")] = "curves",
    over: Annotated[
        str | None, typer.Option(help="A curve for each fz, gamma, pressure or temperature.")
    ] = None,
    at: options.At = None,
    data: options.Data = None,
    mode: options.Mode = "capped",
    plot_axes: options.PlotAxes = "iso",
    channel: Annotated[
        str | None, typer.Option(help="The one channel to draw, with --kind curves or trends.")
    ] = None,
    within: options.Within = None,
    force: options.Force = False,
) -> None:
    """Draw families of curves, the friction ellipse, or how grip and stiffness vary."""
    from mfjax import plot
    from mfjax.views import style

    if kind not in plot.__all__:
        raise InputError(f"unknown kind {kind!r}; choose from {', '.join(plot.__all__)}")
    replacing.begin("plot", [*tires, *(data or [])], force)
    files.require_plot(output)
    loaded = options.named_tires(tires, read.encoding)
    values = options.levels("--at", at, HELD_CONDITIONS[kind == "stiffness" :])
    several = [name for name, listed in values.items() if len(listed) > 1]
    arguments: dict[str, Any] = {}
    if kind == "curves":
        over = over or next(iter(several), "fz")
        arguments = {"over": over, "values": values.pop(over, None)}
    if (over and kind != "curves") or values.keys() & several:
        raise InputError("only one condition can have several values, and only with --kind curves")
    if (within and kind != "trends") or (channel and kind not in ("curves", "trends")):
        raise InputError("--within is for --kind trends, and --channel for trends and curves")
    if kind not in ("curves", "ellipse") and (plot_axes, mode) != ("iso", "capped"):
        remark(f"--kind {kind} shows sizes in the default mode, so --plot-axes and --mode are idle")
    if kind in ("curves", "ellipse"):
        arguments |= {"mode": mode, "axes": plot_axes}
        arguments |= {"channels": [channel.lower()]} if channel else {}
    if kind == "trends":
        studied, slip = options.force_and_slip(next(iter(loaded.values())), channel, within)
        arguments |= {"channel": studied, "within": slip}
    arguments["data"] = read(data) if data else None
    figure = getattr(plot, kind)(loaded, **arguments, **{name: x[0] for name, x in values.items()})
    style.save(figure, output)
    print(f"Wrote {output}")
