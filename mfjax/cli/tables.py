"""Columns of figures, on the screen and in files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from mfjax import files
from mfjax.errors import InputError

Columns = Mapping[str, Sequence[Any]]


def show(title: str, columns: Columns) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for heading, cells in columns.items():
        table.add_column(heading, justify="left" if isinstance(cells[0], str) else "right")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*(x if isinstance(x, str) else f"{float(f'{x:.4g}') + 0:g}" for x in row))
    print(title)
    console().print(table)


def console() -> Console:
    # A narrow terminal may wrap the lines, but must not cost a digit.
    return Console(width=1000, highlight=False, markup=False)


def as_csv(columns: Columns) -> str:
    import pandas as pd

    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")


def write(path: Path, columns: Columns) -> None:
    files.write_atomically(path, as_csv(columns).encode())


def require_new(output: Path, sources: list[Path]) -> None:
    if output.suffix.lower() != ".csv":
        raise InputError(f"{output}: the table goes to a .csv file; for a plot, see --plot")
    files.require_writable(output)
    files.require_spared(output, sources)
