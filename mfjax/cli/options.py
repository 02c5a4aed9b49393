"""Options that several commands share."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

import mfjax
from mfjax import files
from mfjax.analysis.checks.check import remark_on_untested
from mfjax.analysis.figures import main_force
from mfjax.analysis.peaks import require_within
from mfjax.errors import InputError, remark
from mfjax.measurements.container import Measurements
from mfjax.measurements.reader import reading
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.units import amount, from_si, require_quantities
from mfjax.models import ranges, registry
from mfjax.models.quantities import FORCE_OF, SLIPS, TESTED
from mfjax.models.tire import Tire
from mfjax.tirefiles import load_single

MODELS = " or ".join(", ".join(registry.MODELS).rsplit(", ", 1))

output = partial(typer.Option, "--output", "-o")
"""The flag for what a command writes. Each command gives it its own help."""

TireFile = Annotated[Path, typer.Argument(help="A .tir, .json or .mat file.")]
Mode = Annotated[str, typer.Option(help="capped, plain or limited.")]
Radius = Annotated[
    float | None, typer.Option(metavar="M", help="Unloaded radius, if the input gives none.")
]
Size = Annotated[
    str | None, typer.Option(help="The size on the sidewall: 205/55R16 91V, 16x7.5-10.")
]
Side = Annotated[
    str | None, typer.Option(help="Its side of the car: left, right, symmetric or unknown.")
]
Target = Annotated[
    str | None,
    typer.Option("--for", metavar="PROGRAM", help="chrono, adams, mf-tyre or mfeval."),
]
Temperature = Annotated[
    str | None,
    typer.Option(metavar="60C", help="Make it a plain tire for this temperature of the tread."),
]
Table = Annotated[Path | None, output(help="The .csv to write.")]
Plot = Annotated[
    Path | None, typer.Option(help="A .png, .svg or .pdf; by default beside the output.")
]
Dt = Annotated[float | None, typer.Option(help="Seconds per row, without a time column.")]
Starts = Annotated[int, typer.Option(help="Starting points per stage.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same tire.")]
Combining = Annotated[
    str | None,
    typer.Option(
        metavar="RULE", help="For combined slip: weighting, equivalent-slip, ellipse, none."
    ),
]
Trail = Annotated[bool, typer.Option("--trail", help="Mz of simple or per-load as trail times Fy.")]
At = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUES", help="Conditions, as in fz=2,4,6kN or gamma=2deg."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace files that are not this command's own output.")
]
Within = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SLIP=VALUE",
        help="Take the grip within this slip, as in alpha=8deg or kappa=15%. By default it is "
        "the tested slip.",
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Of text files that are not Unicode: gbk, big5, cp932."),
]
Data = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="Measurements to draw as points.")
]
PlotAxes = Annotated[
    str,
    typer.Option(help="The signs of the plots: iso, sae, adapted-sae, adapted-iso, or data."),
]


@dataclass
class LogReader:
    """The flags that say how to read a table. A command gets them through `with_reader`."""

    unit: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=UNIT", help="A column's unit, as in alpha=deg."),
    ]
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=HEADER",
            help="A column's name, as in fy=Side. fy=-Side reverses its sign; vx=none ignores one.",
        ),
    ]
    sheet: Annotated[str | None, typer.Option(help="The one sheet, or MATLAB table, to read.")]
    decimal: Annotated[
        str | None,
        typer.Option(metavar="MARK", help="'.' or ',', where a table could have either."),
    ]
    encoding: Encoding

    def keywords(self) -> dict[str, Any]:
        """The flags as keywords of `mfjax.read` or `vehicle.read_log`."""
        named = {"units": pairs("--unit", self.unit), "columns": pairs("--column", self.column)}
        return named | {"sheet": self.sheet, "decimal": self.decimal, "encoding": self.encoding}


@dataclass
class PointReader(LogReader):
    """The flags for a table of a tire's conditions."""

    axes: Annotated[
        str | None, typer.Option(help="The data's signs: iso, sae, adapted-sae or adapted-iso.")
    ]
    set: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A condition with no column, as in fz=4000N."),
    ]

    def stated(self, keep_all: bool = False) -> ReadOptions:
        axes, conditions = self.axes and self.axes.lower(), pairs("--set", self.set)
        return ReadOptions(axes, conditions=conditions, keep_all=keep_all, **self.keywords())


@dataclass
class Reader(PointReader):
    """The flags for a tire's test. Calling it reads measurements as they say."""

    select: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUES",
            help="Keep only some rows, as in pressure=83kPa, gamma=0,2deg or time=10:200.",
        ),
    ]
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="Keep a raw run's standstill, waiting and warm-up.")
    ]

    def __post_init__(self) -> None:
        self.options, self.selection = self.stated(self.keep_all), amounts("--select", self.select)

    def __call__(self, sources: Any, *, quiet: bool = False) -> Measurements:
        data = reading.measurements(sources, self.options, quiet=quiet)
        if not self.selection:
            return data
        chosen = data.select(**self.selection)
        remark(f"--select keeps {len(chosen):,} of {len(data):,} rows")
        return chosen


