"""`mfjax check`."""

from pathlib import Path
from typing import Annotated

import typer

import mfjax
from mfjax.cli import options
from mfjax.cli.wording import as_flags
from mfjax.measurements.reader.reading import operating_points


def command(
    tire: options.TireFile,
    points: Annotated[
        Path | None, typer.Option(help="A table of inputs, to compare with the tested ranges.")
    ] = None,
    unit: options.Units = None,
    column: options.Columns = None,
    axes: options.Axes = None,
    condition: options.Conditions = None,
    sheet: options.Sheet = None,
    decimal: options.Decimal = None,
) -> None:
    """Check that a tire is plausible. The status is 1 if there is an error."""
    loaded = mfjax.load(tire)
    flags = axes, unit, column, condition, sheet, decimal
    inputs = operating_points(points, options.read_options(*flags)) if points else {}
    findings = mfjax.check(loaded, **inputs)
    for finding in findings:
        print(f"{finding.severity}: {as_flags(finding.message)}")
    errors = sum(finding.severity == "error" for finding in findings)
    print(f"{tire}: {errors} error(s), {len(findings) - errors} warning(s)")
    raise typer.Exit(1 if errors else 0)
