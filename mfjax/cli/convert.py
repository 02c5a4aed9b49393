"""`mfjax convert`."""

from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax import replacing
from mfjax.analysis import typical
from mfjax.analysis.figures import tested_sides
from mfjax.cli import options, tables
from mfjax.errors import InputError
from mfjax.files import blaming
from mfjax.measurements.units import SI, amount, require_quantities
from mfjax.models.mf import thermal
from mfjax.models.quantities import RANGES, SLIP_OF, TESTED
from mfjax.models.tuning.reshaping import Figures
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
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key, as in LMUY=0.65, or a figure of fx or fy at the load fz, as in "
            "fy.mu=1.1, fy.stiffness=1200N/deg, fy.peak_slip=7deg, fy.mu_slope=-0.03/kN or "
            "fy.sliding_ratio=0.8.",
        ),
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
    encoding: options.Encoding = None,
    force: options.Force = False,
) -> None:
    """Write a tire with other values or borrowed terms, or as another model, side or format."""
    # Another model, one temperature or the standard tire holds less than the original did.
    edits = None if model or temperature or standard else tire
    replacing.begin("convert", [tire, borrow], force, edits=edits)
    converted = options.at_temperature(load_single(tire, encoding), temperature)
    require_saveable(output, model or converted.model)
    texts = options.pairs("--set", keys)
    figures = _figures(texts)
    changes = {key.upper(): _value(key.upper(), x) for key, x in texts.items()}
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
        converted = mfjax.borrow(converted, load_single(borrow, encoding))
        print(converted.info["borrowed"])
    if changes or size or side:
        converted = mfjax.edit(converted, size=size, side=side, **changes)
    for channel, own in figures.items():
        # The commands show each figure as a mean over the tested sides.
        converted = converted.with_figures(
            channel, side=sum(tested_sides(converted, channel)), **own
        )
    mfjax.save(converted, output)
    if model or size:
        tables.show_notes(f"{k}: {x}" for k, x in typical.estimates_of(converted).items())
    print(f"Wrote {output}: {converted.model}, with {converted.combining} combining")


def _figures(texts: dict[str, str]) -> dict[str, dict[str, float]]:
    """By force: the arguments of `Tire.with_figures`, which are taken out of the texts."""
    if bare := next((name for name in Figures._fields if name in texts), None):
        raise InputError(f"name the force of {bare}, as in fy.{bare} or fx.{bare}")
    load = {"fz": amount("fz", texts.pop("fz"))} if "fz" in texts else {}
    figures: dict[str, dict[str, float]] = {}
    for key in [key for key in texts if key.startswith(("fx.", "fy."))]:
        channel, name = key.split(".", 1)
        require_quantities([name], Figures._fields)
        with blaming(key):
            figures.setdefault(channel, dict(load))[name] = _figure(channel, name, texts.pop(key))
    if load and not figures:
        raise InputError("fz is the load at which figures hold; add one, as in fy.mu=1.1")
    return figures


def _figure(channel: str, name: str, text: str) -> float:
    """A figure in SI, from text such as 1.1, 7deg, 1200N/deg or -0.03/kN."""
    slip = SLIP_OF[channel]
    if ratio := {"stiffness": (channel, slip), "mu_slope": ("mu", "fz")}.get(name):
        over, _, per = text.partition("/")
        return amount(ratio[0], over) / amount(ratio[1], "1" + (per or SI[ratio[1]]))
    return amount(slip if name == "peak_slip" else "mu", text)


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
