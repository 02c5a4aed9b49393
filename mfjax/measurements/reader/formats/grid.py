"""Finds where the header, the units and the data lie among the rows of a table."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.reader import cells, names
from mfjax.measurements.reader.charts import curves, headings, labels
from mfjax.measurements.reader.charts.headings import Chart, Rows
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Column, NoTable, Table, require_size

HEAD_ROWS = 200
_SUMMARY = re.compile(
    r"(grand |sub ?)?(totals?|sum|summe|mean|average|avg|mittelwert|median|min(imum)?|max(imum)?"
    r"|std|st\.? ?dev|count|gesamt|durchschnitt"
    r"|[合总總小][计計]|(平均|最大|最小)[值値]?|均值|[标標][准準]偏?差)\W*",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"\s*#\s*[-+\d]")


@dataclass(frozen=True)
class Layout:
    headers: list[str]
    units: list[str]
    known: dict[int, list[str]]
    """By column: the quantities that its header may stand for."""
    header_row: int
    first_row: int
    """The first row below the header and the units."""
    chart: Chart | None = None
    title: str = ""
    """The lines above a plain table's header."""

    @property
    def score(self) -> tuple[bool, int]:
        quantities = {meanings[0] for meanings in self.known.values()}
        if self.chart:
            return True, len(self.known) + 1
        return bool(quantities & set(names.MEASURED)), len(quantities)


def find(head: Rows, options: ReadOptions, sheet: str = "") -> Layout | None:
    """The layout of a chart or of a plain table, from its first rows and its sheet's name."""
    if not (chart := headings.find(head, options, sheet)):
        return plain(head, options)
    own = chart.headings
    known = {at: [h.quantity] for at, h in enumerate(own) if h.quantity or h.amounts}
    headers, stated = [h.header for h in own], [h.unit for h in own]
    return Layout(headers, stated, known, chart.header_row, chart.first_row, chart)


def plain(head: Rows, options: ReadOptions) -> Layout | None:
    """The row that names the most quantities and has numbers below it."""
    filled = [index for index, row in enumerate(head) if any(map(str.strip, row))]
    best, numeric = None, 0
    for place, index in enumerate(filled):
        row = head[index]
        # No title has this many rows of numbers, so a later header is a second one.
        numeric = numeric + 1 if _is_numeric(row) else 0
        if numeric == 5:
            break
        known = {
            at: meanings for at, cell in enumerate(row) if (meanings := options.quantities(cell))
        }
        if not known:
            continue
        below = filled[place + 1 : place + 6]
        data = next((i for i in below if _holds_numbers(head[i], known)), None)
        nearby = [i for i in below if data is None or i < data] + filled[max(place - 1, 0) : place]
        unit_row = next((i for i in nearby if _holds_units(head[i], known)), None)
        stated = [] if unit_row is None else [cell.strip() for cell in head[unit_row]]
        stated = ["" if cell.casefold() == "nan" else cell for cell in stated]
        headers = [cell.strip() for cell in row]
        first = max(index, unit_row or 0) + 1
        stated, title = [*stated, *[""] * len(row)], "\n".join(map(" ".join, head[:index]))
        layout = Layout(headers, stated[: len(row)], known, index, first, title=title)
        # Of two rows of names above the same numbers, the lower one holds the symbols.
        rank = (layout.score, data is not None, -(data or 0), index)
        if best is None or rank > best[0]:
            best = rank, layout
    return best and best[1]


def measures(headers: Iterable[str], options: ReadOptions) -> bool:
    """Whether any header names something that a tire's test measures, and does not only set."""
    measured = {*names.MEASURED, "loaded_radius"}
    return any(measured.intersection(options.quantities(header)) for header in headers)


def not_found(head: Rows, options: ReadOptions) -> InputError:
    rows = [[cell.strip() for cell in row if cell.strip()] for row in head]
    rows = [row for row in rows if row]
    first = next((index for index, row in enumerate(rows) if _is_numeric(row)), None)
    if first == 0:
        examples = " and ".join(options.vocabulary.examples)
        advice = f"add a row of names such as {examples}"
        if options.vocabulary is names.TIRE_TEST:
            advice = (
                "if it is a carpet table, with loads across and slips down, write "
                f"'SA [deg] \\ Fz [N]' or 'SL [%] \\ Fz [N]' in its corner cell; otherwise {advice}"
            )
        return NoTable(f"the table has no header; {advice}")
    if first:
        options.require_legible(cell for row in rows[:first] for cell in row)
    widest = max(rows[:first] or [[]], key=len)
    if widest[:4] == ["X", "Y", "X", "Y"]:
        return NoTable(f"the names of these digitised curves state no conditions; {labels.EXAMPLE}")
    return NoTable(
        f"no known column among {names.listing(widest)!r}, nor in any other of the first "
        f"{HEAD_ROWS} rows; name them, as in " + options.naming
    )


