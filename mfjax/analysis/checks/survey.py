"""Dense pure-slip curves of one force over a tire's working loads."""

import numpy as np

from mfjax.analysis.dense import dense_curve
from mfjax.analysis.peaks import EDGES
from mfjax.models import evaluation, ranges
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire


def working_loads(tire: Tire) -> np.ndarray:
    nominal = ranges.nominal_load(tire)
    low, high = ranges.within(tire, "fz", 0.5 * nominal, 1.5 * nominal)
    return np.linspace(max(low, 0.25 * high), high, 9)


def at_nominal_pressure(tire: Tire, fz: np.ndarray, **others: np.ndarray | float) -> Inputs:
    return Inputs(fz, pressure=ranges.nominal_pressure(tire), **others)


class Survey:
    """Arrays are by load, by side (positive slip first), and by slip."""

    def __init__(self, tire: Tire, channel: str) -> None:
        self.tire, self.channel, self.slip_name = tire, channel, SLIP_OF[channel]
        self.name = channel.capitalize()
        self.loads = working_loads(tire)
        curve = dense_curve(
            tire, channel, at_nominal_pressure(tire, self.loads), 1e-5, EDGES[channel]
        )
        self.slip, force, sides = curve.slip, curve.force, np.array([[1.0], [-1.0]])
        found = evaluation.properties_on_host(tire, at_nominal_pressure(tire, self.loads), "capped")
        self.stiffness = found.slip_stiffness if channel == "fx" else -found.cornering_stiffness
        """Positive in a sound tire."""
        self.stiffness = self.stiffness + 0 * self.loads
        self.offset = force[:, 0, 0]
        direction = np.sign(self.stiffness[len(self.loads) // 2]) * SLOPE[channel]
        self.height = force * sides * (direction or 1)
        """The force, positive on both sides."""
        self.peak = self.height.max(axis=-1)
        self.peak_index = self.height.argmax(axis=-1)
