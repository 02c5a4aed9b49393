"""Tables of text: CSV, TSV, aligned columns and the .dat files of the TTC."""

import csv
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from mfjax.errors import InputError
from mfjax.measurements.reader import cells
from mfjax.measurements.reader.formats import grid
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Table, require_size

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_HEAD_CHARACTERS = 2**20
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_TTC_TITLE = "tirf data file"


@dataclass(frozen=True)
class _Head:
    separator: str
    rows: list[list[str]]
    lines: list[int]
    """How many lines each row and those above it take."""


def read(text: str, options: ReadOptions, whole: Path | None = None) -> Table:
    """Read a table. `text` is all of it, or an excerpt of the file `whole`."""
    opening = _LINE.finditer(text[:_HEAD_CHARACTERS])
    lines = [line[0] for line in itertools.islice(opening, grid.HEAD_ROWS)]
    layout, head = _layout(lines, options)
    # A chart's title may state conditions.
    naming = head.rows[0 if layout.chart else layout.header_row : layout.first_row]
    # Units may also stand in the cells, or in a row that was not recognised.
    below = (row[at] for row in head.rows[layout.first_row :] for at in layout.known if row[at:])
    options.require_legible(itertools.chain(*naming, layout.units, below))
    above = head.lines[layout.first_row - 1]
    content = text[sum(map(len, lines[:above])) :].rstrip("\x1a\0").encode(errors="replace")
    sample = head.rows[layout.first_row :] + _head(list(_spread(content)), head.separator).rows
    decimal = options.decimal or _decimal(layout, sample, head.separator)
    if layout.chart and head.separator == "," and 0 < max(map(len, sample)) <= max(layout.known):
        raise InputError(
            "the headers have more cells than the rows; put a header with a comma in quotes"
        )
    # A spare column takes a stray trailing separator, but slows a large file by a fifth.
    width = max(map(len, [layout.headers, *sample])) + (whole is None)
    require_size(content.count(b"\n") * (whole.stat().st_size // len(text) if whole else 1), width)
    padded = f"{head.separator} ".encode() in content
    style = {"decimal": decimal or ".", "names": range(width), "skipinitialspace": padded}
    style["converters"] = {at: _as_id for at, x in enumerate(layout.headers) if options.is_id(x)}
    style["encoding"] = options.encoding if whole else None
    body = _body(whole or content, head.separator, above, style)
    _require_aligned(body, layout, head.separator, whole or content)
    # A chart's last rows may end early, as its curves differ in length.
    cut = not layout.chart and _is_cut(content, head.separator)
    title = "".join(lines[: head.lines[layout.header_row] - 1]).strip()
    ttc = _TTC_TITLE in title.casefold()
    table = grid.table(
        "TTC .dat" if ttc else f"text with {_SEPARATORS[head.separator]}",
        layout,
        body[:-1] if cut else body,
        options,
        decimal,
    )
    options.require_legible({str(cell) for x in table.ids for cell in x.cells})
    table.decimal, table.axes = decimal, "sae" if ttc else None
    table.dropped["cut off at the end of the file"] += cut
    for key, text in re.findall(r"(?i)\b(tire|rim)_(?:name|width)\s*=([^;\t\r\n]*)", title):
        table.about[key.lower()] = text.strip()
    if title and not table.about:
        table.about["title"] = " ".join(title.replace(head.separator, " ").split())[:200]
    return table


@lru_cache(2**16)
def _as_id(cell: str) -> str | None:
    """An id stays text, so that 007 is not 7. The space keeps pandas from taking NA for a gap."""
    return f"{cell} " if cell else None


def _layout(lines: list[str], options: ReadOptions) -> tuple[grid.Layout, _Head]:
    """Find the separator that reveals the most known names, and the layout that it gives."""
    heads = [_head(lines, separator) for separator in _SEPARATORS]
    candidates = [(layout, head) for head in heads if (layout := _find(head, options))]
    if not candidates:
        split = (h.rows for h in heads if 2 * sum(len(row) > 1 for row in h.rows) > len(h.rows))
        raise grid.not_found(next(split, heads[0].rows), options)
    return max(candidates, key=lambda candidate: _merit(*candidate))


def _find(head: _Head, options: ReadOptions) -> grid.Layout | None:
    layout = grid.find(head.rows, options)
    if layout and layout.chart and head.separator == " ":
        # Spaces do not show which column a label stands above, unless each has its own.
        rows = head.rows[layout.header_row : layout.first_row + 1]
        if len({len(row) for row in rows if row}) > 1:
            return grid.plain(head.rows, options)
    return layout


def _head(lines: list[str], separator: str) -> _Head:
    if separator == " ":
        return _Head(" ", [_words(line) for line in lines], list(range(1, len(lines) + 1)))
    head = _Head(separator, [], [])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            head.rows.append(row)
            head.lines.append(reader.line_num)
    except csv.Error:  # a cell too long for any table
        pass
    return head


def _words(line: str) -> list[str]:
    """Split a line of aligned columns. A unit in brackets stays with the name before it."""
    line = line.strip().removeprefix("#").removeprefix("%")
    if re.match(r"\s*[\[(]", line):
        return line.split()
    return re.findall(r'"[^"]*"|\S+(?:\s[\[(][^\s\])]*[\])])?', line)


def _merit(layout: grid.Layout, head: _Head) -> tuple[Any, ...]:
    """How well a separator splits the table.

    Spaces and bars count only if they split the numbers too, and the header into as many cells.
    """
    widths = [len(row) for row in head.rows[layout.first_row :] if row]
    return head.separator not in " |" or len(layout.headers) in widths, layout.score


def _spread(content: bytes) -> Iterator[str]:
    """Lines from all over a file, since a test often opens with nothing but zeros."""
    for start in range(4096, len(content), max(len(content) // 200, 4096)):
        yield from (
            x.decode(errors="replace") for x in content[start : start + 2048].split(b"\n")[1:-1][:2]
        )


def _decimal(layout: grid.Layout, rows: list[list[str]], separator: str) -> str | None:
    texts = sorted(
        {row[at] for row in rows[:40] + rows[40::3] for at in layout.known if at < len(row)}
    )
    marks = cells.decimal_marks(texts)
    if mark := cells.settled(marks):
        return mark
    if marks[",?"] or (marks[".?"] and separator == ";"):
        raise cells.ambiguous(next(text for text in texts if cells.decimal_marks([text])))
    return None if separator == ";" or not marks else "."


def _body(source: bytes | Path, separator: str, above: int, style: dict[str, Any]) -> Any:
    import pandas as pd

    skipped = above if isinstance(source, Path) else 0
    above -= skipped
    # Older parsers lose a last digit unless they are told not to. Newer ones refuse to be told.
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        style = style | {"float_precision": "round_trip"}

    try:
        with warnings.catch_warnings():
            # A column of numbers and text is expected, and is sorted out later.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                source.resolve() if isinstance(source, Path) else io.BytesIO(source),
                skiprows=skipped,
                compression=None,
                encoding_errors="replace",
                sep=r"\s+" if separator == " " else separator,
                header=None,
                index_col=False,
                **style,
            )
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
    except pd.errors.ParserWarning:
        raise InputError("a row has more cells than the header has names") from None
    except (ValueError, OverflowError) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(
                f"line {int(line[1]) + above} has more cells than the header has names"
            ) from None
        if row := re.search(r"inside string starting at row (\d+)", str(error)):
            raise InputError(f"a quote in line {int(row[1]) + above + 1} is never closed") from None
        raise InputError(f"not a table: {str(error).strip()}") from None


def _require_aligned(body: Any, layout: grid.Layout, separator: str, source: bytes | Path) -> None:
    """Refuse rows with too many or too few cells, which would put numbers under the wrong names."""
    named = max([*layout.known, *(at for at, header in enumerate(layout.headers) if header)]) + 1
    beyond = body.iloc[:, named if separator in ", " else len(layout.headers) :]
    for row, extra in beyond[beyond.notna().any(axis=1)].head(1000).iterrows():
        has_header = separator == "," and extra.last_valid_index() < len(layout.headers)
        if any(cells.is_number(str(cell)) for cell in extra) and not has_header:
            raise InputError(
                f"data row {row + 1} has more cells than the header has names"
                + ("; decimal commas need semicolons between the cells" if separator == "," else "")
            )
    if separator == " " and len(body) and body[named - 1].isna().any():
        content = source.read_bytes() if isinstance(source, Path) else source
        for line in content.decode(errors="replace").splitlines()[-len(body) : -1]:
            words = _words(line)
            if 0 < len(words) < named and all(map(cells.is_number, words)):
                raise InputError(
                    f"the row {line.strip()[:80]!r} lacks a cell, and spaces do not tell which"
                )


def _is_cut(content: bytes, separator: str) -> bool:
    """Whether the file stops before the last cell of a row.

    Its last number may then be incomplete.
    """
    if content.endswith((b"\n", b"\r")):
        return False
    rows = _head(content[-8192:].decode(errors="replace").splitlines()[-2:], separator).rows
    return len(rows) == 2 and 0 < len(rows[1]) < len(rows[0]) and any(rows[0][len(rows[1]) :])