def table(
    format: str, layout: Layout, body: Any, options: ReadOptions, decimal: str | None = None
) -> Table:
    """Build a table from `body`, a DataFrame of the rows from `layout.first_row` on.

    `decimal` is the file's decimal mark, if it is known.
    """
    result, keep = Table(format, [], title=layout.title), np.ones(len(body), bool)
    ids = {at for at, header in enumerate(layout.headers) if options.is_id(header)}
    for reason, rows in _not_measured(body, ids).items():
        result.dropped[reason] += int(np.count_nonzero(rows & keep))
        keep &= ~rows
    body = body if keep.all() else body[keep]
    for at, (header, unit) in enumerate(zip(layout.headers, layout.units, strict=True)):
        if header or layout.chart:
            is_filled = at < body.shape[1]
            column = as_array(body.iloc[:, at]) if is_filled else np.broadcast_to(np.nan, len(body))
            result.columns.append(Column(header, column, unit))
            if at in ids:
                labelled = body.iloc[:, at].to_numpy(object) if is_filled else column
                result.ids.append(Column(header, labelled))
    if not len(body):
        raise NoTable("the table has a header but no rows")
    known = (x for x in result.columns if layout.chart or options.quantities(x.header))
    opening = (cell for column in known for cell in column.cells[:HEAD_ROWS])
    marks = cells.decimal_marks(cell for cell in opening if isinstance(cell, str))
    result.decimal = decimal or cells.settled(marks)
    if options.by:
        result.chart = layout.chart
    elif layout.chart:
        curves.split(result, layout.chart, result.columns, options)
    return result


def _not_measured(body: Any, ids: set[int]) -> dict[str, np.ndarray]:
    """Rows that may be full of numbers, but that a word marks as something else.

    In the columns of `ids`, a tire may well be called Max or #1.
    """
    summary, commented = np.zeros((2, len(body)), bool)
    for at in (at for at, kind in enumerate(body.dtypes) if kind.kind == "O"):
        column = body.iloc[:, at].to_numpy(object)
        texts = {cell for cell in column if isinstance(cell, str)}
        words = {text for text in texts if _SUMMARY.fullmatch(text.strip())}
        marked = {text for text in texts if at == 0 and _COMMENT.match(text)}
        if at in ids:
            words = {text for text in words if np.count_nonzero(column == text) == 1}
            marked = {text for text in marked if text.lstrip("# ") in texts}
        if words:
            rows = body.iloc[:, at].isin(words).to_numpy()
            # A word that labels many rows, or several in a row, names a condition.
            repeated = np.any(column[:-1][rows[:-1] & rows[1:]] == column[1:][rows[:-1] & rows[1:]])
            closing = rows[rows.argmax() :].all() and not rows[0]
            summary |= rows & (not repeated and (closing or rows.mean() < 0.2))
        if marked:
            rows = body.iloc[:, at].isin(marked).to_numpy()
            commented |= rows & (rows.mean() < 0.5)
    return {"that hold a total or an average": summary, "that are commented out": commented}


def as_array(series: Any) -> np.ndarray:
    if series.dtype.kind in "iuf":
        return series.to_numpy(np.float64, na_value=np.nan)
    return series.to_numpy(object)


def _is_numeric(row: Sequence[str]) -> bool:
    filled = [cell for cell in row if not cells.is_missing(cell)]
    return len(filled) > 1 and all(map(cells.is_number, filled))


def _holds_numbers(row: Sequence[str], known: dict[int, list[str]]) -> bool:
    return 2 * sum(cells.is_number(row[at]) for at in known if at < len(row)) > len(known) - 1


def _holds_units(row: Sequence[str], known: dict[int, list[str]]) -> bool:
    return not _holds_numbers(row, known) and any(
        units.is_unit_of(name, row[at]) and units.plain(row[at]) not in ("1", "none")
        for at, meanings in known.items()
        for name in meanings
        if at < len(row)
    )


def is_frame(source: object) -> bool:
    # A caller with a DataFrame has imported pandas, so other callers need not wait for it.
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def read_frame(frame: Any, options: ReadOptions, format: str = "DataFrame") -> Table:
    """Read a DataFrame.

    The header may be its column labels, with units as a second level, or one of its rows.
    """
    require_size(*frame.shape)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    # pandas numbers a repeated name, as in "Fz [N].1".
    levels = [[re.sub(r"(?<=\D)\.\d+$", "", as_text(label)) for label in row] for row in levels]
    if levels == [list(map(str, range(frame.shape[1])))] and not any(
        map(options.mapped, levels[0])
    ):
        levels = []  # pandas's numbers for columns without names are no loads
    rows = [*levels, *frame.head(HEAD_ROWS).to_numpy(object)]
    head = [[as_text(cell) for cell in row] for row in rows]
    layout = find(head, options)
    if layout is None:
        raise not_found(head, options)
    body = frame.iloc[max(layout.first_row - len(levels), 0) :]
    return table(format, layout, body, options)


def as_text(cell: object) -> str:
    """A cell as a table of text would hold it."""
    written = "" if cell is None else str(cell)
    return "" if written == "nan" or written.startswith("Unnamed: ") else written
