"""The figures by which engineers judge one tire, and whether its test covers each of them.

They are found in NumPy, since printouts and plots need them once and should not wait for a
compilation. `sensitivity.trend` is their exact and differentiable counterpart.
"""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from mfjax.analysis.peaks import EDGES, tested_slip
from mfjax.measurements.design.levels import is_near
from mfjax.models import evaluation, marks, ranges, registry
from mfjax.models.backend.maths import NUMPY
from mfjax.models.quantities import SLIP_OF, Inputs
from mfjax.models.tire import Tire

Conditions = Mapping[str, Any]
"""The load and any of the other held conditions, in SI, as numbers or arrays that broadcast."""

_SLIPS = np.geomspace(1e-3, 1, 400)
_LEAST_SPAN = {"fz": 0.2, "pressure": 0.08, "temperature": 0.01}
"""A tested range narrower than this share of its top is a rig's scatter about one level."""
_LEAST_CAMBER_SPAN = math.radians(0.8)
_UPRIGHT, _NEAR_AN_END = math.radians(0.15), 0.1
"""A tested range includes a rig's scatter, so its outer levels lie a little within its ends."""
_USUAL = {"gamma": (-math.radians(6), math.radians(6)), "pressure": (0.75, 1.25)}
_WIDEST_PRESSURES = 3
"""Stated pressures that differ by more than this factor are placeholders."""
_LINEAR = 1 / 3
"""A test shows the stiffness if it has slips below this share of the peak's."""


@dataclass(frozen=True)
class Figure:
    """A figure in SI. It is NaN if the tire does not have it."""

    value: Any
    tested: Any = True
    """False if the figure is an extrapolation."""


@dataclass(frozen=True)
class Grip:
    """The largest force over the load within some slip, as a mean over the sides."""

    value: np.ndarray
    slip: np.ndarray
    """The size of the slip that gives it."""
    reached: np.ndarray
    """Whether the force peaks within that slip."""
    tested: np.ndarray


@dataclass(frozen=True)
class Factors:
    """B, C, D and E of a curve as sizes, and its shifts in ISO axes."""

    B: float
    C: float
    D: float
    E: float
    E_negative: float
    """E at negative slip, where `E` is that at positive slip."""
    Sh: float
    Sv: float
    sign: int
    """The sign of the curve's slope in ISO axes."""


def main_force(tire: Tire) -> str:
    """The force that is studied by default. It is Fy, unless the tire has only Fx."""
    return "fx" if "fx" in tire.channels and "fy" not in tire.channels else "fy"


def tested_sides(tire: Tire, channel: str) -> tuple[int, ...]:
    """The signs of slip that the test covered."""
    low, high = ranges.tested(tire, SLIP_OF[channel]) or (-1.0, 1.0)
    sides = ((1, high, -low), (-1, -low, high))
    return tuple(side for side, own, other in sides if ranges.reaches_side(own, other)) or (1, -1)


def tested_reach(tire: Tire, channel: str) -> float:
    """The size of slip up to which every tested side was swept."""
    return min(float(tested_slip(tire, channel, np.array(side), NUMPY)) for side in (1, -1))


def varied(tire: Tire, name: str) -> tuple[float, float] | None:
    """The tested range of a condition, if the tire states one that is more than a single level."""
    low, high = ranges.tested(tire, name) or (0.0, 0.0)
    least = _LEAST_CAMBER_SPAN if name == "gamma" else _LEAST_SPAN[name] * high
    return (low, high) if high - low > least else None


def is_held(tire: Tire, name: str) -> bool:
    """Whether the test held a condition at one level, so that it shows no slope against that."""
    if name == "fz" and ranges.has_assumed_load(tire):
        return True
    return bool(ranges.tested(tire, name)) and not varied(tire, name)


def explored(tire: Tire, name: str) -> tuple[float, float] | None:
    """The inclinations or pressures among which the tire can be asked for its best one.

    Files from elsewhere often state far more than any test, so only the usual part of that counts.
    """
    ends, is_own = varied(tire, name), marks.has_own_test(tire)
    nominal = 1.0 if name == "gamma" else ranges.nominal_pressure(tire)
    if not ends or not nominal:
        return None
    if name == "pressure" and ends[1] > _WIDEST_PRESSURES * ends[0] and not is_own:
        return None
    low, high = (nominal * x for x in _USUAL[name])
    return ends if is_own else ranges.within(tire, name, low, high)


