"""`mfjax eval`."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.cli import options, tables
from mfjax.errors import InputError, remark
from mfjax.measurements.reader.reading import operating_points
from mfjax.models.quantities import CHANNELS
from mfjax.models.ranges import nominal_temperature
from mfjax.tirefiles import load_single


@options.with_reader
def command(
    read: options.PointReader,
    tire: options.TireFile,
    points: Annotated[
        Path,
        typer.Argument(help="A table of fz, and any other inputs, such as alpha and pressure."),
    ],
    mode: options.Mode = "capped",
) -> None:
    """Print the inputs and fx, fy, mz, mx, my as CSV, in SI units and ISO axes."""
    model = load_single(tire, read.encoding)
    inputs: dict[str, Any] = operating_points(points, read.stated())
    if "temperature" in inputs and not nominal_temperature(model):
        del inputs["temperature"]
        remark("this tire has no temperature terms, so the temperature is ignored")
    if len(rows := np.flatnonzero(np.isnan(inputs.get("temperature", 0.0)))):
        raise InputError(f"{points}: temperature is not a possible one in data row {rows[0] + 1}")
    forces = model.forces(**inputs, mode=mode)  # type: ignore[arg-type]
    remark_where_unsound(model, tire.name, **inputs)
    outputs = {name: np.asarray(getattr(forces, name)) for name in CHANNELS}
    tables.write(None, inputs | outputs)
