"""Dense pure-slip curves of one force over a tire's working loads."""

import numpy as np

from mfjax.analysis.dense import dense_curve
from mfjax.analysis.peaks import EDGES
from mfjax.models import evaluation, ranges
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire


def working_loads(tire: Tire) -> np.ndarray:
    """Nine loads [N] from 0.5 to 1.5 times the nominal one, within the tested range."""
    nominal = ranges.nominal_load(tire)
    low, high = ranges.within(tire, "fz", 0.5 * nominal, 1.5 * nominal)
    return np.linspace(max(low, 0.25 * high), high, 9)


def at_nominal_pressure(tire: Tire, fz: np.ndarray, **others: np.ndarray | float) -> Inputs:
    return Inputs(fz, pressure=ranges.nominal_pressure(tire), **others)


class Survey:
    """One force's curves. Their axes are the load, the side (positive slip first) and the slip."""

    def __init__(self, tire: Tire, channel: str) -> None:
        self.tire, self.channel, self.slip_name = tire, channel, SLIP_OF[channel]
        self.name = channel.capitalize()
        self.loads = working_loads(tire)
        curve = dense_curve(
            tire, channel, at_nominal_pressure(tire, self.loads), 1e-5, EDGES[channel]
        )
        self.slip, force, sides = curve.slip, curve.force, np.array([[1.0], [-1.0]])
        properties = evaluation.properties_on_host(
            tire, at_nominal_pressure(tire, self.loads), "capped"
        )
        self.stiffness = (
            properties.slip_stiffness if channel == "fx" else -properties.cornering_stiffness
        )
        """The size of the slip stiffness, which is negative if it has the wrong sign."""
        self.stiffness = self.stiffness + 0 * self.loads
        self.offset = force[:, 0, 0]
        direction = np.sign(self.stiffness[len(self.loads) // 2]) * SLOPE[channel]
        self.height = force * sides * (direction or 1)
        """The force, with the sign that makes it positive on both sides."""
        self.peak = self.height.max(axis=-1)
        self.peak_index = self.height.argmax(axis=-1)
