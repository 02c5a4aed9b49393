"""Plots of sensitivity studies."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from mfjax.analysis.bands import Band
from mfjax.analysis.studies.sobol import Sobol
from mfjax.analysis.studies.trends import Trend
from mfjax.views import labels, style

_ORANGE = "#e69f00"


def friction(over: str, values: np.ndarray, band: Band[Trend], title: str) -> Figure:
    """Peak friction and its slope against a condition. Dashes mark what is no tested peak."""
    figure = style.new(10, 4.2, title)
    x, sure = labels.customary(over, values), np.asarray(band.median.reached & band.median.tested)
    unit, per = labels.slope_unit(over)
    panels = (("mu", 1.0, "Peak friction μ"), ("d_mu", per, f"Slope of μ, per {unit}"))
    for axes, (field, factor, label) in zip(figure.subplots(1, 2), panels, strict=True):
        low, median, high = (
            factor * np.asarray(getattr(each, field)) for each in vars(band).values()
        )
        if np.any(high > low):
            axes.fill_between(
                x, low, high, color=style.INK, alpha=0.2, lw=0, label="90 % of the tires"
            )
        axes.plot(x, np.where(sure, median, np.nan), color=style.INK)
        if not sure.all():
            axes.plot(x, median, "--", color=style.INK, label="untested, or no peak")
        if field == "d_mu":
            axes.axhline(0, color="0.6", lw=0.8)
        elif axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)
        style.dress(axes, labels.label(over), label)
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
    style.dress(axes, "Share of the variance, with 95 % intervals", "")
    return figure
