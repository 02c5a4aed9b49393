"""`mfjax eval`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import mfjax
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.cli import options
from mfjax.measurements.reader.reading import operating_points
from mfjax.models.quantities import CHANNELS


def command(
    tire: options.TireFile,
    points: Annotated[
        Path,
        typer.Argument(help="A table of fz, and any of kappa, alpha, gamma, pressure and vx."),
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
    forces = model.forces(**inputs, mode=mode)  # type: ignore[arg-type]
    remark_where_unsound(model, tire.name, **inputs)
    outputs = {name: np.asarray(getattr(forces, name)) for name in CHANNELS}
    pd.DataFrame(inputs | outputs).to_csv(sys.stdout, index=False, lineterminator="\n")
