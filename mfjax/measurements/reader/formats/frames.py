"""Reads pandas DataFrames as tables."""

import re
import sys
from typing import Any

from mfjax.errors import InputError
from mfjax.measurements.reader.formats import grid
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.table import Table, require_size


def is_frame(source: object) -> bool:
    # A caller with a DataFrame has imported pandas, so other callers need not wait for it.
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def read(frame: Any, options: ReadOptions) -> Table:
    """Read a DataFrame.

    The header may be its column labels, with units as a second level, or one of its rows.
    """
    require_size(*frame.shape)
    if frame.empty:
        raise InputError("the table has no rows")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    # pandas numbers a repeated name, as in "Fz [N].1".
    levels = [[re.sub(r"(?<=\D)\.\d+$", "", text(label)) for label in row] for row in levels]
    if levels == [list(map(str, range(frame.shape[1])))] and not any(
        map(options.mapped, levels[0])
    ):
        levels = []  # pandas's numbers for columns without names are no loads
    rows = [*levels, *frame.head(grid.HEAD_ROWS).to_numpy(object)]
    head = [[text(cell) for cell in row] for row in rows]
    layout = grid.find(head, options)
    if layout is None:
        raise grid.not_found(head, options)
    body = frame.iloc[max(layout.first_row - len(levels), 0) :]
    return grid.table("DataFrame", layout, body, options)


def text(cell: object) -> str:
    """A cell as a table of text would hold it."""
    written = "" if cell is None else str(cell)
    return "" if written == "nan" or written.startswith("Unnamed: ") else written
