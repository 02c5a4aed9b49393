"""A file's columns as they were stored, whatever its format."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from mfjax.errors import InputError

MOST_COLUMNS = 4096
MOST_CELLS = 2**28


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
