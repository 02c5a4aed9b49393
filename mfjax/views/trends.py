"""Plots of grip and stiffness against load, camber and pressure, and of tires side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mfjax.analysis import figures
from mfjax.analysis.checks.check import remark_where_unsound
from mfjax.analysis.peaks import require_peak, require_within
from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.models import evaluation, ranges
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire
from mfjax.views import curves, labels, style, subjects, trend_lines
from mfjax.views.subjects import Tires
from mfjax.views.trend_lines import QUANTITIES, Line, TrendLines

_CONDITIONS = ("fz", "gamma", "pressure")


def trends(
    tires: Tires,
    *,
    data: Measurements | None = None,
    channel: Literal["fx", "fy"] | None = None,
    within: float | None = None,
    fz: float | None = None,
    gamma: float | None = None,
    pressure: float | None = None,
    temperature: float | None = None,
) -> Figure:
    """Plot the grip and the stiffness against load, camber and pressure.

    The grip is the largest force over the load within a slip, as a mean over both signs of slip.
    Against camber, the grip of Fy is that of the side on which the wheel leans into the turn.
    Camber and pressure are shown if a tire was tested at several. Dashes mark an extrapolation.

    Args:
        tires: One tire, a list, or a dict by name.
        data: Measurements. The grip and the stiffness of their sweeps are drawn as points.
        channel: "fy" or "fx". By default it is "fy", if the first tire has that.
        within: The size of the slip angle [rad] or slip ratio [-] up to which the grip is taken.
            By default it is the largest that every tire was tested to.
        fz: The load [N] of the plots against camber and pressure. By default one tire is drawn at
            several loads, and several tires at the first one's nominal load.
        gamma: The inclination [rad] of the plots against load and pressure. By default it is zero.
        pressure: The pressure [Pa] of the plots against load and camber. By default it is the
            first tire's own.
        temperature: The temperature of the tread [K]. By default it is the first tire's reference.

    Returns:
        A matplotlib figure, with the grip in its upper row and the stiffness in its lower row.
    """
    named = subjects.named(tires)
    first = next(iter(named.values()))
    force: str = channel or figures.main_force(first)
    for tire in named.values():
        require_peak(tire, force, 1)
    require_within(force, within)
    reach = within or min(figures.tested_reach(tire, force) for tire in named.values())
    given = {"fz": fz, "gamma": gamma, "pressure": pressure, "temperature": temperature}
    held = subjects.held(first, "", given, data)
    overs = [x for x in _CONDITIONS if any(trend_lines.span(t, x) for t in named.values())]
    by_load = len(named) == 1 and fz is None and len(overs) > 1
    loads = subjects.family(first, "fz", data) if by_load else np.array([held["fz"]])
    figure = style.new(4.0 * len(overs) + 2.2, 7.0, _title(named, force))
    grid = figure.subplots(2, len(overs), squeeze=False)
    colours = style.distinct_colours(len(named))
    for (title, tire), colour in zip(named.items(), colours, strict=True):
        remark_where_unsound(tire, title, **held | {"fz": loads})
        lines = TrendLines(tire, force, reach, data)
        for over, column in zip(overs, grid.T, strict=True):
            family = [(held["fz"], colour)]
            if by_load and over != "fz":
                family = list(zip(loads, style.colours(len(loads)), strict=True))
            for quantity, axes in zip(QUANTITIES, column, strict=True):
                if ends := trend_lines.span(tire, over):
                    for load, own in family:
                        _draw(axes, lines.line(quantity, over, ends, held | {"fz": load}), own)
                y_label = trend_lines.y_label(force, quantity, reach, over)
                style.dress(axes, trend_lines.x_label(over), y_label)
            others = {n: x for n, x in held.items() if n != over and not (n == "fz" and by_load)}
            column[0].set_title(labels.ISO.caption(others), fontsize="small")
    keys = dict(zip(named, colours, strict=True)) if len(named) > 1 else {}
    if by_load:
        keys = dict(
            zip((units.shown("fz", x) for x in loads), style.colours(len(loads)), strict=True)
        )
    _legend(figure, keys)
    return figure


def comparison(
    tires: Mapping[str, Tire],
    held: Mapping[str, Mapping[str, float]],
    loads: Sequence[float],
    within: Mapping[str, float],
) -> Figure:
    """A row for each force in `within`, and one for camber and pressure. `held` is by tire."""
    load, main = sorted(loads)[len(loads) // 2], next(iter(within))
    overs = [x for x in _CONDITIONS[1:] if any(trend_lines.span(t, x) for t in tires.values())]
    rows = len(within) + bool(overs)
    figure = style.new(14.5, 3.5 * rows + 0.4, "Tires compared")
    grid = figure.subplots(rows, 3, squeeze=False)
    ends = (0.8 * min(loads), 1.2 * max(loads))
    colours = dict(zip(tires, style.distinct_colours(len(tires)), strict=True))
    for (channel, reach), row in zip(within.items(), grid, strict=False):
        name, at_load = channel.capitalize(), f" at {units.shown('fz', load)}"
        for title, tire in ((n, t) for n, t in tires.items() if channel in t.channels):
            lines, at = TrendLines(tire, channel, reach, None), {**held[title], "fz": load}
            _draw(row[0], _curve(tire, channel, at, reach), colours[title])
            for quantity, axes in zip(QUANTITIES, row[1:], strict=True):
                _draw(axes, lines.line(quantity, "fz", ends, at), colours[title])
            for over, axes in zip(overs if channel == main else (), grid[-1], strict=False):
                if span := trend_lines.span(tire, over):
                    line = lines.line("grip", over, span, at)
                    usual = figures.grip(tire, channel, at, reach, lines.sides(over)).value
                    _draw(axes, replace(line, y=100 * (line.y / usual - 1)), colours[title])
                style.dress(axes, trend_lines.x_label(over), "Grip gained [%]")
                axes.set_title(name + at_load)
        style.dress(row[0], labels.label(SLIP_OF[channel]), f"Size of {labels.label(channel)}")
        row[0].set_title(name + at_load)
        for quantity, axes in zip(QUANTITIES, row[1:], strict=True):
            style.dress(axes, labels.label("fz"), trend_lines.y_label(channel, quantity, reach))
            axes.set_title(f"{name} against load")
    for axes in grid[-1][len(overs) :] if overs else ():
        axes.remove()
    _legend(figure, colours)
    return figure


def _curve(tire: Tire, channel: str, at: Mapping[str, float], within: float) -> Line:
    """The size of a force against the size of its slip, as a mean over the tested sides."""
    name, sides = SLIP_OF[channel], np.array(figures.tested_sides(tire, channel))[:, None]
    size = np.linspace(0, max(curves.REACH[name], min(1.2 * within, 2 * curves.REACH[name])), 200)
    force = evaluation.pure_on_host(tire, Inputs(**at, **{name: sides * size}), channel, "capped")
    swept = size <= figures.tested_reach(tire, channel) if ranges.tested(tire, name) else size >= 0
    height, none = (SLOPE[channel] * sides * force).mean(axis=0), np.empty(0)
    return Line(
        labels.customary(name, size), height, swept & figures.is_covered(tire, at), none, none
    )


def _title(named: Mapping[str, Tire], channel: str) -> str:
    subject = f"rip and stiffness of {channel.capitalize()}"
    return f"{next(iter(named))}: g{subject}" if len(named) == 1 else f"G{subject}"


def _draw(axes: Any, line: Line, colour: Any) -> None:
    axes.plot(line.x, np.where(line.tested, line.y, np.nan), color=colour)
    if not line.tested.all():
        axes.plot(line.x, line.y, "--", lw=1.1, color=colour)
    if len(line.sweeps_x):
        style.markers(axes, line.sweeps_x, line.sweeps_y, colour)
    style.keep_from_magnifying(axes)


def _legend(figure: Figure, colours: Mapping[str, Any]) -> None:
    drawn = [line for axes in figure.axes for line in axes.lines]
    keys = {label: Line2D([], [], color=colour) for label, colour in colours.items()}
    if any(line.get_linestyle() == "--" for line in drawn):
        keys["extrapolated"] = Line2D([], [], color="0.3", ls="--", lw=1.1)
    if any(line.get_marker() == "o" for line in drawn):
        keys["a measured sweep"] = Line2D([], [], color="0.3", ls="", marker="o")
    style.legend(figure, keys)
