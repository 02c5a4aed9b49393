"""A plot of measurements as they were understood."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import Levels, levels
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.design.sweeps import matrix
from mfjax.measurements.sampling import stratified
from mfjax.models.quantities import CONDITIONS, SLIP_OF
from mfjax.views import labels, style

_MOST_POINTS = 60_000
_MOST_IN_LEGEND = 10


def overview(data: Measurements, title: str, signs: labels.Signs = labels.ISO) -> Figure:
    """Each condition along the rows on the left, and each channel against its slip on the right."""
    sets = row_sets(data.columns())
    thinned = np.zeros(len(data), bool)
    thinned[stratified(np.arange(len(data)), _MOST_POINTS)] = True
    plan = matrix(data.columns()).levels
    loads = plan.get("fz") or levels("fz", data.fz)
    by_kappa = not sets.cornering.any() and "alpha" in plan
    curves = [
        (name, "kappa", sets.driven)
        if by_kappa or (SLIP_OF[name] == "kappa" and sets.driven.any())
        else (name, "alpha", sets.lateral)
        for name in data.channels
    ]
    conditions = [
        name for name in CONDITIONS if name in data.columns() and getattr(data, name).any()
    ]
    figure = style.new(14, 8, f"{title} ({signs.title})")
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(2, 3))[0]
    histories = left.subplots(len(conditions), sharex=True, squeeze=False)[:, 0]
    for name, axes in zip(conditions, histories, strict=True):
        _history(axes, data, name, thinned, signs)
    histories[-1].set_xlabel("Row (shading alternates by sweep)")
    histories[-1].locator_params("x", nbins=5)
    columns = 1 if len(curves) < 3 else 2
    for place, (channel, slip, rows) in enumerate(curves, 1):
        axes = right.add_subplot(-(-len(curves) // columns), columns, place)
        _curve(axes, data, channel, slip, loads, rows & thinned, signs)
        if place == 1:
            scale = 8 / _dot(rows & thinned)
            axes.legend(title="Load", markerscale=scale, frameon=False, fontsize="small")
    return figure


def _history(
    axes: Any, data: Measurements, name: str, shown: np.ndarray, signs: labels.Signs
) -> None:
    odd = np.zeros(len(data), bool) if data.sweep is None else data.sweep % 2 == 1
    for rows, colour in ((shown & ~odd, style.INK), (shown & odd, "#7fb2de")):
        values = signs.customary(name, getattr(data, name)[rows])
        axes.plot(np.flatnonzero(rows), values, ".", ms=_dot(shown), color=colour, rasterized=True)
    style.dress(axes, "", labels.label(name).replace(" [", "\n["))


def _curve(
    axes: Any,
    data: Measurements,
    channel: str,
    slip: str,
    loads: Levels,
    shown: np.ndarray,
    signs: labels.Signs,
) -> None:
    every = len(loads.values) // _MOST_IN_LEGEND + 1
    for index, colour in enumerate(style.colours(len(loads.values))):
        rows = shown & (loads.index == index)
        name = f"{'' if loads.held else 'about '}{units.shown('fz', loads.values[index])}"
        axes.plot(
            signs.customary(slip, getattr(data, slip)[rows]),
            signs.customary(channel, getattr(data, channel)[rows]),
            ".",
            ms=_dot(shown),
            color=colour,
            label=None if index % every else name,
            rasterized=True,
        )
    style.dress(axes, labels.label(slip), labels.label(channel))


def _dot(shown: np.ndarray) -> float:
    return float(np.clip(80 / np.sqrt(shown.sum() + 1), 1.5, 11))
