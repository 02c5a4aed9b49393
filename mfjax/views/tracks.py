"""Plots along time: estimated friction, and a vehicle's run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mfjax.friction.estimator import FrictionEstimate
from mfjax.measurements.sampling import evenly
from mfjax.vehicle.observation.observer import Observation
from mfjax.vehicle.state import Signals
from mfjax.views import labels, style

_MOST_POINTS = 20_000
_WHEELS = {
    "front left": (style.INK, "-"),
    "front right": (style.INK, ":"),
    "rear left": ("#d9730d", "-"),
    "rear right": ("#d9730d", ":"),
}


def friction(time: np.ndarray, track: FrictionEstimate | Observation, title: str) -> Figure:
    rows = evenly(len(time), _MOST_POINTS)
    time, columns = time[rows], {name: np.asarray(x)[rows] for name, x in vars(track).items()}
    heights = (3, 1.5, 1) if "sideslip" in columns else (3, 1)
    figure = style.new(11, 1.5 + sum(heights), title)
    upper, *between, lower = figure.subplots(len(heights), sharex=True, height_ratios=heights)
    for axes in between:
        axes.plot(time, np.degrees(columns["sideslip"]), color=style.INK, lw=0.8)
        style.dress(axes, "", "Sideslip [°]")
    upper.fill_between(
        time,
        columns["low"],
        columns["high"],
        color=style.INK,
        alpha=0.2,
        lw=0,
        label="90 % interval",
    )
    upper.plot(
        time, columns["mu"], ":", color=style.INK, lw=1, label="too little excitation to say"
    )
    upper.plot(
        time, np.where(columns["excited"], columns["mu"], np.nan), color=style.INK, label="estimate"
    )
    upper.set_ylim(0)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    lower.plot(time, 100 * columns["utilisation"], color="0.4", lw=0.6)
    lower.set_ylim(0, 130)
    style.dress(upper, "", "Peak friction μ")
    style.dress(lower, labels.label("time"), "Utilisation [%]")
    return figure


def manoeuvre(run: Signals, title: str) -> Figure:
    figure = style.new(13, 8.5, title)
    rows = evenly(len(run.time), _MOST_POINTS)
    time, panels = np.asarray(run.time)[rows], figure.subplots(3, 3).ravel()
    panels[0].plot(run.x[rows], run.y[rows], color=style.INK)
    style.dress(panels[0], "x [m]", "y [m]")
    _at_least(panels[0], 1.0)
    # A slight swerve needs its own scale to be seen, but a circle should look like one.
    if np.ptp(run.y) > 0.2 * np.ptp(run.x):
        panels[0].set_aspect("equal", "datalim")
    body = {
        "Speed [m/s]": {"vx": run.vx, "vy": run.vy},
        "Acceleration [m/s²]": {"ax": run.ax, "ay": run.ay},
        "Steer [deg], yaw rate [deg/s]": {
            "yaw rate": np.degrees(run.yaw_rate),
            "steer": np.degrees(run.steer),
        },
    }
    for axes, (label, lines) in zip(panels[1:4], body.items(), strict=True):
        for (name, values), colour in zip(lines.items(), ("0.15", "#2a9d8f"), strict=True):
            axes.plot(time, np.asarray(values)[rows], color=colour, label=name)
        axes.legend(frameon=False)
        style.dress(axes, labels.label("time"), label)
        _at_least(axes, 1.0)
    for axes, name in zip(panels[4:], ("kappa", "alpha", "fz", "fx", "fy"), strict=True):
        values = labels.customary(name, getattr(run, name))[rows]
        for column, (wheel, (colour, line)) in zip(values.T, _WHEELS.items(), strict=True):
            axes.plot(time, column, line, color=colour, label=wheel)
        style.dress(axes, labels.label("time"), labels.label(name))
        _at_least(axes, 1.0)
    # A wheel that spins near rest has a slip of thousands of per cent.
    if np.abs(run.kappa).max() > 2:
        panels[4].set_yscale("symlog", linthresh=10)
        panels[4].autoscale(axis="y")
    handles = panels[-1].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _at_least(axes: Any, span: float) -> None:
    """Widen the vertical axis to this span, so that rounding errors do not fill a panel."""
    low, high = axes.get_ylim()
    if high - low < span:
        axes.set_ylim((low + high - span) / 2, (low + high + span) / 2)
