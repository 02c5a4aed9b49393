"""Excel workbooks. Each sheet that holds measurements is a table."""

import bisect
import io
import itertools
import re
import warnings
import zipfile
from dataclasses import replace
from typing import Any

from mfjax.errors import InputError, keyword
from mfjax.files import blaming
from mfjax.measurements.reader.formats import grid
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import NoTable, Table, require_size


def read(content: bytes, options: ReadOptions) -> list[Table]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # it warns of unknown styles
            return _tables(content, options)
    except InputError:
        raise
    except Exception as error:  # openpyxl documents no narrower class for a damaged file
        raise InputError(f"cannot read it as an .xlsx workbook: {error}") from None


def _tables(content: bytes, options: ReadOptions) -> list[Table]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    titles = ", ".join(book.sheetnames)
    if options.sheet is None:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    else:
        sheets = [s for s in book.worksheets if s.title.casefold() == str(options.sheet).casefold()]
    if not sheets:
        raise InputError(
            f"no sheet {options.sheet!r}; " + keyword("sheet") + f" takes one of {titles}"
        )
    heads = {sheet.title: _head(sheet) for sheet in sheets}
    texts = {t: [[grid.as_text(c.value) for c in row] for row in rows] for t, rows in heads.items()}
    layouts = {t: layout for t, head in texts.items() if (layout := grid.find(head, options, t))}
    if not layouts:
        raise grid.not_found(max(texts.values(), key=len), options)
    # A sheet of settings may name a load too, but no force beside it.
    with_forces = {t: own for t, own in layouts.items() if own.score >= (True, 2)}
    if not with_forces and len(layouts) > 1:
        raise NoTable(
            "no sheet has a known force column; see "
            + keyword("columns")
            + ", or "
            + keyword("sheet")
            + f" for {titles}"
        )
    layouts = with_forces or layouts
    tables = []
    for title, layout in layouts.items():
        with blaming(f"sheet {title}"):
            layout = _with_percent(layout, heads[title])
            body = _body(book[title], layout, _merged(content, book[title]))
            tables.append(grid.table("Excel workbook", layout, body, options))
        tables[-1].part = f"[{title}]" if len(book.sheetnames) > 1 else ""
    if options.sheet is None and len(book.sheetnames) > 1:
        tables[0].notes.append(
            f"of the sheets {titles}, read {', '.join(layouts)}; see " + keyword("sheet")
        )
    return tables


def _head(sheet: Any) -> list[Any]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table
    return list(itertools.islice(sheet.iter_rows(), grid.HEAD_ROWS))


def _with_percent(layout: grid.Layout, head: list[Any]) -> grid.Layout:
    """Give columns that are shown in percent the unit of a ratio.

    A cell that is shown as 5% holds 0.05, whatever its header says.
    """
    headers, units = list(layout.headers), list(layout.units)
    for at in layout.known:
        below = [row[at] for row in head[layout.first_row :] if at < len(row)]
        formats = [c.number_format for c in below if isinstance(c.value, int | float)]
        if any(code.split(";")[0].endswith(("0%", "#%", "0 %", "0\\ %")) for code in formats):
            headers[at], units[at] = headers[at].replace("%", "ratio"), "ratio"
    return replace(layout, headers=headers, units=units)


def _merged(content: bytes, sheet: Any) -> list[tuple[int, int, int, int]]:
    """The left, top, right and bottom of each range of merged cells, counted from 1.

    openpyxl's fast mode does not list them.
    """
    from openpyxl.utils import range_boundaries

    xml = zipfile.ZipFile(io.BytesIO(content)).read(sheet._worksheet_path)
    return [
        range_boundaries(ref.decode()) for ref in re.findall(rb'mergeCell ref="(\w+:\w+)"', xml)
    ]


def _body(sheet: Any, layout: grid.Layout, merged: list[tuple[int, int, int, int]]) -> Any:
    import pandas as pd

    require_size(0, len(layout.headers))
    rows = sheet.iter_rows(
        min_row=layout.first_row + 1, max_col=len(layout.headers), values_only=True
    )
    filled = {
        n: list(row)
        for n, row in enumerate(rows, layout.first_row + 1)
        if row.count(None) < len(row)
    }
    numbers = list(filled)
    for left, top, _, bottom in merged:
        if top in filled and left <= len(layout.headers):
            for number in numbers[bisect.bisect(numbers, top) : bisect.bisect(numbers, bottom)]:
                filled[number][left - 1] = filled[top][left - 1]
    return pd.DataFrame(list(filled.values()))
