"""`mfjax convert`."""

from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax import replacing
from mfjax.analysis import typical
from mfjax.cli import options, tables
from mfjax.errors import InputError
from mfjax.files import blaming
from mfjax.measurements.units import amount
from mfjax.models.mf import thermal
from mfjax.models.quantities import RANGES, TESTED
from mfjax.tirefiles import load_single, require_saveable, tir_syntax

_QUANTITIES = {"m": "loaded_radius", "N": "fz", "Pa": "pressure"}


def command(
    tire: options.TireFile,
    output: Annotated[Path, options.output(help="The .tir, .json or .mat to write.")],
    model: Annotated[str | None, typer.Option(help=f"Refit as {options.MODELS}.")] = None,
    combining: options.Combining = None,
    mirror: Annotated[
        bool, typer.Option("--mirror", help="For the other side of the car.")
    ] = False,
    keys: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in LMUY=0.65."),
    ] = None,
    size: options.Size = None,
    side: options.Side = None,
    borrow: Annotated[
        Path | None,
        typer.Option(metavar="TIRE", help="Take Fx and combined slip from this tire, scaled."),
    ] = None,
    span: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="NAME=LOW:HIGH", help="Where to fit, as in fz=2:6kN."),
    ] = None,
    trail: options.Trail = False,
    radius: options.Radius = None,
    starts: options.Starts = 64,
    seed: options.Seed = 0,
    temperature: options.Temperature = None,
    standard: Annotated[
        bool, typer.Option("--standard", help="Keep only what other programs read of it.")
    ] = False,
    force: options.Force = False,
) -> None:
    """Write a tire with other values or borrowed terms, or as another model, side or format."""
    # Another model, one temperature or the standard tire holds less than the original did.
    edits = None if model or temperature or standard else tire
    replacing.begin("convert", [tire, borrow], force, edits=edits)
    converted = options.at_temperature(load_single(tire), temperature)
    require_saveable(output, model or converted.model)
    changes = {k.upper(): _value(k.upper(), x) for k, x in options.pairs("--set", keys).items()}
    if mirror:
        converted = converted.mirrored()
    if standard:
        converted = converted.standard()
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
            side=side,
        )
        converted = result.tire
        tables.show_worst(result)
        tables.show_notes(f"{topic}: {line}" for topic, line in result._headlines().items())
    elif span or trail or radius:
        raise InputError("--range, --trail and --radius are for a refit; add --model")
    elif combining:
        converted = converted.with_combining(combining)
    if borrow:
        converted = mfjax.borrow(converted, load_single(borrow))
        print(converted.info["borrowed"])
    if changes or size or side:
        converted = mfjax.edit(converted, size=size, side=side, **changes)
    mfjax.save(converted, output)
    if model or size:
        tables.show_notes(f"{k}: {x}" for k, x in typical.estimates_of(converted).items())
    print(f"Wrote {output}: {converted.model}, with {converted.combining} combining")


def _value(key: str, text: str) -> float | str:
    """A number in SI, an amount with its unit, or else text."""
    if (number := tir_syntax.number(text)) is not None:
        return number
    ranged = next((name for name, keys in RANGES.items() if key in keys), None)
    if key in (*thermal.NOMINALS, "HEAT_REST", *TESTED["temperature"]):
        ranged = "temperature"
    if quantity := ranged or _QUANTITIES.get(typical.AMOUNTS.get(key, "")):
        with blaming(key):
            return amount(quantity, text)
    return text.strip("'\"")
