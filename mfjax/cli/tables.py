"""Columns of figures, on the screen and in files."""

import math
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

import mfjax
from mfjax import files
from mfjax.errors import InputError
from mfjax.measurements.units import SI
from mfjax.units import as_text

Columns = Mapping[str, Any]


def show(title: str, columns: Columns) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for name, cells in columns.items():
        table.add_column(name, justify="left" if isinstance(cells[0], str) else "right")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*map(_cell, row))
    print(title)
    console().print(table)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "-" if math.isnan(value) else as_text(value, 4)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(textwrap.fill(note[0].upper() + note[1:], 100, subsequent_indent="  "))


def show_worst(result: "mfjax.FitResult") -> None:
    scores = result.scores.values()
    columns = {
        "Channel": [heading(score.channel) for score in scores],
        "Rows": [score.rows for score in scores],
        "RMSE": [score.rmse for score in scores],
        "Worst": [score.worst for score in scores],
        "Worst [% of peak]": [100 * score.worst / (score.peak or 1) for score in scores],
    }
    show("Error against the original", columns)


def heading(channel: str) -> str:
    return f"{channel.capitalize()} ({SI[channel]})"


def console() -> Console:
    # A narrow terminal may wrap the lines, but must not cost a digit.
    return Console(width=1000, highlight=False, markup=False)


def write(path: Path | None, table: Columns | list[dict[str, Any]]) -> None:
    """Write columns or rows as CSV. Without a path, they go to the standard output."""
    text = files.as_csv(table)
    if path:
        files.write_atomically(path, text.encode())
    else:
        print(text, end="")


def require_saveable(output: Path | None) -> None:
    if output:
        if output.suffix.lower() != ".csv":
            raise InputError(f"{output}: the table goes to a .csv file; for a plot, see --plot")
        files.require_writable(output)
