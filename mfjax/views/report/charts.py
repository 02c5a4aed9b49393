"""The report's charts of the data against the fit, and of the residuals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.analysis.figures import nominal_conditions
from mfjax.fitting.quality import scores
from mfjax.fitting.result import FitResult
from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import stratified
from mfjax.models import evaluation
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import CORE_CONDITIONS, SLIP_OF, Inputs
from mfjax.models.ranges import nominal_temperature
from mfjax.views import labels, subjects
from mfjax.views.labels import Signs
from mfjax.views.report import svg
from mfjax.views.report.svg import Chart

_DOTS, _DOTS_IN_A_CHART, _RESIDUAL_DOTS = 120_000, 1500, 3000
_MOST_CONDITIONS = 48
"""The most charts for one channel and one kind of sweep."""
_RED = "#d7191c"


@dataclass(frozen=True)
class Section:
    heading: str
    conditions: list[Chart]
    residuals: list[Chart]
    left_out: int


class FitCharts:
    """The charts for the rows that a fit could use. `outliers` has a mask for each channel."""

    def __init__(
        self, result: FitResult, data: Measurements, outliers: dict[str, np.ndarray], signs: Signs
    ) -> None:
        self.result, self.data, self.outliers, self.signs = result, data, outliers, signs
        self.loads = levels("fz", data.fz)
        self.colours = svg.colours(len(self.loads.values))

    def picture(self) -> Chart:
        """The main force at every load, in the sweeps that are nearest to nominal conditions."""
        order = {name: place for place, name in enumerate(("fy", "fx", "mz", "mx", "my"))}
        channel, slip, rows = min(self._parts(), key=lambda part: order[part[0]])
        nominal = nominal_conditions(self.result.tire) | {"alpha": 0.0}
        held = [x for x in ("alpha", "gamma", "pressure") if x != slip and x in nominal]
        columns = {name: column for name, column in self.data.columns().items() if name in held}

        def distance(group: tuple[str, np.ndarray]) -> float:
            offsets = ((np.median(x[group[1]]) - nominal[n], x) for n, x in columns.items())
            return sum(abs(offset) / (np.ptp(column) or 1.0) for offset, column in offsets)

        title, own = min(self._conditions(slip, rows), key=distance)
        title = f"{channel.capitalize()}: data and fit" + (title and f" at {title}")
        return self._against_fit(channel, slip, title, own, 2 * _DOTS_IN_A_CHART)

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
        for name in ("alpha", "pressure", "gamma"):
            column = getattr(self.data, name)
            if name == slip or column is None:
                continue
            steps = levels(name, column[rows])
            if steps.held and len(steps.values) > 1:
                index = np.zeros(len(column), int)
                index[rows] = steps.index
                groups = [
                    (f"{title}, {self.signs.symbols({name: value})}", part)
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
        curves = getattr(evaluation.on_host(self.result.tire, Inputs(**at), AS_FITTED), channel)
        for index, x, y in zip(present, at[slip], curves + 0 * at[slip], strict=True):
            x, y = self.signs.customary(slip, x), self.signs.customary(channel, y)
            chart.add("line", x, y, self.colours[index])
        return chart

    def _residuals(self, channel: str, against: str, rows: np.ndarray) -> Chart:
        shown = stratified(rows[np.isfinite(getattr(self.data, against)[rows])], _RESIDUAL_DOTS)
        part = self.data[shown]
        errors = getattr(part, channel) - scores.prediction(self.result.tire, part)[channel]
        chart = Chart("Measured less fitted", labels.label(against), labels.label(channel))
        self._scatter(chart, channel, against, shown, errors)
        return chart

    def _scatter(self, chart: Chart, channel: str, name: str, rows: np.ndarray, y: Any) -> None:
        x = self.signs.customary(name, getattr(self.data, name)[rows])
        y, outliers = self.signs.customary(channel, y), self.outliers[channel][rows]
        is_few = len(rows) <= subjects.FEW_POINTS * len(np.unique(self.loads.index[rows])) / 2
        for index, colour in enumerate(self.colours):
            own = (self.loads.index[rows] == index) & ~outliers
            chart.add("points" if is_few else "dots", x[own], y[own], colour)
        chart.add("outlier", x[outliers], y[outliers], _RED)


def _smoothed(at: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean of y among the points near each value of x."""
    weights = np.exp(-np.minimum(((at[:, None] - x) / (0.04 * np.ptp(x) or 1)) ** 2, 600))
    return (weights * y).sum(axis=1) / weights.sum(axis=1)
