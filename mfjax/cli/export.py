"""`mfjax export`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import mfjax
from mfjax import export, files, replacing
from mfjax.cli import options, tables
from mfjax.errors import InputError
from mfjax.export import c_source, lookup
from mfjax.measurements.units import amount
from mfjax.models.quantities import INPUTS, OUTPUTS
from mfjax.simulators import forms
from mfjax.tirefiles import load_single

_SUFFIXES = (".tir", ".json", ".mat", ".c", ".fmu", ".casadi", ".pt2", ".csv")


def command(
    tire: options.TireFile,
    output: Annotated[
        Path,
        options.output(
            help="By its suffix: a tire as .tir, .json or .mat; .c with its header; .fmu; "
            ".casadi; .pt2 for PyTorch; a lookup table as .csv, or as .mat with --grid.",
        ),
    ],
    target: options.Target = None,
    pressure: Annotated[
        str | None, typer.Option(help="With --for, the inflation pressure, as in 83kPa.")
    ] = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUES",
            help="An axis of a lookup table, as in fz=2,4,6kN, or alpha=-12:12deg:49 for 49 "
            "even points. One value holds an input.",
        ),
    ] = None,
    relaxation: Annotated[
        bool, typer.Option("--relaxation", help="In an FMU, let the slips lag.")
    ] = False,
    windows: Annotated[
        bool, typer.Option("--windows", help="In an FMU, add a binary for 64-bit Windows.")
    ] = False,
    smoothing: Annotated[
        float, typer.Option(metavar="WIDTH", help="For CasADi, round off the kinks; try 0.01.")
    ] = 0.0,
    trainable: Annotated[
        str, typer.Option(metavar="NAMES", help="For PyTorch, parameters, as in PDY1,PKY1.")
    ] = "",
    parameters: Annotated[
        str,
        typer.Option(metavar="NAMES", help="For C and CasADi, coefficients to leave as inputs."),
    ] = "",
    mode: options.Mode = "capped",
    temperature: options.Temperature = None,
    encoding: options.Encoding = None,
    force: options.Force = False,
) -> None:
    """Write a tire for a simulator, C, Simulink (FMU), CasADi or PyTorch, or as a lookup table."""
    suffix = output.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{output}: the name must end in {', '.join(_SUFFIXES)}")
    for flag, given, suited in (
        ("--for", target, (".tir",)),
        ("--grid", grid, (".csv", ".mat")),
        ("--relaxation", relaxation, (".fmu",)),
        ("--windows", windows, (".fmu",)),
        ("--smoothing", smoothing, (".casadi",)),
        ("--trainable", trainable, (".pt2",)),
        ("--parameters", parameters, (".c", ".casadi")),
        ("--mode", mode != "capped" and not grid, _SUFFIXES[3:]),
    ):
        if given and suffix not in suited:
            raise InputError(f"{flag} is for {', '.join(suited)}, not for {suffix}")
    if pressure and not target:
        raise InputError(
            "--pressure goes with --for; to change a tire's own, see mfjax convert --set"
        )
    replacing.begin("export", [tire], force, kind=bool(grid) and suffix == ".mat")
    files.require_writable(output)
    loaded = options.at_temperature(load_single(tire, encoding), temperature)
    if target:
        _write_for(loaded, output, target, amount("pressure", pressure) if pressure else None)
        return
    shared: dict[str, Any] = {"mode": mode}
    if parameters:
        shared["parameters"] = parameters.replace(",", " ").split()
    if grid or suffix == ".csv":
        table = export.to_table(loaded, _grid(grid) if grid else None, **shared)
        table.save(output)
        _show_errors(table)
    elif suffix == ".c":
        c_source.write(loaded, output, **shared)
    elif suffix == ".fmu":
        export.to_fmu(loaded, output, relaxation=relaxation, windows=windows, **shared)
    elif suffix == ".casadi":
        function = export.to_casadi(loaded, smoothing=smoothing, **shared)
        with files.temporary_folder() as folder:
            function.save(f"{folder}/draft")
            files.write_atomically(output, Path(folder, "draft").read_bytes())
    elif suffix == ".pt2":
        module = export.to_torch(loaded, trainable=trainable.replace(",", " ").split(), **shared)
        from mfjax.export.torch_module import archive

        files.write_atomically(output, archive(module))
    else:
        mfjax.save(loaded, output)
    print(f"Wrote {output}" + f" and {output.with_suffix('.h')}" * (suffix == ".c"))


def _write_for(tire: mfjax.Tire, output: Path, target: str, pressure: float | None) -> None:
    written = forms.write(tire, output, target, pressure)
    if written.conversion:
        tables.show_worst(written.conversion)
    if written.errors:
        where, channels, rmse, worst = zip(*written.errors, strict=True)
        columns = {"Where": where, "Channel": [*map(tables.heading, channels)]}
        sizes = {"RMSE": np.round(rmse, 1), "Worst": np.round(worst, 1)}
        tables.show("Error in Chrono against the original, at all tested loads", columns | sizes)
    tables.show_notes(written.notes)
    print(f"Wrote {output}: {written.title}")


def _grid(texts: list[str]) -> dict[str, Any]:
    grid: dict[str, Any] = {}
    for name, text in options.pairs("--grid", texts).items():
        if name not in INPUTS:
            raise InputError(f"--grid takes {', '.join(INPUTS)}, not {name!r}")
        ends, colon, count = (part.strip() for part in text.rpartition(":"))
        if colon and (ends.count(":") != 1 or not count.isdecimal() or len(count) > 7):
            raise InputError(f"--grid takes LOW:HIGH:COUNT, as in alpha=-12:12deg:49, not {text!r}")
        parts = options.amounts("--grid", [f"{name}={ends or text}"])[name]
        values = [amount(name, part or "") for part in parts]
        grid[name] = np.linspace(values[0], values[1], int(count)) if colon else values
    return grid


def _show_errors(table: lookup.LookupTable) -> None:
    rows = {"Linear interpolation": table.interpolation_error} | {
        f"Holding the edge of {name}, from {low:.4g} to {high:.4g}"
        + f" {INPUTS[name].unit}" * (INPUTS[name].unit != "1"): table.edge_error[name]
        for name, (low, high) in table.reach.items()
    }
    columns: dict[str, list[Any]] = {"": list(rows)}
    for channel in table.values:
        heading = f"{channel.capitalize()} [{OUTPUTS[channel].unit}]"
        columns[heading] = [row[channel] for row in rows.values()]
    shape = " × ".join(f"{len(x)} {name}" for name, x in table.grid.items())
    tables.show(f"The worst errors of a table of {shape}", columns)
