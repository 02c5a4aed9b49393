"""`mfjax sensitivity`."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import jax
import numpy as np
import typer

import mfjax
from mfjax import files, replacing, sensitivity
from mfjax.analysis import figures, measured
from mfjax.analysis.bands import LEVEL, Band, highest_level
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.analysis.checks.survey import working_loads
from mfjax.analysis.peaks import EDGES, require_peak, tested_slip
from mfjax.analysis.studies.outputs import OF_A_CURVE
from mfjax.cli import options, tables
from mfjax.errors import InputError, remark
from mfjax.fitting.quality import friction_bands
from mfjax.measurements import units
from mfjax.measurements.units import require_quantities
from mfjax.models import ranges, registry
from mfjax.models.backend import store
from mfjax.models.backend.maths import NUMPY
from mfjax.models.classic.family import COMMON
from mfjax.models.mf import factors
from mfjax.models.quantities import HELD_CONDITIONS, SLIP_OF, TESTED
from mfjax.tirefiles import records
from mfjax.views import labels, subjects

_LISTED = 10
_STUDIES = ("friction", "coefficients", "sobol")
_ENDS = {LEVEL: (f"{(1 - LEVEL) / 2:.0%}", f"{(1 + LEVEL) / 2:.0%}"), 1: ("lowest", "highest")}
_BANDED = friction_bands.FIELDS[1:]
_NO_BANDS = "The file holds no bands for these figures. Give the samples of mfjax fit --bootstrap."


@options.with_reader
def command(
    read: options.Reader,
    tires: Annotated[
        list[Path],
        typer.Argument(help="A tire file. Several, a batch, or a folder of samples give a band."),
    ],
    output: Annotated[
        Path | None, options.output(help="A folder for CSV tables and figures.")
    ] = None,
    channel: Annotated[
        str | None, typer.Option(help="fy or fx; by default fy, if the tire has it.")
    ] = None,
    side: Annotated[
        int | None, typer.Option(help="1 or -1: the sign of the slip; by default 1, if tested.")
    ] = None,
    over: Annotated[
        str | None, typer.Option(help="Tabulate against fz, gamma, pressure or temperature.")
    ] = None,
    at: options.At = None,
    of: Annotated[
        str | None, typer.Option(help=f"Also rank the coefficients for {', '.join(OF_A_CURVE)}.")
    ] = None,
    span: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="NAME=LOW:HIGH", help="Coefficients for the Sobol study."),
    ] = None,
    spread: Annotated[
        float, typer.Option(help="Else the ten leading ones vary by this share.")
    ] = 0.1,
    samples: Annotated[int, typer.Option(help="The samples of the Sobol study.")] = 8192,
    seed: Annotated[int, typer.Option(help="The same seed gives the same indices.")] = 0,
    within: options.Within = None,
    data: options.Data = None,
    car: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="Study this car's limit, balance and lap instead."),
    ] = None,
    rear_tire: Annotated[Path | None, typer.Option(help="For --car, if it differs.")] = None,
    speed: Annotated[
        float | None, typer.Option(metavar="M/S", help="For --car, the speed in the turn.")
    ] = None,
    track: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --car, a closed line's x and y.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Print grip and peak friction against load, with their slopes and their bands."""
    if output and (output.is_file() or output.suffix.lower() in (".csv", ".png")):
        raise InputError(f"{output}: -o takes a folder, since there are several tables and figures")
    if car:
        from mfjax.cli import steady

        if len(tires) > 1 or any((channel, side, over, at, of, span, within, data)):
            raise InputError("--car takes one tire, and only --rear-tire, --speed, --track and -o")
        paths = [*tires, *filter(None, [rear_tire])]
        steady.study(paths, car, track, speed, output, force, read.encoding)
        return
    if rear_tire or track or speed is not None:
        raise InputError("--rear-tire, --speed and --track are for the study of a --car")
    tires = [file for path in tires for file in _tire_files(path)]
    members = [(path, tire) for path in tires for tire in _members(path, read.encoding)]
    loaded = [tire for _, tire in members]
    first = loaded[0]
    for path, other in members:
        if other._structure != first._structure:
            raise InputError(
                f"{path}: a band needs tires of one model and rule, like {tires[0]}; see mfjax "
                "convert"
            )
    own = None, first.info.get("sample_of"), records.checksum(first)
    if any(tire.info.get("sample_of") not in own for tire in loaded):
        raise InputError(
            f"the samples are of another fit than {tires[0]}; renew them with mfjax fit --bootstrap"
        )
    channel, slip = options.force_and_slip(first, channel, within)
    require_peak(first, channel, 1 if side is None else side)
    side = side or figures.tested_sides(first, channel)[0]
    curve: dict[str, Any] = {"channel": channel, "side": side}
    of = of or ("peak_mu" if span else None)
    if of not in (None, *OF_A_CURVE) or not 0 < spread < 1:
        raise InputError(f"--of takes {', '.join(OF_A_CURVE)}, and --spread a share such as 0.1")
    replacing.begin("sensitivity", [*tires, *(data or [])], force)
    if output and output.is_dir():
        for name, suffix in itertools.product(_STUDIES[: None if of else 1], (".csv", ".png")):
            files.require_writable(output / (name + suffix))
    if data and not output:
        raise InputError("--data draws points in the figure, so name a folder for it with -o")
    rows = read(data) if data else None
    kept = friction_bands.kept(first, channel)
    loads = kept["fz"][::2] if kept else _tested_loads(first, channel)
    over, values, held = _conditions(first, over, at, loads)
    remark_where_unsound(first, tires[0].name, **held, **{over: values})
    # The tires of a band must share one slip, though each may state its own tested range.
    reach = slip or float(tested_slip(first, channel, np.array(side), NUMPY))
    sweeps = None if rows is None else measured.of_sweeps(rows, channel, reach, (side,))
    swept = getattr(sweeps.conditions, over) if sweeps else None
    drawn_at = values if swept is None else np.append(values, swept)
    if of:
        store.imports_to_come.append("scipy.stats")
    # One compilation serves the table and the figure.
    grid = np.append(values, np.linspace(np.nanmin(drawn_at), np.nanmax(drawn_at), 60))
    varied: dict[str, Any] = {"over": over, over: grid, "within": reach}
    level = LEVEL if highest_level(len(loaded)) >= LEVEL else 1
    band = sensitivity.trend(mfjax.stack(loaded), **curve, **held, **varied).band(level)
    meaning = f"{100 * level:g} % of the tires" * (len(loaded) > 1)
    is_usual = (
        over == "fz" and not (held or slip) and side == figures.tested_sides(first, channel)[0]
    )
    if kept and is_usual and not meaning:
        band, level, meaning = (
            _widened(band.median, grid, kept),
            LEVEL,
            f"{100 * LEVEL:g} % confidence",
        )
    if figures.is_held(first, over):
        remark(f"the test held one {labels.title(over).lower()}, so the slopes are left out")
        band = replace(band, **{end: _without_slopes(x) for end, x in vars(band).items()})
    of_peak, of_grip = _by_condition(over, values, band, channel, _ENDS[level] * bool(meaning))
    unit_of_slip, per = labels.slope_unit(SLIP_OF[channel])
    added = {f"grip {name}" if name == "note" else name: x for name, x in of_grip.items()}
    printed = {
        "friction": of_peak | added | {f"within [{unit_of_slip}]": [reach / per] * len(values)}
    }
    if of:
        # At the nominal load, the terms that shape load sensitivity would have no effect.
        point: dict[str, Any] = held | {over: float(values[np.abs(values).argmax()])}
        place = ", ".join(
            units.shown(name, point[name]) for name in HELD_CONDITIONS if name in point
        )
        subject = f"{of}{' (per N)' * of.endswith('_slope')} of {channel.capitalize()} at {place}"
        point |= curve | ({"within": reach} if of.startswith("grip") else {})
        local = sensitivity.local(first, of, names=_shaping(first), **point)
        if leading := [name for name in local.ranking if abs(local.elasticity[name]) > 1e-9]:
            printed["coefficients"] = {
                "coefficient": leading,
                "value": [getattr(first, name) for name in leading],
                "derivative": [local.derivative[name] for name in leading],
                "elasticity": [local.elasticity[name] for name in leading],
            }
        box = _ranges(first, span) or {
            name: tuple(sorted(getattr(first, name) * (1 + spread * x) for x in (-1, 1)))
            for name in leading[:_LISTED]
        }
        if box:
            sobol = sensitivity.sobol(first, of, box, samples=samples, seed=seed, **point)
            printed["sobol"] = _by_coefficient(sobol, box)
    sign = f"{channel.capitalize()} at {'positive' if side > 0 else 'negative'} slip"
    if reach < EDGES[channel]:
        size = labels.slip(SLIP_OF[channel], reach)
        title = f"Grip of {sign}: the largest force over the load within {size}"
        tables.show(title + ", the tested slip" * (not slip), of_grip)
    # With their bands, the columns would not fit on a screen.
    first_column, *others = of_peak
    for title, is_friction in (("Peak friction", True), ("Peak slip and stiffness", False)):
        names = [x for x in others if x.startswith(("mu", "d mu", "note")) == is_friction]
        tables.show(f"{title} of {sign}", {x: of_peak[x] for x in (first_column, *names)})
    print(f"The bands are for {meaning}." if meaning else _NO_BANDS)
    if "coefficients" in printed:
        shortened = {key: cells[:_LISTED] for key, cells in printed["coefficients"].items()}
        tables.show(f"{subject} is {local.value:.4g} in {tires[0].name}", shortened)
    elif of:
        print(f"No coefficient moves {subject}.")
    if "sobol" in printed:
        title = f"Sobol indices, with half the widths of their {100 * LEVEL:g} % intervals"
        tables.show(title, printed["sobol"])
    if output:
        from mfjax.views import studies as plots
        from mfjax.views import style

        files.make_folder(output)
        fine = jax.tree.map(lambda x: x[len(values) :], band)
        title = f"{sign}: {tires[0].name}" + " and others" * (len(tires) > 1)
        usual = subjects.held(first, over, held, None)
        drawn = {
            "friction": plots.friction(
                over, grid[len(values) :], fine, channel, title, sweeps, usual, meaning
            )
        }
        if "coefficients" in printed:
            elasticity = {name: float(local.elasticity[name]) for name in leading[:_LISTED]}
            drawn["coefficients"] = plots.tornado(elasticity, spread, subject)
        if "sobol" in printed:
            drawn["sobol"] = plots.indices(sobol, subject)
        for name, columns in printed.items():
            tables.write(output / f"{name}.csv", columns)
            style.save(drawn[name], output / f"{name}.png")
        print(f"Wrote {', '.join(printed)} as .csv and .png in {output}")


