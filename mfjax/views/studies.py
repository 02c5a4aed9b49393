"""Plots of sensitivity studies."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from mfjax.analysis.bands import LEVEL, Band
from mfjax.analysis.measured import SweepFigures
from mfjax.analysis.peaks import EDGES
from mfjax.analysis.studies.sobol import Sobol
from mfjax.analysis.studies.trends import Trend
from mfjax.models.quantities import SLIP_OF, SLOPE
from mfjax.views import key_figures, labels, style
from mfjax.views.trend_lines import QUANTITIES, STIFFNESS, sweeps_at

_ORANGE = "#e69f00"


def friction(
    over: str,
    values: np.ndarray,
    band: Band[Trend],
    channel: str,
    title: str,
    sweeps: SweepFigures | None,
    held: Mapping[str, float],
    meaning: str,
) -> Figure:
    """Grip, peak friction, their slopes and the stiffness against a condition.

    Dashes mark what is untested. The `sweeps` that were made at the `held` conditions are points.
    `meaning` names the band.
    """
    figure, median = style.new(15.5, 4.4, title), band.median
    x, within = labels.customary(over, values), float(median.within[0])
    unit, per = labels.slope_unit(over)
    size = labels.slope_unit(SLIP_OF[channel])[1]
    curves = {"mu": ("Peak friction", _ORANGE, median.reached & median.tested)}
    curves["grip"] = (key_figures.grip_within(channel, within), style.INK, median.grip_tested)
    if within >= EDGES[channel]:
        curves = {"mu": ("Peak friction", style.INK, curves["mu"][2])}
    keys: dict[str, Any] = {name: Line2D([], [], color=c) for name, c, _ in curves.values()}

    def draw(axes: Any, field: str, factor: float, colour: str, sure: Any) -> None:
        low, y, high = (factor * np.asarray(getattr(each, field)) for each in vars(band).values())
        if np.any(high != low):
            axes.fill_between(x, low, high, color=colour, alpha=0.2, lw=0)
            keys[meaning] = Patch(color="0.8")
        axes.plot(x, np.where(sure, y, np.nan), color=colour)
        if not np.all(sure):
            axes.plot(x, y, "--", color=colour, lw=1.1)
            keys["untested, or no peak"] = Line2D([], [], color="0.3", ls="--", lw=1.1)

    of_grip, of_slope, of_stiffness = figure.subplots(1, 3)
    for field, (_, colour, sure) in curves.items():
        draw(of_grip, field, 1.0, colour, sure)
        draw(of_slope, f"d_{field}", per, colour, sure)
    draw(of_stiffness, "stiffness", size * SLOPE[channel], style.INK, median.grip_tested)
    for axes, quantity, factor in zip((of_grip, of_stiffness), QUANTITIES, (1, size), strict=True):
        if sweeps is not None and len((points := sweeps_at(sweeps, quantity, over, held))[0]):
            style.markers(axes, labels.customary(over, points[0]), factor * points[1], style.INK)
            keys["a measured sweep"] = Line2D([], [], color=style.INK, ls="", marker="o")
        style.keep_from_magnifying(axes)
    of_slope.axhline(0, color="0.6", lw=0.8)
    style.dress(of_grip, labels.label(over), "Force over load")
    style.dress(of_slope, labels.label(over), f"Its slope, per {unit}")
    style.dress(of_stiffness, labels.label(over), STIFFNESS[channel])
    style.legend(figure, keys)
    return figure


def tornado(elasticity: Mapping[str, float], spread: float, title: str) -> Figure:
    figure = style.new(7, 1.6 + 0.32 * len(elasticity), title)
    axes, change = figure.subplots(), 100 * spread * np.array(list(elasticity.values()))
    for sign, colour, word in ((1, style.INK, "larger"), (-1, _ORANGE, "smaller")):
        axes.barh(
            list(elasticity), sign * change, color=colour, label=f"coefficient {spread:.0%} {word}"
        )
    axes.invert_yaxis()
    axes.legend(frameon=False, loc="lower right")
    style.dress(axes, "Change of the output's size, to first order [%]", "")
    return figure


def indices(study: Sobol, title: str) -> Figure:
    figure = style.new(7, 1.6 + 0.42 * len(study.ranking), title)
    axes, places = figure.subplots(), np.arange(len(study.ranking))
    bars = (
        (-0.2, study.first, study.first_error, style.INK, "alone (first order)"),
        (0.2, study.total, study.total_error, _ORANGE, "with interactions (total)"),
    )
    for offset, shares, errors, colour, label in bars:
        widths, whiskers = ([x[name] for name in study.ranking] for x in (shares, errors))
        axes.barh(places + offset, widths, 0.4, xerr=whiskers, color=colour, label=label)
    axes.set_yticks(places, study.ranking)
    axes.invert_yaxis()
    axes.legend(frameon=False, loc="lower right")
    style.dress(axes, f"Share of the variance, with {100 * LEVEL:g} % intervals", "")
    return figure