def is_covered(tire: Tire, at: Conditions) -> np.ndarray:
    """Whether the test covered these conditions. One that it held also covers values near that."""
    covered = np.array(at.get("fz") is None or not ranges.has_assumed_load(tire))
    for name, value in at.items():
        if value is None or not (ends := ranges.tested(tire, name)):
            continue
        inside = np.clip(value, *ends)
        if varied(tire, name):
            covered = covered & (np.abs(inside - value) <= 0.01 * (ends[1] - ends[0]))
        else:
            covered = covered & np.vectorize(is_near)(name, inside, value)
    return covered


def nominal_conditions(tire: Tire) -> dict[str, float]:
    """The nominal load and the tire's own pressure, as near to upright as it was tested."""
    low, high = ranges.tested(tire, "gamma") or (0.0, 0.0)
    upright = is_covered(tire, {"gamma": 0.0})
    at = {"fz": ranges.nominal_load(tire), "gamma": 0.0 if upright else min(low, high, key=abs)}
    if ranges.nominal_pressure(tire):
        at["pressure"] = ranges.nominal_inputs(tire)["pressure"]
    if reference := ranges.nominal_temperature(tire):
        at["temperature"] = reference
    return at


def grip(tire: Tire, channel: str, at: Conditions, within: float, sides: Sequence[int]) -> Grip:
    """The grip in pure slip. With `within` at the edge of the search, it is the peak friction."""
    held = {name: np.asarray(x)[..., None, None] for name, x in at.items() if x is not None}
    signs, name = np.array(sides, float)[:, None], SLIP_OF[channel]

    def height(size: np.ndarray) -> np.ndarray:
        shape = evaluation.shape_on_host(tire, Inputs(**held, **{name: signs * size}), channel)
        return shape.force(NUMPY) * signs * np.sign(shape.stiffness) / held["fz"]

    coarse = within * _SLIPS[height(within * _SLIPS).argmax(axis=-1)][..., None]
    sizes = np.minimum(coarse * np.geomspace(_SLIPS[-2], 1 / _SLIPS[-2], 41), within)
    heights = height(sizes)
    slip = np.take_along_axis(sizes, heights.argmax(axis=-1)[..., None], axis=-1)[..., 0]
    low, high = ranges.tested(tire, name) or (-np.inf, np.inf)
    swept = (slip <= 1.01 * np.where(signs[:, 0] > 0, high, -low)).all(axis=-1)
    return Grip(
        heights.max(axis=-1).mean(axis=-1),
        slip.mean(axis=-1),
        np.asarray((slip < within * (1 - 1e-9)).all(axis=-1)),
        swept & is_covered(tire, at),
    )


def stiffness(tire: Tire, channel: str, at: Conditions) -> Figure:
    """The size of the slope at the curve's origin [N or N/rad]."""
    size = np.abs(evaluation.shape_on_host(tire, Inputs(**at), channel).stiffness)
    low, high = ranges.tested(tire, SLIP_OF[channel]) or (-1.0, 1.0)
    linear = _LINEAR * grip(tire, channel, at, EDGES[channel], tested_sides(tire, channel)).slip
    return Figure(size, is_covered(tire, at) & (max(low, -high) <= linear) & (low < high))


def fall_with_load(tire: Tire, channel: str, at: Conditions, within: float) -> Figure:
    """The slope of the grip against the load [1/N]. A test at one load does not give it."""
    if is_held(tire, "fz"):
        return Figure(np.nan)
    sides, fz = tested_sides(tire, channel), at["fz"]
    below, here, above = (
        grip(tire, channel, {**at, "fz": fz * share}, within, sides) for share in (0.99, 1, 1.01)
    )
    return Figure((above.value - below.value) / (0.02 * fz), here.tested)


