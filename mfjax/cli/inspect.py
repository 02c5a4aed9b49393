"""`mfjax inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from rich.cells import cell_len, set_cell_size

from mfjax import replacing
from mfjax.cli import options, tables
from mfjax.cli.wording import as_flags
from mfjax.errors import first_few
from mfjax.files import require_plot
from mfjax.measurements import units, writing
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import sweeps
from mfjax.measurements.reader import axes as conventions
from mfjax.measurements.reader.run import ASSUMED, FRICTION, STATED_UNIT, STATED_VALUE
from mfjax.models.quantities import CONDITIONS, ZERO_IF_ABSENT

_UNIT_FROM = {"file": "{}", STATED_UNIT: "{}, from --unit", STATED_VALUE: "from --set"}
_UNIT_FROM |= {FRICTION: "times the load", ASSUMED: "assumed"}


@options.with_reader
def command(
    read: options.Reader,
    files: Annotated[list[Path], typer.Argument(help="Measurement files or folders.")],
    output: Annotated[
        Path | None, options.output(help="Write the cleaned data to this .csv.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw them in this .png, .svg or .pdf.")] = None,
    plot_axes: options.PlotAxes = "iso",
    force: options.Force = False,
) -> None:
    """Show what was understood of measurements: channels, units, axes, levels and dropped rows."""
    replacing.begin("inspect", files, force)
    tables.require_saveable(output)
    if plot:
        from mfjax.views import labels, measured, style

        require_plot(plot)
    data = read(files, quiet=True)  # The report holds what the remarks on each file would say.
    for record in data.info["files"]:
        print(*_of_file(record), "", sep="\n")
    print(*_of_all(data), sep="\n")
    if output:
        writing.write_csv(data, output)
        print(f"Wrote {output}")
    if plot:
        names = data.info["sources"]
        title = first_few(names, 3)
        style.save(measured.overview(data, title, labels.Signs.of(plot_axes, data)), plot)
        print(f"Wrote {plot}")


def _label(name: str) -> str:
    return f"{name:17}" if len(name) > 8 else f"{name:9}"


def _of_file(record: dict[str, Any]) -> Iterator[str]:
    yield f"{record['name']}: {record['format']}, {record['rows']:,} rows"
    for key, text in record["about"].items():
        yield f"  {key.capitalize():9}{text}"
    yield f"  Axes     {as_flags(conventions.describe(record['axes'], record['axes_reason']))}"
    channels = record["channels"]
    width = max(cell_len(origin["header"]) for origin in channels.values())
    for name, origin in channels.items():
        unit = _UNIT_FROM.get(origin["source"], f"no unit stated: {units.SI[name]}")
        reversal = ", reversed" if origin["sign"] == "-" else ""
        header = set_cell_size(origin["header"], width)
        yield f"  {_label(name)}{header}  {unit.format(origin['unit'])}{reversal}"
    if absent := [name for name in ZERO_IF_ABSENT if name not in channels]:
        yield f"  Absent   {', '.join(absent)}: taken as zero"
    if record["ignored"]:
        yield f"  Ignored  {', '.join(record['ignored'])}"
    for reason, count in record["dropped"].items():
        yield f"  Dropped  {count:,} row(s) {reason}"
    if not record["dropped"]:
        yield "  Dropped  no row"
    for note in record["notes"]:
        yield f"  Note     {as_flags(note)}"


def _of_all(data: Measurements) -> Iterator[str]:
    plan = sweeps.matrix(data.columns())
    columns = data.columns()
    counts = len(np.unique(columns["sweep"])), len(np.unique(plan.condition))
    yield f"{len(data):,} rows, {counts[0]} sweeps, {counts[1]} conditions, in ISO axes"
    if lost := sum(record["kept"] for record in data.info["files"]) - len(data):
        yield f"  Dropped  {lost:,} row(s) outside the selection"
    for name, values in columns.items():
        parts = []
        if held := plan.levels.get(name):
            parts.append(f"held at {units.shown(name, *held.values)}")
            values = values[held.index < 0]
        if name not in ("sweep", "weight") and np.isfinite(values).any():
            ends = units.shown(name, np.nanmin(values), np.nanmax(values)).replace(", ", " to ")
            parts.append(f"varies from {ends}" if name in CONDITIONS else ends)
        if parts:
            yield f"  {_label(name)}{'; '.join(parts)}"
