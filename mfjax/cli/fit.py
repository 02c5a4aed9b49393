"""`mfjax fit`."""

from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax.cli import fit_each, fit_summary, options
from mfjax.errors import InputError, remark
from mfjax.fitting.options import Options
from mfjax.tirefiles import require_saveable

_EXAMPLE_OUTPUT = Path("synthetic-example.tir")


def command(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Measurements of one tire: files or folders.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The .tir to write; with --each, a folder."),
    ] = None,
    example: Annotated[bool, typer.Option("--example", help="Fit synthetic data.")] = False,
    each: Annotated[
        bool, typer.Option("--each", help="Fit one tire to each input; resumes if run again.")
    ] = False,
    model: Annotated[str, typer.Option(help="mf52, mf61 or mf62.")] = "mf61",
    radius: Annotated[
        float | None, typer.Option(metavar="M", help="Unloaded radius; moments need it.")
    ] = None,
    starts: Annotated[int, typer.Option(help="Starting points per stage.")] = 64,
    seed: Annotated[int, typer.Option(help="The same seed gives the same tire.")] = 0,
    bound: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LOW:HIGH", help="A coefficient's bounds, as in PCY1=1:3."),
    ] = None,
    axes: options.Axes = None,
    unit: options.Units = None,
    column: options.Columns = None,
    condition: options.Conditions = None,
    select: options.Selection = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
    keep_all: options.KeepAll = False,
) -> None:
    """Fit a Magic Formula tire to measurements. No starting values are needed."""
    if bool(files) == example:
        raise InputError("name either measurement files or --example")
    bounds = _bounds(bound)
    hints = options.hints(axes, unit, column, condition, sheet, decimal, keep_all)
    read = options.Reader(hints, options.selection(select))
    if each:
        if not files or output is None or output.suffix.lower() == ".tir":
            raise InputError("--each needs measurement files and a folder, as in -o tires")
        fit_each.run(files, output, Options(model, starts, seed, radius, bounds), read)
        return
    if output is None and not example:
        raise InputError("name the tire file to write, as in -o tire.tir")
    output = output or _EXAMPLE_OUTPUT
    require_saveable(output)
    if files:
        data = read(files)
    else:
        remark("the example data are synthetic: an invented tire plus 1 % noise")
        data = mfjax.example_measurements().select(**read.selection)
        radius = mfjax.example_tire().UNLOADED_RADIUS if radius is None else radius
    result = mfjax.fit(
        data, model=model, starts=starts, seed=seed, radius=radius, bounds=bounds, progress=True
    )
    mfjax.save(result.tire, output)
    fit_summary.show(result)
    print(f"Wrote {output}: {result.tire.info['source']}")


def _bounds(texts: list[str] | None) -> dict[str, tuple[float, float]]:
    bounds = {}
    for name, text in options.pairs("--bound", texts).items():
        try:
            low, high = map(float, text.split(":"))
        except ValueError:
            raise InputError(f"--bound takes NAME=LOW:HIGH, as in PCY1=1:3, not {text!r}") from None
        bounds[name.upper()] = (low, high)
    return bounds
