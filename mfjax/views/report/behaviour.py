"""The report's charts of the fitted tire: its friction ellipse, its trends and its bands."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.analysis import figures
from mfjax.fitting.quality.confidence import band
from mfjax.fitting.result import FitResult, as_tested
from mfjax.measurements import units
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import stratified
from mfjax.models import evaluation
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire
from mfjax.views import labels, subjects, trend_lines
from mfjax.views.report import svg
from mfjax.views.report.charts import FitCharts
from mfjax.views.report.svg import Chart

_INK, _GREY, _ELLIPSE_DOTS = "#1f4e79", "#8a8a8a", 4000


@dataclass(frozen=True)
class Ellipse:
    chart: Chart
    legend: list[tuple[str, str]]
    is_measured: bool
    """Whether the chart has rows in combined slip."""


def ellipse(charts: FitCharts) -> Ellipse | None:
    """Fy against Fx as the slip ratio is swept, at the level of the data nearest to nominal."""
    tire, data, signs = charts.result.tire, charts.data, charts.signs
    if not {"fx", "fy"} <= set(tire.channels):
        return None
    sets = row_sets(data.columns())
    shown = {"fx", "fy"} <= set(data.channels) and bool(sets.combined.any())
    driven = data[sets.driven] if shown else data
    held = subjects.held(tire, "", {}, driven)
    chart = Chart(signs.symbols(held), labels.label("fx"), labels.label("fy"), is_round=True)
    if shown:
        at = {name: x for name, x in held.items() if name != "temperature"}
        rows = stratified(np.flatnonzero(subjects.rows_at(driven, at)), _ELLIPSE_DOTS)
        fx, fy = (signs.customary(name, driven.columns()[name][rows]) for name in ("fx", "fy"))
        chart.add("dots", fx, fy, _GREY)
    angles, kappa = subjects.slip_angles(driven if shown else None), subjects.ELLIPSE_SLIPS
    colours = svg.colours(len(angles))
    for angle, colour in zip(angles, colours, strict=True):
        for alpha in dict.fromkeys((angle, -angle)):
            f = evaluation.on_host(tire, Inputs(**held, kappa=kappa, alpha=alpha), "capped")
            swept = (kappa >= data.kappa.min()) & (kappa <= data.kappa.max())
            is_held = shown and np.abs(driven.alpha - alpha).min() < np.radians(0.5)
            chart.add_line(f.fx, signs.customary("fy", f.fy), swept & is_held, colour)
    names = (units.shown("alpha", angle) for angle in angles)
    return Ellipse(chart, list(zip(names, colours, strict=True)), shown)


def trends(charts: FitCharts, channel: str) -> list[Chart]:
    """The grip, and then the stiffness, against each condition that the test varied."""
    tire, data = as_tested(charts.result), charts.data
    within = figures.tested_reach(tire, channel)
    lines = trend_lines.TrendLines(tire, channel, within, data)
    held = subjects.held(tire, "", {}, data)
    spans = {
        x: trend_lines.span(tire, x) for x in ("fz", "gamma", "pressure") if figures.varied(tire, x)
    }
    by_load = list(zip(charts.loads.values, charts.colours, strict=True))
    drawn = []
    for quantity in trend_lines.QUANTITIES:
        for over, ends in ((over, ends) for over, ends in spans.items() if ends):
            others = {name: x for name, x in held.items() if name not in (over, "fz")}
            y_label = trend_lines.y_label(channel, quantity, within, over)
            chart = Chart(charts.signs.symbols(others), trend_lines.x_label(over), y_label)
            for load, colour in [(held["fz"], _INK)] if over == "fz" else by_load:
                line = lines.line(quantity, over, ends, held | {"fz": load})
                chart.add_line(line.x, line.y, line.tested, colour)
                chart.add("points", line.sweeps_x, line.sweeps_y, colour)
            drawn.append(chart)
    return drawn


def bands(charts: FitCharts, ends_by_load: dict[str, Any], samples: Tire | None) -> Iterator[Chart]:
    """Each force to twice the measured slip, and its peak and stiffness against load."""
    forces = [channel for channel in ("fy", "fx") if channel in ends_by_load]
    slips, signs = np.zeros((2, len(forces), 1, 41)), charts.signs
    for index, channel in enumerate(forces):
        # The side that is drawn is the one whose slip is positive in the chart's axes.
        reach = min(2 * np.abs(getattr(charts.data, SLIP_OF[channel])).max(), 1.0)
        side = signs.sign(SLIP_OF[channel])
        slips[int(channel == "fy"), index] = side * reach * np.linspace(0, 1, 41) ** 2

    def curves(tire: Tire) -> list[np.ndarray]:
        f = evaluation.on_host(tire, Inputs(charts.loads.values[:, None], *slips), "capped")
        return [getattr(f, channel)[index] for index, channel in enumerate(forces)]

    source: FitResult | Tire = charts.result if samples is None else samples
    ends = band(source, curves, ends_by_load["level"])
    for index, channel in enumerate(forces):
        name, title = SLIP_OF[channel], f"{channel.capitalize()}, also beyond the data"
        chart = Chart(title, labels.label(name), labels.label(channel))
        x = signs.customary(name, slips[:, index, 0].sum(0))
        for load, colour in enumerate(charts.colours):
            low, median, high = (
                signs.customary(channel, y[index, load]) for y in vars(ends).values()
            )
            chart.add_band(x, low, high, colour)
            chart.add("line", x, median, colour)
        yield chart
        if len(charts.colours) > 1:
            yield from _bands_against_load(channel, ends_by_load)


def _bands_against_load(channel: str, ends: dict[str, Any]) -> Iterator[Chart]:
    fz, force = np.array(ends["fz"]), channel.capitalize()
    per_slip = labels.slope_unit(SLIP_OF[channel])[1] * SLOPE[channel]
    for key, title, label, factor in (
        ("mu", f"Peak of {force}", "Peak friction", 1.0),
        ("stiffness", f"Slope of {force} at zero slip", trend_lines.STIFFNESS[channel], per_slip),
    ):
        low, median, high = (factor * np.array(y, float) for y in ends[channel][key].values())
        chart = Chart(title, labels.label("fz"), label)
        chart.add_band(fz, low, high, _INK)
        chart.add("line", fz, median, _INK)
        yield chart