def with_reader(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one flag for each field of the reader that it takes as `read`."""
    own = dict(signature(command).parameters)
    kind = own.pop("read").annotation
    flags = [
        x.replace(kind=x.KEYWORD_ONLY, default=None) for x in signature(kind).parameters.values()
    ]

    @wraps(command)
    def expanded(**given: Any) -> None:
        command(read=kind(*[given.pop(flag.name) for flag in flags]), **given)

    expanded.__signature__ = Signature([*own.values(), *flags])  # type: ignore[attr-defined]
    return expanded


def at_temperature(tire: Tire, text: str | None) -> Tire:
    """The tire as `--temperature` asks for it."""
    if text is None:
        return tire
    kelvin = amount("temperature", text)
    if not ranges.nominal_temperature(tire):
        raise InputError("this tire has no temperature terms; see mfjax fit --temperature")
    remark_on_untested(tire, kelvin)
    plain = tire.at_temperature(kelvin)
    plain.info.setdefault("comments", []).append(
        f"This is the tire at a tread temperature of {from_si('temperature', 'C', kelvin):.4g} C."
    )
    return plain


def plot_file(named: Path | None, usual: Path | None) -> Path | None:
    """The plot to write. One that was not asked for by name gives way to a file in its place."""
    try:
        if path := named or usual:
            files.require_plot(path)
    except InputError:
        if named:
            raise
        remark(f"{usual} is another file, so no plot is drawn; name one with --plot")
        return None
    return path


def amounts(flag: str, texts: list[str] | None) -> dict[str, Any]:
    """By name: a tuple for LOW:HIGH, or else a list, of texts that each carry the unit."""
    given: dict[str, Any] = {}
    for name, text in pairs(flag, texts).items():
        parts = [part.strip() for part in text.split(":" if ":" in text else ",")]
        # The last unit serves all, as in 0,2deg.
        unit = re.sub(r"^.*\d\.?", "", text).strip(":, ")
        values = [part + unit if part[-1:].isdigit() else part or None for part in parts]
        given[name] = tuple(values) if ":" in text else values
    return given


def levels(flag: str, texts: list[str] | None, allowed: tuple[str, ...]) -> dict[str, list[float]]:
    """The listed values of each condition, in SI units."""
    given = amounts(flag, texts)
    require_quantities(given, allowed)
    if any(isinstance(values, tuple) for values in given.values()):
        raise InputError(f"{flag} takes values with commas between them, as in fz=2,4,6kN")
    return {name: [amount(name, text) for text in values] for name, values in given.items()}


def conditions_between(flag: str, texts: list[str] | None) -> dict[str, tuple[float, float]]:
    given = {}
    for name, ends in amounts(flag, texts).items():
        if name not in TESTED or not isinstance(ends, tuple) or len(ends) != 2 or None in ends:
            raise InputError(f"{flag} takes NAME=LOW:HIGH for any of {', '.join(TESTED)}")
        given[name] = (amount(name, ends[0]), amount(name, ends[1]))
    return given


def spans(flag: str, texts: list[str] | None) -> dict[str, tuple[float, float]]:
    """The (low, high) of each named coefficient."""
    given = {}
    for name, text in pairs(flag, texts).items():
        try:
            low, high = map(float, text.split(":"))
        except ValueError:
            raise InputError(f"{flag} takes NAME=LOW:HIGH, as in PCY1=1:3, not {text!r}") from None
        given[name] = (low, high)
    return given


def pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    given: dict[str, str] = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not name or not value:
            raise InputError(f"{flag} takes NAME=VALUE, not {text!r}")
        if given.setdefault(name.lower(), value) != value:
            raise InputError(f"{flag} gives {name} twice")
    return given


def slips(within: list[str] | None) -> dict[str, float]:
    """By force: the size of the slip that `--within` states."""
    sizes = {}
    for name, values in levels("--within", within, SLIPS).items():
        if len(values) > 1:
            raise InputError(f"--within takes one value of {name}")
        sizes[FORCE_OF[name]] = abs(values[0])
        require_within(FORCE_OF[name], abs(values[0]))
    return sizes


def force_and_slip(
    tire: mfjax.Tire, channel: str | None, within: list[str] | None
) -> tuple[str, float | None]:
    """The one force that is studied, and the slip that `--within` states for it."""
    sizes = slips(within)
    force = channel or next(iter(sizes), main_force(tire))
    if sizes.keys() - {force}:
        raise InputError("--within takes alpha with --channel fy, and kappa with --channel fx")
    return force, sizes.get(force)


def named_tires(paths: list[Path], encoding: str | None = None) -> dict[str, mfjax.Tire]:
    """The tires by the names of their files, with only as many folders as tell them apart."""
    places = {Path(os.path.abspath(path)): path for path in paths}

    def name(place: Path) -> str:
        ends = (place.parts[-count:] for count in range(1, len(place.parts) + 1))
        unique = (x for x in ends if sum(other.parts[-len(x) :] == x for other in places) == 1)
        return str(Path(*next(unique)))

    return {name(place): load_single(path, encoding) for place, path in places.items()}
