"""Grip and stiffness against one condition: a tire's line, and the points of its measured sweeps.

Plots and the report draw the same lines, in customary units.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mfjax.analysis import figures, measured
from mfjax.analysis.checks.survey import working_loads
from mfjax.measurements.container import Measurements
from mfjax.models import ranges
from mfjax.models.quantities import SLIP_OF
from mfjax.models.tire import Tire
from mfjax.views import key_figures, labels, subjects

Quantity = Literal["grip", "stiffness"]
QUANTITIES: tuple[Quantity, ...] = ("grip", "stiffness")
STIFFNESS = {"fx": "Slip stiffness [N/%]", "fy": "Cornering stiffness [N/deg]"}


@dataclass(frozen=True)
class Line:
    x: np.ndarray
    y: np.ndarray
    tested: np.ndarray
    """False where the line is an extrapolation."""
    sweeps_x: np.ndarray
    sweeps_y: np.ndarray


def x_label(over: str) -> str:
    return "Camber into the turn [deg]" if over == "gamma" else labels.label(over)


def y_label(channel: str, quantity: Quantity, within: float, over: str = "fz") -> str:
    if quantity == "stiffness":
        return STIFFNESS[channel]
    is_one_sided = (channel, over) == ("fy", "gamma")
    return key_figures.grip_within(channel, within) + ", one side" * is_one_sided


def span(tire: Tire, over: str) -> tuple[float, float] | None:
    """The values of a condition that are worth drawing, if there are any."""
    if over != "fz":
        return figures.explored(tire, over)
    nominal = ranges.nominal_load(tire)
    if figures.varied(tire, over):
        return ranges.within(tire, over, 0.2 * working_loads(tire)[0], 2.5 * nominal)
    return 0.5 * nominal, 1.5 * nominal


def sweeps_at(
    sweeps: measured.SweepFigures, quantity: Quantity, over: str, held: Mapping[str, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The condition and the figure, in SI, of each sweep that was made at the held conditions."""
    x, y = getattr(sweeps.conditions, over), getattr(sweeps, quantity)
    if x is None or not len(y):
        return np.empty(0), np.empty(0)
    # A rig holds no temperature, so the sweeps count at whichever they had.
    others = {name: value for name, value in held.items() if name not in (over, "temperature")}
    shown = subjects.rows_at(sweeps.conditions, others) & np.isfinite(x) & np.isfinite(y)
    return x[shown], y[shown]


class TrendLines:
    """The lines of one force of one tire. The grip is taken `within` a slip."""

    def __init__(self, tire: Tire, channel: str, within: float, data: Measurements | None) -> None:
        self.tire, self.channel, self.within, self.data = tire, channel, within, data
        self._sweeps: dict[Sequence[int], measured.SweepFigures] = {}

    def sides(self, over: str) -> tuple[int, ...]:
        """Camber helps on one side and hinders on the other, which a mean of both would hide."""
        if over == "gamma" and self.channel == "fy":
            return (figures.leaning_side(self.tire),)
        return figures.tested_sides(self.tire, self.channel)

    def line(
        self, quantity: Quantity, over: str, ends: tuple[float, float], held: Mapping[str, float]
    ) -> Line:
        tire, channel, sides = self.tire, self.channel, self.sides(over)
        x = np.linspace(*ends, 61)
        at = {**held, over: x}
        figure: figures.Grip | figures.Figure
        if quantity == "grip":
            figure, factor = figures.grip(tire, channel, at, self.within, sides), 1.0
        else:
            figure = figures.stiffness(tire, channel, at)
            factor = labels.slope_unit(SLIP_OF[channel])[1]
        points = np.empty(0), np.empty(0)
        if self.data is not None:
            if sides not in self._sweeps:
                self._sweeps[sides] = measured.of_sweeps(self.data, channel, self.within, sides)
            points = sweeps_at(self._sweeps[sides], quantity, over, held)
        lean = figures.leaning_side(tire) if over == "gamma" else 1
        return Line(
            labels.customary(over, lean * x),
            factor * figure.value + 0 * x,
            np.broadcast_to(figure.tested, x.shape),
            labels.customary(over, lean * points[0]),
            factor * points[1],
        )
