"""`mfjax fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax.cli import fit_each, fit_summary, options
from mfjax.errors import InputError, remark
from mfjax.fitting.fit import run
from mfjax.fitting.options import Options
from mfjax.tirefiles import require_saveable, suffix_for


def command(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Measurements of one tire: files or folders.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The .tir, .json or .mat to write; with --each, a folder."
        ),
    ] = None,
    example: Annotated[bool, typer.Option("--example", help="Fit synthetic data.")] = False,
    each: Annotated[
        bool, typer.Option("--each", help="Fit one tire to each input; resumes if run again.")
    ] = False,
    model: Annotated[str, typer.Option(help=f"{options.MODELS}.")] = "mf61",
    radius: options.Radius = None,
    starts: options.Starts = 64,
    seed: options.Seed = 0,
    combining: options.Combining = None,
    trail: options.Trail = False,
    name: Annotated[str | None, typer.Option(help="The tire's name, to keep in its file.")] = None,
    rim: Annotated[str | None, typer.Option(help="Its rim, likewise.")] = None,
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
    settings = Options(
        model, starts, seed, radius, options.spans("--bound", bound), combining, trail
    )
    hints = options.hints(axes, unit, column, condition, sheet, decimal, keep_all)
    read = options.Reader(hints, options.selection(select))
    if each:
        if not files or output is None or output.suffix.lower() in (".tir", ".json", ".mat"):
            raise InputError("--each needs measurement files and a folder, as in -o tires")
        if name or rim:
            raise InputError("--name and --rim are for one tire, not for --each")
        fit_each.run(files, output, settings, read)
        return
    if output is None and not example:
        raise InputError("name the tire file to write, as in -o tire.tir")
    output = output or Path(f"synthetic-example{suffix_for(model)}")
    require_saveable(output, model)
    if files:
        data = read(files)
    else:
        remark("the example data are synthetic: an invented tire plus 1 % noise")
        data = mfjax.example_measurements().select(**read.selection)
        settings = replace(settings, radius=radius or float(mfjax.example_tire().UNLOADED_RADIUS))
    result = run(data, settings, progress=True)
    result.tire.info.update({key: text for key, text in (("name", name), ("rim", rim)) if text})
    mfjax.save(result.tire, output)
    fit_summary.show(result)
    print(f"Wrote {output}: {result.tire.info['source']}")
