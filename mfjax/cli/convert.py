"""`mfjax convert`."""

from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax.cli import fit_summary, options
from mfjax.errors import InputError
from mfjax.tirefiles import require_saveable


def command(
    tire: options.TireFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The .tir, .json or .mat to write.")
    ],
    model: Annotated[str | None, typer.Option(help=f"Refit as {options.MODELS}.")] = None,
    combining: options.Combining = None,
    mirror: Annotated[
        bool, typer.Option("--mirror", help="For the other side of the car.")
    ] = False,
    span: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="NAME=LOW:HIGH", help="Where to fit, as in fz=2:6kN."),
    ] = None,
    trail: options.Trail = False,
    radius: options.Radius = None,
    starts: options.Starts = 64,
    seed: options.Seed = 0,
) -> None:
    """Write a tire as another model, with the error; or with another rule, side or file format."""
    converted = mfjax.load(tire)
    require_saveable(output, model or converted.model)
    if mirror:
        converted = converted.mirrored()
    if model:
        result = mfjax.convert(
            converted,
            model,
            ranges=options.conditions_between("--range", span),
            combining=combining,
            trail=trail,
            radius=radius,
            starts=starts,
            seed=seed,
        )
        converted = result.tire
        fit_summary.show_worst(result)
    elif span or trail or radius:
        raise InputError("--range, --trail and --radius are for a refit; add --model")
    elif combining:
        converted = converted.with_combining(combining)
    mfjax.save(converted, output)
    print(f"Wrote {output}: {converted.model}, with {converted.combining} combining")