def camber_stiffness(tire: Tire, at: Conditions) -> Figure:
    """The slope of Fy against inclination at zero slip [N/rad], positive towards the lean."""
    step, gamma = 1e-4, at.get("gamma") or 0.0
    less, more = (
        evaluation.pure_on_host(tire, Inputs(**{**at, "gamma": gamma + x}), "fy", "capped")
        for x in (-step, step)
    )
    slope = np.where(less == more, np.nan, (less - more) / (2 * step))
    return Figure(slope, stiffness(tire, "fy", at).tested & (not is_held(tire, "gamma")))


def trail(tire: Tire, at: Conditions) -> Figure:
    """The pneumatic trail at zero slip [m]."""
    if not {"fy", "mz"} <= set(tire.channels):
        return Figure(np.nan)
    length = evaluation.properties_on_host(tire, Inputs(**at), "capped").trail
    return Figure(length, stiffness(tire, "fy", at).tested)


def leaning_side(tire: Tire) -> int:
    """The sign of the slip angle at which the tested inclinations lean into the turn."""
    low, high = ranges.tested(tire, "gamma") or (0.0, 0.0)
    side, sides = -1 if -low > 1.1 * high else 1, tested_sides(tire, "fy")
    return side if side in sides else sides[0]


@dataclass(frozen=True)
class Best:
    """The value of a condition, within its tested range, that gives the most grip."""

    value: float
    """In SI. An inclination is positive if the wheel leans into the turn."""
    gain: float
    """The share by which the grip there exceeds that at the given conditions."""
    at_an_end: bool
    tested: bool


def best(tire: Tire, channel: str, name: str, at: Conditions, within: float) -> Best | None:
    """The best inclination or pressure, or None if the test or the tire does not vary with it."""
    if not (ends := explored(tire, name)):
        return None
    lean = leaning_side(tire) if name == "gamma" and channel == "fy" else None
    sides = (lean,) if lean else tested_sides(tire, channel)
    values = np.linspace(*ends, 121)
    if name == "gamma":
        values = np.where(np.abs(values) < _UPRIGHT, 0.0, values)
    grips = grip(tire, channel, {**at, name: values}, within, sides)
    if np.ptp(grips.value) < 1e-6:
        return None
    index, usual = int(grips.value.argmax()), grip(tire, channel, at, within, sides)
    return Best(
        float(values[index]) * (lean or 1),
        float(grips.value[index] / usual.value - 1),
        min(index, len(values) - 1 - index) <= _NEAR_AN_END * len(values),
        bool(grips.tested[index]),
    )


def factors(tire: Tire, channel: str, at: Conditions) -> Factors | None:
    """The factors of one curve at one point. Mz has them only where it is a curve of its own."""
    if channel == "mz" and registry.model_type(tire.model).has_combined_terms:
        return None
    inputs = Inputs(**at)
    shape, other = (
        evaluation.shape_on_host(tire, replace(inputs, **{SLIP_OF[channel]: slip}), channel)
        for slip in (0.5, -0.5)
    )
    if not shape.stiffness:
        return None
    sizes = (abs(shape.B), abs(shape.C), abs(shape.D), shape.E, other.E, shape.SH, shape.SV)
    return Factors(*map(float, sizes), int(np.sign(shape.stiffness)))  # type: ignore[call-arg, arg-type]


def at_nominal(tire: Tire, channels: Container[str]) -> dict[str, Any]:
    """The nominal conditions, and there the grip and the factors of each curve."""
    at, table = nominal_conditions(tire), {}
    for channel in (name for name in ("fx", "fy", "mz") if name in channels):
        if own := factors(tire, channel, at):
            table[channel] = asdict(own)
        if own and channel != "mz":
            within, sides = tested_reach(tire, channel), tested_sides(tire, channel)
            inside, peak = (grip(tire, channel, at, x, sides) for x in (within, EDGES[channel]))
            table[channel] |= {
                "grip": inside.value,
                "within": within,
                "grip_slope": fall_with_load(tire, channel, at, within).value,
                "mu": peak.value,
                "peak_slip": peak.slip,
                "peak_reached": peak.reached,
                "peak_tested": peak.tested,
                "stiffness": stiffness(tire, channel, at).value,
            }
    return {"at": at} | table
