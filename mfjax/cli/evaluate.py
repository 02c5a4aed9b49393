"""`mfjax eval`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import mfjax
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.cli import options
from mfjax.errors import InputError, remark
from mfjax.measurements.reader.reading import operating_points
from mfjax.models.quantities import CHANNELS
from mfjax.models.ranges import nominal_temperature


def command(
    tire: options.TireFile,
    points: Annotated[
        Path,
        typer.Argument(help="A table of fz, and any other inputs, such as alpha and pressure."),
    ],
    mode: options.Mode = "capped",
    axes: options.Axes = None,
    unit: options.Units = None,
    column: options.Columns = None,
    condition: options.Conditions = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
) -> None:
    """Print the inputs and fx, fy, mz, mx, my as CSV, in SI units and ISO axes."""
    import pandas as pd

    model = mfjax.load(tire)
    stated = options.read_options(axes, unit, column, condition, sheet, decimal)
    inputs: dict[str, Any] = operating_points(points, stated)
    if "temperature" in inputs and not nominal_temperature(model):
        del inputs["temperature"]
        remark("this tire has no temperature terms, so the temperature is ignored")
    if len(rows := np.flatnonzero(np.isnan(inputs.get("temperature", 0.0)))):
        raise InputError(f"{points}: temperature is not a possible one in data row {rows[0] + 1}")
    forces = model.forces(**inputs, mode=mode)  # type: ignore[arg-type]
    remark_where_unsound(model, tire.name, **inputs)
    outputs = {name: np.asarray(getattr(forces, name)) for name in CHANNELS}
    pd.DataFrame(inputs | outputs).to_csv(sys.stdout, index=False, lineterminator="\n")
