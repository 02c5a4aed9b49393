"""A file's columns as they were stored, and the step from there to named quantities in SI."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mfjax.errors import InputError
from mfjax.measurements import units
from mfjax.measurements.container import COLUMNS

_NAMES = {
    "fz": "fz load verticalload normalload",
    "kappa": "kappa κ sl slipratio longitudinalslip",
    "alpha": "alpha α sa slipangle",
    "gamma": "gamma γ ia camber inclination",
    "pressure": "pressure p",
    "vx": "vx v speed",
    "time": "time et t",
    **{name: name for name in ("fx", "fy", "mz", "mx", "my", "sweep", "weight")},
}
_QUANTITY = {word: name for name, words in _NAMES.items() for word in words.split()}


@dataclass(frozen=True)
class Column:
    header: str
    values: np.ndarray
    unit: str = ""


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    axes: str | None = None
    """The axes that the file's format prescribes."""


@dataclass(frozen=True)
class Hints:
    """What the user states about a table, each by quantity."""

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in [*self.columns, *self.units]:
            if name not in COLUMNS:
                raise InputError(f"unknown quantity {name!r}; choose from {', '.join(COLUMNS)}")


def quantities(table: Table, hints: Hints) -> dict[str, np.ndarray]:
    """The columns that we know, under our names and in SI. Signs are untouched."""
    headers = [column.header for column in table.columns]
    for name, header in hints.columns.items():
        if header not in headers:
            raise InputError(f"no column {header!r} for {name}; found {', '.join(headers)}")
    mapped = {header: name for name, header in hints.columns.items()}
    found: dict[str, np.ndarray] = {}
    for column in table.columns:
        known, unit = _split_header(column.header)
        chosen = mapped.get(column.header, None if known in hints.columns else known)
        if chosen is None:
            continue
        if chosen in found:
            raise InputError(f"several columns hold {chosen}; pick one with --column {chosen}=NAME")
        unit = hints.units.get(chosen) or column.unit or unit
        found[chosen] = column.values * units.factor(chosen, unit)
        if not units.plain(unit):
            units.require_si(chosen, found[chosen])
    if "fz" not in found:
        raise InputError(
            f"no load among the columns {', '.join(headers)[:200]}; name it with --column fz=NAME"
        )
    return found


def unknown_headers(table: Table, hints: Hints) -> list[str]:
    headers = (column.header for column in table.columns)
    return [h for h in headers if h and not _split_header(h)[0] and h not in hints.columns.values()]


def _split_header(header: str) -> tuple[str | None, str]:
    """The quantity and unit in 'Fz [kN]', 'alpha (deg)' or 'alpha_deg'."""
    if bracketed := re.fullmatch(r"(.*?)[\[(](.*)[\])]\s*", header):
        return _quantity(bracketed[1]), bracketed[2]
    stem, _, suffix = header.rpartition("_")
    if (name := _quantity(stem)) and units.is_unit_of(name, suffix):
        return name, suffix
    return _quantity(header), ""


def _quantity(text: str) -> str | None:
    return _QUANTITY.get(re.sub(r"[\s_\-]", "", text.casefold()))
