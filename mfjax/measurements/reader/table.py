"""A file's columns as they were stored, whatever its format."""

from collections import Counter
from dataclasses import dataclass, field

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


def require_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"the table is beyond the limit of {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells"
        )
