"""Dense pure-slip curves of one force over a tire's working loads."""

import numpy as np

from mfjax.analysis.peaks import EDGES
from mfjax.models import evaluation, ranges
from mfjax.models.interface import SLIP_OF, Inputs
from mfjax.models.tire import Tire

_POINTS = 600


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
        self.slip = np.append(0, np.geomspace(1e-5, EDGES[channel], _POINTS))
        sides = np.array([[1.0], [-1.0]])
        inputs = at_nominal_pressure(
            tire, self.loads[:, None, None], **{self.slip_name: sides * self.slip}
        )
        force = getattr(evaluation.on_host(tire, inputs, "capped"), channel)
        found = evaluation.properties_on_host(tire, at_nominal_pressure(tire, self.loads), "capped")
        self.stiffness = found.slip_stiffness if channel == "fx" else -found.cornering_stiffness
        """Positive in a sound tire."""
        self.stiffness = self.stiffness + 0 * self.loads
        self.offset = force[:, 0, 0]
        direction = np.sign(self.stiffness[len(self.loads) // 2]) * (1 if channel == "fx" else -1)
        self.height = force * sides * (direction or 1)
        """The force, positive on both sides."""
        self.peak = self.height.max(axis=-1)
        self.peak_index = self.height.argmax(axis=-1)
