"""One table while it is being read, with a record of all that was done to it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mfjax.measurements.container import Measurements, Origin
from mfjax.measurements.reader.table import Column

Columns = dict[str, np.ndarray]

STATED_UNIT, STATED_VALUE = "stated unit", "stated value"
"""The user gave the unit, or the whole column."""
FRICTION, ASSUMED = "friction", "assumed"
"""A force is a column of friction times the load, or a load is stated nowhere."""


@dataclass
class Run:
    path: Path
    format: str
    rows: int
    """The number of rows in the file."""
    axes: str | None
    """The axes that the format prescribes at first, and then those that were chosen."""
    about: dict[str, str]
    dropped: Counter[str]
    notes: list[str]
    columns: Columns = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    unknown: dict[str, Column] = field(default_factory=dict)
    """By header: the ignored columns whose names mean nothing, with a cell for each row."""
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