def _widened(study: sensitivity.Trend, fz: np.ndarray, kept: dict[str, np.ndarray]) -> Band:
    """The band that the fit has left in the tire. It ends where the tested loads do."""
    loads = kept["fz"]
    inside = np.where((0.95 * loads[0] < fz) & (fz < 1.05 * loads[-1]), 1.0, np.nan)
    halves = {name: inside * np.interp(fz, loads, kept[name]) for name in _BANDED}
    low, high = (
        replace(study, **{name: getattr(study, name) + sign * x for name, x in halves.items()})
        for sign in (-1, 1)
    )
    return Band(replace(low, mu=np.maximum(low.mu, low.grip)), study, high)


def _without_slopes(study: sensitivity.Trend) -> sensitivity.Trend:
    slopes = {name: np.nan * x for name, x in vars(study).items() if name.startswith("d_")}
    return replace(study, **slopes)


def _tire_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    paths = sorted(file for file in path.iterdir() if file.suffix in (".tir", ".json"))
    if not paths:
        raise InputError(f"{path}: the folder holds no .tir or .json file")
    return paths


def _members(path: Path, encoding: str | None) -> list[mfjax.Tire]:
    """The one tire of a file, or all of its batch."""
    batch = mfjax.load(path, encoding=encoding)
    if 0 in batch.shape:
        raise InputError(f"{path}: its batch holds no tire")
    return [batch[index] for index in np.ndindex(batch.shape)] if batch.shape else [batch]


