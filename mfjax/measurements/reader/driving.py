"""The signals of a driving log, in SI units."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mfjax import files
from mfjax.errors import InputError, Message, keyword
from mfjax.measurements import units
from mfjax.measurements.reader import formats, loggers, names, quantities, unit_checks
from mfjax.measurements.reader.options import ReadOptions
from mfjax.measurements.reader.run import Column, Table


class Signals:
    """One table's signals. A column is converted only when it is asked for.

    A log has many columns, and a fault in one that is not used must not refuse the log.
    """

    def __init__(self, source: Any, options: ReadOptions) -> None:
        self._options, self._table = options, _table(source, options)
        self._table.columns = loggers.with_plain_time(self._table.columns)
        self._compass = loggers.compass(self._table.columns)
        matches = quantities.matches_in(self._table, options)
        self._matches = {k: own for k, x in matches.items() if (own := self._suited(k, x))}
        self.origins: dict[str, quantities.Origin] = {}
        """Where each signal that was asked for came from."""
        self._bare: set[str] = set()
        for name, header in options.columns.items():
            found = any(name in options.mapped(column.header) for column in self._table.columns)
            if not found and not options.ignores(name):
                raise self.lacking(f"{header!r} for {name}", "see " + keyword("columns"))

    def _suited(self, name: str, matches: list[quantities.Match]) -> list[quantities.Match]:
        """The matches that can hold this signal. What the user names always can."""
        if any(name in self._options.mapped(match.column.header) for match in matches):
            return matches
        matches = [match for match in matches if match.column is not self._compass]
        stated = [(match, match.column.unit or match.unit) for match in matches]
        suited = [x for x, unit in stated if not units.plain(unit) or units.is_unit_of(name, unit)]
        if suited or name in self._options.units:
            return suited or matches
        # An unknown unit is kept, since it may be a rare spelling and `get` then asks for it.
        self._table.notes += [
            f"the column {x.column.header} is left out, as {unit} is not a unit of {name}"
            for x, unit in stated
            if units.is_foreign(name, unit)
        ]
        return [x for x, unit in stated if not units.is_foreign(name, unit)]

    def __contains__(self, name: str) -> bool:
        return name in self._matches

    def get(self, name: str) -> np.ndarray | None:
        """A signal of shape (rows,), or None if the log has none."""
        matches = self._matches.get(name, [])
        own = [match for match in matches if match.column.header == name]
        converted = quantities.converted(name, own or matches, self._table, self._options)
        # A logger exports a channel whose sensor is not fitted as zeros.
        alive = [x for x in converted if np.any(np.abs(x.values) > 0)]
        found = quantities.only(name, alive or converted)
        if found:
            self.origins[name] = found.origin
            if np.any(np.abs(found.values) > 0) and found.origin.source == "none":
                self._bare.add(name)
            rivals = {x: unit_checks.rival_units(x, self.origins) for x in sorted(self._bare)}
            if doubtful := {x: own for x, own in rivals.items() if own}:
                raise unit_checks.ambiguous(doubtful, self.origins)
        return found.values if found else None

    @property
    def notes(self) -> list[str]:
        """What the reader assumed or left out."""
        return self._table.notes

    def header(self, name: str) -> str:
        return self.origins[name].header if name in self.origins else "NAME"

    def is_vague(self, name: str) -> bool:
        """Whether the header that a signal came from could also mean something else."""
        header = self.header(name)
        meanings = names.meanings(header, names.DRIVING_LOG)
        return not self._options.mapped(header) and any(x.weak for x in meanings)

    def reversal(self, name: str) -> Message:
        """The remedy that turns a signal's present sign over."""
        was_reversed = name in self.origins and self.origins[name].sign == "-"
        return keyword("columns", {name: "-" * (not was_reversed) + self.header(name)})

    def lacking(self, what: str, remedy: str) -> InputError:
        headers = names.listing(column.header for column in self._table.columns)
        notes = "".join(f" ({note})" for note in self.notes[:2])
        if self._compass and "yaw_rate" not in self and "yaw" not in self:
            notes += f" ({self._compass.header} is a compass course, and not the body's yaw)"
        return InputError(f"the log lacks {what} among the columns {headers}{notes}; " + remedy)


def _table(source: Any, options: ReadOptions) -> Table:
    if isinstance(source, Mapping):
        return _of_arrays(source, options)
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        return _of_folder(Path(source), options)
    (_, table), *others = formats.tables(source, options)
    if others:
        raise InputError("a log is one table; name one file, or one sheet with " + keyword("sheet"))
    return table


def _of_arrays(arrays: Mapping[Any, Any], options: ReadOptions) -> Table:
    known = {str(key): _unmasked(x) for key, x in arrays.items() if options.quantities(str(key))}
    # A single number may be a note about the log, such as its target speed.
    shapes = {x.shape for x in known.values()} - {()}
    if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
        listing = ", ".join(f"{key} {x.shape}" for key, x in known.items())
        raise InputError(f"a log's signals must be 1-D and of one length, not {listing}")
    shape = next(iter(shapes), (1,))
    cells = {key: x for key, x in known.items() if x.ndim}
    blank = np.broadcast_to(np.nan, shape)
    return Table("arrays", [Column(str(key), cells.get(str(key), blank)) for key in arrays])


def _unmasked(values: Any) -> np.ndarray:
    array = np.ma.asarray(values)
    if not np.ma.is_masked(array):
        return np.asarray(values)
    return np.ma.filled(array.astype(float if array.dtype.kind in "iuf" else object), np.nan)


def _of_folder(folder: Path, options: ReadOptions) -> Table:
    """A folder with one file for each signal, named after it, that holds a number in each line."""
    paths = [p for p in sorted(folder.glob("*.*")) if p.is_file() and options.quantities(p.stem)]
    if not paths:
        raise InputError("no file in this folder is named after a signal; name the log's own file")
    texts = {
        p.stem: files.decode(files.read_bytes(p, formats.SIZE_LIMIT), p, options.encoding)
        for p in paths
    }
    lines = {name: np.array(text.rstrip().splitlines(), object) for name, text in texts.items()}
    return _of_arrays(lines, options)
