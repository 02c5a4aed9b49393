"""Splits tables that hold many tires by their ids, and refuses them where one tire is meant."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mfjax.errors import InputError, first_few, keyword
from mfjax.files import blaming
from mfjax.measurements.reader import cells, formats, names
from mfjax.measurements.reader.charts import curves
from mfjax.measurements.reader.options import TIRE, ReadOptions, is_called
from mfjax.measurements.reader.run import Column, Table

Texts = tuple[str, ...]
"""An id as text, with an entry for each of its columns."""


@dataclass
class Member:
    """One tire of many, before its rows are read."""

    id: dict[str, Hashable]
    """By column: the cell that names the tire."""
    parts: list[tuple[Path, Table, np.ndarray]] = field(default_factory=list)
    """Each table in which it appears, with its rows there."""

    def tables(self, options: ReadOptions) -> Iterator[tuple[Path, Table]]:
        """The tables that would hold this tire alone."""
        for path, whole, rows in self.parts:
            columns = [replace(x, cells=x.cells[rows]) for x in whole.columns]
            table = replace(
                whole, columns=columns, dropped=Counter(), notes=[*whole.notes], curves=[]
            )
            if whole.chart:
                with blaming(path):
                    curves.split(table, whole.chart, columns, options)
            yield path, table

    def checksum(self) -> bytes:
        """It changes with this tire's own rows, and not with those of the others."""
        digest = hashlib.sha256()
        for _, table, rows in self.parts:
            layout = [(x.header, x.unit) for x in table.columns]
            digest.update(ascii((layout, table.axes, table.about, table.chart)).encode())
            for own in (x.cells[rows] for x in table.columns):
                digest.update(ascii(own.tolist()).encode() if own.dtype == object else own.data)
        return digest.digest()


def as_texts(values: Iterable[Any]) -> Texts:
    """The cells of an id as text. The number 7.0 is "7", but the text "007" stays as it is."""
    return tuple(
        str(int(x)) if isinstance(x, float) and x.is_integer() else _plain(str(x)) for x in values
    )


def _plain(text: str) -> str:
    """Ids that look the same are the same, whatever their padding and their kind of space."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "").strip()


def name_of(id: Mapping[str, Any]) -> str:
    return ", ".join(as_texts(id.values()))


def headers(by: Any) -> tuple[str, ...]:
    """The checked argument `by`, which is one header or several."""
    listed = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    if not listed or not all(isinstance(name, str) and name.strip() for name in listed):
        raise InputError(
            "name the column that tells the tires apart, as in " + keyword("by", "tire_id")
        )
    return tuple(dict.fromkeys(listed))


def members(sources: Any, options: ReadOptions) -> list[Member]:
    """The tires of all sources, in the order in which they first appear."""
    found: dict[Texts, Member] = {}
    for path, table in formats.tables(sources, options):
        with blaming(path):
            ids = [_column(table, name) for name in options.by]
            groups, between = _groups(table, ids, options)
            for texts, rows in groups.items():
                if not all(texts):
                    raise InputError(
                        f"data row {rows[0] + 1} has no {ids[texts.index('')].header}; "
                        "every row needs the id of its tire"
                    )
            if not groups:
                raise InputError("no row holds numbers")
        if dropped := ", ".join(f"{count:,} {why}" for why, count in (+table.dropped).items()):
            table.notes.append(f"rows left out of the whole table: {dropped}")
        if not table.chart:
            table.columns = [
                x
                for x in table.columns
                if options.quantities(x.header) or not options.is_id(x.header)
            ]
        for texts, rows in groups.items():
            first = (x.cells[rows[0]] for x in ids)
            values = (_plain(x) if isinstance(x, str) else x for x in first)
            member = found.setdefault(texts, Member(dict(zip(options.by, values, strict=True))))
            # A second header above a tire's rows may give them other units, so it must be seen.
            member.parts.append((path, table, np.append(rows, between[between < rows[-1]])))
    return list(found.values())


def of_one_tire(
    tables: Iterable[tuple[Path, Table]], options: ReadOptions
) -> Iterator[tuple[Path, Table]]:
    """The same tables. They are refused if a column plainly names several tires."""
    seen: dict[str, dict[str, None]] = {}
    for path, table in tables:
        for column in table.ids:
            own = seen.setdefault(column.header.casefold(), {})
            groups: Iterable[Texts] = [as_texts(column.cells[:1])]
            if len(set(column.cells.tolist())) != 1:  # One id needs no import of pandas.
                groups, _ = _groups(table, [column], options)
            own |= {text[:40]: None for (text,) in groups if not cells.is_missing(text)}
            if len(own) > 1:
                raise InputError(
                    f"{path}: the column {column.header} names {len(own):,} tires "
                    f"({first_few(list(own), 3)}), whose rows would be pooled; fit many, one to "
                    "each id, with "
                    + keyword("by", column.header)
                    + ", or pool them with "
                    + keyword("columns", {TIRE: "none"})
                )
        yield path, table


def _column(table: Table, name: str) -> Column:
    matches = [x for x in table.ids if is_called(x.header, name)]
    matches = [x for x in matches if x.header == name] or matches
    if not matches:
        listing = names.listing(x.header for x in table.columns)
        raise InputError(f"no column {name!r} among {listing}; see " + keyword("by"))
    if matches[1:]:
        raise InputError(f"several columns are called {name!r}; rename one")
    return matches[0]


def _groups(
    table: Table, ids: list[Column], options: ReadOptions
) -> tuple[dict[Texts, np.ndarray], np.ndarray]:
    """The rows of each id, and the first of each kind of row of text that belongs to no tire."""
    import pandas as pd

    codes = np.zeros(len(ids[0].cells), np.int64)
    labels = []
    for column in ids:
        own, values = pd.factorize(column.cells)
        # A missing cell has the code -1, and so the last text.
        merged, texts = pd.factorize(np.array([*as_texts(values), ""], object))
        labels.append(texts[merged[own]])
        codes = pd.factorize(codes * len(texts) + merged[own])[0]
    order = np.argsort(codes, kind="stable")
    # A chart that is split already has columns of other lengths.
    measured = [x.cells for x in table.columns if options.quantities(x.header) and not table.curves]
    measured = [x for x in measured if all(x is not column.cells for column in ids)]

    def has_number(row: int) -> bool:
        return not measured or any(cells.is_number(str(x[row])) for x in measured)

    groups: dict[Texts, np.ndarray] = {}
    between: dict[Texts, int] = {}
    for rows in np.split(order, np.cumsum(np.bincount(codes)))[:-1]:
        id = tuple(x[rows[0]] for x in labels)
        is_odd = len(rows) == 1 or any(
            cells.is_missing(text.strip("[]()")) or text == x.header or options.quantities(text)
            for text, x in zip(id, ids, strict=True)
        )
        if is_odd:
            filled = np.array([has_number(row) for row in rows.tolist()])
            for row in rows[~filled]:
                if not all(map(cells.is_missing, words := tuple(str(x[row]) for x in measured))):
                    between.setdefault(words, row)
            rows = rows[filled]
        if len(rows):
            groups[id] = rows
    return groups, np.array(list(between.values()), int)
