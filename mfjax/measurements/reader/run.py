"""A table as it was stored, whatever its format, and the record of all that is done to it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mfjax.errors import InputError, Message, keyword
from mfjax.measurements.container import Measurements, Origin

MOST_COLUMNS = 4096
MOST_CELLS = 2**28
Columns = dict[str, np.ndarray]

STATED_UNIT, STATED_VALUE = "stated unit", "stated value"
"""The user gave the unit, or the whole column."""
AS_STATED = "as stated"
"""The reason for axes that the user gave."""
FRICTION, ASSUMED = "friction", "assumed"
"""A force is a column of friction times the load, or a load is stated nowhere."""


class NoTable(InputError):
    """A source holds nothing like measurements. The reader of a folder or workbook may skip it."""


@dataclass(frozen=True)
class Column:
    header: str
    cells: np.ndarray
    """Numbers, or objects where some are text."""
    unit: str = ""
    """The unit, if it is stated apart from the header."""
    name: str = ""
    """The name that it goes by, where a chart's layout tells more than its header."""


@dataclass
class Table:
    format: str
    columns: list[Column]
    part: str = ""
    """The sheet of a workbook."""
    axes: str | None = None
    """The axes that the format prescribes."""
    decimal: str | None = "."
    """The mark that settles a cell like 4,000 where its own column does not."""
    about: dict[str, str] = field(default_factory=dict)
    """What the file says of the tire and the test."""
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    curves: list[list[Column]] = field(default_factory=list)
    """In a chart: the columns of each curve. `columns` then has those of them all."""
    unused: list[str] = field(default_factory=list)
    """In a chart: the headers of the columns that belong to no curve."""
    title: str = ""
    """The lines above the header, which may name a unit."""
    ids: list[Column] = field(default_factory=list)
    """The columns that tell tires apart."""
    chart: Any = None
    """The layout of a chart of many tires, which is split into curves for each tire alone."""

    def parts(self) -> list["Table"]:
        """A table for each curve, or this one if it is no chart."""
        plain = [replace(self, columns=own, dropped=Counter(), notes=[]) for own in self.curves]
        for first in plain[:1]:
            first.dropped, first.notes = self.dropped, self.notes
        return plain or [self]


def require_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"the table is beyond the limit of {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
        )


@dataclass(eq=False)
class Run:
    """One table while it is being read."""

    path: Path
    format: str
    rows: int
    """The number of rows in the file."""
    axes: str | None
    """The axes of the user or the format at first, and then those that were chosen."""
    about: dict[str, str]
    dropped: Counter[str]
    notes: list[str]
    columns: Columns = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    unknown: dict[str, Column] = field(default_factory=dict)
    """By header: the ignored columns whose names mean nothing, with a cell for each row."""
    title: str = ""
    axes_reason: str = ""
    preparation: list[Columns] = field(default_factory=list)
    """Rows that are no part of the force test, but may show the radii."""
    labelled: set[str] = field(default_factory=set)
    """The conditions that a chart's headers state."""
    frictions: dict[str, str] = field(default_factory=dict)
    """By force: the friction that it was made from."""

    def __len__(self) -> int:
        return len(self.columns["fz"])

    def view(self) -> Measurements:
        return Measurements._of(self.columns)

    def has_column(self, name: str) -> bool:
        """Whether the table itself holds this quantity, so that it is not stated or assumed."""
        return name in self.origins and self.origins[name].source not in (STATED_VALUE, ASSUMED)

    def remedy(self, name: str, sign: str) -> Message:
        """The remedy that vouches for a column's sign with '+', or reverses it with '-'."""
        return keyword("columns", {name: sign + self.origins[name].header})

    def drop(self, **reasons: np.ndarray) -> None:
        """Leave out the rows of each mask. A row counts for the first reason that it meets."""
        keep = np.ones(len(self), bool)
        for reason, rows in reasons.items():
            self.dropped[reason] += int(np.count_nonzero(rows & keep))
            keep &= ~rows
        if not keep.all():
            self.columns = {name: column[keep] for name, column in self.columns.items()}
            self.unknown = {h: replace(x, cells=x.cells[keep]) for h, x in self.unknown.items()}

    def has_fixed_names(self) -> bool:
        """Whether the format prescribes the names, so that no quantity can go by another."""
        return self.format.startswith(("TTC", "TYDEX"))

    def leave_out_preparation(self, **reasons: np.ndarray) -> None:
        """Like `drop`, but it keeps the rows in `preparation`."""
        if "loaded_radius" in self.columns and reasons:
            rows = np.any(list(reasons.values()), axis=0)
            self.preparation.append({name: x[rows] for name, x in self.columns.items()})
        self.drop(**reasons)

    def record(self) -> dict[str, Any]:
        """What was done, in plain lists and dicts for `Measurements.info`."""
        return {
            "name": self.path.name,
            "format": self.format,
            "about": self.about,
            "rows": self.rows,
            "kept": len(self),
            "dropped": dict(+self.dropped),
            "channels": {name: vars(origin) for name, origin in self.origins.items()},
            "ignored": self.ignored,
            "axes": self.axes,
            "axes_reason": self.axes_reason,
            "notes": self.notes,
        }