def _tested_loads(tire: mfjax.Tire, channel: str) -> np.ndarray:
    """Five loads over the test, as far as the tire tells of one."""
    axis, ends = channel[1].upper(), ranges.stated(tire, TESTED["fz"])
    if any(getattr(tire, name, 0) for name in factors.TERMS[axis]):
        # Unlike the tested range, that of the corrections leaves out a rig's scatter.
        low, high, _ = tire.coefficients(factors.SPANS[axis]).values()
        return ranges.nominal_load(tire) * np.linspace(low, high, 5)
    if ends is None or ranges.has_assumed_load(tire):
        return working_loads(tire)[::2]
    return np.linspace(*ends, 5)


def _conditions(
    tire: mfjax.Tire, over: str | None, at: list[str] | None, loads: np.ndarray
) -> tuple[str, np.ndarray, dict[str, Any]]:
    """The condition to tabulate against, its values, and the others. `loads` were tested."""
    given = options.levels("--at", at, HELD_CONDITIONS)
    over = over or next((name for name, listed in given.items() if len(listed) > 1), "fz")
    require_quantities([over], HELD_CONDITIONS)
    pressure = ranges.nominal_pressure(tire)
    if over == "pressure" and not pressure:
        raise InputError("this tire does not depend on pressure")
    reference = ranges.nominal_temperature(tire) or 0.0
    if "temperature" in (over, *given) and not reference:
        raise InputError("this tire does not depend on temperature")
    usual = {
        "temperature": np.linspace(
            *ranges.tested(tire, "temperature") or (reference, reference), 5
        ),
        "fz": loads,
        "gamma": np.linspace(*ranges.within(tire, "gamma", 0.0, np.radians(6)), 5),
        "pressure": np.linspace(
            *ranges.within(tire, "pressure", 0.8 * (pressure or 0), 1.2 * (pressure or 0)), 5
        ),
    }
    values = np.array(given.pop(over, np.unique(usual[over])))
    if any(len(listed) > 1 for listed in given.values()):
        raise InputError("only one condition can have several values")
    nominal = {} if over == "fz" else {"fz": ranges.nominal_load(tire)}
    return over, values, nominal | {name: listed[0] for name, listed in given.items()}


