"""Judges a run's columns of radius, and keeps the spring-rate tests that a force fit leaves out."""

from collections.abc import Sequence

import numpy as np

from mfjax.errors import keyword
from mfjax.measurements import radii
from mfjax.measurements.container import RADII
from mfjax.measurements.reader.run import Columns, Run
from mfjax.measurements.sampling import stratified, thinned
from mfjax.models.quantities import CHANNELS, CORE_CONDITIONS

VERTICAL_TEST = "of a vertical test, which give only the radii"
_MOST_ROWS = 500
_AT_REST = 0.1


def leave_out_impossible_radii(run: Run) -> None:
    """A radius is never needed, so a column that holds none is only noted."""
    for name in (name for name in RADII if name in run.columns):
        values = thinned(run.columns[name][np.isfinite(run.columns[name])])
        if np.count_nonzero(radii.is_possible(values)) <= len(values) / 2:
            origin, size = run.origins.pop(name), np.median(np.abs(values)) if len(values) else 0
            del run.columns[name]
            run.ignored.append(origin.header)
            remedy = "; state its unit, as in " + keyword("units", {name: "mm"})
            run.notes.append(
                f"{origin.header} is about {size:.3g} m, which is no tire's "
                f"{name.replace('_', ' ')}, and is left out"
                + (remedy if origin.source == "none" else "")
            )


def is_vertical_test(run: Run) -> bool:
    """Whether the run measures the loaded radius, and no force of a rolling tire."""
    stands = "vx" in run.columns and not np.any(np.abs(run.columns["vx"]) > _AT_REST)
    return "loaded_radius" in run.columns and (stands or not run.columns.keys() & set(CHANNELS))


def set_aside(run: Run) -> None:
    """Take all rows of a vertical test for the radii alone."""
    run.columns["fz"] = np.abs(run.columns["fz"])
    run.axes, run.axes_reason = "iso", "it has only the load"
    run.leave_out_preparation(**{VERTICAL_TEST: np.ones(len(run), bool)})


def spring_rows(runs: Sequence[Run]) -> Columns:
    """A sample of the straight rows that were set aside, with NaN for a gap."""
    parts = [_straight(x) for run in runs for x in run.preparation if "loaded_radius" in x]
    names = [name for name in (*CORE_CONDITIONS, *RADII) if any(name in part for part in parts)]
    joined = {
        name: np.concatenate([part.get(name, np.nan * part["fz"]) for part in parts])
        for name in names
    }
    rows = stratified(np.arange(sum(len(part["fz"]) for part in parts)), _MOST_ROWS)
    return {name: x[rows] for name, x in joined.items()} if len(rows) else {}


def _straight(columns: Columns) -> Columns:
    # The slip ratio of a standing tire means nothing.
    columns = columns | {
        "kappa": columns.get("kappa", 0) * (columns.get("vx", 1 + 0 * columns["fz"]) > _AT_REST)
    }
    rows = (radii.distortion(columns) <= 1) & (columns["fz"] > 0)
    return {name: x[rows] for name, x in columns.items()}
