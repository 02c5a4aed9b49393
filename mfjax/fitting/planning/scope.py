"""What the rows of one stage cover, and the operating points that follow from that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfjax.fitting.planning import offsets
from mfjax.fitting.planning.estimates import Estimate, is_one_sided, swept_range
from mfjax.fitting.planning.setup import Setup, held_in
from mfjax.fitting.search.expectations import Points
from mfjax.measurements.container import Measurements
from mfjax.models.quantities import SLIP_OF, SLIPS

REACH = {"fz": (0.5, 1.5), "pressure": (0.85, 1.15), "temperature": (0.95, 1.05)}
"""The conditions of use, as multiples of the least and the greatest tested ones."""
_USUAL_SATURATION_SLIP = 0.06
_HIGH_STIFFNESS = 40.0
"""If no row shows the stiffness over the load, it is taken to be at least this."""


@dataclass(frozen=True)
class Scope:
    channel: str
    levels: Mapping[str, np.ndarray]
    """For each held condition: the stage's levels, in rising order."""
    spans: Mapping[str, tuple[float, float]]
    """The least and the greatest level of each in all the data."""
    slips: Mapping[str, tuple[float, float]]
    """The range of each slip in the stage's rows."""
    estimates: Mapping[str, Estimate]
    sliding_ratio: float | None = None
    offset: tuple[float, float] | None = None
    """What `offsets.shown` gives. It is None if rows on both sides of zero slip fix the offset."""
    peak: float = 0.0
    """The curve's largest size over the load, if there is an `offset`."""

    @classmethod
    def of(
        cls,
        setup: Setup,
        estimates: Mapping[str, Estimate],
        channel: str,
        rows: Measurements,
        levels: Mapping[str, np.ndarray],
    ) -> "Scope":
        held = {name: levels.get(name, np.zeros(1)) for name in held_in(setup.ranges)}
        if "pressure" not in setup.ranges or not held["pressure"].any():
            held["pressure"] = np.array([setup.values.get("NOMPRES", 0.0)])
        slips = {name: swept_range(getattr(rows, name)) for name in SLIPS}
        scope = cls(channel, held, setup.spans, slips, estimates, setup.options.sliding_ratio)
        force = estimates.get("fx" if channel == "fx" else "fy")
        if channel in ("mx", "my") or force is None:
            return scope
        if force.shows_stiffness and not is_one_sided(getattr(rows, SLIP_OF[channel])):
            return scope
        if channel != "mz" and offsets.is_bracketed(channel, rows, force.friction):
            return scope
        peak, slip = force.friction, force.saturation_slip
        if not force.shows_stiffness:
            slip = min(slip, peak / _HIGH_STIFFNESS)
        if channel == "mz":
            # Mz reaches its peak at about half the slip at which Fy does.
            lever = np.abs(rows.columns()["mz"]) / rows.fz
            peak, slip = np.quantile(lever, 0.9) or lever.max(), slip / 2
        return replace(scope, peak=peak, offset=offsets.shown(channel, rows, slip, peak))

    def middle(self, **others: Any) -> Points:
        """The point without slip or camber at the middle levels, apart from the `others`."""
        held = {name: x[len(x) // 2] for name, x in self.levels.items()}
        return held | dict.fromkeys((*SLIPS, "gamma"), 0.0) | others

    def along(self, slip: Any, **others: Any) -> Points:
        """Like `middle`, at these values of the channel's own slip."""
        return self.middle(**{SLIP_OF[self.channel]: slip}, **others)

    def tested(self, name: str) -> np.ndarray:
        """The least and the greatest level of a condition, and its value in `middle`."""
        levels = self.levels[name]
        return levels[sorted({0, len(levels) // 2, len(levels) - 1})]

    def in_use(self, name: str) -> np.ndarray:
        """The `tested` values and, if the condition was varied, the furthest that a car goes."""
        if len(self.levels[name]) == 1:
            return self.tested(name)
        low, high = self.spans[name]
        lean = max(-low, high) + min(0.5 * max(-low, high), 0.1)
        ends = (-lean, lean) if name == "gamma" else (REACH[name][0] * low, REACH[name][1] * high)
        return np.array(sorted({*self.tested(name).tolist(), *ends}))

    def saturation_slip(self, force: str) -> float:
        estimate = self.estimates.get(force)
        return estimate.saturation_slip if estimate else _USUAL_SATURATION_SLIP

    def is_one_sided(self, slip: str) -> bool:
        low, high = self.slips[slip]
        return min(-low, high) < 0.25 * max(-low, high)
