"""How far a fitted tire is from the data, by channel, kind of sweep and load."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import Levels, levels, nearest
from mfjax.measurements.design.row_sets import RowSets
from mfjax.models import evaluation
from mfjax.models.interface import AS_FITTED, Mode
from mfjax.models.quantities import CONDITIONS, CORE_CONDITIONS, Inputs
from mfjax.models.ranges import nominal_temperature
from mfjax.models.tire import Tire

_ROWS_IN_CACHE = 2**14


@dataclass(frozen=True)
class Score:
    """The errors of one channel on one kind of sweep, in N or N·m."""

    channel: str
    rows: str
    """Which rows the figures cover, in words."""
    count: int
    rmse: float
    by_load: tuple[tuple[float, float], ...]
    """(load, RMSE) for each load level among these rows."""
    worst: float
    peak: float
    """The largest error, and the largest measured size."""
    net: float | None = None
    """The RMSE without what the rig has added, if the fit has found any such thing."""


def scores(
    predicted: Mapping[str, np.ndarray], data: Measurements, sets: RowSets
) -> dict[str, Score]:
    """The plain RMSE over every row of each set, outliers included, by its key in `rmse`."""
    loads = levels("fz", data.fz)
    table = {}
    for channel in (name for name in predicted if name in data.channels):
        measured = getattr(data, channel)
        squares = (predicted[channel] - measured) ** 2
        for key, words, chosen in scored_rows(channel, sets):
            rows = chosen & np.isfinite(measured)
            if not rows.any():
                continue
            by_load = _by_load(loads, rows, data.fz[rows], squares[rows])
            rmse = float(np.sqrt(squares[rows].mean()))
            largest = float(np.sqrt(squares[rows].max())), float(np.abs(measured[rows]).max())
            table[key] = Score(channel, words, int(rows.sum()), rmse, by_load, *largest)
    return table


def conditions_of(tire: Tire, data: Measurements) -> dict[str, np.ndarray]:
    """The columns that the tire takes as inputs."""
    used = CONDITIONS if nominal_temperature(tire) else CORE_CONDITIONS
    return {name: x for name, x in data.columns().items() if name in used}


def prediction(tire: Tire, data: Measurements, mode: Mode = AS_FITTED) -> dict[str, np.ndarray]:
    """What the tire gives in each row, by channel."""
    predicted = {channel: np.empty(len(data)) for channel in tire.channels}
    conditions = conditions_of(tire, data)
    for first in range(0, len(data), _ROWS_IN_CACHE):
        rows = slice(first, first + _ROWS_IN_CACHE)
        inputs = Inputs(**{name: column[rows] for name, column in conditions.items()})
        if tire.channels == ("fy",) and not inputs.kappa.any() and inputs.fz.min() > 0:
            predicted["fy"][rows] = evaluation.pure_on_host(tire, inputs, "fy", mode)
            continue
        forces = evaluation.on_host(tire, inputs, mode)
        for channel, values in predicted.items():
            values[rows] = getattr(forces, channel)
    return predicted


def _by_load(
    loads: Levels, rows: np.ndarray, fz: np.ndarray, squares: np.ndarray
) -> tuple[tuple[float, float], ...]:
    # A few rows that stray towards a level of another run stay with their own.
    share = np.bincount(loads.index[rows], minlength=len(loads.values)) / len(fz)
    values = loads.values[share >= 0.005]
    index = nearest(values, fz)
    rmse = np.sqrt(np.bincount(index, squares) / np.bincount(index))
    return tuple(zip(values.tolist(), rmse.tolist(), strict=True))


def scored_rows(channel: str, sets: RowSets) -> Iterator[tuple[str, str, np.ndarray]]:
    """The key in `rmse`, the description and the rows. The channel's own sweeps come first."""
    swept = sets.cornering.any()
    if channel == "my" or not (swept or (channel == "fx" and sets.straight.any())):
        yield channel, "all rows", sets.cornering | sets.driven
    elif channel == "fx":
        yield channel, "slip-ratio sweeps" if swept else "all rows", sets.driven
        if sets.straight.any() and sets.combined.any():
            yield "fx_pure", "  of those, no slip angle", sets.straight
            yield "fx_combined", "  of those, combined slip", sets.combined
    else:
        yield channel, "slip-angle sweeps", sets.cornering
        yield f"{channel}_combined", "combined-slip sweeps", sets.combined
