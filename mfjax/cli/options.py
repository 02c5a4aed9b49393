"""Options that several commands share."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from mfjax.analysis.checks.check import remark_on_untested
from mfjax.errors import InputError, remark
from mfjax.measurements.container import Measurements
from mfjax.measurements.reader import reading
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.units import amount, from_si, require_quantities
from mfjax.models import ranges, registry
from mfjax.models.quantities import TESTED
from mfjax.models.tire import Tire

MODELS = " or ".join(", ".join(registry.MODELS).rsplit(", ", 1))

TireFile = Annotated[Path, typer.Argument(help="A .tir, .json or .mat file.")]
Mode = Annotated[str, typer.Option(help="capped, plain or limited.")]
Radius = Annotated[
    float | None, typer.Option(metavar="M", help="Unloaded radius, if the input gives none.")
]
Size = Annotated[str | None, typer.Option(help="The size on the sidewall: 205/55R16, 16x7.5-10.")]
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
Units = Annotated[
    list[str] | None,
    typer.Option("--unit", metavar="NAME=UNIT", help="A column's unit, as in alpha=deg."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="NAME=HEADER",
        help="A column's name, as in fy=Side. fy=-Side reverses its sign; vx=none ignores one.",
    ),
]
Conditions = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A condition with no column, as in fz=4000N."),
]
Selection = Annotated[
    list[str] | None,
    typer.Option(
        "--select",
        metavar="NAME=VALUES",
        help="Keep only some rows, as in pressure=83kPa, gamma=0,2deg or time=10:200.",
    ),
]
Axes = Annotated[
    str | None,
    typer.Option(help="The data's signs: iso, sae, adapted-sae or adapted-iso."),
]
Sheet = Annotated[str | None, typer.Option(help="The one sheet of a workbook to read.")]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help="'.' or ',', where a table could have either.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace files that are not this command's own output.")
]
KeepAll = Annotated[
    bool, typer.Option("--keep-all", help="Keep a raw run's standstill, waiting and warm-up.")
]


@dataclass(frozen=True)
class Reader:
    """Reads measurements as the flags say."""

    options: ReadOptions
    selection: dict[str, Any]

    def __call__(self, sources: Any) -> Measurements:
        data = reading.measurements(sources, self.options)
        if not self.selection:
            return data
        chosen = data.select(**self.selection)
        remark(f"--select keeps {len(chosen):,} of {len(data):,} rows")
        return chosen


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
    from mfjax.views import style

    try:
        if path := named or usual:
            style.require_saveable(path)
    except InputError:
        if named:
            raise
        remark(f"{usual} is another file, so no plot is drawn; name one with --plot")
        return None
    return path


def read_options(
    axes: str | None,
    unit: list[str] | None,
    column: list[str] | None,
    condition: list[str] | None,
    sheet: str | None,
    decimal: str | None,
    keep_all: bool = False,
) -> ReadOptions:
    given = pairs("--unit", unit), pairs("--column", column), pairs("--set", condition)
    return ReadOptions(axes and axes.lower(), *given, sheet, decimal, keep_all)


def driving_log(
    path: Path,
    car: Any,
    dt: float | None,
    unit: list[str] | None,
    column: list[str] | None,
    sheet: str | None,
    decimal: str | None,
) -> Any:
    """`vehicle.read_log` with the flags' values. Few commands need it, so it is imported late."""
    from mfjax.vehicle import read_log

    units, columns = pairs("--unit", unit), pairs("--column", column)
    return read_log(path, car, dt=dt, units=units, columns=columns, sheet=sheet, decimal=decimal)


def selection(texts: list[str] | None) -> dict[str, Any]:
    """The arguments of `Measurements.select`."""
    return amounts("--select", texts)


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
