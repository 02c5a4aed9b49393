"""`mfjax eval`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import mfjax
from mfjax.cli import options
from mfjax.errors import InputError
from mfjax.measurements.reading import read_points
from mfjax.measurements.table import Hints
from mfjax.models.interface import CHANNELS


def command(
    tire: Annotated[Path, typer.Argument(help="A .tir file.")],
    points: Annotated[
        Path,
        typer.Argument(help="A table of fz, and any of kappa, alpha, gamma, pressure and vx."),
    ],
    mode: Annotated[str, typer.Option(help="capped, plain or limited.")] = "capped",
    unit: options.Units = None,
    column: options.Columns = None,
) -> None:
    """Print the inputs and fx, fy, mz, mx, my as CSV, in SI units and ISO axes."""
    import pandas as pd

    model = mfjax.load(tire)
    hints = Hints(options.pairs("--column", column), options.pairs("--unit", unit))
    inputs: dict[str, Any] = read_points(points, hints)
    for name, values in inputs.items():
        if len(gaps := np.flatnonzero(~np.isfinite(values))):
            raise InputError(f"{points}: {name} is not a number in data row {gaps[0] + 1}")
    forces = model.forces(**inputs, mode=mode)  # type: ignore[arg-type]
    outputs = {name: np.asarray(getattr(forces, name)) for name in CHANNELS}
    pd.DataFrame(inputs | outputs).to_csv(sys.stdout, index=False, lineterminator="\n")
