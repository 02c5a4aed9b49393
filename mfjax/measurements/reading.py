"""`read`: from measurement files to one set of `Measurements`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from mfjax import files
from mfjax.errors import InputError, remark
from mfjax.measurements import axes as conventions
from mfjax.measurements import delimited, ttc
from mfjax.measurements.axes import Columns
from mfjax.measurements.container import COLUMNS, CONDITIONS, ZERO_IF_ABSENT, Measurements
from mfjax.measurements.table import Hints, Table, quantities, unknown_headers
from mfjax.models.interface import CHANNELS

SIZE_LIMIT = 2**30
_PAUSE = 0.5
"""Seconds without a sample that end a sweep."""


def read(
    sources: files.PathLike | Iterable[files.PathLike],
    *,
    axes: str | None = None,
    units: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
) -> Measurements:
    """Read one or several measurement files, converted to SI units and ISO axes.

    Args:
        sources: TTC .mat files and CSV tables.
        axes: "iso", "sae", "adapted-sae" or "adapted-iso", where the signs should not decide.
        units: Units by quantity, such as `{"alpha": "deg"}`, for columns that state none.
        columns: Headers by quantity, such as `{"fy": "SideForce"}`, for names that are not known.
    """
    paths = [Path(p) for p in ([sources] if isinstance(sources, str | os.PathLike) else sources)]
    if not paths:
        raise InputError("no measurement file was named")
    hints = Hints(columns or {}, units or {})
    runs, prescribed = zip(*(_read_one(path, hints) for path in paths), strict=True)
    chosen = conventions.choose(runs, [axes or own for own in prescribed])
    parts = []
    for path, run, own in zip(paths, runs, chosen, strict=True):
        with files.blaming(path):
            conventions.require_consistent(run, own)
        if own != "iso":
            remark(f"{path.name}: converted from {own} to ISO axes")
        parts.append(conventions.to_iso(run, own))
    return Measurements(**_joined(parts), info={"sources": [path.name for path in paths]})


def read_points(path: Path, hints: Hints) -> Columns:
    """Operating points in SI, with every row and sign as the file has it."""
    table = _table(path)
    if ignored := unknown_headers(table, hints):
        remark(f"{path.name}: ignored the columns {', '.join(ignored)}; see --column")
    with files.blaming(path):
        return {name: x for name, x in quantities(table, hints).items() if name in CONDITIONS}


def _table(path: Path) -> Table:
    content = files.read_bytes(path, SIZE_LIMIT)
    text = None if path.suffix.lower() == ".mat" else files.decode(content, path)
    with files.blaming(path):
        return ttc.from_mat(content) if text is None else delimited.from_text(text)


def _read_one(path: Path, hints: Hints) -> tuple[Columns, str | None]:
    table = _table(path)
    with files.blaming(path):
        found = quantities(table, hints)
        if not found.keys() & set(CHANNELS):
            raise InputError("no column of Fx, Fy, Mz, Mx or My; name one with --column fy=NAME")
        complete = np.all([np.isfinite(found[n]) for n in CONDITIONS if n in found], axis=0)
        if not complete.any():
            raise InputError("no row has a number in every column of load, slip and so on")
        if not complete.all():
            remark(
                f"{path.name}: left out {np.sum(~complete)} rows with NaN or text in a condition"
            )
        found = {name: column[complete] for name, column in found.items()}
    if "sweep" not in found and "time" in found:
        pauses = np.abs(np.diff(found["time"], prepend=found["time"][0])) > _PAUSE
        found["sweep"] = np.cumsum(pauses)
    return found, table.axes


def _joined(parts: list[Columns]) -> Columns:
    lengths = [len(part["fz"]) for part in parts]
    labels = [
        np.unique(part.get("sweep", np.zeros(length)), return_inverse=True)[1]
        for part, length in zip(parts, lengths, strict=True)
    ]
    firsts = np.cumsum([0, *(label.max() + 1 for label in labels)])
    joined = {"sweep": np.concatenate([x + n for x, n in zip(labels, firsts, strict=False)])}
    for name in COLUMNS:
        present = [part[name] for part in parts if name in part]
        if present and name != "sweep":
            filler = _filler(name, present) if len(present) < len(parts) else np.nan
            pieces = (p.get(name, np.full(n, filler)) for p, n in zip(parts, lengths, strict=True))
            joined[name] = np.concatenate(list(pieces))
    return joined


def _filler(name: str, present: list[np.ndarray]) -> float:
    """What stands in for a column that only some files have."""
    if name in ("pressure", "vx"):
        usual = float(np.median(np.concatenate(present)))
        remark(f"some files have no {name}; assumed {usual:.4g}, the median of the others")
        return usual
    return 0.0 if name in ZERO_IF_ABSENT else 1.0 if name == "weight" else np.nan
