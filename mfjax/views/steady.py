"""Diagrams of a car at its steady state."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mfjax.views import style

Columns = Mapping[str, np.ndarray]
_AY, _ORANGE = "Lateral acceleration [m/s²]", "#d9730d"


def handling(table: Columns, wheelbase: float, title: str) -> Figure:
    figure, ay = style.new(12, 4.2, title), table["ay"]
    steering, slips, sideslip = figure.subplots(1, 3)
    geometric = np.arctan(wheelbase * ay / table["speed"] ** 2)
    steering.plot(ay, np.degrees(table["steer"]), color=style.INK, label="steering")
    steering.plot(ay, np.degrees(geometric), "--", color="0.5", label="neutral")
    for axle, colour, wheels in (("front", style.INK, "fl fr"), ("rear", _ORANGE, "rl rr")):
        alpha = np.mean([table[f"alpha_{wheel}"] for wheel in wheels.split()], axis=0)
        slips.plot(ay, -np.degrees(alpha), color=colour, label=axle)
    sideslip.plot(ay, np.degrees(table["sideslip"]), color=style.INK)
    for axes, label in ((steering, "Wheels' angle"), (slips, "Slip angle's size")):
        axes.legend(frameon=False)
        style.dress(axes, _AY, f"{label} [deg]")
    style.dress(sideslip, _AY, "Sideslip [deg]")
    return figure


def yaw_moments(table: Columns, every: int, title: str) -> Figure:
    """The columns are square grids, of which every so many lines are drawn."""
    figure, ay, moment = style.new(8.5, 6, title), table["ay"], table["yaw_moment"]
    axes, keys = figure.subplots(), {}
    for name, colour, x, y in (
        ("sideslip", style.INK, ay.T, moment.T),
        ("steer", _ORANGE, ay, moment),
    ):
        axes.plot(x[:, ::every], y[:, ::every], color=colour, lw=0.9)
        step = np.degrees(every * np.diff(np.unique(table[name])[:2])[0])
        keys[f"constant {name}, every {step:.2g}°"] = Line2D([], [], color=colour)
    axes.axhline(0, color="0.4", lw=0.8)
    style.dress(axes, _AY, "Yaw moment [N·m]")
    style.legend(figure, keys)
    return figure


def outlines(table: Columns, title: str) -> Figure:
    """The columns have a row for each speed."""
    figure, keys = style.new(7.5, 6, title), {}
    axes = figure.subplots()
    for i, colour in enumerate(style.colours(len(table["speed"]))):
        (line,) = axes.plot(table["ay"][i], table["ax"][i], color=colour)
        keys[f"{table['speed'][i, 0]:.3g} m/s"] = line
    axes.set_aspect("equal", adjustable="datalim")
    style.dress(axes, _AY, "Forward acceleration [m/s²]")
    style.legend(figure, keys)
    return figure


def setups(settings: Sequence[str], levels: np.ndarray, found: Columns, title: str) -> Figure:
    """Each figure has a row for each setting."""
    figure = style.new(12, 7, title)
    colours = style.distinct_colours(len(settings))
    for axes, (name, rows) in zip(figure.subplots(2, 2).flat, found.items(), strict=True):
        lines = zip(settings, rows, colours, strict=True)
        keys = {x: axes.plot(levels, y, color=c)[0] for x, y, c in lines if np.isfinite(y).any()}
        style.dress(axes, "Change of the setting, in its steps", name.capitalize())
    style.legend(figure, keys)
    return figure
