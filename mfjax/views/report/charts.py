"""The charts of a fit's report: data against fit, residuals and bands."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.fitting.quality import scores
from mfjax.fitting.quality.confidence import band
from mfjax.fitting.result import FitResult
from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import stratified
from mfjax.models import evaluation
from mfjax.models.quantities import CORE_CONDITIONS, SLIP_OF, Inputs
from mfjax.models.ranges import nominal_temperature
from mfjax.models.tire import Tire
from mfjax.views import labels
from mfjax.views.report import svg
from mfjax.views.report.svg import Chart

_DOTS, _DOTS_IN_A_CHART, _RESIDUAL_DOTS = 120_000, 1500, 3000
_MOST_CONDITIONS = 48
"""The most charts for one channel and one kind of sweep."""
_INK, _RED = "#1f4e79", "#d7191c"


@dataclass(frozen=True)
class Section:
    heading: str
    conditions: list[Chart]
    residuals: list[Chart]
    left_out: int


class FitCharts:
    """The charts for the rows that a fit could use. `outliers` has a mask for each channel."""

    def __init__(
        self, result: FitResult, data: Measurements, outliers: dict[str, np.ndarray]
    ) -> None:
        self.result, self.data, self.outliers = result, data, outliers
        self.loads = levels("fz", data.fz)
        count = len(self.loads.values)
        self.colours = [svg.colour(index / max(count - 1, 1)) for index in range(count)]

    def legend(self) -> list[tuple[str, str]]:
        names = (units.shown("fz", load) for load in self.loads.values)
        return list(zip(names, self.colours, strict=True))

    def sections(self) -> Iterator[Section]:
        parts = [(*part, self._conditions(*part[1:])) for part in self._parts()]
        dots = min(_DOTS // max(sum(len(part[-1]) for part in parts), 1), _DOTS_IN_A_CHART)
        for channel, slip, rows, conditions in parts:
            shown = stratified(np.arange(len(conditions)), _MOST_CONDITIONS)
            against = [slip, "fz"]
            if self.data.temperature is not None and np.isfinite(self.data.temperature[rows]).any():
                against.append("temperature")
            yield Section(
                f"{channel.capitalize()} against {labels.title(slip).lower()}",
                [self._against_fit(channel, slip, *conditions[i], dots) for i in shown],
                [self._residuals(channel, name, rows) for name in against],
                len(conditions) - len(shown),
            )

    def _parts(self) -> Iterator[tuple[str, str, np.ndarray]]:
        sets = row_sets(self.data.columns())
        for channel in self.outliers:
            for key, _, chosen in scores.scored_rows(channel, sets):
                rows = np.flatnonzero(chosen & np.isfinite(getattr(self.data, channel)))
                if key[:3] != "fx_" and len(rows):
                    by_kappa = SLIP_OF[channel] == "kappa" or key != channel
                    by_kappa &= bool(sets.driven[rows].any())
                    yield channel, "kappa" if by_kappa else "alpha", rows

    def _conditions(self, slip: str, rows: np.ndarray) -> list[tuple[str, np.ndarray]]:
        """A title and the rows for each mix of the conditions that were held, but for the load."""
        groups = [("", rows)]
        for name, symbol in (("alpha", "α"), ("pressure", "p"), ("gamma", "γ")):
            column = getattr(self.data, name)
            if name == slip or column is None:
                continue
            steps = levels(name, column[rows])
            if steps.held and len(steps.values) > 1:
                index = np.zeros(len(column), int)
                index[rows] = steps.index
                groups = [
                    (f"{title}, {symbol} = {units.shown(name, value)}", part)
                    for title, own in groups
                    for level, value in enumerate(steps.values)
                    if len(part := own[index[own] == level])
                ]
        return [(title[2:], own) for title, own in groups]

    def _against_fit(
        self, channel: str, slip: str, title: str, rows: np.ndarray, dots: int
    ) -> Chart:
        chart, data = Chart(title, labels.label(slip), labels.label(channel)), self.data
        shown = stratified(rows, dots)
        self._scatter(chart, channel, slip, shown, getattr(data, channel)[shown])
        part = data[shown]
        present = np.unique(self.loads.index[shown])
        by_load = [self.loads.index[shown] == index for index in present]
        at = {
            name: np.array([[np.median(column[own])] for own in by_load])
            for name in CORE_CONDITIONS
            if (column := getattr(part, name)) is not None
        }
        swept = getattr(part, slip)
        at[slip] = np.array(
            [np.linspace(swept[own].min(), swept[own].max(), 80) for own in by_load]
        )
        if nominal_temperature(self.result.tire):
            # The tread warms with the slip, so each line follows the mean at its own slips.
            warmth = part.columns()["temperature"]
            at["temperature"] = np.array(
                [
                    _smoothed(x, swept[own], warmth[own])
                    for x, own in zip(at[slip], by_load, strict=True)
                ]
            )
        curves = getattr(evaluation.on_host(self.result.tire, Inputs(**at), "plain"), channel)
        for index, x, y in zip(present, at[slip], curves + 0 * at[slip], strict=True):
            chart.add("line", labels.customary(slip, x), y, self.colours[index])
        return chart

    def _residuals(self, channel: str, against: str, rows: np.ndarray) -> Chart:
        shown = stratified(rows[np.isfinite(getattr(self.data, against)[rows])], _RESIDUAL_DOTS)
        part = self.data[shown]
        errors = getattr(part, channel) - scores.prediction(self.result.tire, part)[channel]
        chart = Chart("Measured less fitted", labels.label(against), labels.label(channel))
        self._scatter(chart, channel, against, shown, errors)
        return chart

    def _scatter(self, chart: Chart, channel: str, name: str, rows: np.ndarray, y: Any) -> None:
        x, outliers = (
            labels.customary(name, getattr(self.data, name)[rows]),
            self.outliers[channel][rows],
        )
        for index, colour in enumerate(self.colours):
            own = (self.loads.index[rows] == index) & ~outliers
            chart.add("dots", x[own], y[own], colour)
        chart.add("outlier", x[outliers], y[outliers], _RED)

    def bands(self, figures: dict[str, Any], samples: Tire | None) -> Iterator[Chart]:
        """Each force to twice the measured slip, and its peak and stiffness against load."""
        forces = [channel for channel in ("fx", "fy") if channel in figures]
        slips = np.zeros((2, len(forces), 1, 41))
        for index, channel in enumerate(forces):
            reach = np.abs(getattr(self.data, SLIP_OF[channel])).max()
            slips[int(channel == "fy"), index] = np.linspace(0, 1, 41) ** 2 * min(2 * reach, 1.0)

        def curves(tire: Tire) -> list[np.ndarray]:
            f = evaluation.on_host(tire, Inputs(self.loads.values[:, None], *slips), "capped")
            return [getattr(f, channel)[index] for index, channel in enumerate(forces)]

        ends = band(self.result if samples is None else samples, curves, figures["level"])
        for index, channel in enumerate(forces):
            name, force = SLIP_OF[channel], channel.capitalize()
            chart = Chart(
                f"{force}, also beyond the data", labels.label(name), labels.label(channel)
            )
            x = labels.customary(name, slips[:, index, 0].sum(0))
            for load, colour in enumerate(self.colours):
                chart.add_band(x, ends.low[index, load], ends.high[index, load], colour)
                chart.add("line", x, ends.median[index, load], colour)
            yield chart
            unit, per = labels.slope_unit(name)
            for key, title, label, factor in (
                ("mu", f"Peak of {force}", "Friction μ", 1.0),
                ("stiffness", f"Slope of {force} at zero slip", f"Stiffness [N/{unit}]", per),
            ):
                low, median, high = (
                    factor * np.array(y, float) for y in figures[channel][key].values()
                )
                chart, fz = Chart(title, labels.label("fz"), label), np.array(figures["fz"])
                chart.add_band(fz, low, high, _INK)
                chart.add("line", fz, median, _INK)
                yield chart


def _smoothed(at: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean of y among the points near each value of x."""
    weights = np.exp(-np.minimum(((at[:, None] - x) / (0.04 * np.ptp(x) or 1)) ** 2, 600))
    return (weights * y).sum(axis=1) / weights.sum(axis=1)