def _ranges(tire: mfjax.Tire, texts: list[str] | None) -> dict[str, Any]:
    """The stated ranges of coefficients, and of conditions, which carry units."""
    known = registry.spellings(tire._structure)
    given: dict[str, Any] = {}
    for text in texts or []:
        if text.partition("=")[0].strip().lower() in TESTED:
            given |= options.conditions_between("--range", [text])
        else:
            given |= {
                known.get(n.upper(), n): x for n, x in options.spans("--range", [text]).items()
            }
    return given


def _shaping(tire: mfjax.Tire) -> list[str]:
    """The coefficients without the scaling factors and nominal values, which repeat the others."""
    table = registry.definition(tire._structure).coefficients
    skipped = {*COMMON, "NOMPRES"}
    return [
        name
        for name, coefficient in table.items()
        if name not in skipped
        and not coefficient.is_nominal
        and "SCALING" not in coefficient.section
    ]


def _by_condition(
    over: str, values: np.ndarray, band: Any, channel: str, ends: tuple[str, ...]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The table of the peak, and that of the grip."""
    low, median, high = (
        {k: np.asarray(x)[: len(values)] for k, x in vars(t).items() if k[0] != "_"}
        for t in vars(band).values()
    )
    step, per = labels.slope_unit(over)
    slip, size = labels.slope_unit(SLIP_OF[channel])
    unit = units.CUSTOMARY[over]

    def table(figures: dict[str, tuple[str, float]], notes: np.ndarray) -> dict[str, Any]:
        columns: dict[str, Any] = {f"{over} [{unit}]": units.from_si(over, unit, values)}
        for heading, (field, factor) in figures.items():
            columns[heading] = median[field] * factor
            for end, x in zip(ends * (field in _BANDED), (low, high), strict=False):
                columns[f"{heading} {end}"] = x[field] * factor
        return columns | {"note": notes.tolist()}

    of_peak = {
        "mu": ("mu", 1.0),
        f"d mu [1/{step}]": ("d_mu", per),
        f"peak slip [{slip}]": ("slip", 1 / size),
        f"d slip [{slip}/{step}]": ("d_slip", per / size),
        f"stiffness [N/{slip}]": ("stiffness", size),
        f"d stiffness [N/{slip}/{step}]": ("d_stiffness", per * size),
    }
    of_grip = {"grip": ("grip", 1.0), f"d grip [1/{step}]": ("d_grip", per)}
    return (
        table(
            of_peak,
            np.where(median["reached"], np.where(median["tested"], "", "untested"), "no peak"),
        ),
        table(of_grip, np.where(median["grip_tested"], "", "untested")),
    )


def _by_coefficient(sobol: sensitivity.Sobol, box: dict[str, Any]) -> dict[str, Any]:
    names = sobol.ranking
    fields = ("first", "first_error", "total", "total_error")
    ends = {"low": [box[name][0] for name in names], "high": [box[name][1] for name in names]}
    indices = {field: [getattr(sobol, field)[name] for name in names] for field in fields}
    return {"coefficient": names, **ends, **indices}
